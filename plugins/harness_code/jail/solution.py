"""Creates the module in which a program and its tests run."""

import builtins
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, TracebackType

from .messages import Program

NAME = "solution"
"""The module is importable, so its functions can be pickled. It is not `__main__`, so its demonstration stays idle."""
_FILE = f"{NAME}.py"


class _Loader:
    """`inspect` and `traceback` ask this for the source when there is no file."""

    def __init__(self, source: str) -> None:
        self._source = source

    def get_source(self, name: str) -> str:
        return self._source


def create(program: Program) -> ModuleType:
    folder = os.getcwd()  # noqa: PTH109 - Cheaper just after a fork.
    path, loader = f"{folder}/{_FILE}", _Loader(program.source)
    # `timeit`, `cProfile` and `doctest` look for a script's names in `__main__`.
    module = sys.modules[NAME] = sys.modules["__main__"] = ModuleType(NAME)
    spec = ModuleSpec(NAME, loader, origin=path)  # type: ignore[arg-type]
    vars(module).update(__builtins__=builtins, __file__=path, __loader__=loader, __spec__=spec)
    sys.argv[:] = [path]
    sys.path.append(folder)
    # Writing and removing a file would slow down every program, and few look for theirs.
    if any(word in text for word in ("__file__", "argv", "getfile", "sourcefile") for text in program[:2] if text):
        with open(path, "w", errors="surrogatepass") as file:  # noqa: PTH123
            file.write(program.source)
    return module


def raised(error: BaseException) -> bool:
    """Return whether the exception came from the program's code, or passed through it."""
    return any(step.tb_frame.f_code.co_filename.endswith(f"/{_FILE}") for step in steps(error))


def steps(error: BaseException) -> list[TracebackType]:
    """Return the entries of the exception's traceback, the outermost first."""
    entries, step = [], error.__traceback__
    while step:
        entries.append(step)
        step = step.tb_next
    return entries
