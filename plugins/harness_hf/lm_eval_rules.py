"""Tokens as lm-evaluation-harness 0.4's `hf` model makes them, for requests whose ``rules`` are ``lm-eval``.

docs/lm-eval.md lists how they differ from this adapter's own.
"""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from typing import Any

from harness import GenerationRequest, InputError, LikelihoodRequest, Prompt
from harness_hf.prompts import PromptEncoder, Tokens
from harness_hf.spans import ScoringPlan, Span, windows

_WITH_TOP_P = "lm-eval,top_p"
"""The task gives `top_p` itself, even if that is 1."""
NAMES = ("lm-eval", _WITH_TOP_P)
_log = logging.getLogger("harness.hf")
_REQUESTS_AT_ONCE = 512
_TOP_K = 50
"""transformers samples from so many tokens unless the checkpoint or the task says otherwise."""


class LmEvalRules:
    def __init__(self, prompts: PromptEncoder, bos: bool | None, decoder_start: int | None) -> None:
        self._prompts, self._bos, self._decoder_start = prompts, bos, decoder_start
        self._has_warned = False

    def render(self, prompt: Prompt) -> str:
        """Return the text that the model reads. A system turn that the chat template refuses is left out."""
        if not (self._prompts.is_chat and prompt.conversation):
            return prompt.plain()
        try:
            return self._prompts.render_chat(prompt)
        except InputError:
            if not prompt.system:
                raise
        rendered = self._prompts.render_chat(dataclasses.replace(prompt, system=""))
        if not self._has_warned:
            self._has_warned = True
            _log.warning("the chat template refuses a system turn, so the task's is left out, as lm-eval leaves it.")
        return rendered

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """Tokenize with the tokenizer's own special tokens, unless a text spells out the BOS token."""
        if not texts:
            return []
        tokenizer, distinct = self._prompts.tokenizer, list(dict.fromkeys(texts))
        prefix = tokenizer.decode(self._prefix)
        bare = [text for text in distinct if self._bos is not None or text.startswith(prefix)]
        by_text = dict(zip(bare, self._prompts.encode(bare) if bare else (), strict=True))
        if self._bos:
            by_text = {text: self._prompts.wrap(tokens) for text, tokens in by_text.items()}
        if others := [text for text in distinct if text not in by_text]:
            encoded = tokenizer(others, return_attention_mask=False, verbose=False)["input_ids"]
            by_text |= zip(others, map(tuple, encoded), strict=True)
        return [by_text[text] for text in texts]

    @property
    def _prefix(self) -> Tokens:
        tokenizer = self._prompts.tokenizer
        return (tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id,)

    def plan(self, requests: Sequence[LikelihoodRequest]) -> Iterator[ScoringPlan]:
        for start in range(0, len(requests), _REQUESTS_AT_ONCE):
            batch = requests[start : start + _REQUESTS_AT_ONCE]
            rendered = {prompt: self.render(prompt) for prompt in {request.prompt for request in batch}}
            pairs = [(rendered[request.prompt], request.delimiter + request.text) for request in batch]
            contexts = self.encode([context.rstrip() for context, _ in pairs])
            wholes = self.encode([context + text for context, text in pairs])
            for request, (context, text), before, whole in zip(batch, pairs, contexts, wholes, strict=True):
                if request.whole:
                    yield self._rolling(whole)
                elif not context:
                    (alone,) = self._prompts.encode([text])
                    yield self._continuation(self._prefix, alone[alone[:1] == self._prefix :])
                elif self._prompts.is_seq2seq:
                    yield self._continuation(before, self._prompts.encode([context[len(context.rstrip()) :] + text])[0])
                else:
                    # Cutting by the count skips a token that spans the join.
                    yield self._continuation(before, whole[len(before) :])

    def _continuation(self, context: Tokens, text: Tokens) -> ScoringPlan:
        window = self._prompts.window
        if not (context and 0 < len(text) <= window):
            reason = f"the context has {len(context)} tokens and the continuation {len(text)}"
            return ScoringPlan((), error=f"{reason}, which lm-eval cannot score in a window of {window}")
        if self._prompts.is_seq2seq:
            assert self._decoder_start is not None
            span = Span((self._decoder_start, *text), len(text), context[-window:])
            return ScoringPlan([span], len(context) > window)
        return ScoringPlan([Span((context + text)[-window - 1 :], len(text))], len(context + text) > window + 1)

    def _rolling(self, document: Tokens) -> ScoringPlan:
        """Score every token, the tokenizer's own BOS included, after one more BOS."""
        window = self._prompts.window
        spans = list(windows(self._prefix + document, 1, window, window))
        if self._prompts.is_seq2seq:
            parts = [(span.tokens[: -span.scored], span.tokens[-span.scored :]) for span in spans]
            spans = [self._continuation(*part).spans[0] for part in parts]
        return ScoringPlan(spans)


def with_checkpoint_defaults(request: GenerationRequest, config: Any) -> GenerationRequest:
    """Fill in the sampling settings that the task leaves open from the checkpoint's generation config."""
    top_k = next(each for each in (request.top_k, config.top_k, _TOP_K) if each is not None)
    has_top_p = request.top_p < 1 or request.rules == _WITH_TOP_P
    return dataclasses.replace(request, top_k=top_k, top_p=request.top_p if has_top_p else config.top_p or 1.0)


def with_decoder_limit(request: GenerationRequest, prompt_tokens: int, config: Any) -> GenerationRequest:
    """Add the prompt's length to an encoder-decoder's limit, as lm-eval does at its default batch size of 1."""
    limit = prompt_tokens + request.max_tokens
    return dataclasses.replace(request, max_tokens=min(limit, getattr(config, "max_position_embeddings", limit)) - 1)
