"""Wraps sacreBLEU's tokenisers."""

import functools
import logging
import re
from collections.abc import Callable, Sequence
from typing import Literal

from harness import InputError, Sample
from harness_lexical.scripts import UNSPACED, share_of

_log = logging.getLogger("harness.lexical")
TokenizerName = Literal["13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab"]
# The first whose letters have this share decides. Japanese is told from Chinese by its kana.
_LANGUAGES = [
    ("Japanese", r"\p{Hiragana}\p{Katakana}", 0.1, ("ja-mecab", "char")),
    ("Korean", r"\p{Hangul}", 0.3, ("ko-mecab", "char")),
    ("Chinese", r"\p{Han}", 0.2, ("zh", "char")),
    ("in a script without spaces", UNSPACED, 0.3, ("char",)),
]
# A word with no digit and no mark that 13a splits off, then at most one closing mark: nearly all of a real text.
_PLAIN_WORD = re.compile(r"([^!-&(-,.-@\[-`{-~]+)([.,:;!?])?")


def warn_if_unsuited(name: TokenizerName, corpus: Sequence[Sample]) -> None:
    """Warn if the tokeniser does not suit the references' script. `none` suits any text that the user has split."""
    for language, letters, min_share, suited in _LANGUAGES:
        if share_of(letters, corpus) >= min_share:
            if name not in (*suited, "none"):
                advice = " or ".join(suited)
                _log.warning(
                    "bleu: the references are %s, which %s does not suit. Use tokenize=%s.", language, name, advice
                )
            return


class SacreTokenizer:
    def __init__(self, name: TokenizerName) -> None:
        from sacrebleu.metrics.bleu import BLEU

        try:
            self._tokenize = BLEU(tokenize=name).tokenizer
        except RuntimeError:
            raise InputError(f"the tokeniser {name} needs `pip install 'metric-harness[{name[:2]}]'`.") from None
        self.signature: str = self._tokenize.signature()
        self._by_word = name == "13a"
        self._word: Callable[[str], list[str]] = functools.lru_cache(2**16)(self._split)

    def _split(self, text: str) -> list[str]:
        return str(self._tokenize(text)).split()

    def __call__(self, text: str) -> list[str]:
        text = text.rstrip()
        if not self._by_word or "\n" in text:
            return self._split(text)
        # No rule of 13a reaches across a space, and none touches a word of letters and digits alone.
        tokens = []
        for word in text.split():
            if word.isalnum():
                tokens.append(word)
            elif plain := _PLAIN_WORD.fullmatch(word):
                tokens += plain.groups() if plain[2] else (word,)
            else:
                tokens += self._word(word)
        return tokens
