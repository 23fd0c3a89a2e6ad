"""Results on standard output."""

from collections.abc import Callable, Sequence

import click

from harness.report import terminal
from harness.result.schema import Result
from harness.result.write import json_text
from harness.runner.outcome import PartialRunError


def json_line(result: Result) -> str:
    return json_text(result.model_dump() | {"path": str(result.path)})


def report(work: Callable[[], Sequence[Result]], as_json: bool) -> None:
    """Print the results of some work, including those that it stored before a part of it failed."""
    try:
        _print(work(), as_json)
    except PartialRunError as error:
        _print(error.results, as_json)
        raise


def _print(results: Sequence[Result], as_json: bool) -> None:
    if as_json:
        for result in results:
            click.echo(json_line(result))
    elif results:
        click.echo(terminal.scores_table(results) + "\n")
    for suite in getattr(results, "suites", ()):
        click.echo(terminal.suite_line(suite) + "\n", err=as_json)
    if not as_json:
        for result in results:
            click.echo(f"Saved {result.path}")
