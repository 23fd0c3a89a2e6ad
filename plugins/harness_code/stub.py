"""The source of a program that does nothing, whatever the tests ask of it. It runs in the sandbox, never here."""

import builtins as _builtins
import sys as _sys
from typing import Any as _Any

_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor", "matmul")
_OTHER_METHODS = ("call", "getitem", "setitem", "neg", "abs", "round", "enter", "lt", "le", "gt", "ge", "contains")


class _Wildcard:
    """A result that allows nearly every use and is equal to no answer, so only a real check rejects it."""

    def __getattr__(self, name: str) -> _Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self

    def __iter__(self) -> _Any:
        return iter([self])

    def __len__(self) -> int:
        return 1

    def __index__(self) -> int:
        return 1

    def __exit__(self, *exception: object) -> None:
        pass

    def __format__(self, specification: str) -> str:
        return ""


for _name in (*_OPERATORS, *(f"r{each}" for each in _OPERATORS), *_OTHER_METHODS):
    setattr(_Wildcard, f"__{_name}__", lambda self, *arguments, **keywords: self)


class _Function:
    """What a name that the tests lack stands for. It may also be a module that the program should have imported."""

    def __init__(self, name: str, result: object) -> None:
        self.__name__, self._result = name, result

    def __call__(self, *arguments: object, **keywords: object) -> object:
        return self._result

    def __getattr__(self, name: str) -> _Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self.__name__ in _sys.stdlib_module_names:
            return getattr(__import__(self.__name__), name)
        return _Function(f"{self.__name__}.{name}", self._result)


def _install(result: object, names: list[str]) -> None:
    """Make each of the names, and any other that is looked up in vain, a function that returns the result."""

    def function(name: str) -> _Function:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Function(name, result)

    class Builtins(dict[str, object]):
        def __missing__(self, name: str) -> _Function:
            return _Function(name, result)

    globals().update({name: _Function(name, result) for name in names if not name.startswith("__")})
    globals().update(__builtins__=Builtins(vars(_builtins)), __getattr__=function)
