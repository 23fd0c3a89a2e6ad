"""Turns requests into tokens, runs them through the engine, and makes answers of the results."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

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
from harness_hf import lm_eval_rules
from harness_hf.calls import CallReader
from harness_hf.conversation import wrapped_tools
from harness_hf.encoding import EncoderTokenizer
from harness_hf.engine.draws import Detokenizer, Draw
from harness_hf.engine.engine import Engine
from harness_hf.engine.plain import SpanScore
from harness_hf.facts import sentence_transformer_settings, vocabulary_facts
from harness_hf.loading import InMemory, OnDisk, is_encoder
from harness_hf.options import HFOptions
from harness_hf.preview import as_list
from harness_hf.prompts import PromptEncoder, Tokens
from harness_hf.spans import ScoringPlan, SpanPlanner
from harness_hf.template import PINNED_DATE

Request = TypeVar("Request", GenerationRequest, LikelihoodRequest)


def _by_rules(requests: Sequence[Request]) -> tuple[dict[int, Request], dict[int, Request]]:
    """Return, by their indices, the requests that follow this adapter's rules, and those that follow lm-eval's."""
    theirs = {index: each for index, each in enumerate(requests) if each.rules in lm_eval_rules.NAMES}
    return {index: each for index, each in enumerate(requests) if index not in theirs}, theirs


class Runtime:
    def __init__(self, parts: InMemory | OnDisk, options: HFOptions, template: str | None) -> None:
        self._parts = parts
        self._options = options
        self._prompts = PromptEncoder(parts.tokenizer, parts.config, options, template)
        decoder_start = getattr(parts.config, "decoder_start_token_id", None)
        self._planner = SpanPlanner(self._prompts, decoder_start)
        self._lm_eval = lm_eval_rules.LmEvalRules(self._prompts, options.bos, decoder_start)
        self._encoder_tokenizer = EncoderTokenizer(parts.tokenizer, self._prompts.window)
        self._sentence_settings = sentence_transformer_settings(parts)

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
            **self._sentence_settings,
            **({"template_date": PINNED_DATE.date().isoformat()} if prompts.is_dated else {}),
        }

    def describe(self) -> dict[str, Any]:
        return self._facts | self._engine.describe()

    def preview(self, requests: Sequence[GenerationRequest | LikelihoodRequest]) -> Iterator[tuple[str, int]]:
        """Yield each request's tokens as text, so that special tokens and any shortening show, and their number."""
        prompts, decode = self._prompts, self._parts.tokenizer.decode
        plans = iter(self._plans([each for each in requests if isinstance(each, LikelihoodRequest)]))
        for request in requests:
            if isinstance(request, LikelihoodRequest):
                tokens = tuple(token for span in next(plans).spans for token in span.source + span.tokens)
            elif request.rules in lm_eval_rules.NAMES:
                tokens, _ = self._lm_eval_fitted(
                    request, self._lm_eval.encode([self._lm_eval.render(request.prompt)])[0]
                )
            else:
                tokens, _ = self._fitted(request, prompts.encode([prompts.render(request.prompt)])[0])
            yield decode(tokens, clean_up_tokenization_spaces=False), len(tokens)

    def _plans(self, requests: Sequence[LikelihoodRequest]) -> list[ScoringPlan]:
        self._reject_encoder()
        ours, theirs = _by_rules(requests)
        plans = dict(zip(ours, self._planner.plan(list(ours.values())), strict=True))
        plans |= zip(theirs, self._lm_eval.plan(list(theirs.values())), strict=True)
        return [plans[index] for index in range(len(requests))]

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> Iterator[dict[int, Likelihood]]:
        plans = self._plans(requests)
        yield {index: Likelihood((), error=plan.error) for index, plan in enumerate(plans) if not plan.spans}
        spans = [span for plan in plans for span in plan.spans]
        owners = [index for index, plan in enumerate(plans) for _ in plan.spans]
        firsts = [0, *itertools.accumulate(len(plan.spans) for plan in plans)]
        scores: dict[int, SpanScore] = {}
        for batch in self._engine.score(dict(enumerate(spans))):
            scores |= batch
            answers = {}
            for index in {owners[number] for number in batch}:
                numbers = range(firsts[index], firsts[index + 1])
                if all(number in scores for number in numbers):
                    logprobs, greedy = zip(*map(scores.pop, numbers), strict=True)
                    joined = tuple(itertools.chain.from_iterable(logprobs))
                    answers[index] = Likelihood(joined, all(greedy), plans[index].truncated)
            yield answers

    def distributions(self, requests: Sequence[LikelihoodRequest]) -> Iterator[Distributions]:
        plans = self._plans(requests)
        if error := next((plan.error for plan in plans if plan.error), None):
            raise InputError(f"{error}.")
        owners = [index for index, plan in enumerate(plans) for _ in plan.spans]
        spans = [span for plan in plans for span in plan.spans]
        targets = (token for span in spans for token in span.tokens[-span.scored :])
        for number, logprobs in self._engine.distributions(spans):
            tokens = tuple(itertools.islice(targets, len(logprobs)))
            yield Distributions(owners[number], tokens, logprobs.numpy(), plans[owners[number]].truncated)

    def generate(self, requests: Sequence[GenerationRequest]) -> Iterator[dict[int, Generation]]:
        self._reject_encoder()
        self._room(max(requests, key=lambda request: request.max_tokens))  # This refuses before the weights load.
        draws, rendered = dict[int, Draw](), dict[int, str]()
        for part, start in zip(_by_rules(requests), (self._draws, self._lm_eval_draws), strict=True):
            for index, (draw, text) in zip(part, start(list(part.values())) if part else (), strict=True):
                draws[index], rendered[index] = draw, text
        for finished in self._engine.generate(draws):
            yield {index: self._reply(draws[index], rendered[index]) for index in finished}

    def _draws(self, requests: Sequence[GenerationRequest]) -> Iterator[tuple[Draw, str]]:
        """Yield each request's draw, with its rendered prompt."""
        prompts = self._prompts
        detokenizer = Detokenizer(self._parts.tokenizer, self._end_ids(), prompts.turn_ends(), self._options.thinking)
        rendered = [prompts.render(request.prompt) for request in requests]
        for request, text, tokens in zip(requests, rendered, prompts.encode(rendered), strict=True):
            fitted, truncated = self._fitted(request, tokens)
            opening = prompts.open_thinking(request.prompt, text)
            yield Draw(self._completed(request), fitted, truncated, detokenizer, not prompts.is_seq2seq, opening), text

    def _lm_eval_draws(self, requests: Sequence[GenerationRequest]) -> Iterator[tuple[Draw, str]]:
        """Do the same by lm-eval's rules. Only an EOS token ends a turn, and a reply is decoded without its prompt."""
        prompts, config = self._prompts, self._parts.model.generation_config
        thinking, penalty = self._options.thinking, config.repetition_penalty or 1.0
        detokenizer = Detokenizer(self._parts.tokenizer, self._end_ids(), (), thinking, may_tidy_spaces=True)
        rendered = [self._lm_eval.render(request.prompt) for request in requests]
        for request, text, tokens in zip(requests, rendered, self._lm_eval.encode(rendered), strict=True):
            fitted, truncated = self._lm_eval_fitted(request, tokens)
            completed = lm_eval_rules.with_checkpoint_defaults(self._completed(request), config)
            if prompts.is_seq2seq:
                completed = lm_eval_rules.with_decoder_limit(completed, len(fitted), self._parts.config)
            opening = prompts.open_thinking(request.prompt, text)
            draw = Draw(
                completed,
                fitted,
                truncated,
                detokenizer,
                continues=False,
                opening=opening,
                repetition_penalty=penalty,
                penalises_prompt=not prompts.is_seq2seq,
            )
            yield draw, text

    def _fitted(self, request: GenerationRequest, tokens: Tokens) -> tuple[Tokens, bool]:
        """Return the tokens from which a reply goes on, and whether the prompt had to be shortened."""
        wrapped = self._prompts.wrap(tokens) or self._prompts.empty_context
        return self._prompts.fit(request.prompt, wrapped, self._room(request))

    def _lm_eval_fitted(self, request: GenerationRequest, tokens: Tokens) -> tuple[Tokens, bool]:
        fitted = tokens[-self._room(request) :] or self._prompts.empty_context
        return fitted, len(fitted) < len(tokens)

    def _room(self, request: GenerationRequest) -> int:
        """Return how many tokens a request's prompt may have."""
        window, is_seq2seq = self._prompts.window, self._prompts.is_seq2seq
        if request.max_tokens >= window + is_seq2seq:
            raise InputError(
                f"max_tokens is {request.max_tokens}, but the model's window of {window} tokens must hold the "
                "prompt too. Lower `generation.max_tokens`."
            )
        return window - (0 if is_seq2seq else request.max_tokens)

    def _reply(self, draw: Draw, rendered_prompt: str) -> Generation:
        """Return a finished draw's reply, with its calls taken out of the text if the prompt has tools."""
        assert draw.result
        if not (tools := wrapped_tools(draw.request.prompt)):
            return draw.result
        reader = CallReader(self._parts.tokenizer, rendered_prompt, tools, draw.request.thinking)
        text, calls = reader.read(draw.result.text, draw.raw_text())
        return dataclasses.replace(draw.result, text=text, tool_calls=tuple(calls))

    def tokenize(self, requests: Sequence[TokenizeRequest]) -> list[Tokenized]:
        return self._encoder_tokenizer.split(requests)

    def embeddings(self, texts: Sequence[Tokens], layers: Sequence[int]) -> Iterator[dict[int, Any]]:
        return self._engine.embeddings(dict(enumerate(texts)), layers)

    def _completed(self, request: GenerationRequest) -> GenerationRequest:
        """Return the request as the harness fills it in, for a program that calls the adapter directly."""
        thinking = self._options.thinking if self._options.thinking_markers else request.thinking
        return dataclasses.replace(request, thinking=thinking, is_chat=request.is_chat or self._prompts.is_chat)

    def _reject_encoder(self) -> None:
        if is_encoder(config := self._parts.config):
            raise InputError(f"a {config.model_type} model is an encoder, and cannot generate or score text in order.")

    def _end_ids(self) -> set[int]:
        stated = getattr(self._parts.model.generation_config, "eos_token_id", None)
        return {*as_list(self._parts.tokenizer.eos_token_id), *as_list(stated)}
