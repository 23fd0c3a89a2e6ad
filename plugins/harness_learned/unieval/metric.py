"""UniEval (Zhong et al., 2022): P(Yes) / (P(Yes) + P(No)) in answer to a question.

`overall` is the mean of the chosen dimensions. The input is cut at its end to fit, and an empty output scores 0.
"""

import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Self

from pydantic import Field, model_validator

from harness import (
    HarnessError,
    InputError,
    LikelihoodRequest,
    Measurement,
    Metric,
    ModelClient,
    ModelRef,
    Options,
    Prompt,
    Sample,
    Score,
    TaskInfo,
)
from harness_learned.english import has_words, sentences
from harness_learned.models import EMPTY_CONTEXT, name_of, sigmoid
from harness_learned.unieval.questions import ANSWERS, FAITHFULNESS, QUESTIONS, WINDOW, Question, Task

_AUTHORS = "MingZhong/unieval-"
_CHECKPOINTS = {"dialogue": "dialog", "fact": "fact"}
_FIELDS = {"output": "outputs", "source": "source", "reference": "references", "context": "context"}


class UniEvalOptions(Options):
    task: Task = "summary"
    dimensions: tuple[str, ...] = ()
    """The default is all of the task's dimensions, or `custom` alone if there is a question."""
    question: str | None = Field(None, min_length=1)
    fields: tuple[str, ...] = ("paragraph:output",)
    model: ModelRef

    @model_validator(mode="before")
    @classmethod
    def _model_of_the_task(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given | {
            "model": given.get("model") or f"hf:{_AUTHORS}{_CHECKPOINTS.get(str(given.get('task')), 'sum')}"
        }

    @property
    def known(self) -> dict[str, Question]:
        # A question of the user's own may have this name, as it could in the first release.
        return QUESTIONS[self.task] | ({} if self.question else {"faithfulness": FAITHFULNESS})

    @property
    def questions(self) -> dict[str, Question]:
        known = self.known
        labels = {role.strip(): label.strip() for label, _, role in (field.rpartition(":") for field in self.fields)}
        names = self.dimensions or (["custom"] if self.question else list(QUESTIONS[self.task]))
        return {name: known.get(name) or Question(self.question or "", labels) for name in names}

    @model_validator(mode="after")
    def _check(self) -> Self:
        known = self.known
        custom = [name for name in self.questions if name not in known]
        if not self.question and (custom or self.fields != type(self).model_fields["fields"].default):
            wrong = (
                f"the task {self.task} has no dimension {custom[0]!r}"
                if custom
                else "`fields` is for your own question"
            )
            raise ValueError(f"{wrong}. Choose among {', '.join(known)}, or another task, or give a `question`")
        if self.question and (len(custom) != 1 or not custom[0].isidentifier() or custom == ["overall"]):
            raise ValueError("`dimensions` must have one new word, as the name of your question")
        for labels in (self.questions[name].fields for name in custom):
            is_complete = len(labels) == len(self.fields) and all(labels.values()) and "output" in labels
            if not (is_complete and labels.keys() <= _FIELDS.keys()):
                raise ValueError(
                    "write `fields` as [LABEL:ROLE,...], such as [summary:output,document:source], with the role "
                    "output and any of source, reference and context, each once"
                )
        return self


class UniEval(Metric):
    options: UniEvalOptions
    costly = True
    batch_size = 1024
    optional_fields = ()
    flag_warnings = EMPTY_CONTEXT

    def needs(self, kind: str) -> Collection[str]:
        return [_FIELDS[role] for question in self.options.questions.values() for role in question.fields]

    def scores(self) -> Sequence[Score]:
        bounds = {
            name: None if question.by_sentence == "sum" else (0, 1) for name, question in self.options.questions.items()
        }
        bounds |= {"overall": (0, 1) if all(bounds.values()) else None} if len(bounds) > 1 else {}
        return [Score(f"{self.name}.{name}", bounds=limits) for name, limits in bounds.items()]

    @property
    def _model(self) -> ModelClient:
        return self.resources.model(self.options.model, needs="loglikelihood", defaults={"window": WINDOW})

    @property
    def _is_published(self) -> bool:
        return name_of(self.options.model).startswith(_AUTHORS)

    def check(self, task: TaskInfo) -> None:
        # A dialogue may have no history yet, or no fact.
        filled = {"reference"} if self.options.task == "dialogue" else {"reference", "source"}
        for role in sorted(filled & {role for question in self.options.questions.values() for role in question.fields}):
            if blank := [sample.id for sample in task.samples if not _texts(sample, "")[role].strip()]:
                raise InputError(f"sample {blank[0]!r} has no {role}. Fill it in, or choose other `dimensions`.")
        model = self._model
        try:
            model.card  # noqa: B018 - Finds the weights, before anything is generated for them to score.
        except HarnessError as error:
            if not self._is_published:
                raise
            raise type(error)(
                f"{str(error).rstrip('.')}. To score without the authors' weights, name a stand-in, such as "
                "model=hf:google/flan-t5-base. Those that were measured agree little with people: see docs/choosing.md."
            ) from error
        if (recipe := model.card.get("recipe", "unieval")) != "unieval":
            raise InputError(f"{model.signature} was trained for {recipe}. Name another `model`.")

    def measure(self, batch: Sequence[Sample]) -> Iterator[Measurement]:
        questions = self.options.questions
        plans = [{name: _prompts(question, sample) for name, question in questions.items()} for sample in batch]
        asked = list(dict.fromkeys(prompt for plan in plans for prompts in plan.values() for prompt in prompts))
        requests = [LikelihoodRequest(Prompt(prompt, ending=""), answer, " ") for prompt in asked for answer in ANSWERS]
        likelihoods = self._model.loglikelihood(requests)
        answers = dict(zip(asked, zip(likelihoods[::2], likelihoods[1::2], strict=True), strict=True))
        for sample, plan in zip(batch, plans, strict=True):
            sample_answers = [answer for prompts in plan.values() for prompt in prompts for answer in answers[prompt]]
            if error := next((answer.error for answer in sample_answers if answer.error), None):
                yield Measurement(None, {"error": error})
                continue
            parts = {
                name: [float(sigmoid(yes.total - no.total)) for yes, no in map(answers.__getitem__, prompts)]
                for name, prompts in plan.items()
            }
            values = [
                sum(probabilities) / (1 if questions[name].by_sentence == "sum" else len(probabilities) or 1)
                for name, probabilities in parts.items()
            ]
            by_sentence = {
                name: [round(v, 4) for v in probabilities]
                for name, probabilities in parts.items()
                if questions[name].by_sentence
            }
            overall = [statistics.fmean(values)] if len(values) > 1 else []
            flags = ["truncated"] if any(answer.truncated for answer in sample_answers) else []
            flags += ["empty_context"] if any(_lacks_context(each, sample) for each in questions.values()) else []
            yield Measurement([*values, *overall, 1], by_sentence, flags)

    def signature(self, score: str) -> Mapping[str, object]:
        options, name = self.options, score.rpartition(".")[2]
        chosen = options.questions if name == "overall" else {name: options.questions[name]}
        is_ours = all(question in _learnt(self._model.card) for question in chosen.values())
        weights = "published" if self._is_published else "locally-trained" if is_ours else "stand-in"
        fields: dict[str, object] = {"for": options.task} | ({"dimensions": sorted(chosen)} if len(chosen) > 1 else {})
        if chosen.keys() - options.known.keys():
            fields |= {"question": options.question, "fields": options.fields}
        return fields | {"weights": weights}


def _learnt(card: Mapping[str, Any]) -> list[Question | None]:
    """Return the questions on which `harness train unieval` trained these weights."""
    known = QUESTIONS.get(card.get("options", {}).get("task"), {}) if card.get("recipe") == "unieval" else {}
    learnt = [known.get(stage["name"]) for stage in card.get("stages", ())]
    return learnt + [FAITHFULNESS] * any(each and each.text == FAITHFULNESS.text for each in learnt)


def _texts(sample: Sample, output: str) -> dict[str, str]:
    """Return the sample's text for each role. As in the official code, only the first reference counts."""
    reference = sample.references[0] if sample.references else ""
    return {"output": output, "source": sample.source or "", "reference": reference, "context": sample.context or ""}


def _lacks_context(question: Question, sample: Sample) -> bool:
    return question is FAITHFULNESS and not has_words(sample.context)


def _prompts(question: Question, sample: Sample) -> list[str]:
    if _lacks_context(question, sample):
        return []  # The model would answer from what it knows.
    parts = sentences(sample.output) if question.by_sentence else [sample.output]
    return [question.prompt(_texts(sample, part)) for part in parts if part.strip()]
