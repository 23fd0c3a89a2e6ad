"""Renders a chat template without transformers, for trial conversations. Real prompts go through transformers."""

import contextlib
import functools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import jinja2
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from harness_hf.template import Message, with_pinned_date

# These tags mark the assistant's tokens for training, and print nothing.
_GENERATION_TAG = re.compile(r"(\{%[-+]?\s*)(end)?generation(?=\s*[-+]?%\})")

_QUESTION = "0trial0"
_AS_PARTS = (
    "{% set parted = namespace(turns=[]) %}{% for turn in messages %}"
    "{% set parted.turns = parted.turns + [dict(turn, content=[{'type': 'text', 'text': turn.content}])] %}"
    "{% endfor %}{% set messages = parted.turns %}\n"
)


class RefusalError(jinja2.TemplateError):
    """The template itself called ``raise_exception``."""


def render(template: str, variables: Mapping[str, Any], messages: Sequence[Message], has_header: bool) -> str:
    context = {"tools": None, "documents": None, **variables, "messages": messages, "add_generation_prompt": has_header}
    return _compiled(template).render(context)


@functools.lru_cache(maxsize=8)
def _compiled(template: str) -> jinja2.Template:
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = functools.partial(json.dumps, ensure_ascii=False)
    # A template may be a stranger's, so it gets functions in place of Jinja's classes.
    environment.globals.update(raise_exception=_refuse, dict=_dictionary, namespace=_namespace)
    return environment.from_string(_GENERATION_TAG.sub(r"\1\2with", with_pinned_date(template)))


class _PublicNamespace(Namespace):
    def __setitem__(self, name: str, value: Any) -> None:
        if name.startswith("_"):
            raise SecurityError(f"a template cannot set {name}")
        super().__setitem__(name, value)


def _namespace(*items: Any, **values: Any) -> Namespace:
    namespace = _PublicNamespace()
    for name, value in dict(*items, **values).items():
        namespace[name] = value
    return namespace


def _dictionary(*items: Any, **values: Any) -> dict[str, Any]:
    return dict(*items, **values)


def _refuse(message: str) -> NoReturn:
    raise RefusalError(message)


@functools.cache
def for_plain_text(template: str) -> str:
    """Return a template that takes a turn's content as text. Some vision-language ones print only a list of parts."""

    def prints_question(candidate: str) -> bool:
        with contextlib.suppress(Exception):  # A template can raise anything.
            return _QUESTION in render(candidate, {}, [{"role": "user", "content": _QUESTION}], True)
        return False

    adapted = _AS_PARTS + template
    return adapted if not prints_question(template) and prints_question(adapted) else template
