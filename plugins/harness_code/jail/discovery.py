"""Finds and runs the `TestCase` classes, `test_` functions and `Test` classes that a task's tests define.

A child may not read this package, so the server imports this module for it. `unittest` and `pytest` are imported only
in a child that needs them.
"""

import sys
from types import ModuleType, SimpleNamespace

from . import plain_runner, pytest_runner
from .run_log import RunLog
from .script import TRACKER, Script
from .unittest_runner import Cases


class Session:
    """Runs the tests that a script defines.

    Create it after the program has run and before the tests do, since tests that the program itself defines do not
    count.
    """

    def __init__(self, module: ModuleType, script: Script, source: str) -> None:
        self.log = RunLog()
        self._namespace, self._script = vars(module), script
        self._programs = {id(value): value for value in self._namespace.values()}
        self._namespace[TRACKER] = self.log.tracked
        self._cases = None
        # Both `main` functions would look for the tests in the wrong place, and the first would exit.
        if "unittest" in source or "TestCase" in source:
            self._cases = Cases(self.log, lambda value: id(value) in self._programs)
            vars(sys.modules["unittest"])["main"] = self._unittest_main
        if script.uses_pytest:
            import pytest

            vars(pytest)["main"] = self._pytest_main

    def run(self) -> None:
        """Run every test that has been defined and has not started."""
        module = ModuleType(self._namespace["__name__"])
        vars(module).update({name: value for name, value in self._namespace.items() if self._is_tests(name, value)})
        module.__file__ = self._namespace["__spec__"].origin
        if self._cases and not self.log.failures:
            self._cases.run(module)
        if self._script.test_names and not self.log.failures:
            runner = pytest_runner.run if self._script.uses_pytest else plain_runner.run
            runner(module, self._script.test_names, self.log)

    def _is_tests(self, name: str, value: object) -> bool:
        is_imported_class = isinstance(value, type) and value.__module__.startswith("unittest")
        return not (id(value) in self._programs or name.startswith("__") or is_imported_class)

    def _unittest_main(self, *arguments: object, **keywords: object) -> SimpleNamespace:
        assert self._cases
        self.run()
        return SimpleNamespace(result=self._cases.result)

    def _pytest_main(self, *arguments: object, **keywords: object) -> int:
        self.run()
        return int(bool(self.log.failures))
