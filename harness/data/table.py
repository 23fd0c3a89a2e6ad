"""CSV and TSV as people save them. Every cell stays the text that was typed."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.api.errors import InputError
from harness.data.text import file_format, read_text

_log = logging.getLogger(__name__)
INDEX = "Unnamed: 0"
"""The name that pandas gives to an unnamed first column. That column is kept only if it is wanted."""
_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 20


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    cells: list[str]


def read_table(path: Path, wanted: Collection[str], encoding: str | None = None) -> list[dict[str, str]]:
    """Return the rows, keyed by column name. The ``wanted`` names find the header, and set the keys' spelling."""
    usual = "\t" if file_format(path) == ".tsv" else ","
    return parse_table(read_text(path, encoding), path, wanted, usual + _DELIMITERS)


def parse_table(text: str, path: Path, wanted: Collection[str], delimiters: str) -> list[dict[str, str]]:
    """Return the rows of a table whose cells are divided by one of the delimiters, of which the first is likeliest."""
    lines = list(io.StringIO(text, newline=None))
    spellings = {_fold(name): name for name in wanted}
    header = _find_header(lines, spellings, delimiters)
    if header is None:
        return []
    names = [cell if cell in wanted else spellings.get(_fold(cell), cell) for cell in header.cells]
    if len(set(names)) < len(set(header.cells)):
        names = header.cells  # Two columns differ only in case, so the case matters.
    if INDEX in wanted and not names[0]:
        names = [INDEX, *names[1:]]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{path}:{header.line + 1}: the column {name!r} is repeated. Rename one.")
    return [
        {name: cell for name, cell in zip(names, cells, strict=False) if name} for cells in _body(path, lines, header)
    ]


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _find_header(lines: list[str], wanted: Collection[str], delimiters: str) -> _Header | None:
    """Return the first of the top lines that names the most wanted columns, or else the first line with text."""
    candidates = [
        _Header(number, delimiter, [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))])
        for number, line in enumerate(line[:65536] for line in lines[:_MAX_TITLE_LINES])
        if line.strip(f" \n{_DELIMITERS}") and not line.startswith("sep=")
        for delimiter in dict.fromkeys(delimiters)
    ]

    def merit(header: _Header) -> tuple[int, bool, int, int]:
        named = len({_fold(cell) for cell in header.cells}.intersection(wanted))
        # A title of one word may be the very name of a column, but it has no neighbours.
        several = named > 0 and sum(map(bool, header.cells)) > 1
        return named, several, -header.line, len(header.cells)

    return max(candidates, key=merit, default=None)


def _body(path: Path, lines: list[str], header: _Header) -> Iterator[list[str]]:
    width = len(header.cells)
    named = max(index for index, cell in enumerate(header.cells, 1) if cell or index == 1)
    gap = None
    for line, cells in _records(path, lines, header):
        quoted_blank = width == 1 and cells == [""]
        if not (quoted_blank or any(cell.strip() for cell in cells)):
            gap = line if gap is None else gap
            continue
        if gap and width == 1:
            _log.warning('%s:%d: blank rows are skipped. If this one is an empty text, write it as "".', path, gap)
            gap = 0
        if [cell.strip() for cell in cells] == header.cells and width > 1:
            raise InputError(f"{path}:{line}: the header is repeated here. Delete this line.")
        if len(cells) < named or any(cell.strip() for cell in cells[named:]):
            raise InputError(
                f"{path}:{line}: this row has {len(cells)} cells, but the header on line {header.line + 1} "
                f"has {named}. Put double quotes round any cell that holds {header.delimiter!r}, "
                "and delete notes and totals."
            )
        yield cells


def _records(path: Path, lines: list[str], header: _Header) -> list[tuple[int, list[str]]]:
    first = header.line + 1
    csv.field_size_limit(2**31 - 1)
    padded = f"{header.delimiter} " in lines[header.line]
    reader = csv.reader(lines[first:], delimiter=header.delimiter, skipinitialspace=padded, strict=True)
    records: list[tuple[int, list[str]]] = []
    try:
        records.extend((first + reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        if header.delimiter != "\t":
            line = (records[-1][0] if records else first) + 1
            raise InputError(
                f'{path}:{line}: a quoted cell is not closed properly ({error}). Inside a quoted cell, write " as "".'
            ) from error
        # Tab-separated text is often written with no quoting, and then its quotation marks are its own.
        return [(n, line.removesuffix("\n").split("\t")) for n, line in enumerate(lines[first:], first + 1)]
    spanning = next((line for line, cells in records if any("\n" in cell for cell in cells)), None)
    if spanning and header.delimiter == "\t":
        _log.warning("%s:%d: quotation marks join this line to those above. Check that they are meant.", path, spanning)
    return records
