"""Joins two texts into one input of a trained aligner, in the same way for training and for scoring."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from harness import ModelClient, TokenizeRequest
from harness_learned.english import natural

WINDOW = 512


@dataclass(frozen=True)
class Pair:
    """Holds the token ids of a text and then of its support, each between the encoder's two special tokens."""

    ids: tuple[int, ...]
    places: Sequence[int]
    """These are the indices of the text's words that fitted into the input."""
    bounds: Sequence[int]
    """The nth of those words has the tokens from ``bounds[n]`` to ``bounds[n + 1]``."""
    truncated: bool


def words_of(text: str) -> list[str]:
    return natural(text).lower().split()


def pairs(model: ModelClient, texts: Sequence[tuple[Sequence[str], Sequence[str]]]) -> list[Pair]:
    """Encode each text's words with its support's.

    The text gets up to half of the context length, and the support gets the rest.
    """
    distinct = list({word for both in texts for words in both for word in words})
    empty, *tokenized = model.tokenize([TokenizeRequest(""), *(TokenizeRequest(f" {word}") for word in distinct)])
    start, end = empty.ids[:1], empty.ids[1:]
    room = min(model.describe().get("window", WINDOW), WINDOW) - 2 * len(empty.ids)
    # A tokenizer may drop every character of a word, and a web address may fill the window.
    tokens = {
        word: word_tokens.ids[len(start) : -len(end) or None][: room // 2]
        for word, word_tokens in zip(distinct, tokenized, strict=True)
    }
    inputs = []
    for text, support in texts:
        places = [place for place, word in enumerate(text) if tokens[word]]
        words = [text[place] for place in places]
        bounds = [0, *itertools.accumulate(len(tokens[word]) for word in words)]
        kept = sum(bound <= room // 2 for bound in bounds[1:])
        text_ids, support_ids = ([token for word in part for token in tokens[word]] for part in (words[:kept], support))
        ids = (*start, *text_ids, *end, *start, *support_ids[: room - len(text_ids)], *end)
        is_truncated = kept < len(words) or len(text_ids) + len(support_ids) > room
        inputs.append(Pair(ids, places[:kept], [len(start) + bound for bound in bounds[: kept + 1]], is_truncated))
    return inputs
