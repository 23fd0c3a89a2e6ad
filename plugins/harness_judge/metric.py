"""A model's ratings and pairwise verdicts, after MT-Bench (Zheng et al., 2023) and G-Eval (Liu et al., 2023).

    weighted rating = sum of k * p(k) over the scale        win rate = (wins + ties / 2) / pairs

A pair is judged in both orders, and a win needs both. A reply with no verdict is missing, where G-Eval counts 0.
"""

import functools
import hashlib
import json
import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import (
    GenerationRequest,
    InputError,
    Measurement,
    Metric,
    ModelClient,
    Resources,
    RunError,
    Sample,
    Score,
    TaskInfo,
)
from harness_judge import claims
from harness_judge.asking import DRAWS, JudgeClient, Question, Verdict, WeightedVerdicts, explained_verdicts
from harness_judge.criteria import CRITERIA, NEED_AN_INPUT
from harness_judge.labels import final_label
from harness_judge.language import known_languages
from harness_judge.options import JudgeOptions
from harness_judge.prompts import Questions, digest_of, input_of
from harness_judge.ratings import rating_of_turns, rating_scores
from harness_judge.templates import Template
from harness_judge.turns import at_turn, replies_in
from harness_judge.verdicts import final_verdict

_log = logging.getLogger("harness.judge")
_STEPS_TOKENS = 160
_SHARES = ("consistent", "always_first", "always_second", "ties")


