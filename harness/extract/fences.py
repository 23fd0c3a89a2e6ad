"""A reply's fenced blocks of code, and the text round them.

A CommonMark parser does not serve here. Models open a fence in the middle of a line, close one at the end of a line of
code, leave a draft's fence open, and put fences inside docstrings, and such a parser reads each of those otherwise.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

PYTHON = re.compile(r"i?py(?:thon)?[\d.]*")
_FENCE = re.compile(r"(?P<fence>```+|~~~+)[ \t]*\{?\.?(?P<language>[\w+#.-]{0,24})(?P<rest>[^\n`]{0,200})")
_MARGIN = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,3}[.)])[ \t]+)?")
_ONE_LINE_LANGUAGE = re.compile(r"(?i)(?:py|python3?|sql|json|js|javascript|java|cpp|bash|sh)(?=[ {\[])")
_TRIPLE_QUOTE = re.compile("\"\"\"|'''")
# Python, up to the first fence that is in no string.
_UNFENCED = re.compile(
    r"""(?: "{3}(?s:.*?)"{3} | '{3}(?s:.*?)'{3} | "(?:\\.|[^"\\\n])*+"? | '(?:\\.|[^'\\\n])*+'?
          | \#[^\n]*+ | [^"'\#`~]++ | `(?!``) | ~(?!~~) )*+""",
    re.VERBOSE,
)
_LONGEST_MARGIN = 40
_MAX_BLOCKS = 2000
"""A reply with more blocks than this is looping, and the rest of it is not read."""


class Piece(NamedTuple):
    text: str
    language: str | None
    """The fence's label in lower case, which may be empty. It is None for text outside the fences."""


def pieces(reply: str) -> Iterator[Piece]:
    """Yield the blocks and the stretches between them, in order. The first piece is the text before any fence."""
    start = position = 0
    for _ in range(_MAX_BLOCKS):
        if not (opening := _FENCE.search(reply, _past_strings(reply, position, "```"))):
            break
        position = opening.end()
        if found := _block(reply, opening):
            yield Piece(reply[start : opening.start()].rstrip(" \t>"), None)
            block, start = found
            yield block
            position = start
    yield Piece(reply[start:], None)


def _block(reply: str, opening: re.Match[str]) -> tuple[Piece, int] | None:
    """Return the block that a fence opens, and the position after it. Return None if it opens none."""
    fence, language, rest = opening["fence"], opening["language"].lower(), opening["rest"].strip()
    if reply.startswith(fence, opening.end()):
        line = reply[opening.end("fence") : opening.end()].strip()
        label = _ONE_LINE_LANGUAGE.match(line)
        block = Piece(line[label.end() :].strip(), label[0].lower()) if label else Piece(line, "")
        return block, opening.end() + len(fence)
    margin = reply[max(0, opening.start() - _LONGEST_MARGIN) : opening.start()].rpartition("\n")[2]
    starts_a_line = _MARGIN.fullmatch(margin)
    if rest and not starts_a_line:
        return None
    # Code may start on the fence's own line. Anything else there is a title.
    start = opening.end("rest") - len(opening["rest"].lstrip()) if _starts_code(rest) else opening.end() + 1
    end, after = _closing(reply, start, fence, is_python=not language or bool(PYTHON.fullmatch(language)))
    return Piece(_without_margin(reply[start:end], margin if starts_a_line else ""), language), after


def _starts_code(rest: str) -> bool:
    return rest.startswith(("def ", "class ", "import ", "from "))


def _closing(reply: str, position: int, fence: str, *, is_python: bool) -> tuple[int, int]:
    """Return where a block ends and where the text after it starts."""
    start = position
    while (end := reply.find(fence, _past_strings(reply, position, fence) if is_python else position)) >= 0:
        margin = reply[max(start, end - _LONGEST_MARGIN) : end].rpartition("\n")[2]
        found = _FENCE.match(reply, end)
        assert found
        if not margin.strip(" \t>"):
            # A fence that names a language opens the next block: this one was left open.
            is_labelled = found["language"] and found.start("language") == found.end("fence")
            return end - len(margin), end if is_labelled else found.end("fence")
        if not (found["language"] or found["rest"].strip()):
            return end, found.end()
        position = found.end()
    return len(reply), len(reply)


def _past_strings(reply: str, position: int, fence: str) -> int:
    """Return where to look for a fence, which is further on if the next one may stand in a docstring."""
    if (end := reply.find(fence, position)) < 0 or not len(_TRIPLE_QUOTE.findall(reply, position, end)) % 2:
        return position
    found = _UNFENCED.match(reply, position)
    assert found
    return found.end() if found.end() < len(reply) or not reply.rstrip().endswith(fence) else position


def _without_margin(code: str, margin: str) -> str:
    """Remove from each line the margin of the list or quotation that holds the block."""
    if ">" in margin:
        return re.sub(r"(?m)^[ \t]*(?:> ?)+", "", code)
    is_shared = margin and not re.search(rf"(?m)^ {{0,{len(margin) - 1}}}\S", code)
    return re.sub(rf"(?m)^[ \t]{{0,{len(margin)}}}", "", code) if is_shared else code
