"""Decoding files into text, and splitting text into lines."""

import gzip
import zlib
from pathlib import Path

from harness.api.errors import DataError, InputError

MAX_UNPACKED_BYTES = 2**30


def file_format(path: Path) -> str:
    """Return the extension that says how to parse a file, in lower case and without any ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path) -> bytes:
    try:
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            data = file.read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"{path}: cannot be read: {reason}.") from error
    if len(data) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path}: unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it yourself first.")
    return data


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text, with CRLF as LF. It is UTF-8 unless the user has named another encoding."""
    remedy = "Save the file as UTF-8, or for a data file name its `encoding`, such as cp949."
    try:
        text = read_bytes(path).decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not {encoding or 'UTF-8'} text. {remedy}") from error
    except LookupError:
        raise InputError(f"{path}: {encoding!r} is no text encoding. Write one such as cp949 or utf-16.") from None
    if "\0" in text:
        raise InputError(f"{path}: holds NUL bytes, so it is not {encoding or 'UTF-8'} text. {remedy}")
    return text.replace("\r\n", "\n")


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Return a file's lines.

    Only LF and CRLF end a line. `str.splitlines` would also split a segment at U+2028 or a form feed.
    """
    text = read_text(path, encoding)
    if "\r" in text.rstrip() and "\n" not in text:
        raise InputError(f"{path}: its lines end in a bare CR. Save it with LF or CRLF line ends.")
    return text.removesuffix("\n").split("\n") if text else []
