"""The commands for those who write plugins and task files."""

import shlex
import sys
from pathlib import Path

import click

from harness.cli import options
from harness.cli.frame import debug_option
from harness.report.escapes import harmless

SCHEMAS = ("task", "suite", "set", "result")


@click.group()
def plugin() -> None:
    """Start a plugin, or check one."""


@plugin.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(["metric", "model", "reader", "task"]), default="metric", show_default=True)
@click.option("--out", type=options.PATH, default=Path(), metavar="DIR", help="Where its folder goes.  [default: here]")
@debug_option
def new(name: str, kind: str, out: Path) -> None:
    """Write an installable package that works as it is, with its test."""
    from harness.authoring.starter import write_starter

    folder, command = write_starter(name, kind, out.expanduser())
    place = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    click.echo(f"Wrote {folder}. Next:\n\n  pip install --editable {place}\n  {command}")


@plugin.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@options.allow
@debug_option
def check(names: tuple[str, ...], allow: tuple[str, ...]) -> None:
    """Check that metrics and model adapters behave.

    NAME is a plugin, a metric with its options, or ADAPTER:NAME. With none, it is all that needs no model.
    """
    from harness.api.errors import InputError
    from harness.authoring.conformance import reports

    verdicts = []
    for name, found in reports(names, allow):
        if isinstance(found, str):
            click.echo(harmless(f"skipped {name}: {found}"))
        else:
            verdicts.append(not found)
            click.echo(harmless("\n  ".join([f"{'FAILED' if found else 'ok':7} {name}", *found])))
    if not verdicts:
        raise InputError("nothing was checked. `harness validate` checks a task, and with it its reader.")
    sys.exit(0 if all(verdicts) else 1)


@click.command()
@click.argument("kind", type=click.Choice(SCHEMAS), default="task")
def schema(kind: str) -> None:
    """Print the JSON Schema of a kind of file, for an editor or a validator."""
    from importlib.resources import files

    click.echo((files("harness") / f"schemas/{kind}.schema.json").read_text(encoding="utf-8"), nl=False)


COMMANDS = (plugin, schema)
