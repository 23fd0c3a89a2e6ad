"""Defines the stress test's changes: UNION's kinds of damage, and OpenMEVA's harmless ones (Guan et al., 2021)."""

import random
import re
from collections.abc import Sequence

from harness import Perturbation
from harness_learned.damage import CONCEPTNET, antonyms_in
from harness_learned.english import natural, sentences
from harness_learned.stories import damage
from harness_learned.training.data import corpus_named

_MAX_BORROWED_FROM = 500
_MISTYPED = 0.02
_CONTRACTIONS = {
    **{f"{verb} not": f"{verb}n't" for verb in ("do", "does", "did", "is", "are", "was", "were", "could", "would")},
    "cannot": "can't",
    "will not": "won't",
    "i am": "i'm",
    "it is": "it's",
    "we are": "we're",
    "they are": "they're",
}


class _Damage(Perturbation):
    change: damage.Change

    def apply(self, text: str, chance: random.Random) -> str:
        """Damage the sentences and keep what is between them, or a metric could react to lost line breaks alone."""
        story, rest, parts = sentences(text), text, []
        if len(story) < damage.MIN_SENTENCES:
            return text
        for old, new in zip(story, self.change(story, chance), strict=True):
            gap, _, rest = rest.partition(old)
            parts += [gap, new]
        return "".join(parts) + rest


class RepeatedWords(_Damage):
    change = staticmethod(damage.repeated_words)


class RepeatedSentence(_Damage):
    change = staticmethod(damage.repeated_sentence)


class Reordering(_Damage):
    change = staticmethod(damage.reordered)


class Negation(_Damage):
    change = staticmethod(damage.negated)


class SwappedWords(_Damage):
    def __init__(self, texts: Sequence[str]) -> None:
        self.change = _substitutes(texts, antonyms_in([corpus_named(CONCEPTNET)])).words


class ForeignSentences(_Damage):
    def __init__(self, texts: Sequence[str]) -> None:
        self.change = _substitutes(texts, {}).sentences


def _substitutes(texts: Sequence[str], antonyms: dict[str, list[str]]) -> damage.Substitutes:
    return damage.Substitutes(list(map(sentences, texts[:_MAX_BORROWED_FROM])), antonyms)


class Case(Perturbation):
    is_harmless = True

    def apply(self, text: str, chance: random.Random) -> str:
        capitalised = re.sub(r"(?:^|[.!?]\s)\W*\w|\bi\b", lambda match: match[0].upper(), text)
        return capitalised if text.islower() else text.lower()


class Punctuation(Perturbation):
    is_harmless = True

    def apply(self, text: str, chance: random.Random) -> str:
        return re.sub(r" ?,(?=\s)", "", text)


class Tokenisation(Perturbation):
    is_harmless = True

    def apply(self, text: str, chance: random.Random) -> str:
        if re.search(r" [.,!?](\s|$)", text):
            return natural(text)
        return re.sub(r"(?<=\w)(?=[.,;:!?]+(?:\W|$)|n['’]t\b|(?<!n)['’](?:s|d|m|ll|re|ve)\b)", " ", text)


class Contractions(Perturbation):
    is_harmless = True

    def apply(self, text: str, chance: random.Random) -> str:
        def other(match: re.Match[str]) -> str:
            return match[0][0] + replacements[natural(match[0].lower())][1:]

        # `it's` may be `it has`.
        replacements = _CONTRACTIONS | {short: long for long, short in _CONTRACTIONS.items() if short != "it's"}
        forms = "|".join(re.sub("(n?)'", r" ?\1['’]", form) for form in replacements)
        return re.sub(rf"(?ia)\b(?:{forms})\b(?= \w)", other, text)


class Typos(Perturbation):
    is_harmless = True

    def apply(self, text: str, chance: random.Random) -> str:
        words = list(re.finditer(r"[^\W\d_]{4,}", text))
        count = min(len(words), max(1, int(_MISTYPED * len(text.split()))))
        for at in sorted(
            (chance.randrange(word.start() + 1, word.end() - 1) for word in chance.sample(words, count)), reverse=True
        ):
            first, second = text[at], text[at + 1]
            (typed,) = chance.choices([second + first, first + first + second, second], [2, 1, 1])
            text = text[:at] + typed + text[at + 2 :]
        return text
