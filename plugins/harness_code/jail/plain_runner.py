"""Runs `test_` functions and `Test` classes that need nothing from pytest, which may not be installed."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import CoroutineType, ModuleType
from typing import Any

from .run_log import RunLog


def run(module: ModuleType, test_names: Collection[str], log: RunLog) -> None:
    """Run the tests that have not started yet, in the order of their definitions, until one fails."""
    members = vars(module)
    functions = [name for name in members if name in test_names and not log.has_started(name, None)]
    classes = {value: _methods(value, test_names, log) for value in members.values() if is_test_class(value)}
    if not (functions or any(classes.values())):
        return
    with _set_up(module, "module", module):
        for name in functions:
            _run_one(module, "function", members[name], log)
        for owner in filter(classes.get, classes):
            with _set_up(owner, "class", owner):
                for name in classes[owner]:
                    _run_one(instance := owner(), "method", getattr(instance, name), log)


def is_test_class(value: object) -> bool:
    """Apply pytest's rule: the name starts with `Test`, and there is no constructor."""
    has_the_name = isinstance(value, type) and value.__name__.startswith("Test")
    return has_the_name and getattr(value, "__init__", None) is object.__init__ and getattr(value, "__test__", True)


def finish(result: object) -> None:
    """Take what a test returned: await it if the test is asynchronous, and count False as a failure."""
    if isinstance(result, CoroutineType):
        import asyncio

        result = asyncio.run(result)
    if result is False:
        raise AssertionError("a test returned False")


def _methods(owner: type, test_names: Collection[str], log: RunLog) -> list[str]:
    names = (name for base in owner.__mro__[::-1] for name in vars(base) if f"{base.__name__}.{name}" in test_names)
    return [name for name in dict.fromkeys(names) if not log.has_started(name, owner)]


def _run_one(holder: object, level: str, test: Callable[[], object], log: RunLog) -> None:
    if not log.failures:
        try:
            with _set_up(holder, level, test):
                finish(test())
        except BaseException as error:
            log.add(error)


@contextmanager
def _set_up(holder: object, level: str, subject: object) -> Iterator[None]:
    _call(getattr(holder, f"setup_{level}", None), subject)
    yield
    _call(getattr(holder, f"teardown_{level}", None), subject)


def _call(hook: Any, subject: object) -> None:
    """Call a set-up or tear-down function, whose one parameter is optional."""
    if hook:
        takes_one = hook.__code__.co_argcount > hasattr(hook, "__self__")
        hook(*([subject] if takes_one else []))
