"""Tracks generations in progress: what each has written, when its reply has ended, and which go together."""

import collections
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from harness import Generation, GenerationRequest, Thinking
from harness_hf.calls import CALL_MARKERS
from harness_hf.engine.tree import longest_first, runs
from harness_hf.preview import special_tokens
from harness_hf.prompts import Tokens

_CONTEXT_TOKENS = 4
_MARKER_TOKENS = 64
"""No marker of thinking is longer than this."""
_TOKENS_PER_ROW = 16
_LONG_PREFIX = 128
_MANY_PROMPTS = 8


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
        self.restart()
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
    def sequence(self) -> Tokens:
        """The prompt, and what has been written."""
        return self.prompt + tuple(self.tokens)

    @property
    def last(self) -> int:
        """The token that the model reads next."""
        return (self.tokens or self.prompt)[-1]

    def token_at(self, position: int) -> int:
        return self.prompt[position] if position < len(self.prompt) else self.tokens[position - len(self.prompt)]

    @property
    def position(self) -> int:
        """The position of ``last`` in the sequence."""
        return len(self.prompt) + len(self.tokens) - 1

    def restart(self) -> None:
        self.tokens: list[int] = []
        self.seen = np.unique(np.array(self._penalised_prompt if self.repetition_penalty != 1 else (), dtype=np.int64))
        """The tokens that the repetition penalty applies to."""
        self.result: Generation | None = None
        self._thinking_at = 0
        """The length at which the reply was last found to be inside its thinking, or else 0."""

    def add(self, token: int) -> None:
        """Append a token, and set ``result`` if it ends the draw."""
        request = self.request
        ended = token in self._detokenizer.end_ids
        self.tokens += [] if ended else [token]
        if self.repetition_penalty != 1 and token not in self.seen:
            self.seen = np.append(self.seen, token)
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
        else:
            self._thinking_at = len(self.tokens) if request.thinking.answer(text) is None else 0

    def _may_have_stopped(self) -> bool:
        stops = self._stops
        if not stops:
            return False
        recent = (self._prompt_tail + self.tokens[-self._stop_lookback :])[-self._stop_lookback :]
        tail = self._detokenizer.decode(recent, self._markers)
        if not any(stop in tail for stop in stops):
            return False
        return any(end in tail for end in self._detokenizer.end_texts) or not self._is_still_thinking()

    def _is_still_thinking(self) -> bool:
        """Return whether thinking that was open has not closed. Reading all of it at each stop would be quadratic."""
        if not self._thinking_at:
            return False
        new = self._detokenizer.decode(self.tokens[max(0, self._thinking_at - _MARKER_TOKENS) :], self._markers)
        if Thinking(self.request.thinking.markers, starts_open=True).answer(new) is not None:
            return False
        self._thinking_at = len(self.tokens)
        return True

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


def advance(draws: Sequence[Draw], tokens: Sequence[int]) -> None:
    """Give each unfinished draw its next token."""
    for draw, token in zip(draws, tokens, strict=True):
        if draw.result is None:
            draw.add(token)


def most_rows(budget: int) -> int:
    """Return how many draws may be written at once."""
    return max(1, budget // _TOKENS_PER_ROW)


def groups(draws: Mapping[int, Draw]) -> Iterator[list[int]]:
    """Yield groups of draws to batch together: many prompts with one long prefix, or else all the others.

    The longest prompts come first, as far as keeping shared prefixes together allows.
    """
    by_prompt = collections.defaultdict(list)
    for index, draw in draws.items():
        by_prompt[draw.prompt].append(index)
    parts: list[list[Tokens]] = [[]]
    for run in runs(longest_first(by_prompt), _LONG_PREFIX):
        if len(run) >= _MANY_PROMPTS:
            parts.append(run)
        else:
            parts[0] += run
    for part in sorted(filter(None, parts), key=lambda part: -len(part[0])):
        yield [index for prompt in part for index in by_prompt[prompt]]
