"""Provides the Porter stemmer of ROUGE-1.5.5."""

from nltk.stem.porter import PorterStemmer

__all__ = ["PerlStemmer", "PorterStemmer"]

_ROUNDS = (
    ("al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ou", "ism", "ate", "iti", "ous", "ive", "ize"),
    ("ment",),
    ("ent", "ion"),
)


class PerlStemmer(PorterStemmer):  # type: ignore[misc]
    """Follows Porter's own revision, except that step 4 may remove three endings in turn: governmental, govern."""

    def __init__(self) -> None:
        super().__init__(self.MARTIN_EXTENSIONS)

    def _step4(self, word: str) -> str:
        for endings in _ROUNDS:
            ending = next(filter(word.endswith, endings), "")
            stem = word.removesuffix(ending)
            if self._measure(stem) > 1 and (ending != "ion" or stem.endswith(("s", "t"))):
                word = stem
        return word
