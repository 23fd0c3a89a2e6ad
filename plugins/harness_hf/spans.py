"""Splits a likelihood request into spans of tokens, each of which fits the model's context length (its window)."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness import InputError, LikelihoodRequest, Prompt
from harness_hf.conversation import shorter_prompts
from harness_hf.prompts import PromptEncoder, Tokens, shared_length

_REQUESTS_AT_ONCE = 512


@dataclass(frozen=True, slots=True)
class Span:
    """The model reads ``tokens[:-1]``, and the last ``scored`` tokens are scored."""

    tokens: Tokens
    scored: int
    source: Tokens = ()
    """The encoder's input."""

    @property
    def size(self) -> int:
        """How many tokens the model reads."""
        return len(self.tokens) - 1 + len(self.source)


@dataclass(frozen=True, slots=True)
class ScoringPlan:
    spans: Sequence[Span]
    truncated: bool = False
    error: str | None = None


class SpanPlanner:
    def __init__(self, prompts: PromptEncoder, decoder_start: int | None) -> None:
        self._prompts = prompts
        self._decoder_start = decoder_start

    def plan(self, requests: Sequence[LikelihoodRequest]) -> Iterator[ScoringPlan]:
        finish = self._seq2seq if self._prompts.is_seq2seq else self._causal
        for start in range(0, len(requests), _REQUESTS_AT_ONCE):
            batch = requests[start : start + _REQUESTS_AT_ONCE]
            for request, (context, text) in zip(batch, self._encode(batch), strict=True):
                yield finish(request, context, text) if text else ScoringPlan(())

    def _encode(self, requests: Sequence[LikelihoodRequest]) -> list[tuple[Tokens, Tokens]]:
        """Return each request's context, and the tokens to score after it."""
        prompts = self._prompts
        rendered = {prompt: prompts.render(prompt) for prompt in {request.prompt for request in requests}}
        pairs = [self._texts(request, rendered[request.prompt]) for request in requests]
        contexts = prompts.encode([context for context, _ in pairs])
        if prompts.is_seq2seq:
            sources = [prompts.wrap(context) or prompts.empty_context for context in contexts]
            targets = zip(requests, prompts.encode([text for _, text in pairs]), strict=True)
            return list(zip(sources, (prompts.wrap(t) if request.whole else t for request, t in targets), strict=True))
        wholes = prompts.encode([context + text for context, text in pairs])
        return [self._split(context, whole) for context, whole in zip(contexts, wholes, strict=True)]

    def _texts(self, request: LikelihoodRequest, context: str) -> tuple[str, str]:
        if self._prompts.is_seq2seq and request.whole:
            return context, request.text
        if self._prompts.is_chat and context and not request.prompt.has_open_turn:
            return self._prompts.before_answer(context, request.text), request.text or request.delimiter
        # Tokenisers attach a space to the word after it, so the prompt's last spaces belong to the text.
        kept = context.rstrip()
        text = request.delimiter + request.text
        return kept, context[len(kept) :] + text if text else ""

    def _split(self, context: Tokens, whole: Tokens) -> tuple[Tokens, Tokens]:
        """Split where the joined text's tokens leave the context's, so that a token across the join is scored."""
        shared = shared_length(context, whole)
        opening = self._prompts.wrap(whole[:shared]) if shared else self._prompts.empty_context
        # A document that spells out its start token does not get a second one.
        repeated = not shared and len(whole) > 1 and whole[:1] == opening
        return opening, whole[shared + repeated :]

    def _window(self, request: LikelihoodRequest) -> int:
        window = request.window or self._prompts.window
        if window > self._prompts.window:
            raise InputError(f"a window of {window} is asked for, but the model's is {self._prompts.window} tokens.")
        if request.stride and request.stride > window:
            raise InputError(f"a stride of {request.stride} would skip tokens: the window is {window}.")
        return window

    def _causal(self, request: LikelihoodRequest, context: Tokens, text: Tokens) -> ScoringPlan:
        window = self._window(request)
        truncated = False
        shorter = shorter_prompts(request.prompt)
        while not self._fits(request, context, text, window + 1) and (prompt := next(shorter, None)):
            request, truncated = dataclasses.replace(request, prompt=prompt), True
            ((context, text),) = self._encode([request])
        if len(text) <= window:

            def encode(prompt: Prompt) -> Tokens:
                return self._encode([dataclasses.replace(request, prompt=prompt)])[0][0]

            kept = self._prompts.cut(request.prompt, context, window + 1 - len(text), encode)
            return ScoringPlan([Span(kept + text, len(text))], truncated or len(kept) < len(context))
        spans = list(windows(context + text, len(context), window, request.stride or window))
        return ScoringPlan(spans, truncated or len(spans[0].tokens) - spans[0].scored < len(context))

    def _fits(self, request: LikelihoodRequest, context: Tokens, text: Tokens, size: int) -> bool:
        """Return whether the longest choice fits after this context, since all choices must see the same shots."""
        # No text has more tokens than bytes, which spares most requests the second look.
        max_choice_tokens = max((len(choice.encode(errors="replace")) + 8 for choice in request.rivals), default=0)
        if len(context) + len(text) > size or len(context) + max_choice_tokens <= size:
            return len(context) + len(text) <= size
        rivals = self._encode([dataclasses.replace(request, text=choice) for choice in request.rivals])
        return all(len(first) + len(second) <= size for first, second in rivals)

    def _seq2seq(self, request: LikelihoodRequest, source: Tokens, text: Tokens) -> ScoringPlan:
        window = self._window(request)
        if is_long := len(text) > window:
            if not request.clip:
                return ScoringPlan((), error=f"the text has {len(text)} tokens, and the decoder takes {window}")
            closing = self._prompts.after if request.whole else ()
            text = text[: window - len(closing)] + closing
        source, truncated = self._prompts.fit(request.prompt, source, window)
        assert self._decoder_start is not None
        return ScoringPlan([Span((self._decoder_start, *text), len(text), source)], truncated or is_long)


def windows(tokens: Tokens, first: int, window: int, stride: int) -> Iterator[Span]:
    """Yield spans that score each token from ``first`` once, ``stride`` at a time, with all context that fits."""
    while first < len(tokens):
        end = min(len(tokens), max(first + stride, window + 1))
        yield Span(tokens[max(0, end - window - 1) : end], end - first)
        first = end
