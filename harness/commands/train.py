"""The `train` command, which runs a learned metric's recipe and writes the model to a folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.api.recipe import Recipe
from harness.folders import PathLike
from harness.result.card import read_card
from harness.result.write import check_writable
from harness.runtime.resources import MetricResources
from harness.runtime.session import Session, find_entry
from harness.spec.selector import Origin, metric_selector


def train(metric: str | Mapping[str, Any], out: PathLike, *, cache: bool = True) -> dict[str, Any]:
    """Train a metric into the folder ``out``, or resume a training that was stopped there, and return the card.

    ``metric`` names the recipe and its options: ``NAME[:key=value,...]``, or ``{"name": NAME, key: value}``.
    """
    origin = Origin.user("train")
    selector = metric_selector(metric, origin)
    made = find_entry("recipes", selector.name, origin).load()
    checked = selector.options_for(made)
    check_writable(folder := Path(out).expanduser())
    with Session(cache=cache) as session:
        made(selector.name, checked, MetricResources(session, origin)).train(folder)
    return read_card(folder / Recipe.card_file)
