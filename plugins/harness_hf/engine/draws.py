"""Tracks one generation in progress: it samples the tokens, and notices when the reply has ended."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch

from harness import Generation, GenerationRequest, RunError, Thinking
from harness_hf.calls import CALL_MARKERS
from harness_hf.preview import special_tokens
from harness_hf.prompts import Tokens

_CONTEXT_TOKENS = 4


class Detokenizer:
    """Turns tokens back into text, and knows which ones end a reply."""

    def __init__(
        self,
        tokenizer: Any,
        end_ids: Collection[int],
        turn_ends: Collection[str],
        thinking: Thinking,
        *,
        may_tidy_spaces: bool = False,
    ) -> None:
        """``may_tidy_spaces`` lets a tokenizer that asks for it delete the spaces before punctuation."""
        self._tidying = None if may_tidy_spaces else False
        added = tokenizer.get_added_vocab()
        self.end_ids = {*end_ids, *(added[text] for text in turn_ends if text in added)}
        self.end_texts = tuple(sorted(text for text in turn_ends if text not in added))
        """The ends of a turn that are not one token."""
        self._tokenizer = tokenizer
        special = special_tokens(tokenizer)
        kept = thinking.tokens_to_keep(special.values())
        self._special = {number: text for number, text in special.items() if text not in kept}
        self._hidden: dict[tuple[str, ...], set[int]] = {}

    def decode(self, tokens: Sequence[int], markers: tuple[str, ...] | None) -> str:
        """Return the text without special tokens, except those of the thinking and of ``markers``. None keeps all."""
        if markers is not None:
            if markers not in self._hidden:
                special = self._special.items()
                self._hidden[markers] = {n for n, text in special if not any(text in marker for marker in markers)}
            tokens = [token for token in tokens if token not in self._hidden[markers]]
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=self._tidying))


class Draw:
    def __init__(
        self,
        request: GenerationRequest,
        prompt: Tokens,
        truncated: bool,
        detokenizer: Detokenizer,
        continues: bool,
        opening: str,
        repetition_penalty: float = 1.0,
        penalises_prompt: bool = True,
    ) -> None:
        """``opening`` is the marker of the thinking that the prompt leaves open. The text starts with it."""
        self.request = request
        self.prompt = prompt
        self.repetition_penalty = repetition_penalty
        self._penalised_prompt = prompt if penalises_prompt else ()
        self.tokens: list[int] = []
        self.result: Generation | None = None
        self._truncated = truncated
        self._detokenizer = detokenizer
        self._opening = opening
        self._stops = (*request.stop, *detokenizer.end_texts)
        self._markers = self._stops + CALL_MARKERS if request.prompt.tools else self._stops
        # Decoded alone, a first word can lose its space, so it is decoded after the prompt's end.
        self._prompt_tail = list(prompt[-_CONTEXT_TOKENS:]) if continues else []
        self._stop_lookback = (
            max((len(stop.encode(errors="replace")) for stop in self._stops), default=0) + _CONTEXT_TOKENS
        )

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
        """The position of ``last`` in the sequence."""
        return len(self.prompt) + len(self.tokens) - 1

    def restart(self) -> None:
        self.tokens.clear()
        self.result = None

    def choose(self, logits: torch.Tensor) -> int:
        """Sample a token by the Gumbel-max trick. The noise depends on the seed and step alone, not on the batch."""
        request, scores = self.request, self._penalised(logits.float().cpu())
        if not request.temperature:
            return int(scores.numpy().argmax())
        scores = scores / request.temperature
        if request.top_k and request.top_k < len(scores):
            scores = scores.masked_fill(scores < scores.topk(request.top_k).values[-1], -torch.inf)
        if request.top_p < 1:
            ordered = scores[scores > -torch.inf].sort(descending=True).values
            kept = int((ordered.softmax(0).cumsum(0)[:-1] < request.top_p).sum())
            scores = scores.masked_fill(scores < ordered[kept], -torch.inf)
        noise = torch.from_numpy(np.random.default_rng([request.seed, len(self.tokens)]).random(len(scores)))
        return int((scores - noise.log_().neg_().log_()).numpy().argmax())

    def _penalised(self, scores: torch.Tensor) -> torch.Tensor:
        """Apply the repetition penalty of Keskar et al. (2019) to every token that the decoder has read."""
        if (penalty := self.repetition_penalty) == 1:
            return scores
        seen = torch.tensor([*self._penalised_prompt, *self.tokens], dtype=torch.long)
        own = scores[seen]
        return scores.index_put((seen,), torch.where(own < 0, own * penalty, own / penalty))

    def add(self, token: int) -> None:
        """Append a token, and set ``result`` if it ends the draw."""
        request = self.request
        ended = token in self._detokenizer.end_ids
        self.tokens += [] if ended else [token]
        is_full = len(self.tokens) >= request.max_tokens
        if not (ended or is_full or self._may_have_stopped()):
            return
        text = self._text(self._markers)
        for end in self._detokenizer.end_texts:
            text, separator, _ = text.partition(end)
            ended = ended or bool(separator)
        cut = request.stop_index(text)
        if ended or is_full or cut is not None:
            self.result = Generation(text[:cut], "stop" if ended or cut is not None else "length", self._truncated)

    def _may_have_stopped(self) -> bool:
        stops = self._stops
        if not stops:
            return False
        tail = self._detokenizer.decode((self._prompt_tail + self.tokens)[-self._stop_lookback :], self._markers)
        return any(stop in tail for stop in stops)

    def raw_text(self) -> str:
        """Return what the model wrote, with every special token, up to the end of its turn."""
        text = self._text(None)
        for end in self._detokenizer.end_texts:
            text = text.partition(end)[0]
        return text

    def _text(self, markers: tuple[str, ...] | None) -> str:
        lead, whole = (
            self._detokenizer.decode(tokens, markers) for tokens in (self._prompt_tail, self._prompt_tail + self.tokens)
        )
        text = whole[len(lead) :] if whole.startswith(lead) else self._detokenizer.decode(self.tokens, markers)
        return self._opening + text


def advance(draws: Sequence[Draw], logits: torch.Tensor) -> list[int]:
    """Give each unfinished draw its next token, from its row of the logits."""
    if logits.amax(-1).isnan().any():
        raise RunError("the model gave NaN. Try a wider dtype, such as dtype=float32.")
    greedy = logits.numpy().argmax(-1) if logits.is_cpu and logits.dtype == torch.float32 else logits.argmax(-1)
    chosen: list[int] = greedy.tolist()
    for row, draw in enumerate(draws):
        if draw.result is None:
            if draw.request.temperature or draw.repetition_penalty != 1:
                chosen[row] = draw.choose(logits[row])
            draw.add(chosen[row])
    return chosen
