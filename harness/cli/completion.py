"""What the shell offers for an argument. It imports no metric or model."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def names_of(kind: str, *, or_files: bool = False, ending: str = "") -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
        from harness.registry import registry

        records = (entry.record for entry in registry().entries(kind))
        found = [CompletionItem(e.name + ending, help=e.summary) for e in records if e.name.startswith(typed)]
        return found or [CompletionItem(typed, type="file")] * or_files

    return complete