class Judge(Metric):
    version = 3
    options: JudgeOptions
    # The model's answers are cached one by one, and a server is kept busiest by all of them at once.
    batch_size = 2**20
    flag_warnings = claims.WARNINGS

    def needs(self, kind: str) -> Collection[str]:
        # Among a task's `messages`, only the last reply is the model's.
        wanted = {"references": self.options.shows_references, "turns": self.options.turns}
        wanted["context"] = self.options.goes_by_claim
        return ["outputs", *(field for field, is_wanted in wanted.items() if is_wanted)]

    def scores(self) -> Sequence[Score]:
        if self.options.baseline is None:
            return rating_scores(self.name, self.options)
        bias = Score(f"{self.name}.position_bias", False, (0, 1), is_diagnostic=True)
        return [Score(f"{self.name}.win_rate", bounds=(0, 1)), bias]

    @functools.cached_property
    def _model(self) -> ModelClient:
        return self.resources.model(self.options.model, needs="generate")

    @property
    def _labels(self) -> Collection[str]:
        return claims.LABELS if self.options.goes_by_claim else self.options.labels or ()

    @functools.cached_property
    def _client(self) -> JudgeClient:
        labels = self._labels
        return JudgeClient(self._model, functools.partial(final_label, labels=labels) if labels else final_verdict)

    @functools.cached_property
    def _template(self) -> Template | None:
        return Template(self.resources.data_file(self.options.template)) if self.options.template else None

    @classmethod
    def prefetch_files(cls, options: Mapping[str, Any], resources: Resources) -> Sequence[Path]:
        return [resources.data_file(options["template"])] if options.get("template") else []

    def check(self, task: TaskInfo) -> None:
        if template := self._template:
            for sample in task.samples:
                template.check(sample)
        if self.options.language and self.options.language not in known_languages():
            raise InputError(f"`language` must be one of {', '.join(known_languages())}.")
        self._model.signature  # noqa: B018 - Finds a wrong name, address or permission before the run.
        if self.options.criterion in NEED_AN_INPUT and not all(map(input_of, task.samples)):
            raise InputError(f"{self.options.criterion} is judged against the input. Give it with --sources.")
        if self.options.criterion == "consistency" and any(sample.context for sample in task.samples):
            _log.warning("the judge's consistency is with the source. For the context, use criterion=faithfulness.")
        if self.options.baseline is not None:
            self.resources.outputs(self.options.baseline, [])

    def prepare(self, corpus: Sequence[Sample]) -> None:
        if (baseline := self.options.baseline) is not None:
            outputs = self.resources.outputs(baseline, corpus)
            self._baseline_outputs = {sample.id: output for sample, output in zip(corpus, outputs, strict=True)}

    @functools.cached_property
    def _questions(self) -> Questions:
        if not self.options.writes_steps:
            return Questions(self.options)
        [reply] = self._client.generate([GenerationRequest(Questions(self.options).for_steps(), _STEPS_TOKENS)])
        if reply.error:
            raise RunError(f"the judge could not write its steps: {reply.error}")
        return Questions(self.options, (reply.answer or "").strip())

    @functools.cached_property
    def _weighted_verdicts(self) -> WeightedVerdicts:
        low, high = self.options.bounds
        ratings = list(self._labels or map(str, range(low, high + 1)))
        return WeightedVerdicts(self._client, ratings if self.options.baseline is None else "AB")

    def _verdicts(self, questions: Sequence[Question]) -> list[Verdict]:
        if self.options.method == "weighted":
            return self._weighted_verdicts(questions)
        return explained_verdicts(self._client, questions, self.options.max_tokens)

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        if self.options.goes_by_claim:
            return self._faithfulness(batch)
        return self._ratings(batch) if self.options.baseline is None else self._comparisons(batch)

    def _faithfulness(self, batch: Sequence[Sample]) -> list[Measurement]:
        answers = [(at_turn(sample, None), claims.claims_in(sample.output)) for sample in batch]
        verdicts = iter(self._verdicts([self._claim_question(reply, claim) for reply, own in answers for claim in own]))
        return [claims.faithfulness(reply, [(claim, next(verdicts)) for claim in own]) for reply, own in answers]

    def _claim_question(self, reply: Sample, claim: str) -> Question:
        prompt = claims.claim_prompt(reply, claim, is_weighted=self.options.method == "weighted")
        return Question(prompt, [reply.output, reply.context or ""])

    @property
    def _prompt_digest(self) -> str:
        if self.options.goes_by_claim:
            return digest_of(self._claim_question(Sample(source="s", context="c", outputs=("o",)), "o").prompt)
        return (self._template or self._questions).digest

    def _ratings(self, batch: Sequence[Sample]) -> list[Measurement]:
        turns: Sequence[int | None] = [*self.options.turns] or [None]
        replies = [
            [at_turn(sample, turn) for turn in turns]
            if replies_in(sample) >= max(self.options.turns, default=1)
            else []
            for sample in batch
        ]
        verdicts = iter(self._verdicts([self._rating_question(reply) for own in replies for reply in own]))
        absent = Measurement(None, {"error": "the conversation has fewer replies than `turns` asks for"})
        return [
            rating_of_turns(self.options, [(reply, next(verdicts)) for reply in own]) if own else absent
            for own in replies
        ]

    def _rating_question(self, reply: Sample) -> Question:
        if self._template:
            return Question(self._template.prompt(reply), [reply.output])
        if self.options.shows_references and not reply.references:
            raise InputError("the references are those of the last turn, so an earlier one cannot be judged by them.")
        return Question(self._questions.rating(reply, reply.output), [reply.output])

    def _comparisons(self, batch: Sequence[Sample]) -> list[Measurement]:
        pairs = [
            (at_turn(sample, None), sample.output, baseline)
            for sample in batch
            if (baseline := self._baseline_outputs[sample.id]) is not None
        ]
        orders = [
            (sample, texts) for sample, output, baseline in pairs for texts in ((output, baseline), (baseline, output))
        ]
        verdicts = iter(
            self._verdicts([Question(self._questions.comparison(sample, *texts), texts) for sample, texts in orders])
        )
        absent = Measurement(None, {"error": "the baseline has no output"})
        return [
            absent
            if (baseline := self._baseline_outputs[sample.id]) is None
            else _comparison(next(verdicts), next(verdicts), baseline)
            for sample in batch
        ]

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
            if self._weighted_verdicts.has_probabilities
            else f"{DRAWS} draws"
        )
        fields = {
            "criterion": "template"
            if self._template
            else options.criterion
            if options.criterion in CRITERIA
            else "own",
            "method": method,
            "prompt": self._prompt_digest,
            **({"max_tokens": options.max_tokens} if method == "explained" else {}),
            **({"without": sorted(dropped)} if (dropped := self._client.dropped_settings) else {}),
        }
        if options.baseline is None:
            verdicts = {"labels": options.labels} if options.labels else {"scale": list(options.bounds)}
            later = options.model_dump(include={"turns", "language", "language_exempt"}, exclude_defaults=True)
            return fields | verdicts | later
        return fields | {"baseline": hashlib.sha256(json.dumps(self._baseline_outputs).encode()).hexdigest()[:12]}

    def describe(self) -> Mapping[str, object]:
        return {"steps": self._questions.steps} if self.options.writes_steps else {}


def _choice(verdict: Verdict) -> str | None:
    """Return `A` or `B` for the preferred response, `C` for a tie, or None if there is no verdict."""
    if not verdict.probabilities or not verdict.probabilities.keys() <= set("ABC"):
        return None
    first, second = (verdict.probabilities.get(label, 0) for label in "AB")
    return "A" if first > second else "B" if second > first else "C"


def _comparison(output_first: Verdict, output_second: Verdict, baseline: str) -> Measurement:
    """Combine the verdicts from both orders into one measurement.

    Its row holds the outcome, whether the same position won twice, each of `_SHARES`, and a count of 1.
    """
    choices = _choice(output_first), _choice(output_second)
    details = {
        "baseline": baseline,
        "verdicts": choices,
        "own_first": output_first.details,
        "own_second": output_second.details,
    }
    if None in choices:
        cause = output_first.details.get("error") or output_second.details.get("error")
        error = {"error": cause} if cause else {}
        return Measurement(None, details | error, [output_first.flag or output_second.flag or "no_verdict"])
    both = "".join(map(str, choices))
    outcome = {"AB": 1.0, "BA": 0.0}.get(both, 0.5)
    shares = both in ("AB", "BA", "CC"), both == "AA", both == "BB", outcome == 0.5
    return Measurement((outcome, both in ("AA", "BB"), *shares, 1), details)
