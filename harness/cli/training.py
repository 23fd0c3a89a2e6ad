"""The command that trains a learned metric."""

from typing import Any

import click

import harness
from harness.cli import options


@click.command()
@click.argument("metric")
@click.option("--out", required=True, metavar="DIR", help="A new folder, or that of a training to go on with.")
@click.option("--data", multiple=True, metavar="DATA", help="A file, set or task, in place of the recipe's own.")
@click.option("--backbone", metavar="hf:NAME", help="The model to start from.")
@click.option("--full", is_flag=True, default=None, help="Train all its weights, and not a LoRA adapter.")
@click.option("--seed", type=int, metavar="N")
@click.option("--minutes", type=float, help="Shorten the training steps to fit this time.")
@click.option("--device", metavar="DEVICE", help="Such as cpu or cuda:1.  [default: the best there is]")
@options.cache
@click.option("--json", "as_json", is_flag=True, help="Print the card as JSON.")
def train(metric: str, out: str, cache: bool, as_json: bool, **flags: Any) -> None:
    """Train a learned metric.

    METRIC is NAME[:key=value,...], with a name from `harness list recipes`.
    """
    from harness.report.terminal import table
    from harness.result.write import json_text

    given = {key: value for key, value in flags.items() if value not in (None, ())}
    card = harness.train({"name": metric, **given}, out, cache=cache)
    if as_json:
        click.echo(json_text(card))
        return
    points = card["held_out"]
    names = dict.fromkeys(name for figures in points.values() for name in figures)
    rows = (
        [name, *("" if (v := each.get(name)) is None else f"{v:.4f}" for each in points.values())] for name in names
    )
    click.echo(f"{table(['Held out', *points], rows)}\n\nSaved {out}. A metric loads it with model=hf:{out}")
