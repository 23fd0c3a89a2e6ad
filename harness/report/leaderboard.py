"""A leaderboard as text in each format."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence

from harness.analysis.leaderboard.parts import Board, BoardRow, Cell, Leaderboard, Span
from harness.api.errors import InputError, suggest
from harness.report.board_words import (
    MARK,
    RANK_NOTE,
    column_title,
    formula_line,
    has_average,
    notes,
    rank_text,
    settings,
)
from harness.report.escapes import for_markdown, one_line
from harness.report.spreadsheet import csv_text
from harness.report.terminal import interval, number, table
from harness.result.write import json_text

_JSON_VERSION = 1


def format_leaderboard(leaderboard: Leaderboard, format: str = "table") -> str:
    """Return a leaderboard as a terminal `table`, `markdown`, `csv`, `json` or a self-contained `html` page."""
    if format not in _FORMATS:
        raise InputError(f"there is no format {format!r}. {suggest(format, _FORMATS)}")
    return _FORMATS[format](leaderboard).encode(errors="backslashreplace").decode()  # For lone surrogates.


def _grid(board: Board, gap: str) -> tuple[list[str], list[list[str]]]:
    def text(span: Span | None) -> str:
        if span is None or span.value is None:
            return "-"
        mark = MARK if isinstance(span, Cell) and span.note else ""
        shown = f"{number(span.value)}{mark}{gap}{interval(span.low, span.high)}"
        return f"({number(span.value)})" if isinstance(span, Cell) and span.reason else shown

    averaged = has_average(board)
    header = ["Rank", "System", *["Average"] * averaged, "Coverage", *map(column_title, board.columns)]
    rows = [
        [
            rank_text(row.rank),
            one_line(row.system),
            *[text(row.average)] * averaged,
            f"{row.coverage}/{len(board.columns)}",
            *map(text, row.cells),
        ]
        for row in board.rows
    ]
    return header, rows


def _table(leaderboard: Leaderboard) -> str:
    parts = []
    for board in leaderboard.boards:
        header, rows = _grid(board, "\n" if len(board.columns) > 2 else " ")
        header = [one_line(title).replace(" ", "\n", len(board.columns) > 2) for title in header]
        parts += [one_line(board.title), table(header, rows)]
        parts.append("\n".join(map(one_line, [formula_line(board), *notes(board)])))
    parts.append(RANK_NOTE)
    if leaderboard.left_out:
        parts.append("\n".join(one_line(f"Left out {each.path}: {each.reason}") for each in leaderboard.left_out))
    return "\n\n".join(parts) + "\n"


def _markdown(leaderboard: Leaderboard) -> str:
    parts = []
    for board in leaderboard.boards:
        header, rows = _grid(board, " ")
        lines = [list(map(for_markdown, header)), ["---"] * len(header)]
        lines += [[rank, for_markdown(system), *numbers] for rank, system, *numbers in rows]
        parts += [f"## {for_markdown(board.title)}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        parts += [for_markdown(formula_line(board)), "\n".join(f"- {for_markdown(note)}" for note in notes(board))]
    parts.append(RANK_NOTE)
    if leaderboard.left_out:
        reasons = (for_markdown(f"Left out {each.path}: {each.reason}") for each in leaderboard.left_out)
        parts.append("\n".join(f"- {reason}" for reason in reasons))
    return "\n\n".join(filter(None, parts)) + "\n"


def _csv(leaderboard: Leaderboard) -> str:
    """Return one table for all boards, with a line for each system and three columns for each score."""
    names = dict.fromkeys(f"{each.task} {each.score}" for board in leaderboard.boards for each in board.columns)
    spans = [f"{name}{end}" for name in ("average", *names) for end in ("", " low", " high")]
    header = ["board", "system", "rank_best", "rank_worst", "coverage", "columns", *spans]
    header += ["reason", "formula", "notes", "settings"]
    records = [dict(_fields(board, row)) for board in leaderboard.boards for row in board.rows]
    return csv_text([header, *([record.get(key) for key in header] for record in records)])


def _fields(board: Board, row: BoardRow) -> Iterator[tuple[str, object]]:
    yield from {"board": board.title, "system": row.system, "reason": row.reason, "formula": board.formula}.items()
    yield from {"coverage": row.coverage, "columns": len(board.columns)}.items()
    yield "settings", settings(board) or None
    noted = [(column, cell) for column, cell in zip(board.columns, row.cells, strict=True) if cell and cell.note]
    yield "notes", "; ".join(f"{column.task}: {cell.note}" for column, cell in noted) or None
    yield from zip(("rank_best", "rank_worst"), row.rank or (), strict=False)
    # A spreadsheet would sort and average a value that does not count along with those that do.
    cells: Sequence[Span | None] = [row.average, *(None if cell and cell.reason else cell for cell in row.cells)]
    for name, span in zip(["average", *(f"{each.task} {each.score}" for each in board.columns)], cells, strict=True):
        if span:
            yield from {name: span.value, f"{name} low": span.low, f"{name} high": span.high}.items()


def _json(leaderboard: Leaderboard) -> str:
    return json_text({"schema_version": _JSON_VERSION, "kind": "leaderboard"} | dataclasses.asdict(leaderboard)) + "\n"


def _html(leaderboard: Leaderboard) -> str:
    from harness.report.html import leaderboard_page

    return leaderboard_page(leaderboard)


_FORMATS: dict[str, Callable[[Leaderboard], str]] = {
    "table": _table,
    "markdown": _markdown,
    "csv": _csv,
    "json": _json,
    "html": _html,
}
