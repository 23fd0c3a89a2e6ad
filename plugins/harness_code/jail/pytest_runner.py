"""Runs tests that use pytest's fixtures or marks, with pytest itself."""

import os
from collections.abc import Collection
from pathlib import Path
from types import ModuleType
from typing import Any

from . import plain_runner
from .run_log import SKIPS, RunLog

_OPTIONS = ("-x", "--assert=plain", "--tb=no", "--noconftest", "-p", "no:cacheprovider", "-p", "no:faulthandler")


def run(module: ModuleType, test_names: Collection[str], log: RunLog) -> None:
    """Run the tests that have not started yet. The module has been executed, so pytest gets an empty file for it."""
    import pytest
    from _pytest.config import main  # The tests' `pytest.main` has been replaced.

    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Whatever else is installed must not change a verdict.
    path = Path(str(module.__file__)).with_name("test_solution.py")
    path.touch()
    places = ("-c", os.devnull, f"--rootdir={path.parent}", f"--confcutdir={path.parent}", str(path))
    # Ahead of pytest's own hook, which replaces a `SkipTest` and so hides who raised it.
    pytest.hookimpl(tryfirst=True)(_Plugin.pytest_runtest_makereport)
    log.is_under_pytest = True
    status = main([*_OPTIONS, *places], [_Plugin(module, test_names, log)])
    log.is_under_pytest = False
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED) and not log.failures:
        log.add(RuntimeError(f"pytest ended with status {status:d}"))


class _Plugin:
    def __init__(self, module: ModuleType, test_names: Collection[str], log: RunLog) -> None:
        self._module, self._test_names, self._log = module, test_names, log

    def pytest_pycollect_makemodule(self, module_path: Path, parent: Any) -> Any:
        import pytest

        collector = pytest.Module.from_parent(parent, path=module_path)
        collector.obj = self._module
        return collector

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = filter(self._is_waiting, items)

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool:
        """Call the test as pytest does, but await an asynchronous one, for which pytest needs a plugin."""
        plain_runner.finish(
            pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames})
        )
        return True

    def pytest_exception_interact(self, call: Any) -> None:
        if call.excinfo:
            self._log.add(call.excinfo.value)

    def pytest_runtest_makereport(self, call: Any) -> None:
        if call.excinfo and call.excinfo.typename in SKIPS:
            self._log.add(call.excinfo.value)

    def _is_waiting(self, item: Any) -> bool:
        name, owner = item.originalname, item.cls
        if hasattr(owner, "failureException"):  # `unittest` runs its own classes.
            return False
        names = [f"{base.__name__}.{name}" for base in owner.__mro__] if owner else [name]
        return any(each in self._test_names for each in names) and not self._log.has_started(name, owner)
