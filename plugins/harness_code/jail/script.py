"""Compiles a task's tests in the server, so that they are ready for each child."""

import warnings
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from .messages import SandboxError

FILE = "<tests>"
TRACKER = "__tracked_test__"


class Script(NamedTuple):
    code: CodeType
    test_names: frozenset[str] | None = None
    """Holds the qualified names of the test functions and methods, or None if there is nothing to discover."""
    uses_pytest: bool = False


def may_define_tests(source: str) -> bool:
    """Decide without parsing, since plain tests can hold megabytes of cases."""
    return any(word in source for word in ("def test", "unittest", "TestCase", "pytest"))


@lru_cache(maxsize=1)
def compiled(source: str) -> Script:
    """Compile the tests apart from the program, which could swallow them in an open string. Draws share the result."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _with_tracking(source) if may_define_tests(source) else Script(compile(source, FILE, "exec"))
    except (SyntaxError, ValueError) as error:
        raise SandboxError(f"the task's `tests` are not valid Python: {error}, in {source.strip()[:80]!r}") from None


def _with_tracking(source: str) -> Script:
    import ast  # Only now, since each import makes every later fork slower.

    from .outline import Outline, track_calls

    outline = Outline(tree := ast.parse(source, FILE))
    for function, is_method in outline.without_arguments:
        track_calls(function, is_method, TRACKER)
    return Script(compile(tree, FILE, "exec"), frozenset(outline.names), outline.uses_pytest)
