"""Pages that hold their own style, script and data, and may load nothing else."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2

from harness.analysis.leaderboard.parts import Board, Cell, Leaderboard, Span
from harness.report import board_words
from harness.report.terminal import interval, number, result_facts
from harness.result.caveats import unfinished_note
from harness.result.schema import Result
from harness.stats.paired import LEVEL

_SAMPLE_KEYS = (
    *("id", "group", "scores", "prompt", "text", "source", "context", "outputs", "extracted", "references"),
    *("choices", "answers", "loglikelihoods", "flags", "metric_flags", "details", "error"),
)


@dataclass(frozen=True)
class Axis:
    """A shared scale on which the intervals of one column are drawn."""

    start: float
    end: float

    @classmethod
    def of(cls, spans: Sequence[Span | None]) -> "Axis":
        counted = [each for each in spans if each and not (isinstance(each, Cell) and each.reason)]
        ends = [end for each in counted for end in (each.low, each.value, each.high) if end is not None]
        return cls(min(ends, default=0), max(ends, default=0))

    def at(self, value: float) -> str:
        share = (value - self.start) / (self.end - self.start) if self.end > self.start else 0.5
        return f"{4 + 92 * share:.1f}%"


def leaderboard_page(leaderboard: Leaderboard) -> str:
    boards = leaderboard.boards
    cells = [[[_cell_data(cell) for cell in row.cells] for row in board.rows] for board in boards]
    context = {"leaderboard": leaderboard, "axes": [_axes(board) for board in boards], "level": LEVEL}
    return page("leaderboard", cells, words=board_words, **context)


def _axes(board: Board) -> list[Axis]:
    """Return the axis of the average, and then that of each column."""
    return [Axis.of(spans) for spans in zip(*([row.average, *row.cells] for row in board.rows), strict=True)]


def _cell_data(cell: Cell | None) -> dict[str, object] | None:
    if cell is None:
        return None
    facts = {"Value": f"{number(cell.value)} {interval(cell.low, cell.high)}"}
    facts |= {"Does not count": cell.reason} if cell.reason else {}
    facts |= {"Note": cell.note} if cell.note and cell.note != cell.reason else {}
    facts |= {key.capitalize(): fact for key, fact in cell.provenance.items()} | {"File": cell.path}
    return {"facts": list(facts.items()), "command": cell.command}


def run_page(result: Result, records: Sequence[Mapping[str, Any]]) -> str:
    samples = [{key: record[key] for key in _SAMPLE_KEYS if record.get(key)} for record in records]
    return page(
        "run",
        samples,
        result=result,
        facts=result_facts(result) | ({"Note": note} if (note := unfinished_note(result)) else {}),
    )


def page(name: str, data: object, **context: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(number=number, interval=interval)
    style, script = _asset("page.css"), _asset("elements.js") + _asset(f"{name}.js")
    policy = f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; img-src data:"
    template = environment.get_template(f"{name}.html")
    return template.render(style=style, script=script, policy=policy, data=data, **context) + "\n"


def _asset(name: str) -> str:
    return (files("harness.report") / "pages" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
