"""Runs a step in the child: a command, a whole Python program, a call of its function, or a query."""

import _signal  # type: ignore[import-not-found]
import ctypes
import json
import os
import resource
import sys
from typing import Any, NoReturn

from . import solution, trial
from .messages import CALL, COMMAND, ERROR, QUERY, WRONG_ANSWER, Outcome, Program, Step

_dumps, _loads = json.dumps, json.loads


def failure(step: Step) -> Outcome | None:
    """Run the step. It returns only if Python can say how the step failed, or if its output is complete."""
    try:
        if step.kind == COMMAND:
            _execute(step)
        if step.kind == QUERY:
            from . import query

            return query.failure(*step.arguments)
        trial.seed_random(step.arguments[0])
        return _call(*step.arguments) if step.kind == CALL else _main(*step.arguments)
    except BaseException as error:
        return trial.explain(error)


def _execute(step: Step) -> NoReturn:
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and a command would inherit that.
        _signal.signal(number, _signal.SIG_DFL)
    highest = resource.getrlimit(resource.RLIMIT_STACK)[1]
    stack = step.stack_bytes if highest < 0 else min(step.stack_bytes, highest)
    resource.setrlimit(resource.RLIMIT_STACK, (stack, highest))
    os.execve(step.arguments[0], list(step.arguments), {**os.environ, **(step.environment or {})})


def _main(source: str) -> NoReturn:
    """Run a program as `python solution.py` would, up to the interpreter's own exit."""
    module = solution.create(Program(source, ""))
    module.__name__, module.__spec__ = "__main__", None
    sys.stdin = sys.__stdin__ = open(0, newline="\n", closefd=False)  # type: ignore[misc]  # noqa: SIM115
    sys.stdout = sys.__stdout__ = open(1, "w", closefd=False)  # type: ignore[misc]  # noqa: SIM115
    try:
        exec(compile(source, vars(module)["__file__"], "exec", dont_inherit=True), vars(module))
    except SystemExit as error:
        if error.code not in (None, 0):
            raise
    del module
    ctypes.pythonapi.Py_Exit(0)  # This waits for threads, runs `atexit`, and flushes every open file.
    raise AssertionError


def _call(source: str, name: str) -> Outcome | None:
    """Call a function, or a method of the class `Solution`, with the input's lines, and print its result as JSON."""
    with open(0, closefd=False) as lines:
        arguments = [_loads(line) for line in lines if line.strip()]
    answer = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    namespace = vars(solution.create(Program(source, "")))
    exec(compile(source, namespace["__file__"], "exec", dont_inherit=True), namespace)
    owner = namespace.get("Solution")
    if not (function := getattr(owner(), name) if owner and hasattr(owner, name) else namespace.get(name)):
        return Outcome(ERROR, f"the program defines no `{name}`")
    result = function(*arguments)
    result = list(result) if isinstance(result, tuple) else result
    try:
        text = _dumps(result, default=_as_number)
    except (TypeError, ValueError):
        text = ""
    if not text or _loads(text) != result:  # JSON would turn inner tuples into lists, and keys into texts.
        return Outcome(WRONG_ANSWER, f"the result is no JSON value: {result!r:.160}")
    with os.fdopen(answer, "w") as output:
        output.write(text)
    return None


def _as_number(value: Any) -> int | float:
    return int(value) if int(value) == value else float(value)
