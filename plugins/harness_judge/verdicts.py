"""Reading the judge's own final verdict from its reply."""

import re
from collections.abc import Sequence

_VALUE = r"([ABC]|\d+(?:\.\d+)?)"
_MARKER = re.compile(rf"\[\[{_VALUE}(?:/\d+)?\]\]")
# Judges often drop a pair of brackets, or reply with the verdict alone.
_CLOSING = re.compile(rf"(?:\A\s*|(?<!\[)\[(?=[^\s\]]+\])|(?i:rating|verdict)\**:[\s*]*){_VALUE}(?:/\d+)?\]?[\s*.]*\Z")
_OWN_ENDING = re.compile(r"[\s*.]*")


def disarmed(text: str) -> str:
    """`[[5]]` becomes `[[ 5 ]]`, which means the same in code, and is not read as a verdict."""
    return _MARKER.sub(lambda found: f"[[ {found[0][2:-2]} ]]", text)


def final_verdict(reply: str, judged: Sequence[str]) -> str | None:
    """The last marker. One that the ``judged`` texts hold too counts only if it closes the reply, outside quotes."""
    if "<think>" in reply and "</think>" not in reply:
        return None
    reply = reply.rpartition("</think>")[2]
    for found in reversed(list(_MARKER.finditer(reply))):
        is_closing = _OWN_ENDING.fullmatch(reply, found.end())
        if not any(found[0] in text for text in judged) or (
            is_closing and not _is_quoted(reply, found.start(), judged)
        ):
            return found[1]
    closing = _CLOSING.search(reply)
    if closing and (reply.strip() == closing[1] or not any(closing[0].strip(" *.\n") in text for text in judged)):
        return closing[1]
    return None


def _is_quoted(reply: str, start: int, judged: Sequence[str]) -> bool:
    """Whether the words that lead up to a marker are a judged text's too."""
    lead = reply[max(0, start - 20) : reply.index("]]", start) + 2]
    return start >= 20 and any(lead in text for text in judged)
