"""A program and its tests, run in the child."""

import builtins
import functools
import sys
from collections.abc import Callable
from errno import EDQUOT, ENOSPC
from types import CodeType, ModuleType
from typing import Any

from .messages import DISTURBED, ERROR, MISSING_MODULE, WRONG_ANSWER, Outcome, Program

# The functions below keep their own copy, so that a program which replaces `exec` does not skip its tests.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

_LONGEST_MESSAGE = 200
_PLAIN = frozenset({bool, int, float, complex, str, bytes, type(None)})
_ALWAYS_EQUAL = "the result is equal to everything"


def failure(program: Program, tests: CodeType) -> Outcome | None:
    """None if the tests ran to their end."""
    # Importable, so that its functions can be pickled; not `__main__`, so that its demonstration stays idle.
    module = sys.modules["solution"] = ModuleType("solution")
    namespace = vars(module)
    namespace["__builtins__"] = builtins
    rejected: list[object] = []
    try:
        exec(compile(program.source, "<program>", "exec"), namespace)
        if program.entry_point:
            _guard(namespace, program.entry_point, rejected.append)
        exec(tests, namespace)
    except BaseException as error:
        return _explain(error)
    return Outcome(WRONG_ANSWER, _ALWAYS_EQUAL) if rejected else None


def _guard(namespace: dict[str, Any], name: str, reject: Callable[[object], None]) -> None:
    original = namespace.get(name)
    if not callable(original) or isinstance(original, type):
        return

    @functools.wraps(original)
    def guarded(*arguments: object, **keywords: object) -> object:
        # While it runs, the function finds itself under its name: recursion and pickling see no wrapper.
        namespace[name] = original
        try:
            result = original(*arguments, **keywords)
        finally:
            namespace[name] = guarded
        if type(result) not in _PLAIN and _equals_anything(result):
            reject(result)
        return result

    namespace[name] = guarded


def _equals_anything(result: object) -> bool:
    """Whether the result, or an item at any depth of it, is equal to an object that it has never seen."""
    pending, seen = [result], set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        try:
            if value == object():
                return True
        except Exception:  # An array has no truth value, and a plain `__eq__` may expect its own class.
            pass
        if isinstance(value, (list, tuple, dict)):
            items = value.values() if isinstance(value, dict) else value
            if not _PLAIN.issuperset(map(type, items)):
                pending += items
    return False


def _explain(error: BaseException) -> Outcome:
    try:
        text = str(error)
    except BaseException:
        text = ""
    message = (f"{type(error).__name__}: {text}" if text else type(error).__name__)[:_LONGEST_MESSAGE]
    if isinstance(error, AssertionError):
        return Outcome(WRONG_ANSWER, message)
    if isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT):
        return Outcome(ERROR, message, DISTURBED)
    return Outcome(ERROR, message, MISSING_MODULE if isinstance(error, ModuleNotFoundError) else None)
