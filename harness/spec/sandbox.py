"""A Jinja sandbox that bounds a template's time and memory, as well as keeping it from the system.

Whatever a template builds is charged to a budget, and so is each turn of a loop. An operation that could build far
more than it is given is estimated before it runs.
"""

import functools
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MutableMapping, Sequence
from contextvars import ContextVar
from typing import Any

import jinja2
from jinja2 import nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from harness.api.errors import InputError

MAX_CHARACTERS = 2**24
MAX_SECONDS = 2
_UNTIMED_SECONDS = 0.01
"""Reading the processor's time is a system call, so an evaluation that is over sooner than this never makes it."""
_ITEM = 16
"""The cost of one item of a list, in characters."""
_MAX_BITS = 4096
_BUILDING = (nodes.List, nodes.Tuple, nodes.Dict, nodes.Compare, nodes.Add, nodes.Mul, nodes.Mod)
"""The nodes that build a value, besides filters and calls, which are charged when they return."""
_WIDENING = frozenset(
    {"batch", "center", "expandtabs", "format", "format_map", "indent", "ljust", "rjust", "round", "slice", "sum"}
    | {"tojson", "translate", "wordwrap", "zfill"}
)
_SEARCHING = frozenset({"lstrip", "rfind", "rindex", "rpartition", "rsplit", "rstrip", "strip", "trim"})
"""For these, one call takes as long as the product of two lengths, and cannot be stopped."""
_GUARDED = _WIDENING | _SEARCHING | {"join", "replace"}
_WITHHELD = frozenset({"encode", "from_bytes", "pprint", "to_bytes", "urlize"})


class Budget:
    """What one evaluation of a template may spend. It is in force inside its ``with`` block."""

    def __init__(self) -> None:
        self.spent = 0
        self._untimed_until = time.monotonic() + _UNTIMED_SECONDS
        self._deadline = 0.0

    def __enter__(self) -> "Budget":
        self._token = _BUDGET.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        _BUDGET.reset(self._token)

    def allow(self, size: int) -> None:
        if self.spent + size > MAX_CHARACTERS:
            raise InputError(f"the template builds over {MAX_CHARACTERS:,} characters, which is the size limit")
        if time.monotonic() < self._untimed_until:
            return
        self._deadline = self._deadline or time.thread_time() + MAX_SECONDS
        if time.thread_time() > self._deadline:
            raise InputError(f"the template runs for over {MAX_SECONDS} seconds on one row, which is the time limit")


_BUDGET: ContextVar[Budget] = ContextVar("budget")


def size_of(value: object) -> int:
    """Return a value's size in characters. What a list holds twice counts twice, as it would if written out."""
    if isinstance(value, str | bytes):
        return len(value)
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    return sum(_ITEM + size_of(each) for each in value) if isinstance(value, Collection) else 0


def allow(size: int) -> None:
    _BUDGET.get().allow(size)


def charged(value: Any) -> Any:
    budget = _BUDGET.get()
    size = len(value) if type(value) is str else 0 if isinstance(value, jinja2.Undefined) else size_of(value)
    budget.allow(size)
    budget.spent += size
    return value


