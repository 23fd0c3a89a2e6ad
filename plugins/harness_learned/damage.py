"""Makes small edits that corrupt a good sentence. Each returns None for a sentence that it does not suit."""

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
    """Return each word's antonyms, read from lines of the form `word|||/r/Antonym|||its antonyms`."""
    lines = ((item.sample.text or item.sample.source or "").split("|||") for corpus in corpora for item in corpus.items)
    antonyms = {parts[0]: parts[2].split() for parts in lines if len(parts) == 3 and parts[1] == "/r/Antonym"}
    return {word: others for word, others in antonyms.items() if others and word not in STOP_WORDS}


def names_in(texts: Iterable[str]) -> list[str]:
    """Return the words that are mostly capitalised inside a sentence. Texts that are all in lower case are ignored."""
    counts: Counter[str] = Counter()
    for text in texts:
        inner = [word for sentence in sentences(text) for word in sentence.split()[1:] if word[0].isalpha()]
        if not any(word.istitle() for word in inner):
            continue
        for word in inner:
            counts[bare(word)] += 1 if word[0].isupper() else -1
    return sorted(word for word, count in counts.items() if count > 0 and word.isalpha() and word not in STOP_WORDS)


def disordered(sentence: str, rng: random.Random) -> str | None:
    """Return the sentence with one span of Poisson(5) words repeated somewhere, deleted or shuffled."""
    words = sentence.split()
    size = min(max(2, np.random.default_rng(rng.getrandbits(60)).poisson(_MEAN_SPAN)), len(words) - 2)
    if size < 2:
        return None
    start = rng.randrange(len(words) - size)
    before, span, after = words[:start], words[start : start + size], words[start + size :]
    place = rng.randrange(len(words))
    forms = [words[:place] + span + words[place:], before + after, before + rng.sample(span, size) + after]
    return " ".join(changed) if (changed := rng.choice(forms)) != words else None


def swapped(sentence: str, replacements: Mapping[str, Sequence[str]], rng: random.Random) -> str | None:
    """Replace one word that is a key of ``replacements`` with one of its values, keeping its capitalisation."""
    matches = [match for match in re.finditer(r"[^\W_]+", sentence) if match[0].lower() in replacements]
    if not matches:
        return None
    word = rng.choice(matches)
    if (replacement := rng.choice(replacements[word[0].lower()])) == word[0].lower():
        return None
    return (
        sentence[: word.start()]
        + (replacement.capitalize() if word[0].istitle() else replacement)
        + sentence[word.end() :]
    )


def renumbered(sentence: str, rng: random.Random) -> str | None:
    def near(digits: str) -> list[str]:
        return [digits[:at] + str(new) + digits[at + 1 :] for at in range(len(digits)) for new in range(1, 10)]

    replacements = {digits: near(digits) for digits in re.findall(r"\d+", sentence)}
    return swapped(sentence, dict.fromkeys(_NUMBERS, _NUMBERS) | replacements, rng)


def pruned(sentence: str, rng: random.Random) -> str | None:
    """Cut out the middle of a sentence, which joins the start of one clause to the end of another."""
    words = sentence.split()
    if len(words) < 3 * _SHORTEST_PRUNED:
        return None
    size = rng.randint(_SHORTEST_PRUNED, len(words) // 2)
    start = rng.randint(2, len(words) - size - 3)
    return " ".join(words[:start] + words[start + size :])
