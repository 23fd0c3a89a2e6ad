"""Errors whose message is for the user: what is wrong, where, and the remedy."""

import difflib
from collections.abc import Iterable

PLUGIN_FAILURES = (Exception, SystemExit)
"""The exceptions that a plugin's code may raise. An uncaught `sys.exit(0)` would end the run as if all were well."""


class HarnessError(Exception):
    """Base of the errors that the command prints without a traceback."""


class InputError(HarnessError):
    """A file, option or name that the user gave is wrong (exit status 2)."""


class RunError(HarnessError):
    """The input was fine, but the work could not be done (exit status 1)."""


class DataError(InputError):
    """A data file is absent or is not the pinned one. In a suite, only its task fails."""


class UnsupportedError(InputError):
    """The model cannot be asked what a task needs. A suite leaves the task out if it is optional."""


class NewerFormatError(InputError):
    """A later release wrote the file, so nothing can be said of its contents."""


def suggest(word: str, valid: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest valid name, or else lists the valid names."""
    names = {name.casefold(): name for name in valid}
    if not names:
        return "There are none."
    if close := difflib.get_close_matches(word.casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    listed = sorted(names.values())
    return f"Known: {', '.join(listed[:30])}{', ...' if len(listed) > 30 else ''}."


def explain(error: BaseException) -> str:
    """Describe any exception in one line. Its type is named unless it is one of the harness's own errors."""
    if isinstance(error, HarnessError):
        return str(error)
    what = (
        f"it called sys.exit({error.code!r})" if isinstance(error, SystemExit) else f"{type(error).__name__}: {error}"
    )
    return ", ".join([what, *getattr(error, "__notes__", ())])
