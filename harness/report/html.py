"""Pages that hold their own style, script and data, and may load nothing from elsewhere."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2

from harness.analysis.leaderboard.parts import Board, Cell, Leaderboard, Span
from harness.report import board_words
from harness.report.terminal import interval, number
from harness.stats.paired import LEVEL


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
    boards, context = leaderboard_context(leaderboard, {})
    return page("leaderboard", ["leaderboard"], {"home": "leaderboard", "boards": boards}, **context)


def leaderboard_context(leaderboard: Leaderboard, links: Mapping[str, str]) -> tuple[object, dict[str, Any]]:
    """Return the data of the script and the variables of the template. ``links`` maps a result's path to its page."""
    boards = [
        {
            "columns": list(map(board_words.column_title, board.columns)),
            "measure": "average" if board_words.has_average(board) else "score",
            "rows": [
                {
                    "system": row.system,
                    "average": row.average and row.average.value,
                    "cells": [cell and _cell_data(cell, links) for cell in row.cells],
                }
                for row in board.rows
            ],
        }
        for board in leaderboard.boards
    ]
    axes = [_axes(board) for board in leaderboard.boards]
    return boards, {"leaderboard": leaderboard, "axes": axes, "level": LEVEL, "words": board_words}


def _axes(board: Board) -> list[Axis]:
    """Return the axis of the average, and then that of each column."""
    return [Axis.of(spans) for spans in zip(*([row.average, *row.cells] for row in board.rows), strict=True)]


def _cell_data(cell: Cell, links: Mapping[str, str]) -> dict[str, object]:
    facts = {"Value": f"{number(cell.value)} {interval(cell.low, cell.high)}"}
    facts |= {"Does not count": cell.reason} if cell.reason else {}
    facts |= {"Note": cell.note} if cell.note and cell.note != cell.reason else {}
    facts |= {key.capitalize(): fact for key, fact in cell.provenance.items()} | {"File": cell.path}
    return {"facts": list(facts.items()), "command": cell.command, "run": links.get(cell.path)}


def page(name: str, scripts: Sequence[str], data: object, *, in_site: bool = False, **context: object) -> str:
    """Fill in a template. A page ``in_site`` may also load its own site's scripts, and is marked as `view`'s."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(number=number, interval=interval)
    style = _asset("page.css")
    script = "\n".join(_asset(f"{each}.js") for each in ("elements", "address", *scripts)) + "\nstart();\n"
    sources = f"'{_hash(script)}'" + (" 'self'" if in_site else "")
    policy = f"default-src 'none'; style-src '{_hash(style)}'; script-src {sources}; img-src data:; base-uri 'none'"
    template = environment.get_template(f"{name}.html")
    return template.render(style=style, script=script, policy=policy, data=data, in_site=in_site, **context) + "\n"


def _asset(name: str) -> str:
    return (files("harness.report") / "pages" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
