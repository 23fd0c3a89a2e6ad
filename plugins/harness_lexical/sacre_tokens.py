"""sacreBLEU's tokenisers."""

import functools
from collections.abc import Callable
from typing import Literal

from harness import InputError

TokenizerName = Literal["13a", "intl", "zh", "char", "none", "ja-mecab", "ko-mecab"]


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
            else:
                tokens += self._word(word)
        return tokens
