"""Getting a verdict on each prompt from a model, in words or as probabilities."""

import functools
import logging
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness import Generation, GenerationRequest, HarnessError, LikelihoodRequest, ModelClient, Prompt, RunError
from harness_judge.verdicts import final_verdict

_log = logging.getLogger("harness.judge")
DRAWS = 20
_DRAW_TOKENS = 8
# With less probability than this on all the verdicts together, the judge was about to say something else.
_LEAST_SHARE = 0.01


@dataclass(frozen=True)
class Question:
    prompt: Prompt
    judged: Sequence[str]
    """The texts in it that could hold a false verdict."""


@dataclass(frozen=True)
class Ballot:
    shares: Mapping[str, float] = field(default_factory=dict)
    """Each verdict's probability. Empty if there is none."""
    details: Mapping[str, object] = field(default_factory=dict)
    flag: str | None = None
    """Why there is none."""


@dataclass
class Asker:
    """Has a model generate, and remembers the settings that it did not take, which belong in the signature."""

    model: ModelClient
    dropped_settings: set[str] = field(default_factory=set)

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generation]:
        replies = self.model.generate(requests)
        self.dropped_settings.update(setting for reply in replies for setting in reply.dropped_settings)
        return replies


_TRUNCATED = Ballot(details={"error": "the prompt does not fit the judge's window"}, flag="too_long")


def _failed(error: str) -> Ballot:
    return Ballot(details={"error": error}, flag="failed")


def explained(asker: Asker, questions: Sequence[Question], max_tokens: int) -> list[Ballot]:
    ballots = []
    replies = asker.generate([GenerationRequest(each.prompt, max_tokens) for each in questions])
    for question, reply in zip(questions, replies, strict=True):
        if reply.error or reply.truncated:
            ballots.append(_failed(reply.error) if reply.error else _TRUNCATED)
            continue
        # A reply that was cut short has not reached its final verdict, whatever it mentions on the way.
        verdict = final_verdict(reply.answer or "", question.judged) if reply.finish_reason == "stop" else None
        flag = "no_verdict" if reply.finish_reason == "stop" else f"finish_{reply.finish_reason}"
        ballots.append(Ballot({verdict: 1} if verdict else {}, {"explanation": reply.text}, None if verdict else flag))
    return ballots


class Weigher:
    """G-Eval's distribution over the verdicts: from log-probabilities if the model gives them, or else from draws."""

    def __init__(self, asker: Asker, verdicts: Sequence[str]) -> None:
        self._asker, self._model = asker, asker.model
        self._verdicts = tuple(verdicts)

    @functools.cached_property
    def has_probabilities(self) -> bool:
        try:
            answers = self._model.loglikelihood(self._requests(Prompt("Reply with one character.")))
        except HarnessError as error:
            # If the fault is more than a lack of them, the draws meet it again.
            _log.warning("the judge gives no probabilities, so %d draws are averaged for each: %s", DRAWS, error)
            return False
        if failure := next((each.error for each in answers if each.error), None):
            raise RunError(f"the judge failed a trial request: {failure}")
        return True

    def __call__(self, questions: Sequence[Question]) -> list[Ballot]:
        return self._by_probability(questions) if self.has_probabilities else self._by_draws(questions)

    def _requests(self, prompt: Prompt) -> list[LikelihoodRequest]:
        return [LikelihoodRequest(prompt, verdict, " ", is_reply=True) for verdict in self._verdicts]

    def _by_probability(self, questions: Sequence[Question]) -> list[Ballot]:
        answers = iter(self._model.loglikelihood([r for each in questions for r in self._requests(each.prompt)]))
        ballots = []
        for _ in questions:
            own = {verdict: next(answers) for verdict in self._verdicts}
            if error := next((each.error for each in own.values() if each.error), None):
                ballots.append(_failed(error))
            elif any(each.truncated for each in own.values()):
                ballots.append(_TRUNCATED)
            else:
                ballots.append(_normalized({verdict: math.exp(each.total) for verdict, each in own.items()}, 1))
        return ballots

    def _by_draws(self, questions: Sequence[Question]) -> list[Ballot]:
        requests = [
            GenerationRequest(each.prompt, _DRAW_TOKENS, temperature=1, seed=draw)
            for each in questions
            for draw in range(DRAWS)
        ]
        replies, ballots = iter(self._asker.generate(requests)), []
        for question in questions:
            own = [next(replies) for _ in range(DRAWS)]
            if error := next((each.error for each in own if each.error), None):
                ballots.append(_failed(error))
            elif any(each.truncated for each in own):
                ballots.append(_TRUNCATED)
            else:
                words = (final_verdict(_first_line(each), question.judged) for each in own)
                ballots.append(_normalized(Counter(word for word in words if word in self._verdicts), DRAWS))
        return ballots


def _first_line(reply: Generation) -> str:
    return (reply.answer or "").strip().partition("\n")[0]


def _normalized(weights: Mapping[str, float], whole: float) -> Ballot:
    total = math.fsum(weights.values())
    if total < _LEAST_SHARE * whole:
        return Ballot(flag="no_verdict")
    shares = {verdict: weight / total for verdict, weight in weights.items()}
    return Ballot(shares, {"probabilities": shares, "share_of_replies": total / whole})
