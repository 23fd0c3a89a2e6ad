"""A sheet of an Excel or OpenDocument workbook, read by the rules for a CSV file."""

import csv
import datetime
import io
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path

from harness.api.errors import InputError
from harness.data.table import parse_table
from harness.data.text import MAX_UNPACKED_BYTES, read_bytes

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(path: Path, wanted: Collection[str]) -> list[dict[str, str]]:
    """Return the rows of the one sheet that has text, or of the one that names the most ``wanted`` columns."""
    sheets = _sheets(path)
    if len(sheets) < 2:
        return parse_table(_as_csv(next(iter(sheets.values()), [])), path, wanted, ",")
    folded = {name.casefold() for name in wanted}
    named = {
        title: len(folded & {cell.strip().casefold() for row in cells[:20] for cell in row})
        for title, cells in sheets.items()
    }
    best = [title for title, count in named.items() if count == max(named.values())]
    if len(best) > 1:
        raise InputError(
            f"{path}: the sheets {best[0]!r} and {best[1]!r} could both be meant. Keep one, or save it as CSV."
        )
    return parse_table(_as_csv(sheets[best[0]]), path, wanted, ",")


def _sheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the cells of each visible sheet that is not empty."""
    import python_calamine as calamine

    data = io.BytesIO(read_bytes(path))
    try:
        if zipfile.is_zipfile(data):
            with zipfile.ZipFile(data) as archive:
                if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise InputError(f"{path}: unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Save the sheet as CSV.")
        data.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(data)
        titles = [each.name for each in book.sheets_metadata if each.visible == calamine.SheetVisibleEnum.Visible]
        values = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a readable workbook: {error}. Save the sheet as CSV.") from error
    sheets = {title: [list(map(_as_text, row)) for row in rows] for title, rows in values.items()}
    return {title: rows for title, rows in sheets.items() if any(map(any, rows))}


def _as_text(value: object) -> str:
    """Return a cell as a spreadsheet shows it with no format. It stores 3 as 3.0, and keeps 15 digits."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)


def _as_csv(rows: Sequence[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(row if any(row) else [] for row in rows)
    return text.getvalue()
