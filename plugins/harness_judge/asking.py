"""Asks a model for its verdict on each prompt, in words or as probabilities."""

import functools
import logging
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from harness import Generation, GenerationRequest, HarnessError, LikelihoodRequest, ModelClient, Prompt, RunError

_log = logging.getLogger("harness.judge")
DRAWS = 20
_DRAW_TOKENS = 8
# With less probability than this on all the allowed labels together, the judge was about to say something else.
_MIN_PROBABILITY = 0.01
VerdictReader = Callable[[str, Sequence[str]], str | None]
"""A function that finds the verdict in a judge's answer, given the texts under judgement."""


@dataclass(frozen=True)
class Question:
    prompt: Prompt
    judged: Sequence[str]
    """These are the texts under judgement, any of which could hold a false verdict."""


@dataclass(frozen=True)
class Verdict:
    """Holds the judge's answer to one question. A label is a rating, such as `7`, a letter or a word."""

    probabilities: Mapping[str, float] = field(default_factory=dict)
    """Maps each label to its probability. It is empty if the judge gave no verdict."""
    details: Mapping[str, object] = field(default_factory=dict)
    flag: str | None = None
    """Says why there is no verdict."""


@dataclass
class JudgeClient:
    """Generates with a model, and records the settings that the model dropped, which belong in the signature."""

    model: ModelClient
    read: VerdictReader
    dropped_settings: set[str] = field(default_factory=set)

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generation]:
        replies = self.model.generate(requests)
        self.dropped_settings.update(setting for reply in replies for setting in reply.dropped_settings)
        return replies


_TRUNCATED = Verdict(details={"error": "the prompt does not fit the judge's window"}, flag="too_long")


def _failed(error: str) -> Verdict:
    return Verdict(details={"error": error}, flag="failed")


def explained_verdicts(client: JudgeClient, questions: Sequence[Question], max_tokens: int) -> list[Verdict]:
    """Ask the judge to explain itself, and return the verdict that each explanation ends with."""
    results = []
    replies = client.generate([GenerationRequest(question.prompt, max_tokens) for question in questions])
    for question, reply in zip(questions, replies, strict=True):
        if reply.error or reply.truncated:
            results.append(_failed(reply.error) if reply.error else _TRUNCATED)
            continue
        # A reply that was cut short has not reached its final verdict, whatever it mentions on the way.
        label = client.read(reply.answer or "", question.judged) if reply.finish_reason == "stop" else None
        flag = "no_verdict" if reply.finish_reason == "stop" else f"finish_{reply.finish_reason}"
        results.append(Verdict({label: 1} if label else {}, {"explanation": reply.text}, None if label else flag))
    return results


class WeightedVerdicts:
    """Computes G-Eval's distribution over the labels, from log-probabilities if there are any, or else from draws."""

    def __init__(self, client: JudgeClient, labels: Sequence[str]) -> None:
        self._client, self._model = client, client.model
        self._labels = tuple(labels)

    @functools.cached_property
    def has_probabilities(self) -> bool:
        try:
            answers = self._model.loglikelihood(self._requests(Prompt("Reply with one character.")))
        except HarnessError as error:
            # If the fault is more than a lack of them, the draws meet it again.
            _log.warning("the judge gives no probabilities, so %d draws are averaged for each: %s", DRAWS, error)
            return False
        if failure := next((answer.error for answer in answers if answer.error), None):
            raise RunError(f"the judge failed a trial request: {failure}")
        return True

    def __call__(self, questions: Sequence[Question]) -> list[Verdict]:
        return self._by_probability(questions) if self.has_probabilities else self._by_draws(questions)

    def _requests(self, prompt: Prompt) -> list[LikelihoodRequest]:
        return [LikelihoodRequest(prompt, label, " ", is_reply=True) for label in self._labels]

    def _by_probability(self, questions: Sequence[Question]) -> list[Verdict]:
        answers = iter(
            self._model.loglikelihood(
                [request for question in questions for request in self._requests(question.prompt)]
            )
        )
        results = []
        for _ in questions:
            likelihoods = {label: next(answers) for label in self._labels}
            if error := next((answer.error for answer in likelihoods.values() if answer.error), None):
                results.append(_failed(error))
            elif any(answer.truncated for answer in likelihoods.values()):
                results.append(_TRUNCATED)
            else:
                results.append(_normalized({label: math.exp(answer.total) for label, answer in likelihoods.items()}, 1))
        return results

    def _by_draws(self, questions: Sequence[Question]) -> list[Verdict]:
        requests = [
            GenerationRequest(question.prompt, _DRAW_TOKENS, temperature=1, seed=draw)
            for question in questions
            for draw in range(DRAWS)
        ]
        replies, results = iter(self._client.generate(requests)), []
        for question in questions:
            draws = [next(replies) for _ in range(DRAWS)]
            if error := next((reply.error for reply in draws if reply.error), None):
                results.append(_failed(error))
            elif any(reply.truncated for reply in draws):
                results.append(_TRUNCATED)
            else:
                words = (self._client.read(_first_line(reply), question.judged) for reply in draws)
                results.append(_normalized(Counter(word for word in words if word in self._labels), DRAWS))
        return results


def _first_line(reply: Generation) -> str:
    return (reply.answer or "").strip().partition("\n")[0]


def _normalized(weights: Mapping[str, float], whole: float) -> Verdict:
    """Rescale the labels' weights to sum to 1, unless they make up too little of ``whole``."""
    total = math.fsum(weights.values())
    if total < _MIN_PROBABILITY * whole:
        return Verdict(flag="no_verdict")
    probabilities = {label: weight / total for label, weight in weights.items()}
    return Verdict(probabilities, {"probabilities": probabilities, "share_of_replies": total / whole})
