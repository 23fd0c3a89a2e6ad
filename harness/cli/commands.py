"""The commands and their options."""

from pathlib import Path
from typing import Any

import click

import harness
from harness.cli import analysis, authoring, caching, judging, options, training
from harness.cli.completion import complete_with_files
from harness.cli.frame import Commands, debug_option


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="metric-harness", prog_name="harness")
@debug_option
def main() -> None:
    """Evaluate language models and generated text.

    Exit status: 0 done, 1 a run or check failed, 2 bad input.
    """


@main.command()
@options.tasks
@options.model
@options.added_metrics
@options.overrides
@click.option("--subset", type=click.IntRange(min=1), metavar="N", help="Take a fixed random N samples of each task.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Take the first N samples of each task.")
@options.tags
@click.option("--shard", metavar="I/N", help="Run the Ith of N parts of each task, for `merge`.")
@click.option("--dry-run", is_flag=True, help="Show the first prompt, and count requests and tokens. Ask no model.")
@options.workers
@options.scheduler
@options.out
@options.max_missing
@options.cache
@options.allow
@options.as_json
def run(as_json: bool, dry_run: bool, tags: tuple[str, ...], **settings: Any) -> None:
    """Run tasks on a model.

    TASK is a bundled task or suite, a YAML file, or a provider's PREFIX:NAME.

    A served model takes its prices and limits as options: input_price and output_price for a million tokens, budget
    or token_budget, and requests_per_minute.
    """
    from harness.cli.output import report, show_forecast
    from harness.result.tags import parse_tags

    parsed = parse_tags(tags)
    if dry_run:
        unused = ("workers", "scheduler", "out", "max_missing")
        show_forecast({name: value for name, value in settings.items() if name not in unused}, as_json)
    else:
        report(lambda: harness.run(**settings, tags=parsed), as_json)


def _pairs(context: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise click.BadParameter("write ROLE=NAME, such as output=summary.")
    roles = [each.partition("=")[0] for each in given]
    if len(set(roles)) < len(roles):
        raise click.BadParameter(f"{max(roles, key=roles.count)} is given twice, and one column plays each role.")
    return dict(each.split("=", 1) for each in given)


@main.command()
@click.option("--outputs", "systems", multiple=True, required=True, metavar="FILE", help="One for each system.")
@click.option("--references", multiple=True, type=options.PATH, metavar="FILE", help="One for each set of references.")
@click.option("--sources", metavar="FILE", help="The inputs, for metrics that read them.")
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_pairs,
    metavar="ROLE=NAME",
    help="The column that is the output, references, source, context, group or id.",
)
@click.option("--encoding", metavar="NAME", help="Of the files, such as cp949.  [default: UTF-8]")
@options.metrics
@options.tags
@options.workers
@options.scheduler
@options.out
@options.max_missing
@options.cache
@options.allow
@options.as_json
def score(as_json: bool, tags: tuple[str, ...], **settings: Any) -> None:
    """Score texts that already exist.

    A FILE is line-aligned text, JSON Lines with a string or an object on each line, or a table.
    """
    from harness.cli.output import report
    from harness.result.tags import parse_tags

    report(lambda: harness.score_systems(**settings, tags=parse_tags(tags)), as_json)


@main.command()
@options.tasks
@options.model
@options.added_metrics
@options.overrides
@options.allow
def validate(**settings: Any) -> None:
    """Check tasks against their data, with no model loaded."""
    for name, count in harness.validate(**settings):
        click.echo(f"{name}: ok, {count} samples")


@main.command()
@options.tasks
def fetch(tasks: tuple[str, ...]) -> None:
    """Download the data of tasks ahead of time.

    It goes into the data folder, HARNESS_DATA, which can be copied to a machine with no network.
    """
    for path in harness.fetch(tasks):
        click.echo(path)


