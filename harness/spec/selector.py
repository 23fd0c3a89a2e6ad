"""Selectors, by which users name a metric or a model with its options, in a command, a file or Python."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.api.errors import InputError, suggest
from harness.api.metric import Metric
from harness.api.options import Options, options_type

_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_ITEM = rf"""\s*({_QUOTED}|[^,\[\]"']*[^,\[\]"'\s])\s*"""
_KEY = r"\s*([A-Za-z_][\w.-]*)\s*="
_OPTION = re.compile(rf"""{_KEY}\s*({_QUOTED}|\[(?:{_QUOTED}|[^\]"'])*\]|(?!["'\[])[^,]*)\s*(?:,|\Z)""")
_JSON_KEY = re.compile(rf'{_KEY}\s*(?=\{{\s*")')
_IN_FILE = re.compile(r"([^=]+?\.py)(?::{1,2}(\w*)(?:[:,](.*))?)?", re.IGNORECASE | re.DOTALL)
_NEXT = re.compile(r"\s*(?:,|\Z)")


@dataclass(frozen=True)
class Origin:
    """The place where a selector was written."""

    place: Callable[..., str]
    """A function that names the selector, or one of its options, in a message."""
    folder: Path | None = None
    """The folder of the file that holds the selector, or None if the user gave it directly.

    A file may be a stranger's, and its relative paths start in this folder.
    """

    @classmethod
    def user(cls, label: str) -> "Origin":
        return cls(lambda *keys: ": ".join((label, *keys)))


@dataclass(frozen=True)
class Selector:
    name: str
    options: Mapping[str, Any]
    origin: Origin
    file: str | None = None
    """The Python file in which a metric of this name is defined."""

    def options_for(self, owner: type) -> Options:
        """Return the options, checked against those that a metric or adapter declares."""
        declared = options_type(owner)
        known = [field.alias or name for name, field in declared.model_fields.items()]
        for key, value in self.options.items():
            place = self.origin.place(key)
            if key not in known:
                raise InputError(f"{place}: {self.name} has no option {key!r}. {suggest(key, known)}")
            if self.origin.folder and key in declared.user_only and value not in (False, None):
                raise InputError(f"{place}: a file cannot set this option. Give it on the command line.")
        try:
            return declared.model_validate(self.options)
        except ValidationError as error:
            first = error.errors()[0]
            message = first["msg"].removeprefix("Value error, ").rstrip(".")
            if first["type"] == "missing" and len(first["loc"]) == 1 and issubclass(owner, Metric):
                key = str(first["loc"][0])
                message = f"this option is required. Give it as in --metric {self.name}:{key}={key.upper()}"
                if self.file:
                    message = (
                        "a function is given `output`, `references`, `source`, `context` and `sample`. A column of the "
                        f'data is `sample.row["{key}"]`, and an option is set as in {self.file}:{self.name}:{key}=VALUE'
                    )
            raise InputError(f"{self.origin.place(*map(str, first['loc'][:1]))}: {message}.") from None


def metric_selector(given: object, origin: Origin) -> Selector:
    """Parse a metric's selector from ``NAME[:key=value,...]`` or ``{name: NAME, key: value}``.

    NAME is an installed metric's, or `FILE.py:FUNCTION`.
    """
    text, options = _split(given, origin, "bleu:tokenize=intl")
    if in_file := _IN_FILE.fullmatch(text.strip()):
        file, name, rest = in_file.groups("")
        return Selector(name, _nested(_pairs(rest, origin) | options, origin), origin, file)
    name, _, rest = text.partition(":")
    if rest.isidentifier() and ((origin.folder or Path()) / f"{name}.py").is_file():
        raise InputError(f"{origin.place()}: for a function in a file, write {name}.py:{rest}.")
    if "=" in name:
        raise InputError(f"{origin.place()}: a colon comes before a metric's options: NAME:key=value,...")
    return Selector(name.strip(), _nested(_pairs(rest, origin) | options, origin), origin)


def model_selector(given: object, origin: Origin) -> Selector:
    """Parse a model's selector from ``ADAPTER:NAME[,key=value...]`` or ``{name: "ADAPTER:NAME", key: value}``."""
    text, options = _split(given, origin, "hf:distilbert/distilgpt2")
    found = re.fullmatch(rf"\s*([\w.-]+):\s*({_QUOTED}|.+?)\s*(?:,((?={_KEY}).*))?", text, re.DOTALL)
    if not found:
        raise InputError(
            f"{origin.place()}: a model is written ADAPTER:NAME, such as hf:{text.partition(',')[0].strip(':')}. "
            "`harness list models` shows the adapters."
        )
    return Selector(f"{found[1]}:{_scalar(found[2])}", _pairs(found[3] or "", origin) | options, origin)


def _split(given: object, origin: Origin, example: str) -> tuple[str, dict[str, Any]]:
    options = dict(given) if isinstance(given, Mapping) else {"name": given}
    name = options.pop("name", None)
    if not isinstance(name, str):
        raise InputError(f"{origin.place()}: expected text such as {example}, or a mapping with a `name`.")
    return name, options


def _pairs(text: str, origin: Origin) -> dict[str, Any]:
    """Parse ``key=value`` pairs. Values stay text or lists of text, and each option's type decides how to read them."""
    found: dict[str, Any] = {}
    position = 0
    while text[position:].strip():
        option = _JSON_KEY.match(text, position) or _OPTION.match(text, position)
        if not option:
            raise InputError(
                f"{origin.place()}: cannot read the options after {position} characters. Write key=value, with "
                "commas between options, a list as [1,2,3], and quotes round a value that holds a comma."
            )
        if (key := option[1]) in found:
            raise InputError(f"{origin.place(key)}: this option is given twice.")
        if option.re is _JSON_KEY:
            found[key], position = _json_object(text, option.end(), origin.place(key))
            continue
        value, position = option[2].strip(), option.end()
        is_list = value.startswith("[")
        found[key] = [_scalar(item) for item in re.findall(_ITEM, value[1:-1])] if is_list else _scalar(value)
    return found


def _json_object(text: str, start: int, place: str) -> tuple[str, int]:
    """Return the text of a JSON object, whose commas end no option, and the position of the next option."""
    try:
        _, end = json.JSONDecoder().raw_decode(text, start)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not a JSON object: {getattr(error, 'msg', 'it is nested too deeply')}.") from None
    if not (comma := _NEXT.match(text, end)):
        raise InputError(f"{place}: a comma must follow the JSON object.")
    return text[start:end], comma.end()


def _scalar(text: str) -> str | None:
    if re.fullmatch(_QUOTED, text):
        return text[1:-1]
    return None if text == "null" else text


def _nested(options: dict[str, Any], origin: Origin) -> dict[str, Any]:
    """Gather ``model=M`` and ``model.key=value`` into one mapping."""
    for key in [key for key in options if "." in key]:
        parent, _, child = key.partition(".")
        if parent not in options:
            raise InputError(f"{origin.place(key)}: this needs the option {parent!r} as well.")
        given = options[parent]
        options[parent] = {**(given if isinstance(given, dict) else {"name": given}), child: options.pop(key)}
    return options
