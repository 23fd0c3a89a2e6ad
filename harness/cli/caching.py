"""The commands that look after the cache."""

import dataclasses
import datetime
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import options
from harness.cli.frame import debug_option

if TYPE_CHECKING:
    from harness.commands.cache_upkeep import Holding


@click.group()
def cache() -> None:
    """See what the cache holds, or delete some of it."""


@cache.command()
@options.as_json_object
@debug_option
def info(as_json: bool) -> None:
    """Show where the cache is, and how much it holds of each model and metric."""
    from harness.commands.cache_upkeep import holdings
    from harness.runtime.cache import cache_file

    _print(holdings(cache_file()), cache_file(), "It holds", as_json)


@cache.command()
@click.option("--model", "models", multiple=True, metavar="NAME", help="As `cache info` names it; * is a wildcard.")
@click.option("--older-than", metavar="AGE", help="What was computed longer ago than this, such as 30d.")
@click.option("--dry-run", is_flag=True, help="Show what would be deleted, and delete nothing.")
@options.as_json_object
@debug_option
def prune(models: tuple[str, ...], older_than: str | None, dry_run: bool, as_json: bool) -> None:
    """Delete cached answers by their model, their age, or both. Stored results stay."""
    from harness.commands import cache_upkeep as upkeep
    from harness.runtime.cache import cache_file

    if not models and older_than is None:
        raise click.UsageError("say what to delete, with --model or --older-than.")
    age = None if older_than is None else upkeep.seconds_of(older_than)
    found = (upkeep.holdings if dry_run else upkeep.prune)(cache_file(), models, age)
    _print(found, cache_file(), "This would delete" if dry_run else "Deleted", as_json)


def _print(found: "Sequence[Holding]", path: Path, verb: str, as_json: bool) -> None:
    from harness.commands.cache_upkeep import UNLABELLED
    from harness.report.escapes import harmless
    from harness.report.terminal import table
    from harness.result.write import json_text
    from harness.runtime.cache import NOTES

    size = sum(file.stat().st_size for file in (path, path.with_name(f"{path.name}-wal")) if file.exists())
    if as_json:
        click.echo(json_text({"path": str(path), "bytes": size, "holdings": list(map(dataclasses.asdict, found))}))
        return
    header, rows = ["Model or metric", "Entries", "MB", "Oldest", "Newest"], []
    for each in found:
        dates = [f"{datetime.datetime.fromtimestamp(when):%Y-%m-%d}" for when in (each.oldest, each.newest)]
        dates = ["", ""] if each.owner in (UNLABELLED, NOTES) else dates
        rows.append([each.owner, f"{each.entries:,}", f"{each.bytes / 1e6:,.1f}", *dates])
    if rows:
        click.echo(table(header, rows, numeric=("Entries", "MB")) + "\n")
    entries = sum(each.entries for each in found)
    click.echo(harmless(f"The cache is {path}, of {size / 1e6:,.1f} MB. {verb} {entries:,} entries."))
