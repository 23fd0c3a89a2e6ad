"""Recognising text files whose lines are not simply one text each."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from harness.api.errors import InputError
from harness.data.text import file_format

_log = logging.getLogger(__name__)
SOME, _MOSTLY = 0.1, 0.5
_INNER_TAB = re.compile(r"\S[ ]*\t+[ ]*\S")
_MARKUP_FORMATS = (".xml", ".sgm", ".sgml", ".tmx", ".xlf", ".xliff")
_TEST_SET = re.compile(r"(?i)\s*<(?:refset|srcset|tstset|mteval|dataset|doc|seg|tmx|xliff)[\s>]")
_SEGMENT = re.compile(r"(?i)\s*<(?:seg|tu|trans-unit)[\s>]")
_LINES_SEARCHED = 200


def divided_share(texts: Sequence[str]) -> float:
    """Return the share of the texts that have a tab or `|||` between two words, as the cells of a table do."""
    filled = [text for text in texts if text.strip()]
    return sum(" ||| " in text or ("\t" in text and bool(_INNER_TAB.search(text))) for text in filled) / max(
        1, len(filled)
    )


def refuse_a_test_set_in_markup(path: Path, lines: Sequence[str]) -> None:
    """Refuse the SGML and XML in which translation test sets come, whose tags would be scored as words."""
    head = [line for line in lines[:_LINES_SEARCHED] if line.strip()]
    is_markup = head and (_TEST_SET.match(head[0]) or head[0].lstrip().startswith(("<?xml", "<!DOCTYPE")))
    if is_markup and any(map(_SEGMENT.match, head)):
        raise _markup_error(path)


def check_layout(path: Path, lines: Sequence[str], role: str) -> None:
    """Refuse a text file whose lines are markup or several references, and warn of one that looks like a table."""
    first = next((line.lstrip() for line in lines if line.strip()), "")
    if first.startswith("<") and (file_format(path) in _MARKUP_FORMATS or _TEST_SET.match(first)):
        raise _markup_error(path)
    if (share := divided_share(lines)) <= SOME:
        return
    cause = f"{path}: {share:.0%} of its lines are tab-separated or hold `|||`, and each is scored as one text."
    remedy = "For several references, give a file for each, or name this one .tsv and add a header `ref1<TAB>ref2`."
    if role == "references" and share > _MOSTLY:
        raise InputError(f"{cause} {remedy} If they belong to the texts, use JSON Lines.")
    _log.warning("%s %s", cause, remedy if role == "references" else "If it is a table, name it .tsv and add a header.")


def _markup_error(path: Path) -> InputError:
    return InputError(
        f"{path}: is SGML or XML, and its tags would be scored as text. Give plain text with one segment a line, "
        "as `sacrebleu -t SET -l PAIR --echo ref` writes it."
    )
