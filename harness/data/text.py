"""Decoding files into text, and splitting text into lines."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from harness.api.errors import DataError, InputError

MAX_UNPACKED_BYTES = 2**30


def file_format(path: Path) -> str:
    """Return the extension that says how to parse a file, in lower case and without any ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"{path}: cannot be read: {reason}.") from error


def _is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_bytes(path: Path) -> bytes:
    with _explained(path):
        if not _is_gzipped(path):
            return path.read_bytes()
        with gzip.open(path) as file:
            data = file.read(MAX_UNPACKED_BYTES + 1)
    if len(data) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path}: unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it yourself first.")
    return data


def _decoded(path: Path, encoding: str | None) -> Iterator[str]:
    """Yield a file's lines with their ends, and CRLF as LF. It is UTF-8 unless the user has named another encoding."""
    remedy, count = "Save the file as UTF-8, or for a data file name its `encoding`, such as cp949.", 0
    try:
        with _explained(path), io.BytesIO(read_bytes(path)) if _is_gzipped(path) else path.open("rb") as data:
            for count, line in enumerate(io.TextIOWrapper(data, encoding or "utf-8", newline="\n"), 1):
                if "\0" in line:
                    raise InputError(f"{path}: holds NUL bytes, so it is not {encoding or 'UTF-8'} text. {remedy}")
                text = line.removeprefix("\ufeff") if count == 1 else line
                yield text[:-2] + "\n" if text.endswith("\r\n") else text
    except UnicodeError as error:
        before = error.object.count(b"\n", 0, error.start) if isinstance(error, UnicodeDecodeError) else 0
        raise InputError(f"{path}:{count + before + 1}: this is not {encoding or 'UTF-8'} text. {remedy}") from error
    except LookupError:
        raise InputError(f"{path}: {encoding!r} is no text encoding. Write one such as cp949 or utf-16.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    return "".join(_decoded(path, encoding))


def stream_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """Yield a file's lines, without holding the file in memory.

    Only LF and CRLF end a line. `str.splitlines` would also split a segment at U+2028 or a form feed.
    """
    for index, line in enumerate(filter(None, _decoded(path, encoding))):
        if index == 0 and not line.endswith("\n") and "\r" in line.rstrip():
            raise InputError(f"{path}: its lines end in a bare CR. Save it with LF or CRLF line ends.")
        yield line.removesuffix("\n")


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    return list(stream_lines(path, encoding))
