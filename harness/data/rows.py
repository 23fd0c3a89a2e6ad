"""Reading a data file into rows, in the format that its extension names."""

import json
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.data.layouts import refuse_a_test_set_in_markup
from harness.data.table import read_table
from harness.data.text import file_format, read_bytes, read_lines, read_text, stream_lines
from harness.data.workbook import WORKBOOKS, read_workbook

DataRow = dict[str, Any]
_JSON_LINES = (".jsonl", ".ndjson")
STRUCTURED = (*_JSON_LINES, ".json", ".csv", ".tsv", ".parquet", ".arrow", ".feather", *WORKBOOKS)
_MAX_DEPTH = 100
_SCALARS, _LISTS = (str, int), (list, tuple)


def read_rows(
    path: str | os.PathLike[str], columns: Collection[str] = (), *, encoding: str | None = None
) -> list[DataRow]:
    """Return the rows of a JSON Lines, JSON, CSV, TSV, Excel, Parquet, Arrow or text file, which may be gzipped.

    A line of text, blank or not, or a JSON string, is the row ``{"text": ...}``. ``columns`` names those that
    you will read: in a table they find the header below a title, in whatever letter case it has. Text is UTF-8
    unless ``encoding`` names another.
    """
    path = Path(path)
    match file_format(path):
        case extension if extension in _JSON_LINES:
            return list(_json_lines(path, encoding))
        case ".json":
            return _json(path, encoding)
        case ".csv" | ".tsv":
            return read_table(path, columns, encoding)
        case ".parquet" | ".arrow" | ".feather":
            return _columnar(path)
        case extension if extension in WORKBOOKS:
            return read_workbook(path, columns)
    lines = read_lines(path, encoding)
    refuse_a_test_set_in_markup(path, lines)
    return [{"text": line} for line in lines]


def plain_data(value: Any) -> Any:
    """Convert a value to what strict JSON can hold, so that a row is the same before and after it is stored."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, _SCALARS):
        return value
    if isinstance(value, _LISTS):
        return list(map(plain_data, value))
    if isinstance(value, Mapping):
        return {str(key): plain_data(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return plain_data(value.tolist())
    return None if isinstance(value, bytes) else str(value)


def stream_rows(path: Path, columns: Collection[str], encoding: str | None) -> Iterable[DataRow]:
    """Return the rows of ``read_rows``, a line at a time if the file is JSON Lines."""
    is_lines = file_format(path) in _JSON_LINES
    return _json_lines(path, encoding) if is_lines else read_rows(path, columns, encoding=encoding)


def _json_lines(path: Path, encoding: str | None) -> Iterator[DataRow]:
    lines = enumerate(stream_lines(path, encoding), 1)
    return (_row(_parse(line, path, number), f"{path}:{number}") for number, line in lines if line.strip())


def _json(path: Path, encoding: str | None) -> list[DataRow]:
    try:
        document = _parse(read_text(path, encoding), path, 1)
    except InputError as error:
        if getattr(error.__cause__, "msg", None) == "Extra data":  # JSON Lines, named .json
            return list(_json_lines(path, encoding))
        raise
    if isinstance(document, dict) and len(lists := [v for v in document.values() if _is_rows(v)]) == 1:
        document = lists[0]
    if not isinstance(document, list):
        raise InputError(f"{path}: expected a list of rows, or an object with one such list in it.")
    return [_row(item, f"{path}: item {number}") for number, item in enumerate(document, 1)]


def _is_rows(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _parse(text: str, path: Path, first_line: int) -> Any:
    too_deep = f"{path}:{first_line}: JSON is nested more than {_MAX_DEPTH} deep."
    try:
        value = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"{path}:{first_line + error.lineno - 1}"
        raise InputError(f"{place}: not valid JSON at column {error.colno}: {error.msg}.") from error
    except RecursionError:
        raise InputError(too_deep) from None
    except ValueError as error:
        raise InputError(f"{path}:{first_line}: {error}.") from error
    if text.count("[") + text.count("{") > _MAX_DEPTH and _is_too_deep(value):
        raise InputError(too_deep)
    return value


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(_MAX_DEPTH + 1):
        nested = [item for item in level if isinstance(item, list | dict)]
        level = [child for item in nested for child in (item.values() if isinstance(item, dict) else item)]
    return bool(level)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key {next(key for key in keys if keys.count(key) > 1)!r} is repeated")
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys, parse_constant=lambda _: None)


def _row(value: object, place: str) -> DataRow:
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and not all(isinstance(item, str | None) for item in value):
        raise InputError(f"{place}: a row must be an object, a string or a list of strings.")
    return {"text": value}


def _columnar(path: Path) -> list[DataRow]:
    import pyarrow

    data = read_bytes(path)
    source = pyarrow.BufferReader(data)
    try:
        if file_format(path) == ".parquet":
            from pyarrow import parquet

            table = parquet.ParquetFile(source).read()
        else:
            opener = pyarrow.ipc.open_file if data.startswith(b"ARROW1") else pyarrow.ipc.open_stream
            table = opener(source).read_all()
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"{path}: not a readable {file_format(path)} file: {error}") from error
    return [plain_data(row) for row in table.to_pylist()]
