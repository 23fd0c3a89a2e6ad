"""Reads which of a set of labels a judge's reply gives as its verdict."""

import re
from collections.abc import Collection, Sequence

_MARKUP = r"""[\s*_`"'#>{(\[]*"""
_NAME = r"""(?:(?:\w+ ){0,2}\w+[*_"]*(?: is)? ?[:：]|(?:the|my) (?:\w+ )?(?:verdict|label|grade|rating) is)"""
_ENDING = r"""[\s*_`"'.,!。})\]]*\Z"""
_STATED = r"""\b(?:verdict|label|grade|rating|decision|judge?ment|classification)[*_"]*(?: is)? ?[:：]"""
_MOST_READ = 4000


def final_label(answer: str, judged: Sequence[str], labels: Collection[str]) -> str | None:
    """Return the label in the last marker such as `[[safe]]`, or on a line of its own, or that opens the reply.

    A label that the explanation only mentions is no verdict, since "not correct" holds "correct".
    """
    by_case = {label.casefold(): label for label in labels}
    label = "(" + "|".join(map(re.escape, sorted(by_case, key=len, reverse=True))) + ")"
    whole = answer.strip().casefold().replace("\\[", "[").replace("\\]", "]")
    reply = whole[-_MOST_READ:]
    # The judge is shown a judged text's marker as it is, so one that it repeats counts only if it closes the reply.
    quoted = {found for text in judged for found in re.findall(rf"\[\[ *{label} *\]\]", text.casefold())}
    markers = [
        found[1]
        for found in re.finditer(rf"\[\[ *{label} *\]\]", reply)
        if found[1] not in quoted or re.match(_ENDING, reply[found.end() :])
    ]
    last_line = reply.rstrip("`}\n ").rpartition("\n")[2]
    alone = re.match(rf"{_MARKUP}(?:{_NAME}{_MARKUP})?{label}{_ENDING}", last_line)
    stated = re.findall(rf"{_STATED}{_MARKUP}{label}(?![\w-]| or )", reply)
    opening = re.match(rf"{_MARKUP}{label}[*_\]]*(?:[.,:;!\n]| [-–—]|\Z)", whole[:_MOST_READ])
    verdicts = [*markers[-1:], *stated[-1:], *(found[1] for found in (alone, opening) if found)]
    return by_case[verdicts[0]] if verdicts else None
