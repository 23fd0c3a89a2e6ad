"""Two texts as one input of a trained aligner. Training and scoring both make it here."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from harness import ModelClient, TokenizeRequest
from harness_learned.english import natural

WINDOW = 512


@dataclass(frozen=True)
class Pair:
    """The text, then what should support it, each between the encoder's two markers."""

    ids: tuple[int, ...]
    places: Sequence[int]
    """The numbers of the text's words that are in it."""
    bounds: Sequence[int]
    """The nth of those has the tokens from ``bounds[n]`` to ``bounds[n + 1]``."""
    truncated: bool


def words_of(text: str) -> list[str]:
    return natural(text).lower().split()


def pairs(model: ModelClient, texts: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[Pair]:
    """From each text's words and its support's. The text has up to half of the window, and the support the rest."""
    distinct = list({word for both in texts for words in both for word in words})
    empty, *found = model.tokenize([TokenizeRequest(""), *(TokenizeRequest(f" {word}") for word in distinct)])
    start, end = empty.ids[:1], empty.ids[1:]
    room = min(model.describe().get("window", WINDOW), WINDOW) - 2 * len(empty.ids)
    # A tokenizer may drop every character of a word, and a web address may fill the window.
    tokens = {
        word: each.ids[len(start) : -len(end) or None][: room // 2] for word, each in zip(distinct, found, strict=True)
    }
    made = []
    for text, support in texts:
        places = [place for place, word in enumerate(text) if tokens[word]]
        words = [text[place] for place in places]
        bounds = [0, *itertools.accumulate(len(tokens[word]) for word in words)]
        kept = sum(bound <= room // 2 for bound in bounds[1:])
        own, other = ([token for word in some for token in tokens[word]] for some in (words[:kept], support))
        ids = (*start, *own, *end, *start, *other[: room - len(own)], *end)
        is_cut = kept < len(words) or len(own) + len(other) > room
        made.append(Pair(ids, places[:kept], [len(start) + bound for bound in bounds[: kept + 1]], is_cut))
    return made
