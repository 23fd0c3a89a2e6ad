"""A metric from a Python file that the user names, as `FILE.py:FUNCTION`."""

import contextlib
import functools
import inspect
import pkgutil
import sys
import types
from collections.abc import Collection, Iterator
from pathlib import Path

from harness.api.errors import PLUGIN_FAILURES, InputError, explain, suggest
from harness.api.metric import Metric, metric
from harness.digest import digest
from harness.spec.selector import Selector

_PERMISSION = "uncontained-code"
_MODULE_PREFIX = "harness_metric_file_"


def metric_in_file(selector: Selector, permissions: Collection[str]) -> type[Metric]:
    """Run the selector's file, and return its metric. A plain function is made into one."""
    assert selector.file
    place, folder, given = selector.origin.place(), selector.origin.folder, Path(selector.file).expanduser()
    if folder and _PERMISSION not in permissions:
        raise InputError(f"{place}: this runs the code in {given}. If you trust that file, add --allow {_PERMISSION}.")
    path = next((each for each in ((folder or Path()) / given, given) if each.is_file()), None)
    if path is None:
        raise InputError(f"{place}: there is no file {given}.")
    try:
        module = _module(path.resolve(), path.read_bytes())
    except PLUGIN_FAILURES as error:
        raise InputError(f"{place}: {path} cannot be run: {explain(error)}") from error
    own = {name: each for name, each in vars(module).items() if getattr(each, "__module__", None) == module.__name__}
    found = own.get(selector.name)
    if inspect.isfunction(found):
        return metric(found)
    if isinstance(found, type) and issubclass(found, Metric):
        return found
    problem = f"defines no function {selector.name!r}" if selector.name else "needs a function's name after a colon"
    names = [name for name, each in own.items() if callable(each) and not name.startswith("_")]
    raise InputError(f"{place}: {path} {problem}. {suggest(selector.name, names)}")


def code_hash(metric_class: type[Metric]) -> str | None:
    """Return the hash of the file from which a metric was run, if it was."""
    module = metric_class.__module__
    return module.removeprefix(_MODULE_PREFIX) if module.startswith(_MODULE_PREFIX) else None


@functools.cache
def _module(path: Path, source: bytes) -> types.ModuleType:
    """Run the very text that is hashed. An import could find stale bytecode, or another module of that name."""
    module = types.ModuleType(_MODULE_PREFIX + digest(source.decode().splitlines())[:12])
    module.__file__, sys.modules[module.__name__] = str(path), module
    with _neighbours_importable(path.parent):
        exec(compile(source, str(path), "exec"), vars(module))
    return module


@contextlib.contextmanager
def _neighbours_importable(folder: Path) -> Iterator[None]:
    """Let a file import the modules beside it. They are then forgotten, or another folder's file would get them."""
    if str(folder) in sys.path:
        yield
        return
    neighbours = {each.name for each in pkgutil.iter_modules([str(folder)])} - sys.modules.keys()
    sys.path.append(str(folder))  # Last, so that they hide no installed module.
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        for name in [each for each in sys.modules if each.partition(".")[0] in neighbours]:
            file, top = getattr(sys.modules[name], "__file__", None) or "", folder / name.partition(".")[0]
            if file.startswith(str(top)):
                del sys.modules[name]
