"""Requests to tokens, through the engine, and back to answers."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from harness import (
    Distributions,
    Generation,
    GenerationRequest,
    InputError,
    Likelihood,
    LikelihoodRequest,
    Prompt,
    Tokenized,
    TokenizeRequest,
)
from harness_hf.encoding import Splitter
from harness_hf.engine.draws import Draw, Vocabulary
from harness_hf.engine.engine import Engine
from harness_hf.engine.plain import Scored
from harness_hf.facts import sentence_recipe, vocabulary_facts
from harness_hf.loading import InMemory, OnDisk, is_encoder
from harness_hf.options import HFOptions
from harness_hf.preview import as_list
from harness_hf.prompts import Prompts, Tokens
from harness_hf.spans import Planner
from harness_hf.template import PINNED_DATE


class Runtime:
    def __init__(self, parts: InMemory | OnDisk, options: HFOptions, template: str | None) -> None:
        self._parts = parts
        self._options = options
        self._prompts = Prompts(parts.tokenizer, parts.config, options, template)
        self._planner = Planner(self._prompts, getattr(parts.config, "decoder_start_token_id", None))
        self._splitter = Splitter(parts.tokenizer, self._prompts.window)
        self._recipe = sentence_recipe(parts)

    @property
    def is_loaded(self) -> bool:
        """Whether every file has been read, the weights included."""
        return "_engine" in vars(self)

    @functools.cached_property
    def _engine(self) -> Engine:
        return Engine(self._parts.model, self._options)

    @functools.cached_property
    def _facts(self) -> dict[str, Any]:
        prompts, tokenizer = self._prompts, self._parts.tokenizer
        (opening,) = prompts.encode([prompts.render(Prompt("a"))])
        starts = prompts.wrap(opening)[0] == tokenizer.bos_token_id
        return {
            "architecture": self._parts.config.model_type,
            "window": prompts.window,
            "start_token": tokenizer.bos_token if starts else None,
            **vocabulary_facts(tokenizer),
            **self._recipe,
            **({"template_date": PINNED_DATE.date().isoformat()} if prompts.is_dated else {}),
        }

    def describe(self) -> dict[str, Any]:
        return self._facts | self._engine.describe()

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> Iterator[dict[int, Likelihood]]:
        self._refuse_an_encoder()
        plans = list(self._planner.plan(requests))
        yield {index: Likelihood((), error=plan.error) for index, plan in enumerate(plans) if not plan.spans}
        spans = [span for plan in plans for span in plan.spans]
        owners = [index for index, plan in enumerate(plans) for _ in plan.spans]
        firsts = [0, *itertools.accumulate(len(plan.spans) for plan in plans)]
        found: dict[int, Scored] = {}
        for batch in self._engine.score(dict(enumerate(spans))):
            found |= batch
            answers = {}
            for index in {owners[number] for number in batch}:
                numbers = range(firsts[index], firsts[index + 1])
                if all(number in found for number in numbers):
                    logprobs, greedy = zip(*map(found.pop, numbers), strict=True)
                    joined = tuple(itertools.chain.from_iterable(logprobs))
                    answers[index] = Likelihood(joined, all(greedy), plans[index].truncated)
            yield answers

    def distributions(self, requests: Sequence[LikelihoodRequest]) -> Iterator[Distributions]:
        self._refuse_an_encoder()
        plans = list(self._planner.plan(requests))
        if error := next((plan.error for plan in plans if plan.error), None):
            raise InputError(f"{error}.")
        owners = [index for index, plan in enumerate(plans) for _ in plan.spans]
        spans = [span for plan in plans for span in plan.spans]
        targets = (token for span in spans for token in span.tokens[-span.scored :])
        for number, logprobs in self._engine.distributions(spans):
            tokens = tuple(itertools.islice(targets, len(logprobs)))
            yield Distributions(owners[number], tokens, logprobs.numpy(), plans[owners[number]].truncated)

    def generate(self, requests: Sequence[GenerationRequest]) -> Iterator[dict[int, Generation]]:
        self._refuse_an_encoder()
        prompts = self._prompts
        most = max(request.max_tokens for request in requests)
        if most >= prompts.window + prompts.is_seq2seq:
            raise InputError(
                f"max_tokens is {most}, but the model's window of {prompts.window} tokens must hold the prompt too. "
                "Lower `generation.max_tokens`."
            )
        vocabulary = Vocabulary(self._parts.tokenizer, self._end_ids(), prompts.turn_ends(), self._options.thinking)
        rendered = [prompts.render(request.prompt) for request in requests]
        draws = {}
        for index, (request, tokens) in enumerate(zip(requests, prompts.encode(rendered), strict=True)):
            room = prompts.window - (0 if prompts.is_seq2seq else request.max_tokens)
            fitted, truncated = prompts.fit(request.prompt, prompts.wrap(tokens) or prompts.empty_context, room)
            opening = prompts.opening(rendered[index])
            draws[index] = Draw(
                self._completed(request), fitted, truncated, vocabulary, not prompts.is_seq2seq, opening
            )
        for finished in self._engine.generate(draws):
            yield {index: result for index in finished if (result := draws[index].result)}

    def tokenize(self, requests: Sequence[TokenizeRequest]) -> list[Tokenized]:
        return self._splitter.split(requests)

    def embeddings(self, texts: Sequence[Tokens], layers: Sequence[int]) -> Iterator[dict[int, Any]]:
        return self._engine.embeddings(dict(enumerate(texts)), layers)

    def _completed(self, request: GenerationRequest) -> GenerationRequest:
        """Return the request as the harness fills it in, for a program that calls the adapter directly."""
        thinking = self._options.thinking if self._options.thinking_markers else request.thinking
        return dataclasses.replace(request, thinking=thinking, is_chat=request.is_chat or self._prompts.is_chat)

    def _refuse_an_encoder(self) -> None:
        if is_encoder(config := self._parts.config):
            raise InputError(f"a {config.model_type} model is an encoder, and cannot generate or score text in order.")

    def _end_ids(self) -> set[int]:
        stated = getattr(self._parts.model.generation_config, "eos_token_id", None)
        return {*as_list(self._parts.tokenizer.eos_token_id), *as_list(stated)}
