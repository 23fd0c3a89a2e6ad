"""A model's ratings and pairwise verdicts, after MT-Bench (Zheng et al., 2023) and G-Eval (Liu et al., 2023).

    weighted rating = sum of k * p(k) over the scale        win rate = (wins + ties / 2) / pairs

A pair is judged in both orders, and a win needs both. A reply with no verdict is missing, where G-Eval counts 0.
"""

import functools
import hashlib
import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence

from harness import GenerationRequest, InputError, Measurement, Metric, ModelClient, RunError, Sample, Score, TaskInfo
from harness_judge.ballots import DRAWS, Asker, Ballot, Question, Weigher, explained
from harness_judge.criteria import CRITERIA, NEED_AN_INPUT
from harness_judge.options import JudgeOptions
from harness_judge.prompts import Questions, input_of

_STEPS_TOKENS = 160
_SHARES = ("consistent", "always_first", "always_second", "ties")


class Judge(Metric):
    version = 3
    options: JudgeOptions
    # The model's answers are cached one by one, and a server is kept busiest by all of them at once.
    batch_size = 2**20

    def needs(self, kind: str) -> Collection[str]:
        return ("outputs", "references") if self.options.shows_references else ("outputs",)

    def scores(self) -> Sequence[Score]:
        if self.options.baseline is None:
            return [Score(self.name, bounds=self.options.bounds)]
        return [Score(f"{self.name}.win_rate", bounds=(0, 1)), Score(f"{self.name}.position_bias", False, (0, 1))]

    @functools.cached_property
    def _model(self) -> ModelClient:
        return self.resources.model(self.options.model, needs="generate")

    @functools.cached_property
    def _asker(self) -> Asker:
        return Asker(self._model)

    def check(self, task: TaskInfo) -> None:
        self._model.signature  # noqa: B018 - Finds a wrong name, address or permission before the run.
        if self.options.criterion in NEED_AN_INPUT and not all(map(input_of, task.samples)):
            raise InputError(f"{self.options.criterion} is judged against the input. Give it with --sources.")
        if self.options.baseline is not None:
            self.resources.outputs(self.options.baseline, [])

    def prepare(self, corpus: Sequence[Sample]) -> None:
        if (baseline := self.options.baseline) is not None:
            found = self.resources.outputs(baseline, corpus)
            self._rivals = {sample.id: output for sample, output in zip(corpus, found, strict=True)}

    @functools.cached_property
    def _questions(self) -> Questions:
        if not self.options.writes_steps:
            return Questions(self.options)
        [reply] = self._asker.generate([GenerationRequest(Questions(self.options).for_steps(), _STEPS_TOKENS)])
        if reply.error:
            raise RunError(f"the judge could not write its steps: {reply.error}")
        return Questions(self.options, (reply.answer or "").strip())

    @functools.cached_property
    def _weigher(self) -> Weigher:
        low, high = self.options.bounds
        return Weigher(self._asker, [str(k) for k in range(low, high + 1)] if self.options.baseline is None else "AB")

    def _ballots(self, questions: Sequence[Question]) -> list[Ballot]:
        if self.options.method == "weighted":
            return self._weigher(questions)
        return explained(self._asker, questions, self.options.max_tokens)

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        if self.options.baseline is None:
            questions = [Question(self._questions.rating(each, each.output), [each.output]) for each in batch]
            return map(self._rating, self._ballots(questions))
        pairs = [(each, each.output, rival) for each in batch if (rival := self._rivals[each.id]) is not None]
        orders = [(each, texts) for each, own, rival in pairs for texts in ((own, rival), (rival, own))]
        ballots = iter(
            self._ballots([Question(self._questions.comparison(each, *texts), texts) for each, texts in orders])
        )
        absent = Measurement(None, {"error": "the baseline has no output"})
        return [
            absent if (rival := self._rivals[each.id]) is None else _comparison(next(ballots), next(ballots), rival)
            for each in batch
        ]

    def _rating(self, ballot: Ballot) -> Measurement:
        low, high = self.options.bounds
        ratings = {each.removesuffix(f"/{high}"): share for each, share in ballot.shares.items()}
        if not ratings or not all(each.replace(".", "").isdigit() and low <= float(each) <= high for each in ratings):
            return Measurement(None, ballot.details, [ballot.flag or "no_verdict"])
        return Measurement((math.fsum(float(k) * p for k, p in ratings.items()), 1), ballot.details)

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        *sums, count = totals
        names = [score.name for score in self.scores()] + list(_SHARES)
        return {name: total / count for name, total in zip(names, sums, strict=False)}

    def signature(self, score: str) -> Mapping[str, object]:
        options = self.options
        method = (
            "explained"
            if options.method == "explained"
            else "weighted"
            if self._weigher.has_probabilities
            else f"{DRAWS} draws"
        )
        fields = {
            "criterion": options.criterion if options.criterion in CRITERIA else "own",
            "method": method,
            "prompt": self._questions.digest,
            **({"max_tokens": options.max_tokens} if method == "explained" else {}),
            **({"without": sorted(dropped)} if (dropped := self._asker.dropped_settings) else {}),
        }
        if options.baseline is None:
            return fields | {"scale": list(options.bounds)}
        return fields | {"baseline": hashlib.sha256(json.dumps(self._rivals).encode()).hexdigest()[:12]}

    def describe(self) -> Mapping[str, object]:
        return {"steps": self._questions.steps} if self.options.writes_steps else {}


def _choice(ballot: Ballot) -> str | None:
    if not ballot.shares or not ballot.shares.keys() <= set("ABC"):
        return None
    first, second = (ballot.shares.get(verdict, 0) for verdict in "AB")
    return "A" if first > second else "B" if second > first else "C"


def _comparison(own_first: Ballot, own_second: Ballot, rival: str) -> Measurement:
    """The row is the outcome, whether one position won twice, each of `_SHARES`, then 1."""
    verdicts = _choice(own_first), _choice(own_second)
    details = {
        "baseline": rival,
        "verdicts": verdicts,
        "own_first": own_first.details,
        "own_second": own_second.details,
    }
    if None in verdicts:
        cause = own_first.details.get("error") or own_second.details.get("error")
        error = {"error": cause} if cause else {}
        return Measurement(None, details | error, [own_first.flag or own_second.flag or "no_verdict"])
    both = "".join(map(str, verdicts))
    outcome = {"AB": 1.0, "BA": 0.0}.get(both, 0.5)
    shares = both in ("AB", "BA", "CC"), both == "AA", both == "BB", outcome == 0.5
    return Measurement((outcome, both in ("AA", "BB"), *shares, 1), details)
