"""The commands that check and compare stored results."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options

_FORMATS = {".txt": "table", ".md": "markdown", ".csv": "csv", ".json": "json", ".html": "html"}


def _print_json(found: Any, **replaced: object) -> None:
    import dataclasses

    from harness.result.write import json_text

    fields = dataclasses.asdict(dataclasses.replace(found, **replaced))
    click.echo(json_text(fields))


@click.command()
@click.argument("first")
@click.argument("second")
@click.option("--score", metavar="SCORE", help="Only this one.  [default: all, or each task's main one]")
@click.option("--top", type=click.IntRange(min=0), default=5, show_default=True, help="How many samples to list.")
@click.option("--shared-samples", is_flag=True, help="Allow another prompt or limit; use the data rows that both have.")
@click.option(
    "--fail-if-worse", is_flag=True, help="Exit with 1 if FIRST is significantly worse, or a task does not compare."
)
@click.option("--margin", type=float, metavar="SHARE", help="Tolerate a loss of this share of a score's range.")
@options.as_json
def compare(as_json: bool, fail_if_worse: bool, margin: float | None, top: int, **settings: Any) -> None:
    """Test the difference between two results, suites or models' folders.

    It is FIRST minus SECOND, paired sample by sample, with a 95% interval and a p-value. A task's folder stands for
    its newest run, and a model's for the newest run of each task and setting.
    """
    from harness.cli.comparing import print_comparison

    gate = print_comparison(settings, top, margin, is_gate=fail_if_worse, as_json=as_json)
    sys.exit(int(fail_if_worse and not gate.passed))


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="DIR...")
@click.option("--suite", metavar="SUITE", help="Rank on its tasks, with its scores and weights.")
@click.option("--task", "tasks", multiple=True, metavar="NAME[:SCORE]", help="Rank on this; may be repeated.")
@click.option(
    "--format",
    type=click.Choice(list(_FORMATS.values()), case_sensitive=False),
    help="[default: by the extension of --output, or table]",
)
@click.option("--output", type=options.PATH, metavar="FILE", help="Write it here.")
def leaderboard(format: str | None, output: Path | None, **settings: Any) -> None:
    """Rank the systems in folders of results."""
    from harness.report.files import write_report

    format = format or _FORMATS.get(output.suffix.lower() if output else ".txt")
    if not format:
        raise click.UsageError(f"--output needs --format, or one of the extensions {', '.join(_FORMATS)}.")
    text = harness.format_leaderboard(harness.leaderboard(**settings), format)
    if output:
        write_report(output, text)
        click.echo(f"Saved {output}", err=True)
    else:
        click.echo(text, nl=False)


@click.command()
@click.argument("folders", nargs=-1, metavar="[FOLDER]...")
@click.option("--output", type=options.PATH, metavar="SITE", help="Write the pages to this folder, and serve nothing.")
@click.option("--no-texts", is_flag=True, help="Leave out prompts, outputs and references, as for a public site.")
@click.option("--suite", metavar="SUITE", help="Rank on its tasks, with its scores and weights.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="[default: 8642 if it is free]")
def view(folders: tuple[str, ...], output: Path | None, no_texts: bool, suite: str | None, port: int | None) -> None:
    """Browse results and their samples in a web browser.

    It serves the results in and below FOLDER, which is `results` unless you name one, to this machine alone.
    """
    from harness.report.server import open_server
    from harness.report.site import INDEX, Site, write_site

    if output and port is not None:
        raise click.UsageError("--output writes files and serves nothing, so it has no use for --port.")
    site = Site(folders or ["results"], suite=suite, has_texts=not no_texts)
    if output:
        write_site(site, output.expanduser())
        click.echo(f"Saved {output / INDEX}")
        return
    with open_server(site, port) as server, contextlib.suppress(KeyboardInterrupt):
        click.echo(f"Open {server.url} in a browser. Ctrl-C stops the server.")
        server.serve_forever()


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="RESULT...")
@options.as_json
def verify(as_json: bool, paths: tuple[str, ...]) -> None:
    """Recompute stored scores and hashes, with no model.

    A folder stands for every result and suite below it.
    """
    from harness.report.checks import verification_text
    from harness.result.write import json_text

    found = harness.verify(paths)
    for each in found:
        record = {"path": str(each.path), "ok": each.ok, "problems": each.problems}
        click.echo(json_text(record) if as_json else verification_text(each))
    if failed := sum(not each.ok for each in found):
        raise harness.RunError(f"{failed} of {len(found)} failed. Restore the files, or run again.")


@click.command()
@click.argument("result")
@click.option("--task", metavar="TASK", help="Run this in place of the stored task.")
@click.option("--model", metavar="ADAPTER:NAME[,key=value...]", help="Run this in place of the stored model.")
@click.option("--tolerance", type=float, default=1e-4, show_default=True, help="Relative for scores over 1.")
@click.option("--out", metavar="DIR", help="Keep the new result here.  [default: it is not kept]")
@options.allow
@options.as_json
def reproduce(as_json: bool, **settings: Any) -> None:
    """Run a stored result again, and name what differs.

    It uses the task, model and metrics that result.json holds, and not the cache.
    """
    from harness.report.checks import reproduction_text

    found = harness.reproduce(**settings)
    if as_json:
        _print_json(found, path=found.path and str(found.path))
    else:
        click.echo(reproduction_text(found))
    sys.exit(0 if found.reproduced else 1)


COMMANDS = (compare, leaderboard, view, verify, reproduce)
