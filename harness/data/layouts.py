"""Recognising text files whose lines are not simply one text each."""

import re
from collections.abc import Sequence
from pathlib import Path

from harness.api.errors import InputError
from harness.data.text import file_format

_MOSTLY = 0.5
_INNER_TAB = re.compile(r"\S[ ]*\t+[ ]*\S")
_MARKUP_FORMATS = (".xml", ".sgm", ".sgml", ".tmx", ".xlf", ".xliff")
_TEST_SET = re.compile(r"(?i)\s*<(?:refset|srcset|tstset|mteval|dataset|doc|seg|tmx|xliff)[\s>]")
_SEGMENT = re.compile(r"(?i)\s*<(?:seg|tu|trans-unit)[\s>]")
_LINES_SEARCHED = 200


def is_tab_separated(texts: Sequence[str]) -> bool:
    """Return whether most texts have a tab between two words, as the cells of a table do."""
    filled = [text for text in texts if text.strip()]
    return sum("\t" in text and bool(_INNER_TAB.search(text)) for text in filled) > _MOSTLY * len(filled)


def refuse_a_test_set_in_markup(path: Path, lines: Sequence[str]) -> None:
    """Refuse the SGML and XML in which translation test sets come, whose tags would be scored as words."""
    head = [line for line in lines[:_LINES_SEARCHED] if line.strip()]
    is_markup = head and (_TEST_SET.match(head[0]) or head[0].lstrip().startswith(("<?xml", "<!DOCTYPE")))
    if is_markup and any(map(_SEGMENT.match, head)):
        raise _markup_error(path)


def refuse_other_layouts(path: Path, lines: Sequence[str]) -> None:
    """Refuse a file of outputs, references or sources whose lines are markup or the rows of a table."""
    first = next((line.lstrip() for line in lines if line.strip()), "")
    if first.startswith("<") and (file_format(path) in _MARKUP_FORMATS or _TEST_SET.match(first)):
        raise _markup_error(path)
    if is_tab_separated(lines):
        raise InputError(
            f"{path}: most of its lines are tab-separated, and each line would be scored as one text. For several "
            "references, give a file for each, or name this one .tsv and add a header such as `ref1<TAB>ref2`. "
            "If the tabs belong to the texts, use JSON Lines."
        )


def _markup_error(path: Path) -> InputError:
    return InputError(
        f"{path}: is SGML or XML, and its tags would be scored as text. Give plain text with one segment a line, "
        "as `sacrebleu -t SET -l PAIR --echo ref` writes it."
    )
