"""A model card's table as text: for a terminal, or as Markdown, CSV or LaTeX."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from harness.analysis.card import Card, CardCell, CardRow
from harness.report.escapes import for_latex, for_markdown, one_line
from harness.report.spreadsheet import csv_text
from harness.report.terminal import table

_PARTIAL, _NOTED = "†", "‡"
_LABELS = ["Task", "Score", "Setting"]


def card_text(card: Card, format: str, *, intervals: bool) -> str:
    if format == "csv":
        return _csv(card, intervals)
    header = [*_LABELS, *card.models]
    labels = [[row.task, _score(row), row.setting + _NOTED * bool(row.note)] for row in card.rows]
    numbers = [[_cell(row, row.cells.get(model), intervals) for model in card.models] for row in card.rows]
    text = _FORMATS[format](header, labels, numbers, _notes(card, intervals))
    return text.encode(errors="backslashreplace").decode()  # For lone surrogates.


def _score(row: CardRow) -> str:
    return row.score.removeprefix(f"{row.task}.") + ("" if row.higher_is_better else " (lower is better)")


def _number(row: CardRow, value: float | None) -> str:
    if value is None:
        return ""
    if row.bounds and row.bounds in ((0, 1), (0, 100)):
        return f"{value * 100 / row.bounds[1]:.1f}"
    return f"{value:.2f}" if value == 0 or 1 <= abs(value) < 1e7 else f"{value:.3g}"


def _cell(row: CardRow, cell: CardCell | None, intervals: bool) -> str:
    if cell is None:
        return "-"
    marks = _PARTIAL * row.is_partial + _NOTED * bool(cell.caveats)
    has_interval = intervals and None not in (cell.low, cell.high)
    interval = f" [{_number(row, cell.low)}, {_number(row, cell.high)}]" if has_interval else ""
    return (_number(row, cell.value) or "-") + marks + interval


def _notes(card: Card, intervals: bool) -> list[str]:
    shares = [row.bounds == (0, 1) for row in card.rows]
    scale = "Scores are percentages." if all(shares) else "Scores that run from 0 to 1 are given as percentages."
    notes = [" ".join([scale] * any(shares) + ["Brackets hold 95% intervals."] * intervals)]
    if any(row.is_partial for row in card.rows):
        notes.append(f"{_PARTIAL} On a part of the task, so it does not compare with figures for the whole.")
    notes += [f"{_NOTED} {note}" for note in _caveats(card.rows)]
    return list(dict.fromkeys(filter(None, notes)))


def _caveats(rows: Sequence[CardRow]) -> list[str]:
    """Return a sentence for each row that is unlike its neighbour, and for each model and what befell its samples."""
    tasks: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for row in rows:
        for model, cell in row.cells.items():
            for words, share in cell.caveats.items():
                tasks[model, words][f"{row.task} ({share})"] = None
    of_models = [f"With {model}, samples {words} in {', '.join(own)}." for (model, words), own in sorted(tasks.items())]
    return [f"In {row.task}, {row.note}." for row in rows if row.note] + of_models


def _csv(card: Card, intervals: bool) -> str:
    """Return a table whose cells are bare numbers, so that a spreadsheet can calculate with them."""
    ends = {"": "value", " low": "low", " high": "high"} if intervals else {"": "value"}
    lines: list[Sequence[object]] = [[*_LABELS, *(model + end for model in card.models for end in ends), "Notes"]]
    for row in card.rows:
        cells = (row.cells.get(model) for model in card.models)
        texts = [_number(row, getattr(cell, field)) if cell else "" for cell in cells for field in ends.values()]
        notes = ["On a part of the task."] * row.is_partial + _caveats([row])
        lines.append([row.task, _score(row), row.setting, *(text and float(text) for text in texts), " ".join(notes)])
    return csv_text(lines)


Grid = Sequence[Sequence[str]]


def _terminal(header: Sequence[str], labels: Grid, numbers: Grid, notes: Sequence[str]) -> str:
    rows = ([*words, *values] for words, values in zip(labels, numbers, strict=True))
    return "\n".join([table(header, rows, numeric=header[len(_LABELS) :]), "", *map(one_line, notes)]).rstrip() + "\n"


def _markdown(header: Sequence[str], labels: Grid, numbers: Grid, notes: Sequence[str]) -> str:
    lines = [list(map(for_markdown, header)), ["---"] * len(_LABELS) + ["---:"] * len(numbers[0])]
    lines += [[*map(for_markdown, words), *values] for words, values in zip(labels, numbers, strict=True)]
    return "\n\n".join(["\n".join(f"| {' | '.join(line)} |" for line in lines), *map(for_markdown, notes)]) + "\n"


def _latex(header: Sequence[str], labels: Grid, numbers: Grid, notes: Sequence[str]) -> str:
    """Return a `tabular` with its notes after it. It needs no package."""
    rows = [header, *([*words, *values] for words, values in zip(labels, numbers, strict=True))]
    title, *body = (" & ".join(map(for_latex, row)) + r" \\" for row in rows)
    columns = "l" * len(_LABELS) + "r" * len(numbers[0])
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", title, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n\n".join(["\n".join(lines), *map(for_latex, notes)]) + "\n"


_FORMATS: dict[str, Callable[[Sequence[str], Grid, Grid, Sequence[str]], str]] = {
    "table": _terminal,
    "markdown": _markdown,
    "latex": _latex,
}
