"""The two sides of a reply's last Python assertion, `assert CALL == VALUE`."""

import ast
import re
import warnings

from harness.extract.fences import pieces

_TAGGED = re.compile(r"(?is)\[ANSWER\]((?:(?!\[/?ANSWER\]).){0,20000}+)")
_CLOSING_TAG = re.compile(r"(?i)\[/ANSWER\]")
_ASSERT = re.compile(r"\bassert\b[ \t]*")
_INLINE = re.compile(r"`([^`\n]{1,2000})`")
_MOST_TRIED, _MOST_LINES, _LONGEST = 8, 40, 5000


def asserted(reply: str, side: str) -> str | None:
    """Return the ``call`` or the ``value``. A reply may also give that side alone, or complete a prompt's assertion."""
    if whole := _expression(reply.strip()):
        return _side(*whole, side)
    tagged = [text for text in _TAGGED.findall(reply) if text.strip(" \n`") not in ("", "and")]
    text = tagged[-1] if tagged else _CLOSING_TAG.split(reply, maxsplit=1)[0]
    if whole := _expression(text.strip()):
        return _side(*whole, side)
    blocks = [piece.text for piece in pieces(text) if piece.language is not None][-1:]
    last_line = text.strip().rpartition("\n")[2]
    for candidate in (
        *_assertions("".join(blocks)),
        *_assertions(text),
        *blocks,
        *_INLINE.findall(last_line)[-1:],
        last_line,
    ):
        if (parsed := _leading_expression(candidate)) and (found := _side(*parsed, side, is_strict=True)):
            return found
    return None


def _assertions(text: str) -> list[str]:
    """Return the text after each of the last few `assert` words, the last first."""
    starts = [match.end() for match in _ASSERT.finditer(text)][-_MOST_TRIED:]
    return [text[start : start + _LONGEST] for start in reversed(starts)]


def _expression(text: str) -> tuple[str, ast.expr] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return (text, ast.parse(text, mode="eval").body) if len(text) <= _LONGEST else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _leading_expression(text: str) -> tuple[str, ast.expr] | None:
    """Return the fewest lines that are an expression. In a sentence, it ends at a backtick or a full stop."""
    lines = text.strip().split("\n")[:_MOST_LINES]
    beginnings = ["\n".join(lines[:count]).strip() for count in range(1, len(lines) + 1)]
    in_prose = [
        lines[0].rpartition("`")[0],
        lines[0].partition("`")[0],
        lines[0].rstrip(".*; "),
        lines[0].rpartition("}")[0],
    ]
    return next(filter(None, map(_expression, [*beginnings, *in_prose])), None)


def _side(text: str, node: ast.expr, side: str, *, is_strict: bool = False) -> str | None:
    if isinstance(node, ast.Tuple) and node.elts and isinstance(node.elts[0], ast.Compare):
        node = node.elts[0]  # The rest is the assertion's message.
    if isinstance(node, ast.Compare) and len(node.ops) == 1 and isinstance(node.ops[0], ast.Eq):
        call, value = node.left, node.comparators[0]
        if isinstance(value, ast.Call) and not isinstance(call, ast.Call):
            call, value = value, call
        return ast.get_source_segment(text, call if side == "call" else value)
    if is_strict and (isinstance(node, ast.Name) or (side == "call" and not isinstance(node, ast.Call))):
        return None
    return ast.get_source_segment(text, node)
