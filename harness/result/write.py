"""Writing a run's folder, so that a `result.json` is either whole or absent."""

import contextlib
import datetime
import functools
import json
import os
import re
import secrets
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from harness.api.errors import InputError, RunError
from harness.digest import file_sha256
from harness.folders import nearest_existing
from harness.result.schema import RESULT, SAMPLES, STATISTICS, ModelRecord, Result

Kind = TypeVar("Kind", bound=Result)
_ABANDONED_SECONDS = 3600
_LINE_BREAKS = "\x85\u2028\u2029"


@functools.cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False, indent=indent)


def json_text(value: object, indent: int | None = None) -> str:
    """Return strict JSON that stays one line even for a reader that splits at Unicode's line separators."""
    text = _encoder(indent).encode(value)
    if text.isascii():
        return text
    for separator in _LINE_BREAKS:
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode(errors="backslashreplace").decode()  # A lone surrogate becomes its JSON escape.


def slug(name: str) -> str:
    """Convert a name to one safe component of a path."""
    safe = re.sub(r"[^\w.@+-]+", "_", name).encode()[-120:].decode(errors="ignore")
    return safe.strip("._-") or "unnamed"


def result_folder(out: Path, model: ModelRecord, task: str) -> Path:
    """Return the folder that holds one model's runs of one task."""
    is_path = model.holds_outputs or Path(model.title).is_absolute()
    return out / slug(Path(model.title).name if is_path else model.title) / slug(task)


def check_writable(folder: Path) -> None:
    """Try a real write: permissions alone do not show a read-only mount or a full disk."""
    try:
        with tempfile.TemporaryFile(dir=nearest_existing(folder), buffering=0) as probe:
            probe.write(b"probe")
    except OSError as error:
        raise InputError(f"cannot write results to {folder}: {error.strerror}. Choose another with --out.") from None


def write_result(
    parent: Path,
    result: Kind,
    samples: Iterable[dict[str, Any]],
    statistics: Iterable[dict[str, Any]],
    more: Mapping[str, Iterable[Any]] | None = None,
) -> Kind:
    with _run_folder(parent, RESULT) as (draft, final):
        files = {SAMPLES: samples, STATISTICS: statistics, **(more or {})}
        for name, lines in files.items():
            _write(draft.with_name(name), map(json_text, lines))
        hashes = {name: file_sha256(draft.with_name(name)) for name in files}
        result = result.model_copy(update={"files": hashes})
        _write(draft, [json_text(result.model_dump(), indent=2)])
    result._path = final
    return result


def write_summary(parent: Path, name: str, summary: dict[str, Any]) -> Path:
    with _run_folder(parent, name) as (draft, final):
        _write(draft, [json_text(summary, indent=2)])
    return final


@contextlib.contextmanager
def _run_folder(parent: Path, name: str) -> Iterator[tuple[Path, Path]]:
    """Yield the draft path and the final path of a run's main file, which is renamed only when all is in place."""
    run = f"{datetime.datetime.now(datetime.UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}"
    hidden, folder = parent / f".{run}.partial", parent / run
    with _termination_deferred():
        try:
            _clear_abandoned(parent)
            hidden.mkdir(parents=True)
            yield hidden / "draft", folder / name
            hidden.rename(folder)
            (folder / "draft").rename(folder / name)
        except OSError as error:
            raise RunError(
                f"cannot write the result to {parent}: {error.strerror}. Free some space or choose another --out, "
                "and run again: answers in the cache are not computed twice."
            ) from error
        finally:
            shutil.rmtree(hidden, ignore_errors=True)
            if not (folder / name).exists():
                shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def _termination_deferred() -> Iterator[None]:
    """Let SIGTERM end the process only after the `finally` clauses within have run."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return

    def unwind(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise _Terminated

    signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        raise SystemExit(128 + signal.SIGTERM) from None  # The first process of a container ignores the signal.
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


class _Terminated(BaseException):
    """The exception that unwinds the stack when SIGTERM arrives."""


def _clear_abandoned(parent: Path) -> None:
    """Delete the drafts of runs that were killed outright. Another run's may be in progress, so only old ones go."""
    for draft in parent.glob(".*.partial"):
        with contextlib.suppress(OSError):
            if time.time() - max(path.stat().st_mtime for path in (draft, *draft.iterdir())) > _ABANDONED_SECONDS:
                shutil.rmtree(draft)


def _write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())
