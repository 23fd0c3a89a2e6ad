"""The commands that judge metrics by people, and systems by a judge."""

import dataclasses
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
@click.option("--fit", type=options.PATH, metavar="FILE", help="Fit a blend of the scores, for the metric `blend`.")
@click.option("--part", "parts", multiple=True, metavar="SCORE", help="With --fit: blend only these scores.")
@click.option("--aspect", metavar="NAME", help="With --fit: only this aspect of the ratings.")
@options.out
@options.cache
@options.allow
@options.as_json
def meta(as_json: bool, stress: bool, output: Path | None, **settings: Any) -> None:
    """Measure how well metrics agree with people.

    SET is a bundled set of human judgements (`harness list sets`), or a YAML file. With --stress it is a file of
    good stories, or a task or set whose references serve.
    """
    from harness.cli.output import report, show_blend
    from harness.report.files import write_report
    from harness.report.meta_page import meta_page

    if stress:
        if any([output, *map(settings.pop, ("level", "coefficient", "fit", "parts", "aspect"))]):
            raise click.UsageError("--stress has no use for --level, --coefficient, --fit or --output.")
        report(lambda: harness.stress(settings.pop("sets"), **settings), as_json)
        return
    if settings.pop("changes"):
        raise click.UsageError("--change needs --stress.")
    if output and output.suffix.lower() != ".html":
        raise click.UsageError("--output is an .html file. --json prints the numbers.")
    results = report(lambda: harness.meta(**settings), as_json)
    if settings["fit"]:
        show_blend(settings["fit"].expanduser(), as_json)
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


@click.command()
@click.argument("result")
@click.option("--ratings", type=options.PATH, metavar="FILE", help="A table with the columns `id` and `rating`.")
@click.option("--score", metavar="SCORE", help="The score that stands in for people.  [default: the main one]")
@click.option("--encoding", metavar="NAME", help="Of the ratings, such as cp1252.  [default: UTF-8]")
@click.option("--export", type=options.PATH, metavar="FILE.csv", help="Write a sheet of random samples to rate.")
@click.option("--count", type=click.IntRange(min=1), metavar="N", help="How many it holds.  [default: 100]")
@options.as_json_object
def calibrate(
    result: str, ratings: Path | None, export: Path | None, count: int | None, as_json: bool, **settings: Any
) -> None:
    """Estimate what people would say of a whole run, from their ratings of a few samples.

    First --export a sheet, and have its column `rating` filled in. Then give it as --ratings.
    """
    from harness.report.calibration import calibration_text, write_sheet
    from harness.result.read import load_run
    from harness.result.write import json_text

    if export and not ratings:
        written = write_sheet(load_run(result, "calibrate"), export.expanduser(), count or 100)
        advice = f"Wrote {written} samples to {export}. Fill in the column `rating`, and give the file as --ratings."
        click.echo(json_text({"path": str(export), "samples": written}) if as_json else advice)
    elif ratings and not (export or count):
        found = harness.calibrate(result, ratings, **settings)
        click.echo(json_text(dataclasses.asdict(found)) if as_json else calibration_text(found))
    else:
        raise click.UsageError("give --export FILE.csv for a sheet to rate, or else --ratings FILE once it is rated.")


COMMANDS = (meta, arena, calibrate)
