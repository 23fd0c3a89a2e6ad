"""Arguments and options that several commands take."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from harness.cli.completion import names_of

PATH = click.Path(readable=False, path_type=Path)
_METRIC_HELP = "NAME[:key=value,...] or FILE.py:FUNCTION; may be repeated."
_metric = functools.partial(
    click.option, "--metric", "metrics", multiple=True, metavar="M", shell_complete=names_of("metrics", or_files=True)
)
tasks = click.argument(
    "tasks", nargs=-1, required=True, metavar="TASK...", shell_complete=names_of("tasks", or_files=True)
)
model = click.option(
    "--model",
    metavar="ADAPTER:NAME[,key=value...]",
    help="Overrides the task's model.",
    shell_complete=names_of("models", ending=":"),
)
added_metrics = _metric(help=f"Add to the task's metrics: {_METRIC_HELP}")
metrics = _metric(required=True, help=_METRIC_HELP)
out = click.option("--out", default="results", show_default=True, metavar="DIR", help="Where results go.")
cache = click.option("--no-cache", "cache", flag_value=False, default=True, help="Neither read nor write the cache.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one result a line.")
as_json_object = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
allow = click.option(
    "--allow", multiple=True, metavar="PERMISSION", help="Grant what no file can, such as uncontained-code."
)
tags = click.option(
    "--tag", "tags", multiple=True, metavar="KEY=VALUE", help="Store this in each result, as in step=5."
)
workers = click.option("--workers", type=int, metavar="N", help="Spread the work over N local processes.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Spread the work over a Dask cluster.")
max_missing = click.option(
    "--max-missing",
    type=float,
    default=0.05,
    show_default=True,
    metavar="SHARE",
    help="With more of the samples missing, store the result and exit with status 1.",
)

_SHORTHANDS = {"shots": "fewshot.count", "max_tokens": "generation.max_tokens", "answer_by": "answer_by"}


def overrides(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that change a task's keys, as its one argument ``overrides``."""

    @click.option(
        "--set",
        "pairs",
        multiple=True,
        metavar="KEY=VALUE",
        help="Change a key of each task, such as generation.temperature=0.6; may be repeated.",
    )
    @click.option("--shots", type=click.IntRange(min=0), metavar="N", help="Short for --set fewshot.count=N.")
    @click.option(
        "--max-tokens", type=click.IntRange(min=1), metavar="N", help="Short for --set generation.max_tokens=N."
    )
    @click.option(
        "--answer-by",
        type=click.Choice(["likelihood", "letter"]),
        help="`letter` lists a choice task's choices, and reads the letter that the model writes.",
    )
    @functools.wraps(command)
    def with_overrides(pairs: tuple[str, ...], **settings: Any) -> None:
        from harness.spec.overrides import parse_override

        short = [(key, settings.pop(name)) for name, key in _SHORTHANDS.items()]
        given: dict[str, Any] = {}
        for key, value in [*map(parse_override, pairs), *(each for each in short if each[1] is not None)]:
            if given.setdefault(key, value) != value:
                raise click.UsageError(f"{key} is set twice, to {given[key]!r} and to {value!r}. Keep one.")
        command(overrides=given, **settings)

    return with_overrides
