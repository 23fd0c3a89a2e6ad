"""One of lm-eval's tasks as a `Task`."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from harness import (
    GenerationRequest,
    InputError,
    Measurement,
    Membership,
    ModelClient,
    Prediction,
    Resources,
    RunError,
    Sample,
    Task,
)
from harness_lm_eval.asking import Answered, OurRequest, ask, output_of, requests_of
from harness_lm_eval.evaluation import Evaluation
from harness_lm_eval.forms import FROM_ROWS
from harness_lm_eval.messages import Document, Grades, Leaf, score_name

_log = logging.getLogger("harness.lm_eval")
_KINDS = {"generate_until": "generate", "multiple_choice": "choice"}
_MAIN_SCORES = ("acc_norm", "acc")
"""lm-eval names no main score. It is the first of these that a task has, or else its first."""


class LmEvalTask(Task):
    def __init__(self, evaluation: Evaluation, leaf: Leaf, resources: Resources) -> None:
        self._evaluation, self._leaf, self._resources = evaluation, leaf, resources
        self._requests: dict[str, list[list[OurRequest]]] = {}
        self.name = leaf["name"]
        self.kind = _KINDS.get(leaf.get("output_type", "generate_until"), "likelihood")
        self._declare({name: {} for name in leaf.get("scores") or ["score"]})

    def _declare(self, scores: Mapping[str, Mapping[str, Any]]) -> None:
        """Give the task one metric for each score, with its options."""
        self._scores = list(scores)
        self.score = next((name for name in _MAIN_SCORES if name in scores), None)
        self.metrics = [
            {"name": "lm_eval_rows" if own.get("form") in FROM_ROWS else "lm_eval", "as": name, "score": name, **own}
            for name, own in scores.items()
        ]

    def spec(self) -> Mapping[str, Any]:
        return self._leaf.get("spec", {})

    def load(self) -> Sequence[Sample]:
        if "error" in self._leaf:
            raise RunError(self._leaf["error"])
        shots = self._evaluation.settings.shots
        if shots and not self._leaf["spec"]["fewshot"]["count"]:
            _log.warning("lm-eval:%s gets no shots: its file sets `num_fewshot: 0`, which lm-eval keeps.", self.name)
        return [Sample(id=str(number)) for number in range(self._leaf["size"])]

    def render(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        try:
            model = self._resources.model(None, needs="generate" if self.kind == "generate" else "loglikelihood")
        except InputError:
            model = None  # The task is only being validated.
        ids, is_chat = [int(each.id) for each in samples], bool(model and model.is_chat(self.kind))
        documents = self._evaluation.build(self.name, ids, is_chat=is_chat)
        try:
            seed = self._evaluation.settings.generation_seed
            self._requests = {str(each["id"]): requests_of(each, seed) for each in documents}
            for capability in self._capabilities() if model else ():
                assert model
                model.check_capability(capability)
        except InputError as error:
            raise InputError(f"lm-eval:{self.name}: {error}") from error
        return [self._sample(each) for each in documents]

    def _capabilities(self) -> set[str]:
        """Return what the requests need beyond the task's kind. The harness itself checks the kind."""
        firsts = [repeats[0] for own in self._requests.values() for repeats in own]
        mixed = self.kind == "generate" and not all(isinstance(each, GenerationRequest) for each in firsts)
        needs = {"loglikelihood": mixed, "open_turn": any(each.prompt.has_open_turn for each in firsts)}
        return {capability for capability, is_needed in needs.items() if is_needed}

    def _sample(self, document: Document) -> Sample:
        first, choices = self._requests[str(document["id"])][0][0], document["choices"]
        targets = document["target"] if isinstance(document["target"], list) else [document["target"]]
        texts = [choices[each] if isinstance(each, int) and 0 <= each < len(choices) else str(each) for each in targets]
        sample = Sample(id=str(document["id"]), row=document["doc"], prompt=first.prompt.plain())
        if self.kind == "choice":
            places = (
                each if isinstance(each, int) else choices.index(each) if each in choices else -1 for each in targets
            )
            answers = tuple(each for each in places if 0 <= each < len(choices))
            return dataclasses.replace(sample, choices=tuple(choices), answers=answers)
        if isinstance(first, GenerationRequest) or self.kind == "generate":
            return dataclasses.replace(sample, references=tuple(texts))
        return dataclasses.replace(sample, text=first.text)

    def predict(self, samples: Sequence[Sample], model: ModelClient) -> Sequence[Prediction]:
        answers = ask([self._requests.pop(each.id) for each in samples], model)
        whole = {sample.id: own for sample, own in zip(samples, answers, strict=True) if not own.error}
        measurements = dict(zip(whole, self._measurements(whole) if whole else (), strict=True))
        return [
            _prediction(each, own, measurements.get(each.id, {})) for each, own in zip(samples, answers, strict=True)
        ]

    def _measurements(self, answers: Mapping[str, Answered]) -> list[dict[str, Measurement]]:
        """Have lm-eval grade the documents. If it cannot, every row is missing, and the answers are still stored."""
        try:
            grades = self._evaluation.grade(
                self.name, list(map(int, answers)), [e.for_lm_eval() for e in answers.values()]
            )
            for warning in grades["warnings"]:
                _log.warning("lm-eval:%s: %s", self.name, warning)
            if not grades["scores"]:
                raise RunError("lm-eval gave no score for it.")
        except RunError as error:
            return [dict.fromkeys(self._scores, Measurement(None, {"error": str(error)}))] * len(answers)
        scores = {score_name(each["metric"], each["filter"]): each for each in grades["scores"]}
        keys = ("form", "bounds", "higher_is_better", "note")
        self._declare({name: {key: value for key, value in e.items() if key in keys} for name, e in scores.items()})
        for name, score in scores.items():
            if score["note"]:
                _log.warning("lm-eval:%s: %s is lm-eval's value, with no interval: %s", self.name, name, score["note"])
        return [
            {
                name: Measurement(e["rows"][index], self._details(grades, e["filter"], index))
                for name, e in scores.items()
            }
            for index in range(len(answers))
        ]

    def _details(self, grades: Grades, filter_name: str, index: int) -> dict[str, Any] | None:
        """Return a filter's answer. Without filters, that is the output or the likelihoods, which the sample has."""
        if filter_name == "none" and self.kind != "generate":
            return None
        answers = grades["answers"][filter_name][index]
        return {"filtered": answers[0] if len(answers) == 1 else answers}

    def memberships(self) -> Sequence[Membership]:
        return self._evaluation.memberships(self.name)

    def close(self) -> None:
        self._evaluation.close()


def _prediction(sample: Sample, answered: Answered, measurements: Mapping[str, Measurement]) -> Prediction:
    generations = answered.generations
    raw = tuple(None if reply.error else reply.text for _, reply in generations)
    if error := answered.error:
        return Prediction(sample, raw, error=error)
    # Mutual information adds a request with no context for each choice, after the choices' own.
    likelihoods = tuple(answered.likelihoods[: len(sample.choices) or None])
    sample = dataclasses.replace(
        sample, outputs=tuple(output_of(*each) for each in generations), likelihoods=likelihoods
    )
    dropped = frozenset(setting for _, reply in generations for setting in reply.dropped_settings)
    return Prediction(sample, raw, answered.flags(), None, dropped, measurements)
