"""Sandboxed Jinja templates over a row."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import jinja2
from jinja2 import meta

from harness.api.errors import InputError, explain, suggest
from harness.spec import sandbox
from harness.spec.patterns import matches

MAX_TOTAL_CHARACTERS = 2**30
MAX_SOURCE_CHARACTERS = 2**16
_TAG = re.compile(r"\{[{%].*?(?:[%}]\}|\Z)", re.DOTALL)
_ONE_EXPRESSION = re.compile(r"\{\{-?((?:(?!\{\{|\}\}).)*?)-?\}\}", re.DOTALL)
_TEXT_LIKE = str | int | float | jinja2.Undefined
_CELL = (str, int, float, list, dict)


def as_text(value: object) -> str:
    """Convert a text or a number to text. Anything else is refused, since its Python spelling would enter a prompt."""
    if isinstance(value, _TEXT_LIKE):
        return str(value)
    if value is None:
        raise InputError("the value is null. Fill it in, or write `{{ column or '' }}`")
    if callable(value):
        raise InputError("the value is a function. Call it, as in `{{ text.strip() }}`")
    kind = "a mapping" if isinstance(value, Mapping) else "a list"
    raise InputError(f"the value is {kind}, not text. Pick one item, or use `| join(', ')` or `| tojson`")


def as_context(value: object) -> str:
    """Convert retrieved text, which may be a list of passages, or null or an empty list if nothing was found."""
    passages = value if isinstance(value, list) else [value]
    return "\n".join(as_text(each) for each in passages if each is not None)


def _integer(value: Any) -> int:
    """Convert a value to an integer, or raise.

    Jinja's own `int` gives 0 for what it cannot read, which would be a valid answer index.
    """
    number = float(value) if isinstance(value, str) and "." in value else value
    if isinstance(number, float) and not number.is_integer():
        raise ValueError(f"{value!r} is not a whole number")
    return int(number)


def _regex_replace(text: str, pattern: str, replacement: str) -> str:
    whole, parts, end = as_text(text), [], 0
    for match in matches(pattern, whole):
        sandbox.allow(replacement.count("\\") * max(stop - start for start, stop in match.regs))
        parts += [whole[end : match.start()], sandbox.charged(match.expand(replacement))]
        end = match.end()
    return "".join([*parts, whole[end:]])


_ENVIRONMENT = sandbox.Environment({"int": _integer, "float": float, "regex_replace": _regex_replace}, as_text)


class Template:
    """A template that is one expression keeps its value's type; any other gives text."""

    def __init__(self, source: str, place: str) -> None:
        self.source, self.place, self._built = source, place, 0
        self._is_pure = "random" not in source
        self._latest: tuple[list[Any], str] | None = None
        """The columns from which a text was last made, and that text."""
        if sum(map(len, _TAG.findall(source))) > MAX_SOURCE_CHARACTERS:
            raise InputError(f"{place}: the template has over {MAX_SOURCE_CHARACTERS:,} characters of code.")
        try:
            with sandbox.Budget():
                self.names = meta.find_undeclared_variables(_ENVIRONMENT.parse(source))
                single = _ONE_EXPRESSION.fullmatch(source)
                self._expression = single and _ENVIRONMENT.compile_expression(single[1], undefined_to_none=False)
                self._template = _ENVIRONMENT.from_string(source)
                self._column = single[1].strip() if single and {single[1].strip()} == self.names else None
                """The column, if the template is no more than its name."""
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"{place}: not a valid template: {error.message}") from None
        except (RecursionError, SyntaxError):
            raise InputError(f"{place}: the template is nested too deeply.") from None

    def value(self, row: Mapping[str, Any], **more: Any) -> Any:
        """Evaluate the template on a row. Errors name neither its place nor the row, because the caller knows both."""
        variables = {"row": row, **row, **more}
        if self._column and isinstance(cell := variables.get(self._column), _CELL):
            return cell
        # A fixed text, or an instruction that names the subject, is the same for many rows in a row.
        inputs = [variables.get(name) for name in self.names]
        if self._latest and self._latest[0] == inputs:
            return self._counted(self._latest[1], len(self._latest[1]))
        value = self._evaluate(variables, row)
        if self._is_pure and type(value) is str and all(type(cell) is str for cell in inputs):
            self._latest = inputs, value
        return value

    def _evaluate(self, variables: Mapping[str, Any], row: Mapping[str, Any]) -> Any:
        try:
            with sandbox.Budget() as budget:
                value = self._expression(variables) if self._expression else self._template.render(variables)
                value = list(value) if isinstance(value, Iterator | tuple | range) else value
            return self._counted(str(value) if isinstance(value, jinja2.Undefined) else value, budget.spent)
        except jinja2.UndefinedError as error:
            absent = sorted(self.names - variables.keys())
            if absent and repr(absent[0]) in str(error):
                raise InputError(f"the data has no column {absent[0]!r}. {suggest(absent[0], row)}") from None
            raise InputError(str(error)) from None
        except Exception as error:
            raise InputError(explain(error)) from None

    def _counted(self, value: Any, size: int) -> Any:
        self._built += size
        if self._built > MAX_TOTAL_CHARACTERS:
            raise InputError(f"over all rows so far the template builds over {MAX_TOTAL_CHARACTERS:,} characters")
        return value
