"""What the shell offers for an argument. It imports no metric or model."""

from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


class _Text(click.types.StringParamType):
    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return [CompletionItem(incomplete, type="file")]


def complete_with_files(command: click.Command) -> None:
    """Complete free text with file names, since click's script turns the shell's usual completion off."""
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _Text()
    for each in getattr(command, "commands", {}).values():
        complete_with_files(each)


def names_of(kind: str, *, or_files: bool = False, ending: str = "") -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
        from harness.registry import registry

        records = (entry.record for entry in registry().entries(kind))
        found = [CompletionItem(e.name + ending, help=e.summary) for e in records if e.name.startswith(typed)]
        return found or [CompletionItem(typed, type="file")] * or_files

    return complete
