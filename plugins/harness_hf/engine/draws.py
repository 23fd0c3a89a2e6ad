"""One generation in progress: choosing its tokens, and knowing when it has ended."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch

from harness import Generation, GenerationRequest, RunError, Thinking
from harness_hf.preview import special_tokens
from harness_hf.prompts import Tokens

_CONTEXT_TOKENS = 4


class Vocabulary:
    """Tokens back to text."""

    def __init__(
        self, tokenizer: Any, end_ids: Collection[int], turn_ends: Collection[str], thinking: Thinking
    ) -> None:
        added = tokenizer.get_added_vocab()
        self.end_ids = {*end_ids, *(added[text] for text in turn_ends if text in added)}
        self.end_texts = tuple(sorted(text for text in turn_ends if text not in added))
        """The ends of a turn that are not one token."""
        self._tokenizer = tokenizer
        special = special_tokens(tokenizer)
        kept = thinking.tokens_to_keep(special.values())
        self._special = {number: text for number, text in special.items() if text not in kept}
        self._hidden: dict[tuple[str, ...], set[int]] = {}

    def decode(self, tokens: Sequence[int], stops: tuple[str, ...]) -> str:
        """Special tokens are left out, except those that a stop string or the thinking is made of."""
        if stops not in self._hidden:
            self._hidden[stops] = {n for n, text in self._special.items() if not any(text in each for each in stops)}
        shown = [token for token in tokens if token not in self._hidden[stops]]
        return str(self._tokenizer.decode(shown, clean_up_tokenization_spaces=False))


class Draw:
    def __init__(
        self,
        request: GenerationRequest,
        prompt: Tokens,
        truncated: bool,
        vocabulary: Vocabulary,
        continues: bool,
        opening: str,
    ) -> None:
        """``opening`` is the marker of the thinking that the prompt leaves open. The text starts with it."""
        self.request = request
        self.prompt = prompt
        self.tokens: list[int] = []
        self.result: Generation | None = None
        self._truncated = truncated
        self._vocabulary = vocabulary
        self._opening = opening
        self._stops = (*request.stop, *vocabulary.end_texts)
        # Decoded alone, a first word can lose its space, so it is decoded after the prompt's end.
        self._lead = list(prompt[-_CONTEXT_TOKENS:]) if continues else []
        self._reach = max((len(stop.encode(errors="replace")) for stop in self._stops), default=0) + _CONTEXT_TOKENS

    @property
    def size(self) -> int:
        """The most tokens that it can reach."""
        return len(self.prompt) + self.request.max_tokens

    @property
    def last(self) -> int:
        """The token that the model reads next."""
        return (self.tokens or self.prompt)[-1]

    @property
    def position(self) -> int:
        """Of ``last``."""
        return len(self.prompt) + len(self.tokens) - 1

    def restart(self) -> None:
        self.tokens.clear()
        self.result = None

    def choose(self, logits: torch.Tensor) -> int:
        """By the Gumbel-max trick, with noise from the seed and the step alone: the batch changes no draw."""
        request = self.request
        scores = logits.float().cpu() / request.temperature
        if request.top_k and request.top_k < len(scores):
            scores = scores.masked_fill(scores < scores.topk(request.top_k).values[-1], -torch.inf)
        if request.top_p < 1:
            ordered = scores[scores > -torch.inf].sort(descending=True).values
            kept = int((ordered.softmax(0).cumsum(0)[:-1] < request.top_p).sum())
            scores = scores.masked_fill(scores < ordered[kept], -torch.inf)
        noise = torch.from_numpy(np.random.default_rng([request.seed, len(self.tokens)]).random(len(scores)))
        return int((scores - noise.log_().neg_().log_()).numpy().argmax())

    def add(self, token: int) -> None:
        """Sets ``result`` if this token ends the draw."""
        request = self.request
        ended = token in self._vocabulary.end_ids
        self.tokens += [] if ended else [token]
        is_full = len(self.tokens) >= request.max_tokens
        if not (ended or is_full or self._may_have_stopped()):
            return
        text = self._text()
        for end in self._vocabulary.end_texts:
            text, found, _ = text.partition(end)
            ended = ended or bool(found)
        cut = request.stop_index(text)
        if ended or is_full or cut is not None:
            self.result = Generation(text[:cut], "stop" if ended or cut is not None else "length", self._truncated)

    def _may_have_stopped(self) -> bool:
        stops = self._stops
        if not stops:
            return False
        tail = self._vocabulary.decode((self._lead + self.tokens)[-self._reach :], stops)
        return any(stop in tail for stop in stops)

    def _text(self) -> str:
        stops = self._stops
        lead, whole = (self._vocabulary.decode(tokens, stops) for tokens in (self._lead, self._lead + self.tokens))
        text = whole[len(lead) :] if whole.startswith(lead) else self._vocabulary.decode(self.tokens, stops)
        return self._opening + text


def advance(draws: Sequence[Draw], logits: torch.Tensor) -> list[int]:
    """Give each unfinished draw its next token, from its row of the logits."""
    if logits.amax(-1).isnan().any():
        raise RunError("the model gave NaN. Try a wider dtype, such as dtype=float32.")
    greedy = logits.numpy().argmax(-1) if logits.is_cpu and logits.dtype == torch.float32 else logits.argmax(-1)
    chosen: list[int] = greedy.tolist()
    for row, draw in enumerate(draws):
        if draw.result is None:
            chosen[row] = draw.choose(logits[row]) if draw.request.temperature else chosen[row]
            draw.add(chosen[row])
    return chosen
