"""Computes align(a -> b), which says for each token of a how well b supports it."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness import ModelClient, Tokenized, TokenizeRequest
from harness_learned.ctc.pairs import WINDOW, pairs, words_of
from harness_learned.english import STOP_WORDS, bare
from harness_learned.models import Array, Head, sigmoid

Texts = tuple[str, str]
# The official code puts a space before the text for RoBERTa's tokenizer.
_WITH_A_SPACE = ("roberta",)


@dataclass(frozen=True)
class Alignment:
    tokens: Sequence[str] = ()
    scores: Sequence[float] = ()
    is_content: Sequence[bool] = ()
    """Says for each token whether it is a content word, and not a stop word."""
    truncated: bool = False

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores) if self.scores else 0.0

    @property
    def content_sum(self) -> float:
        return sum(score for score, counts in zip(self.scores, self.is_content, strict=True) if counts)


class Aligner:
    model: ModelClient
    layer: int = -1

    def align(self, texts: Sequence[Texts]) -> Iterator[Alignment]:
        """Align the first text of each pair with the second. Neither text may be blank."""
        raise NotImplementedError

    def signature(self) -> Mapping[str, object]:
        raise NotImplementedError


class Embedding(Aligner):
    """Scores a token by its highest cosine with a token of the other text.

    Unlike in BERTScore, special tokens cannot be matched.
    """

    def __init__(self, model: ModelClient, layer: int) -> None:
        self.model, self.layer = model, layer

    def align(self, texts: Sequence[Texts]) -> Iterator[Alignment]:
        space = " " if self.model.describe().get("architecture") in _WITH_A_SPACE else ""
        distinct = list(dict.fromkeys(text for both in texts for text in both))
        split = self.model.tokenize([TokenizeRequest(space + text.strip(), WINDOW) for text in distinct])
        states = self.model.embeddings([tokens.ids for tokens in split], [self.layer])
        encoded = {
            text: (tokens, _unit(tokens, layers[0]))
            for text, tokens, layers in zip(distinct, split, states, strict=True)
        }
        for text, support in texts:
            (tokenized, vectors), (support_tokens, candidates) = encoded[text], encoded[support]
            tokens = [
                piece for piece, is_marker in zip(tokenized.pieces, tokenized.markers, strict=True) if not is_marker
            ]
            scores = (vectors @ candidates.T).max(axis=1).tolist() if len(candidates) else [0.0] * len(tokens)
            is_content = [token.lower() not in STOP_WORDS for token in tokens]
            yield Alignment(tokens, scores, is_content, tokenized.truncated or support_tokens.truncated)

    def signature(self) -> Mapping[str, object]:
        return {"layer": self.layer}


def _unit(tokens: Tokenized, states: Array) -> Array:
    kept = states[~np.array(tokens.markers)]
    scaled: Array = kept / np.linalg.norm(kept, axis=-1, keepdims=True)
    return scaled


class Trained(Aligner):
    """Aligns with a trained head.

    `discriminative` classifies each word. `regression` predicts the words' mean, which then stands for each of them.
    """

    def __init__(self, model: ModelClient, kind: str) -> None:
        self.model, self._kind = model, kind
        self._head = Head(model, "ctc", aligner=kind)

    def align(self, texts: Sequence[Texts]) -> Iterator[Alignment]:
        words = [(words_of(text), words_of(support)) for text, support in texts]
        inputs = pairs(self.model, words)
        hidden_states = self.model.embeddings([pair.ids for pair in inputs], [self.layer])
        for (text_words, _), pair, (states,) in zip(words, inputs, hidden_states, strict=True):
            tokens = [text_words[place] for place in pair.places]
            scores = self._scores(states[: pair.bounds[-1]], pair.bounds[:-1]) if tokens else []
            yield Alignment(tokens, scores, [bare(word) not in STOP_WORDS for word in tokens], pair.truncated)

    def _scores(self, states: Array, starts: Sequence[int]) -> list[float]:
        if self._kind == "discriminative":
            return list(sigmoid(self._head(np.add.reduceat(states, starts))[:, 0]).tolist())
        return [sigmoid(self._head(states[starts[0] :].mean(axis=0))).item()] * len(starts)

    def signature(self) -> Mapping[str, object]:
        return {"weights": "locally-trained"}
