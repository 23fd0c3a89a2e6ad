"""The commands that judge metrics by people, and systems by a judge."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import options
from harness.cli.completion import names_of


@click.command()
@click.argument("sets", nargs=-1, required=True, metavar="SET...", shell_complete=names_of("sets", or_files=True))
@options.metrics
@click.option(
    "--level", type=click.Choice(["pooled", "input", "system"]), help="To show and test.  [default: the set's]"
)
@click.option("--coefficient", type=click.Choice(["pearson", "spearman", "kendall", "accuracy"]), help="Likewise.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Take the outputs for the first N inputs.")
@click.option("--stress", is_flag=True, help="Damage good stories, and see which metrics notice.")
@click.option("--change", "changes", multiple=True, metavar="NAME", help="With --stress: only these perturbations.")
@click.option("--output", type=options.PATH, metavar="FILE.html", help="Also write a page with scatter plots.")
@options.out
@options.cache
@options.allow
@options.as_json
def meta(as_json: bool, stress: bool, output: Path | None, **settings: Any) -> None:
    """Measure how well metrics agree with people.

    SET is a bundled set of human judgements (`harness list sets`), or a YAML file. With --stress it is a file of
    good stories, or a task or set whose references serve.
    """
    from harness.cli.output import report
    from harness.report.files import write_report
    from harness.report.meta_page import meta_page

    if stress:
        if any([output, settings.pop("level"), settings.pop("coefficient")]):
            raise click.UsageError("--stress has no use for --level, --coefficient or --output.")
        report(lambda: harness.stress(settings.pop("sets"), **settings), as_json)
        return
    if settings.pop("changes"):
        raise click.UsageError("--change needs --stress.")
    if output and output.suffix.lower() != ".html":
        raise click.UsageError("--output is an .html file. --json prints the numbers.")
    results = report(lambda: harness.meta(**settings), as_json)
    if output:
        write_report(output, meta_page(results))
        click.echo(f"Saved {output}", err=as_json)


@click.command()
@click.argument("results", nargs=-1, required=True, metavar="RESULT...")
@click.option("--metric", required=True, metavar="judge:model=...", help="The judge.")
@options.out
@options.cache
@options.allow
@options.as_json
def arena(as_json: bool, **settings: Any) -> None:
    """Rate systems by a judge's pairwise verdicts.

    Each RESULT is one system's run of the same task.
    """
    from harness.cli.output import report

    report(lambda: [harness.arena(**settings)], as_json)


COMMANDS = (meta, arena)
