"""CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    content = io.StringIO()
    csv.writer(content).writerows(map(_cell, row) for row in rows)
    return content.getvalue()


def _cell(value: object) -> object:
    """Escape a text that starts like a formula, which a spreadsheet would otherwise run."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
