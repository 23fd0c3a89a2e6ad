"""Tells which writing systems a corpus is in, and splits words in any of them."""

import string
import unicodedata
from collections.abc import Sequence

import regex

from harness import Sample

UNSPACED = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Lists the scripts that put no spaces between words, as the inside of a character class."""
_WORD = regex.compile(rf"(?V1)[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|(?:[[\p{{L}}\p{{N}}]--[{UNSPACED}]]\p{{M}}*)+")
_KEPT = string.ascii_letters + string.digits
_ASCII_WORDS = bytes(ord(chr(code).lower() if chr(code) in _KEPT else " ") for code in range(256))
_SAMPLES_READ, _CHARACTERS_READ = 200, 200


def ascii_words(text: str) -> list[str]:
    """Return the runs of ASCII letters and digits, in lower case."""
    return text.encode("ascii", "replace").translate(_ASCII_WORDS).decode().split()


def words(text: str) -> list[str]:
    """Return the case-folded runs of letters and digits with their marks.

    In a script without spaces, each letter is a word.
    """
    return ascii_words(text) if text.isascii() else _WORD.findall(unicodedata.normalize("NFC", text.casefold()))


def share_of(letters: str, corpus: Sequence[Sample]) -> float:
    """Return the share of the references' letters that are in a character class, judged from an even spread."""
    spread = corpus[:: len(corpus) // _SAMPLES_READ + 1]
    text = regex.sub(r"\P{L}+", "", "".join(sample.references[0][:_CHARACTERS_READ] for sample in spread))
    return len(regex.findall(f"[{letters}]", text)) / max(1, len(text))
