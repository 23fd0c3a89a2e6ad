"""The text that `run --dry-run` prints."""

from collections.abc import Sequence

from harness.commands.dry_run import Forecast
from harness.report.escapes import harmless
from harness.report.terminal import table
from harness.runtime.usage import money

_HEADER = ("Task", "Samples", "Requests", "Cached", "Input tokens", "Most output tokens", "Cost")


def forecast_text(forecasts: Sequence[Forecast]) -> str:
    parts = [
        harmless(f"The first prompt of {each.task}, as {each.model} gets it:\n\n{each.first_prompt}")
        for each in forecasts
        if each.first_prompt is not None
    ][:1]
    rows = [_cells(each.task, [each]) for each in forecasts] + (
        [_cells("All", forecasts)] if len(forecasts) > 1 else []
    )
    columns = len(_HEADER) if any(each.most_cost is not None for each in forecasts) else -1
    notes = [f"{each.task}: {note}." for each in forecasts for note in each.notes]
    if any(each.is_estimate for each in forecasts):
        notes.append("~ marks an estimate of one token for every four bytes.")
    notes.append("Tokens are those of the requests that are not cached. No model was asked.")
    counts = table(_HEADER[:columns], [row[:columns] for row in rows], numeric=_HEADER[1:])
    return "\n\n".join([*parts, counts, harmless("\n".join(notes))])


def _cells(name: str, forecasts: Sequence[Forecast]) -> list[str]:
    def total(key: str) -> float:
        return sum(getattr(each, key) or 0 for each in forecasts)

    mark = "~" if any(each.is_estimate for each in forecasts) else ""
    costs = dict.fromkeys(money(total(key)) for key in ("least_cost", "most_cost"))
    return [
        name,
        *(f"{total(key):,}" for key in ("samples", "requests", "cached")),
        f"{mark}{total('input_tokens'):,}",
        f"{total('most_output_tokens'):,}",
        mark + " to ".join(costs) if all(each.most_cost is not None for each in forecasts) else "-",
    ]
