"""Reads data files that are not rows as they stand."""

import pickle
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

from harness import InputError, read_rows


def aligned(files: Mapping[str, Path]) -> list[dict[str, Any]]:
    """Join files item by item. A text file becomes the column of its name, and a table brings its own columns."""
    tables = {name: read_rows(path) for name, path in files.items()}
    if len({len(rows) for rows in tables.values()}) > 1:
        sizes = ", ".join(f"{files[name]} has {len(rows)}" for name, rows in tables.items())
        raise InputError(f"the files must have equally many lines, but {sizes}.")
    columns = [
        [{name: row["text"]} if row.keys() == {"text"} else row for row in rows] for name, rows in tables.items()
    ]
    joined = []
    for number, parts in enumerate(zip(*columns, strict=True), 1):
        joined.append(row := {key: value for part in parts for key, value in part.items()})
        if conflicts := [key for part in parts for key in part if part[key] != row[key]]:
            key = conflicts[0]
            raise InputError(f"the files differ in the column {key!r} of item {number}. Sort them alike, or rename it.")
    return joined


def stacked(files: Mapping[str, Path]) -> list[dict[str, Any]]:
    return [row for path in files.values() for row in read_rows(path)]


def olmo_requests(files: Mapping[str, Path]) -> list[dict[str, Any]]:
    """Return each question once. The file has several requests for it, each of which repeats it as `doc`."""
    return list({request["doc"]["id"]: request["doc"] for request in read_rows(files["data"])}.values())


def rocstories(files: Mapping[str, Path]) -> list[dict[str, Any]]:
    """Return a row for each line `title <EOT> plot <EOL> </s> sentence </s> sentence ... @`."""
    return [
        {
            "number": number,
            "title": line.partition("<EOT>")[0].strip(),
            "sentences": [sentence.strip() for sentence in line.strip().removesuffix("@").split("</s>")[1:]],
        }
        for number, line in enumerate(lines_in_a_zip(files["data"]))
    ]


def lines_in_a_zip(path: Path) -> list[str]:
    with zipfile.ZipFile(path) as archive:
        return [line.decode() for line in archive.read(archive.namelist()[0]).splitlines()]


def summeval(files: Mapping[str, Path]) -> list[dict[str, Any]]:
    return [{"id": key, **article} for key, article in plain_pickle(files["data"]).items()]


def plain_pickle(path: Path) -> Any:
    with path.open("rb") as file:
        return PlainValues(file).load()


class PlainValues(pickle.Unpickler):
    """Refuses every class and function that a pickle names, since only through those can it run code."""

    def find_class(self, module: str, name: str) -> NoReturn:
        raise InputError(f"the pickle names {module}.{name}, and only plain values are read.")
