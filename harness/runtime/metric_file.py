"""A metric from a Python file that the user names, as `FILE.py:FUNCTION`."""

import ast
import functools
import inspect
import sys
import types
from collections.abc import Collection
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
    """Return the hash of the file from which a metric was run, if it was. Comments and layout are no part of it."""
    module = metric_class.__module__
    return module.removeprefix(_MODULE_PREFIX) if module.startswith(_MODULE_PREFIX) else None


@functools.cache
def _module(path: Path, source: bytes) -> types.ModuleType:
    """Run the very text that is hashed. An import could find stale bytecode, or another module of that name."""
    tree = ast.parse(source, str(path))
    module = types.ModuleType(_MODULE_PREFIX + digest(ast.unparse(tree))[:12])
    module.__file__, sys.modules[module.__name__] = str(path), module
    # As a script can, it imports the modules beside it. They come last, so that they hide none of ours.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(tree, str(path), "exec"), vars(module))
    return module
