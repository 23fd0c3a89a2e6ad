"""A task's `extract`, applied to an answer whose thinking is gone."""

from harness.api.numbers import last_number
from harness.extract import other_languages
from harness.extract.assertion import asserted
from harness.extract.code import CodeContext, code
from harness.extract.final_answer import final_answer
from harness.extract.letter import letter
from harness.extract.short_answer import short_answer
from harness.spec.patterns import matches
from harness.spec.schema import Extract

_VERSIONS = {"last_number": 2, "letter": 2, "code": 2}
"""Raise a method's version when a change alters what it finds. That changes the fingerprints of its tasks."""


def extractor_version(spec: Extract | None) -> int:
    return _VERSIONS.get(spec.method or "", 1) if spec else 1


def extract(spec: Extract, text: str, context: CodeContext, choices: int = 0) -> str | None:
    """Return None when the text holds no answer of the expected form."""
    if spec.regex is not None:
        if not (found := matches(spec.regex, text)):
            return None
        match = found[0 if spec.match == "first" else -1]
        return next((group for group in match.groups() if group is not None), match[0])
    if spec.method == "code":
        return other_languages.code(text, context) if context.language else code(text, context)
    if spec.method in ("asserted_call", "asserted_value"):
        return asserted(text, spec.method.removeprefix("asserted_"))
    if spec.method == "letter":
        return letter(text, choices)
    if spec.method == "short_answer":
        return short_answer(text)
    return final_answer(text) if spec.method == "final_answer" else last_number(text)
