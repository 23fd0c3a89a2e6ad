"""Runs `TestCase` classes, and learns their outcomes whichever runner the tests use."""

import functools
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from . import plain_runner
from .run_log import RunLog


class Cases:
    """Makes every `TestResult` report to the log from its creation on, so create it before the tests run."""

    def __init__(self, log: RunLog, is_the_programs: Callable[[object], bool]) -> None:
        import unittest

        self.result = unittest.TestResult()
        self.result.failfast = True
        self._log, self._is_the_programs = log, is_the_programs
        self._has_own_runner = self._is_running = False
        self._listen("startTest", self._start)
        self._listen("addError", lambda test, info: log.failures.append(info[1]))
        self._listen("addFailure", lambda test, info: log.failures.append(info[1]))
        self._listen("addSubTest", lambda test, subtest, info: log.failures.extend(info[1:2] if info else ()))
        self._listen("addSkip", lambda test, reason: self._skip())
        self._listen("addUnexpectedSuccess", lambda test: log.add(AssertionError(f"{test} was expected to fail")))

    def run(self, module: ModuleType) -> None:
        """Run the cases that have not started yet, unless the tests have chosen and run a suite of their own."""
        import unittest

        if not self._has_own_runner:
            cases = _flattened(unittest.TestLoader().loadTestsFromModule(module))
            waiting = [case for case in cases if not self._log.has_started(case._testMethodName, type(case))]
            self._is_running = True
            unittest.TestSuite(waiting).run(self.result)
            self._is_running = False

    def _listen(self, name: str, listener: Callable[..., object]) -> None:
        from unittest import TestResult

        original = getattr(TestResult, name)

        def method(result: TestResult, test: object, *arguments: object, **keywords: object) -> object:
            if not self._is_the_programs(type(test)):
                listener(test, *arguments, *keywords.values())
            return original(result, test, *arguments, **keywords)

        setattr(TestResult, name, method)

    def _start(self, test: Any) -> None:
        self._has_own_runner |= not self._is_running
        self._log.start(name := test._testMethodName, type(test))
        # A plain `TestCase` would pass an asynchronous test without awaiting it.
        if not hasattr(test, "asyncSetUp") and (method := getattr(test, name, None)):
            setattr(test, name, functools.wraps(method)(lambda: plain_runner.finish(method())))

    def _skip(self) -> None:
        if (error := sys.exception()) and type(error).__name__ == "SkipTest":
            self._log.add(error)


def _flattened(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from [test] if hasattr(test, "_testMethodName") else _flattened(test)
