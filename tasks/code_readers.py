"""The reader of LiveCodeBench, whose tests take gigabytes and so stay out of its rows."""

import base64
import gzip
import hashlib
import io
import json
import logging
import os
import pickle
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness import InputError

from .readers import PlainValues

_log = logging.getLogger("harness.tasks")
_COLUMNS = ("question_id", "question_title", "question_content", "platform", "difficulty", "starter_code")
_MOST_BYTES = 2**30


def livecodebench(paths: Mapping[str, Path], folder: Path) -> Iterator[dict[str, Any]]:
    """Yield each problem. A file is unpacked once: its rows are kept beside its tests until it changes."""
    for path in paths.values():
        stamp = [str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns]
        index = folder / f"rows-{_hash(json.dumps(stamp))}.json"
        rows = json.loads(index.read_bytes()) if index.is_file() else None
        if rows is None or not all((folder / Path(row["tests"]["file"]).name).is_file() for row in rows):
            _log.info("unpacking the tests of %s", path.name)
            rows = list(_problems(path, folder))
            _write(index, json.dumps(rows).encode())
        yield from rows


def _problems(path: Path, folder: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield from [_problem(json.loads(line), folder)] if line.strip() else []
            except (InputError, KeyError, TypeError, ValueError, EOFError, zlib.error, pickle.UnpicklingError) as error:
                raise InputError(
                    f"{path}:{number} is no problem of LiveCodeBench: {error!r:.200}. Download the file again."
                ) from None


def _problem(row: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    public, private = row["public_test_cases"], row["private_test_cases"]
    file = folder / f"{_hash(public + private)}.json.gz"
    if not file.is_file():
        tests = [{"input": each["input"], "output": each["output"]} for each in json.loads(public) + _unpacked(private)]
        _write(file, gzip.compress(json.dumps(tests).encode(), compresslevel=1))
    return {column: row[column] for column in _COLUMNS} | {
        "contest_date": row["contest_date"][:10],
        "function": json.loads(row["metadata"] or "{}").get("func_name") or "",
        "tests": {"file": f"{folder.parent.name}/{folder.name}/{file.name}"},
    }


def _unpacked(tests: str) -> list[Any]:
    """Return the private tests. Most are JSON in a pickle, compressed, in Base64."""
    if not tests.startswith("["):
        inflater = zlib.decompressobj()
        pickled = inflater.decompress(base64.b64decode(tests), _MOST_BYTES)
        if inflater.unconsumed_tail:
            raise InputError(f"its tests take over {_MOST_BYTES:,} bytes")
        tests = PlainValues(io.BytesIO(pickled)).load()
    return list(json.loads(tests))


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _write(path: Path, data: bytes) -> None:
    """Write a file whole or not at all, since a later run trusts any that it finds."""
    partial = path.with_name(f".{os.getpid()}.part")
    partial.write_bytes(data)
    partial.replace(path)
