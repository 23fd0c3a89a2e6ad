"""Arguments and options that several commands take."""

import functools
from pathlib import Path

import click

from harness.cli.completion import names_of

PATH = click.Path(readable=False, path_type=Path)
_METRIC_HELP = "NAME[:key=value,...]; may be repeated."
_metric = functools.partial(
    click.option, "--metric", "metrics", multiple=True, metavar="M", shell_complete=names_of("metrics")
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
allow = click.option(
    "--allow", multiple=True, metavar="PERMISSION", help="Grant what no file can, such as uncontained-code."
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
