"""Small edits that spoil a good sentence. Each returns None for a sentence that it does not suit."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from harness import Corpus
from harness_learned.english import STOP_WORDS, bare, sentences

CONCEPTNET = "conceptnet"
_MEAN_SPAN = 5
_NUMBERS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "twelve", "twenty")
_SHORTEST_PRUNED = 4


def antonyms_in(corpora: Iterable[Corpus]) -> dict[str, list[str]]:
    """From lines of `word|||/r/Antonym|||its antonyms`."""
    lines = ((e.sample.text or e.sample.source or "").split("|||") for corpus in corpora for e in corpus.items)
    found = {each[0]: each[2].split() for each in lines if len(each) == 3 and each[1] == "/r/Antonym"}
    return {word: others for word, others in found.items() if others and word not in STOP_WORDS}


def names_in(texts: Iterable[str]) -> list[str]:
    """Words that mostly have a capital inside a sentence. A text that is all in lower case says nothing of that."""
    counts: Counter[str] = Counter()
    for text in texts:
        inner = [word for sentence in sentences(text) for word in sentence.split()[1:] if word[0].isalpha()]
        for word in inner if any(word.istitle() for word in inner) else ():
            counts[bare(word)] += 1 if word[0].isupper() else -1
    return sorted(word for word, count in counts.items() if count > 0 and word.isalpha() and word not in STOP_WORDS)


def disordered(sentence: str, chance: random.Random) -> str | None:
    """One span of Poisson(5) words is repeated somewhere, deleted or shuffled."""
    words = sentence.split()
    size = min(max(2, np.random.default_rng(chance.getrandbits(60)).poisson(_MEAN_SPAN)), len(words) - 2)
    if size < 2:
        return None
    start = chance.randrange(len(words) - size)
    before, span, after = words[:start], words[start : start + size], words[start + size :]
    place = chance.randrange(len(words))
    forms = [words[:place] + span + words[place:], before + after, before + chance.sample(span, size) + after]
    return " ".join(changed) if (changed := chance.choice(forms)) != words else None


def swapped(sentence: str, others: Mapping[str, Sequence[str]], chance: random.Random) -> str | None:
    """One word that ``others`` has gives way to one of its others, in the same case."""
    found = [each for each in re.finditer(r"[^\W_]+", sentence) if each[0].lower() in others]
    if not found:
        return None
    word = chance.choice(found)
    if (other := chance.choice(others[word[0].lower()])) == word[0].lower():
        return None
    return sentence[: word.start()] + (other.capitalize() if word[0].istitle() else other) + sentence[word.end() :]


def renumbered(sentence: str, chance: random.Random) -> str | None:
    def near(digits: str) -> list[str]:
        return [digits[:at] + str(new) + digits[at + 1 :] for at in range(len(digits)) for new in range(1, 10)]

    others = {digits: near(digits) for digits in re.findall(r"\d+", sentence)}
    return swapped(sentence, dict.fromkeys(_NUMBERS, _NUMBERS) | others, chance)


def pruned(sentence: str, chance: random.Random) -> str | None:
    """Its middle is cut out, which joins the start of one clause to the end of another."""
    words = sentence.split()
    if len(words) < 3 * _SHORTEST_PRUNED:
        return None
    size = chance.randint(_SHORTEST_PRUNED, len(words) // 2)
    start = chance.randint(2, len(words) - size - 3)
    return " ".join(words[:start] + words[start + size :])
