"""Reads the judge's own final verdict from its reply."""

import re
from collections.abc import Sequence

_VALUE = r"([ABCabc]|\d+(?:\.\d+)?(?:/\d+)?)"
_LABEL = r"\b(?i:rating|verdict|score|overall)(?: is| \(\d+ ?- ?\d+\))?\W{0,6}(?:boxed\{)?"
_MARKER = re.compile(rf"\[\[ *{_VALUE} *\]\]")
_LABELLED = re.compile(rf"{_LABEL}\Z")
# Judges often drop brackets. Such a verdict must close the reply, after a label or on a line of its own.
_BARE = re.compile(rf"(?:{_LABEL}|^[ *\[]*)(?<![\w.-]){_VALUE}\]?[\s*.}}$]*\Z", re.MULTILINE)
# Words before a label that leave it the whole verdict's. Any other, as in "style score", makes it a part's.
_OVERALL = re.compile(r"(?i)(?:\A|[^\w *-]|\b(?:final|overall|total|revised|corrected|my|the|a|so|its))[ *_]*(?:- )?\Z")
_SCORED = re.compile(rf"{_LABEL}(?<![\w.-]){_VALUE}(?![\w\]])")
# The start of a sentence whose marker is a remark: "Clarity: [[4]]", or "with sources it would be a [[9]]".
_REMARK = re.compile(
    r"(?i)(?:\b(?:if|would|expected|reference)\b[^.\n]*"
    r"|(?:\A|\n|\. )(?![^\n]*\b(?:final|overall|total|revised|corrected|my)\b)[-* ]*\w+(?: rating| score)?[*: ]+)\Z"
)
_TRAILING = re.compile(r"[\s*.]*")
_LOOKBEHIND_CHARS = 20
_MAX_MARKERS = 200
_MAX_ENDING_CHARS = 200


def escape_markers(text: str) -> str:
    """Rewrite `[[5]]` as `[[ 5 ]]`, which means the same in code, and lets us recognise it if the judge quotes it."""
    return _MARKER.sub(r"[[ \1 ]]", text)


def final_verdict(answer: str, judged: Sequence[str]) -> str | None:
    """Return the verdict that closes the answer, or else the last with a label, or else the only one.

    The answer is the judge's reply without its thinking. If the verdict is unclear, there is none.
    """
    reply = answer.strip().replace("\\[\\[", "[[").replace("\\]\\]", "]]").replace("[[**", "[[").replace("**]]", "]]")
    markers = [marker for marker in list(_MARKER.finditer(reply))[-_MAX_MARKERS:] if not _is_quoted(marker, judged)]
    labelled = [
        marker
        for marker in markers
        if _is_overall(_LABELLED.search(reply, marker.start() - _LOOKBEHIND_CHARS, marker.start()))
    ]
    if (
        markers
        and _closes(markers[-1])
        and not (labelled and markers[-1] is not labelled[-1] and _is_a_remark(markers[-1]))
    ):
        return markers[-1][1].upper()
    bare = _BARE.search(reply, max(0, len(reply) - _MAX_ENDING_CHARS))
    if bare and not _is_overall(bare):
        scored = list(_SCORED.finditer(reply, max(0, len(reply) - 10 * _MAX_ENDING_CHARS)))
        # The score of one aspect is the verdict only if the reply has no other.
        if markers or len(scored) > 1:
            bare = None if markers else next(filter(_is_overall, reversed(scored)), None)
    if bare and (reply == bare[1] or not any(bare[0].strip(" *.") in text for text in judged)):
        # It may be a change of mind, or a remark such as "the maximum score is 10".
        return None if labelled and labelled[-1][1].upper() != bare[1].upper() else bare[1].upper()
    verdicts = {marker[1].upper() for marker in labelled[-1:] or markers}
    return verdicts.pop() if len(verdicts) == 1 else None


def _is_overall(label: re.Match[str] | None) -> bool:
    """Return whether there is a label, and it names the whole verdict and not that of one aspect."""
    return bool(label and _OVERALL.search(label.string, max(0, label.start() - _LOOKBEHIND_CHARS), label.start()))


def _is_a_remark(marker: re.Match[str]) -> bool:
    return bool(_REMARK.search(marker.string[max(0, marker.start() - _MAX_ENDING_CHARS) : marker.start()]))


def _closes(marker: re.Match[str]) -> bool:
    return bool(_TRAILING.fullmatch(marker.string, marker.end()))


def _is_quoted(marker: re.Match[str], judged: Sequence[str]) -> bool:
    """Return whether the judge is only quoting this marker from a text under judgement.

    A marker that such a text also holds counts as the judge's own only if it closes the reply, has no spaces, and
    follows the judge's own words.
    """
    if not any(marker[1] in _MARKER.findall(text) for text in judged):
        return False
    lead = marker.string[max(0, marker.start() - _LOOKBEHIND_CHARS) : marker.end()]
    return (
        " " in marker[0]
        or not _closes(marker)
        or (marker.start() >= _LOOKBEHIND_CHARS and any(lead in text for text in judged))
    )
