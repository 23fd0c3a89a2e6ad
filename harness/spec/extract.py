"""A raw output to the answer that metrics see."""

import re

from harness.api.numbers import last_number
from harness.spec.patterns import matches
from harness.spec.schema import Extract

_BLOCK = re.compile(r"^( *)```[ \t]*([\w+-]*)[^\n]*\n(.*?)(?:^ *```|```\s*\Z|\Z)", re.DOTALL | re.MULTILINE)
_BODY_THEN_FENCE = re.compile(r"\A(\n*(?: {2,}|\t)(?![ `]).*?)^```", re.DOTALL | re.MULTILINE)
# "A" and "I" are also words, so before a lower-case word they count only if it is a connective.
_LETTER = r"(?![AI] (?!(?:is|because|since|and|or|but|not|which|as)\b)[a-z]|I['’])([A-J])(?![^\W_])"
_STATED = re.compile(
    rf"(?i:\banswer( is| would be|\**:)?[\s:*]*(?:option|choice)?)[\s(\[*$]*(?:\\boxed\{{)?{_LETTER}",
)
_LEADING = re.compile(r"\A[\s(\[*]*([A-J])(?:[)\].:*]|[ \t]*(?:\n|\Z))")
_ALONE = re.compile(rf"(?<![^\W_]){_LETTER}")


def extract(spec: Extract, text: str) -> str | None:
    """None when the text holds no answer of the expected form."""
    if spec.regex is not None:
        if not (found := matches(spec.regex, text)):
            return None
        match = found[0 if spec.match == "first" else -1]
        return next((group for group in match.groups() if group is not None), match[0])
    return {"last_number": last_number, "code": _code, "letter": _letter}[spec.method or ""](text)


def _code(text: str) -> str:
    """The first fenced block of Python that defines something; text without a fence is all code."""
    if body := _BODY_THEN_FENCE.match(text):
        return body[1]
    blocks = [
        re.sub(rf"(?m)^{indent}", "", code)
        for indent, language, code in _BLOCK.findall(text)
        if language.lower() in ("", "py", "python", "python3") and code.strip()
    ]
    defining = [code for code in blocks if re.search(r"(?m)^(async def|def|class) ", code)]
    return (defining or blocks or [text.partition("\n```")[0]])[0]


def _letter(text: str) -> str | None:
    """The last letter stated as the answer; else a leading one; else the only one that stands alone."""
    if stated := _STATED.findall(text):
        # "The answer is B" outranks the bare "answer A" of a remark on another option.
        return str(([each for each in stated if each[0]] or stated)[-1][1])
    if leading := _LEADING.match(text):
        return leading[1]
    alone = set(_ALONE.findall(text))
    return alone.pop() if len(alone) == 1 else None
