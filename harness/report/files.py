"""Writing what the user asked for to the file that they named."""

from pathlib import Path

from harness.api.errors import InputError
from harness.folders import replace_file


def write_report(path: Path, text: str) -> None:
    """Write a report, replacing any file of that name. A report can be made again, unlike the results behind it."""
    if path.name in ("result.json", "suite.json") or path.suffix == ".jsonl":
        raise InputError(f"{path} is named like a stored result's file. Choose another name.")
    try:
        if path.exists() and not path.is_file():
            path.write_text(text, encoding="utf-8", errors="backslashreplace")  # Such as /dev/stdout.
        else:
            replace_file(path.resolve(), text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}.") from None


def write_new(path: Path, text: str) -> None:
    """Write a file that the user may go on to edit, and so must never replace one."""
    try:
        with path.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} exists. Delete it, or choose another name.") from None
    except OSError as error:
        path.unlink(missing_ok=True)
        raise InputError(f"cannot write {path}: {error.strerror}.") from None
