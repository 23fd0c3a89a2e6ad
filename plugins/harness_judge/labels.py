"""Reads which of a set of labels a judge's reply gives as its verdict."""

import re
from collections.abc import Collection, Sequence

_MARKUP = r"""[\s*_`"'#>{(\[]*"""
_NAME = r"""(?:(?:\w+ ){0,2}\w+[*_"]*(?: is)? ?[:：]|(?:the|my) (?:\w+ )?(?:verdict|label|grade|rating) is)"""
_ENDING = r"""[\s*_`"'.,!。})\]]*\Z"""
_STATED = r"""\b(?:verdict|label|grade|rating|decision|judge?ment|classification)[*_"]*(?: is)? ?[:：]"""
_CLAUSE_END = r"""[*_`"'\]]*(?:[.,;!。\n})]| [-–—(]| because | since |\Z)"""
_MOST_READ = 4000


def final_label(answer: str, judged: Sequence[str], labels: Collection[str]) -> str | None:
    """Return the label that closes the reply, or else the last that is marked or stated, or else the one that opens it.

    A label that the explanation only mentions is no verdict, since "not correct" holds "correct".
    """
    by_case = {label.casefold(): label for label in labels}
    label = "(" + "|".join(map(re.escape, sorted(by_case, key=len, reverse=True))) + ")"
    marker = rf"\[\[ *{label} *\]\]"
    whole = answer.strip().casefold().replace("\\[", "[").replace("\\]", "]")
    # A list of the possible verdicts gives none of them.
    reply = re.sub(rf"{marker}(?:(?:,? (?:or|and)|,| ?/) ?{marker})+", "", whole[-_MOST_READ:])
    # The judge is shown a judged text's marker as it is, so one that it repeats counts only if it closes the reply.
    quoted = {found for text in judged for found in re.findall(marker, text.casefold())}
    last_line = reply.rstrip("`}\n ").rpartition("\n")[2]
    verdicts = [
        *re.findall(marker + _ENDING, reply),
        *re.findall(rf"\A[\W_]*(?:{_NAME}[\W_]*)?{label}{_ENDING}", last_line),
        *reversed([each for each in re.findall(marker, reply) if each not in quoted]),
        *reversed(re.findall(rf"{_STATED}{_MARKUP}{label}(?={_CLAUSE_END})", reply)),
        *re.findall(rf"\A{_MARKUP}{label}(?:{_CLAUSE_END}|[*_]*:(?![*_ ]*(?:no|false)\b))", whole[:_MOST_READ]),
    ]
    return by_case[verdicts[0]] if verdicts else None
