"""Sandboxed Jinja templates over a row."""

import re
from collections.abc import Iterator, Mapping, Sized
from typing import Any

import jinja2
from jinja2 import meta
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from harness.api.errors import InputError, explain, suggest

MAX_CHARACTERS = 2**24
_ONE_EXPRESSION = re.compile(r"\{\{-?((?:(?!\{\{|\}\}).)*?)-?\}\}", re.DOTALL)


class _Environment(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**":
            too_large = isinstance(left, int) and abs(right) * left.bit_length() > 4096
        else:
            sizes = [len(side) if isinstance(side, Sized) else side for side in (left, right)]
            too_large = any(isinstance(side, Sized) for side in (left, right)) and (
                sizes[0] * sizes[1] > MAX_CHARACTERS
            )
        if too_large:
            raise InputError(f"`{operator}` would give a value past the size limit")
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # In data, `answers.values` means the field of that name, not the dictionary's method.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


def as_text(value: object) -> str:
    """Text and numbers as text. Anything else would put Python's spelling of it into a prompt."""
    if isinstance(value, str | int | float | jinja2.Undefined):
        return str(value)
    if value is None:
        raise InputError("the value is null. Fill it in, or write `{{ column or '' }}`")
    if callable(value):
        raise InputError("the value is a function. Call it, as in `{{ text.strip() }}`")
    kind = "a mapping" if isinstance(value, Mapping) else "a list"
    raise InputError(f"the value is {kind}, not text. Pick one item, or use `| join(', ')` or `| tojson`")


def _integer(value: Any) -> int:
    """Jinja's own `int` gives 0 for what it cannot read, which would be a valid answer index."""
    number = float(value) if isinstance(value, str) and "." in value else value
    if isinstance(number, float) and not number.is_integer():
        raise ValueError(f"{value!r} is not a whole number")
    return int(number)


def _regex_replace(text: str, pattern: str, replacement: str) -> str:
    return re.sub(pattern, replacement, as_text(text))


_ENVIRONMENT = _Environment(undefined=jinja2.StrictUndefined, keep_trailing_newline=True, finalize=as_text)
_ENVIRONMENT.filters.update(int=_integer, float=float, regex_replace=_regex_replace)
_ENVIRONMENT.globals = {name: _ENVIRONMENT.globals[name] for name in ("range", "dict", "namespace")} | {"zip": zip}


class Template:
    """A template that is one expression keeps its value's type; any other gives text."""

    def __init__(self, source: str, place: str) -> None:
        self.source, self.place = source, place
        try:
            self.names = meta.find_undeclared_variables(_ENVIRONMENT.parse(source))
            single = _ONE_EXPRESSION.fullmatch(source)
            self._expression = single and _ENVIRONMENT.compile_expression(single[1], undefined_to_none=False)
            self._template = _ENVIRONMENT.from_string(source)
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{place}: not a valid template: {error.message}") from None
        except (RecursionError, SyntaxError):
            raise InputError(f"{place}: the template is nested too deeply.") from None

    def value(self, row: Mapping[str, Any], **more: Any) -> Any:
        """Errors name neither the template's place nor the row: the caller knows both."""
        variables = {"row": row, **row, **more}
        try:
            if not self._expression:
                return _joined(self._template.generate(variables))
            value = self._expression(variables)
            value = list(value) if isinstance(value, Iterator | tuple | range) else value
            return str(value) if isinstance(value, jinja2.Undefined) else value
        except jinja2.UndefinedError as error:
            absent = sorted(self.names - variables.keys())
            if absent and repr(absent[0]) in str(error):
                raise InputError(f"the data has no column {absent[0]!r}. {suggest(absent[0], row)}") from None
            raise InputError(str(error)) from None
        except Exception as error:
            raise InputError(explain(error)) from None


def _joined(pieces: Iterator[str]) -> str:
    kept, size = [], 0
    for piece in pieces:
        size += len(piece) + 1
        if size > MAX_CHARACTERS:
            raise InputError(f"the template gives over {MAX_CHARACTERS:,} characters")
        kept.append(piece)
    return "".join(kept)