def _turns(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        charged(" " * _ITEM)
        yield item


def _growth(name: str, subject: Any, arguments: Sequence[Any]) -> int:
    """Return an upper bound on what a filter or method adds."""
    if name == "replace" and len(arguments) > 1:
        return max(str(subject).count(str(each)) * size_of(str(other)) for each, other in _both_ways(arguments))
    if name in _SEARCHING:
        return size_of(subject) * max(map(size_of, arguments), default=0) // _ITEM
    if name == "join":
        return size_of(subject) + len(subject) * size_of(arguments)
    widths = [abs(each) if isinstance(each, int) else size_of(each) for each in arguments]
    if name.startswith("format"):
        widths = [size_of(arguments), *map(int, re.findall(r"[%:][^%{}\d]{0,4}\d*?(\d{1,12})(?!\d)", str(subject)))]
        # A width may also be taken from an argument.
        widths += map(int, re.findall(r"\d{1,12}", str(arguments))) if re.search(r"\*|:[^}]*\{", str(subject)) else ()
        return len(re.findall("[%{]", str(subject))) * max(widths)
    return (1 + size_of(subject)) * max(widths, default=0) * (1000 if name == "round" else 1)


def _both_ways(arguments: Sequence[Any]) -> list[tuple[Any, Any]]:
    """Return the old and the new text of a `replace` in both orders, since keywords may give them in either."""
    first, second, *_ = [each for each in arguments if isinstance(each, str)] + list(arguments)
    return [(first, second), (second, first)]


def _guarded(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    start = int(hasattr(function, "jinja_pass_arg"))

    @functools.wraps(function)
    def guard(*given: Any, **named: Any) -> Any:
        subject = list(given[start]) if name == "join" else given[start]
        allow(_growth(name, subject, [*given[start + 1 :], *named.values()]) if name in _GUARDED else 0)
        return charged(function(*given[:start], subject, *given[start + 1 :], **named))

    return guard


class _Charging(NodeTransformer):
    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        node = super().generic_visit(node, *args, **kwargs)
        if isinstance(node, nodes.For):
            node.iter = _through("_turns", node.iter)
        if isinstance(node, nodes.Concat):
            return _through("join", nodes.List(node.nodes))
        is_slice = isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Slice)
        if is_slice or (isinstance(node, _BUILDING) and getattr(node, "ctx", "load") == "load"):
            return _through("_charged", node)
        return nodes.Const(node.data) if isinstance(node, nodes.TemplateData) else node


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=getattr(node, "lineno", 1))


class _Namespace(Namespace):
    def __repr__(self) -> str:
        """Hide the contents, because a namespace can change after it was charged to the budget."""
        return "namespace"


class Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self, filters: Mapping[str, Callable[..., Any]], as_text: Callable[[object], str]) -> None:
        # Passing the context keeps Jinja from folding constants, which would put them past the budget.
        finalize = jinja2.pass_context(lambda context, value: charged(as_text(value)))
        super().__init__(
            undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=finalize, optimized=False
        )
        offered = {name: each for name, each in {**self.filters, **filters}.items() if name not in _WITHHELD}
        self.filters = {name: _guarded(name, each) for name, each in offered.items()}
        self.filters |= {"_charged": charged, "_turns": _turns}
        self.globals = {name: self.globals[name] for name in ("range", "dict")} | {"namespace": _Namespace, "zip": zip}

    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Give a template a plain dictionary. Jinja copies it for each row, and its own ChainMap is slow to copy."""
        return {**self.globals, **(d or {})}

    def is_safe_attribute(self, obj: Any, attribute: str, value: Any) -> bool:
        return attribute not in _WITHHELD and super().is_safe_attribute(obj, attribute, value)

    def call_test(self, *given: Any, **named: Any) -> Any:
        allow(0)  # `select` and its kin test each item within one call.
        return super().call_test(*given, **named)

    def _generate(self, source: nodes.Template, *given: Any, **named: Any) -> str:
        return super()._generate(_Charging().visit(source).set_environment(self), *given, **named)

    def call(self, context: Context, function: Any, /, *given: Any, **named: Any) -> Any:
        method = getattr(function, "__wrapped__", function)
        name, subject = getattr(method, "__name__", ""), getattr(method, "__self__", None)
        if name == "join" and given:
            allow(_growth(name, items := list(given[0]), [subject]))
            given = (items,)
        elif name in _GUARDED:
            allow(_growth(name, subject, [*given, *(v for key, v in named.items() if not key.endswith("_vars"))]))
        return charged(super().call(context, function, *given, **named))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, int) and isinstance(right, int) and operator != "%":
            bits = abs(right) * left.bit_length() if operator == "**" else left.bit_length() + right.bit_length()
            allow(MAX_CHARACTERS + 1 if bits > _MAX_BITS else 0)
        elif operator == "%" and isinstance(left, str):
            allow(_growth("format", left, [right]))
        elif operator == "*":
            allow(
                max(
                    size_of(text) * count if isinstance(count, int) else 0
                    for text, count in ((left, right), (right, left))
                )
            )
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # In data, `answers.values` means the field of that name, not the dictionary's method.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)
