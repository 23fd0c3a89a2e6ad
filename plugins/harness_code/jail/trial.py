"""Runs a program and its tests, in the child."""

import builtins
import functools
from collections.abc import Callable
from errno import EDQUOT, ENOSPC
from types import ModuleType
from typing import Any

from . import script, solution
from .messages import DISTURBED, ERROR, MISSING_MODULE, WRONG_ANSWER, Outcome, Program

# The functions below keep their own copy, so that a program which replaces `exec` does not skip its tests.
__builtins__ = dict(vars(builtins))  # type: ignore[assignment]

_MAX_MESSAGE_CHARS = 200
_PLAIN = frozenset({bool, int, float, complex, str, bytes, type(None)})
_ALWAYS_EQUAL = "the result is equal to everything"


def seed_random(*sources: str) -> None:
    """Seed `random` if any source mentions it, since code that draws its inputs must give one verdict."""
    if any("random" in source for source in sources):
        import random

        random.seed(0)


def failure(program: Program, tests: script.Script) -> Outcome | None:
    """Return how the program failed, or None if the tests ran to their end and none that they define failed."""
    rejected: list[object] = []
    try:
        module = solution.create(program)
        namespace = vars(module)
        exec(compile(program.source, namespace["__file__"], "exec"), namespace)
        if program.entry_point:
            _guard(namespace, program.entry_point, rejected.append)
        if tests.test_names is None:
            _execute(module, tests, program.tests)
        else:
            _execute_and_discover(module, tests, program.tests)
    except BaseException as error:
        return explain(error)
    return Outcome(WRONG_ANSWER, _ALWAYS_EQUAL) if rejected else None


def _execute(module: ModuleType, tests: script.Script, source: str) -> None:
    if "__main__" in source:  # The tests are a script, and their main guard may hold checks.
        module.__name__ = "__main__"
    try:
        exec(tests.code, vars(module))
    except SystemExit as error:
        if error.code not in (None, 0) or not _is_the_tests_own(error, source):
            raise


def _execute_and_discover(module: ModuleType, tests: script.Script, source: str) -> None:
    from .discovery import Session

    session = Session(module, tests, source)
    try:
        _execute(module, tests, source)
        session.run()
    finally:
        # The first failure says more than the exit or assertion with which a runner's caller reacts to it.
        if session.log.failures:
            raise session.log.failures[0]


def _is_the_tests_own(error: SystemExit, source: str) -> bool:
    """Return whether a line of the tests asked to exit. A program could be `f = sys.exit`, which leaves no frame."""
    steps = [step for step in solution.steps(error) if step.tb_frame.f_code.co_filename == script.FILE]
    line = source.encode().splitlines()[steps[-1].tb_lineno - 1].lower()
    return (b"exit" in line or b"quit" in line) and not solution.raised(error)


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
    """Return whether the result, or an item at any depth of it, is equal to an object that it has never seen."""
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


def explain(error: BaseException) -> Outcome:
    try:
        text = str(error)
    except BaseException:
        text = ""
    message = (f"{type(error).__name__}: {text}" if text else type(error).__name__)[:_MAX_MESSAGE_CHARS]
    if isinstance(error, AssertionError) or type(error).__name__ == "Failed":  # The second is pytest's.
        return Outcome(WRONG_ANSWER, message)
    if isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT):
        return Outcome(ERROR, message, DISTURBED)
    return Outcome(ERROR, message, MISSING_MODULE if isinstance(error, ModuleNotFoundError) else None)
