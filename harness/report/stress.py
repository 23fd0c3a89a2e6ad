"""The table of a stress test."""

from harness.report.escapes import harmless
from harness.report.terminal import table
from harness.result.kinds import Reaction, StressResult
from harness.result.schema import Interval

_NOTE = (
    "Noticed: the share of texts that score worse after the damage; chance is 50%, and a tie is no notice. "
    "Moved: the mean size of the change, in the score's own units; it should be far less for a harmless change."
)


def _text(found: Interval, form: str) -> str:
    if found.value is None:
        return "-"
    return f"{found.value:{form}}" + ("" if found.low is None else f" [{found.low:{form}}, {found.high:{form}}]")


def _row(each: Reaction) -> list[str]:
    noticed = "harmless" if each.harmless else _text(each.noticed, ".0%")
    return [each.score, each.change, noticed, _text(each.moved, ".3g"), str(each.n)]


def stress_text(result: StressResult) -> str:
    rows = table(["Score", "Change", "Noticed", "Moved", "n"], map(_row, result.reactions), numeric=("n",))
    return "\n\n".join([harmless(f"{result.task.name}, under stress, with 95% intervals."), rows, _NOTE])