@main.command("list")
@click.argument(
    "kind",
    type=click.Choice(
        [
            "tasks",
            "providers",
            "sets",
            "metrics",
            "models",
            "languages",
            "readers",
            "recipes",
            "perturbations",
            "plugins",
        ]
    ),
)
@click.argument("pattern", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
def list_(kind: str, pattern: str | None, as_json: bool) -> None:
    """Show what is installed.

    PATTERN is a part of a name, or a whole one with wildcards. For tasks, PREFIX:PATTERN searches a provider's.
    """
    from harness.report.catalog import catalog_text
    from harness.result.write import json_text

    items = harness.catalog(kind, pattern)
    if pattern and not (items or as_json):
        raise harness.RunError(f"no name matches {pattern!r}. Try a shorter part of it.")
    click.echo(json_text(items) if as_json else catalog_text(kind, items, pattern))


@main.command()
@click.argument("result", nargs=-1, required=True)
@click.option(
    "--format",
    type=click.Choice(["table", "markdown", "csv", "latex"], case_sensitive=False),
    help="Give a model card's table: tasks as rows, models as columns.",
)
@click.option("--intervals", is_flag=True, help="Add the 95% intervals to that table.")
@click.option("--all-scores", is_flag=True, help="Give that table a row for every score, not the main one alone.")
@click.option("--by", "column", metavar="COLUMN", help="Give the scores for each value of this column of the data.")
@click.option("--sort", "score", metavar="SCORE", help="List the samples by this score, lowest first.")
@click.option("--descending", is_flag=True, help="Highest first.")
@click.option("--min", "minimum", type=float, help="Leave out samples that score less.")
@click.option("--max", "maximum", type=float, help="Leave out samples that score more.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Keep the first N.  [default: 20 in a table]")
@click.option(
    "--export", type=options.PATH, metavar="FILE", help="Write the samples to a new .jsonl, .csv, .txt or .html file."
)
@options.as_json
def show(
    result: tuple[str, ...],
    format: str | None,
    intervals: bool,
    all_scores: bool,
    as_json: bool,
    column: str | None,
    score: str | None,
    export: Path | None,
    **selection: Any,
) -> None:
    """Show a stored result or its samples, or a model card's table.

    RESULT is a result.json, a suite.json or the folder of either. A task's folder stands for its newest run. Any other
    folder gives the table of the newest run of each model, task and setting below it.
    """
    from harness.cli import output
    from harness.result.search import one_run

    if not score and any(value is not None and value is not False for value in selection.values()):
        raise click.UsageError("--descending, --min, --max and --top need --sort SCORE.")
    paths = [Path(each).expanduser() for each in result]
    asks_for_a_card = bool(format or intervals or all_scores or paths[1:])
    if (score or export) and asks_for_a_card:
        raise click.UsageError("--sort and --export are for the samples of one result, and not for a table.")
    if column is not None and (score or export or asks_for_a_card):
        raise click.UsageError("--by slices one result, and goes with no other option but --json.")
    if column is not None:
        output.show_slices(paths[0], column, as_json)
    elif score or export:
        output.show_samples(harness.load_result(paths[0]), score, selection, export, as_json)
    elif not asks_for_a_card and (path := one_run(paths[0])):
        output.show(path, as_json)
    else:
        output.show_card(paths, format or "table", intervals=intervals, all_scores=all_scores, as_json=as_json)


@main.command()
@click.argument("result")
@options.metrics
@click.option("--out", metavar="DIR", help="Where the new result goes.  [default: beside the old one]")
@options.max_missing
@options.cache
@options.allow
@options.as_json
def rescore(as_json: bool, **settings: Any) -> None:
    """Add metrics to a stored result, without generating again."""
    from harness.cli.output import report

    report(lambda: [harness.rescore(**settings)], as_json)


@main.command()
@click.argument("shards", nargs=-1, required=True, metavar="SHARD...")
@options.added_metrics
@click.option("--out", metavar="DIR", help="Where the whole results go.  [default: beside the shards]")
@options.max_missing
@options.cache
@options.allow
@options.as_json
def merge(as_json: bool, **settings: Any) -> None:
    """Join the shards of `run --shard` into whole results.

    SHARD is one's result, or a folder that holds some.
    """
    from harness.cli.output import report

    report(lambda: harness.merge(**settings), as_json)


for _command in (*analysis.COMMANDS, *judging.COMMANDS, *authoring.COMMANDS, training.train, caching.cache):
    main.add_command(_command)
complete_with_files(main)
