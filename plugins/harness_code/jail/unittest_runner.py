"""Running `TestCase` classes, and learning their outcomes whichever runner the tests use."""

import functools
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from . import plain_runner
from .ledger import Ledger


class Cases:
    """Create one before the tests run. From then on, every `TestResult` reports to the ledger."""

    def __init__(self, ledger: Ledger, is_the_programs: Callable[[object], bool]) -> None:
        import unittest

        self.result = unittest.TestResult()
        self.result.failfast = True
        self._ledger, self._is_the_programs = ledger, is_the_programs
        self._has_own_runner = self._is_running = False
        self._listen("startTest", self._start)
        self._listen("addError", lambda test, info: ledger.failures.append(info[1]))
        self._listen("addFailure", lambda test, info: ledger.failures.append(info[1]))
        self._listen("addSubTest", lambda test, subtest, info: ledger.failures.extend(info[1:2] if info else ()))
        self._listen("addSkip", lambda test, reason: self._skip())
        self._listen("addUnexpectedSuccess", lambda test: ledger.add(AssertionError(f"{test} was expected to fail")))

    def run(self, module: ModuleType) -> None:
        """Run the cases that have not started yet, unless the tests have chosen and run a suite of their own."""
        import unittest

        if not self._has_own_runner:
            cases = _flattened(unittest.TestLoader().loadTestsFromModule(module))
            waiting = [case for case in cases if not self._ledger.has_started(case._testMethodName, type(case))]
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
        self._ledger.start(name := test._testMethodName, type(test))
        # A plain `TestCase` would pass an asynchronous test without awaiting it.
        if not hasattr(test, "asyncSetUp") and (method := getattr(test, name, None)):
            setattr(test, name, functools.wraps(method)(lambda: plain_runner.finish(method())))

    def _skip(self) -> None:
        if (error := sys.exception()) and type(error).__name__ == "SkipTest":
            self._ledger.add(error)


def _flattened(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from [test] if hasattr(test, "_testMethodName") else _flattened(test)
