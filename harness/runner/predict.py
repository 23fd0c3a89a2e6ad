"""A task's samples, with the model's answers filled in."""

import dataclasses
import itertools
import math
from collections.abc import Sequence

from harness.api.requests import Generation, GenerationRequest, Likelihood, LikelihoodRequest, Prompt
from harness.api.resources import ModelClient
from harness.api.sample import Sample
from harness.api.task import Prediction
from harness.digest import digest
from harness.extract.code import CodeContext
from harness.spec.extract import extract
from harness.spec.render import Item
from harness.spec.schema import Extract, GenerationSettings
from harness.spec.task import RenderedTask


def generation_requests(sample_id: str, prompt: Prompt, settings: GenerationSettings) -> list[GenerationRequest]:
    """Each draw's seed depends on the sample's id alone, so a limit or a resumed run changes no draw."""
    shared = settings.model_dump(exclude={"samples", "seed"})
    shared["stop"] = tuple(settings.stop)
    return [
        GenerationRequest(prompt, **shared, seed=int(digest([settings.seed, sample_id, draw])[:15], 16))
        for draw in range(settings.samples)
    ]


def generate(task: RenderedTask, model: ModelClient) -> list[list[Generation]]:
    settings = task.file.spec.generation
    requests = (generation_requests(item.sample.id, item.prompts[0], settings) for item in task.items)
    answers = model.generate([each for some in requests for each in some])
    return [answers[start : start + settings.samples] for start in range(0, len(answers), settings.samples)]


def with_outputs(task: RenderedTask, draws: Sequence[Sequence[Generation]], is_chat: bool) -> list[Prediction]:
    return [_with_outputs(task, index, some, is_chat) for index, some in enumerate(draws)]


def read_answer(draw: Generation, method: Extract | None, context: CodeContext) -> tuple[str | None, str | None]:
    """Return what follows the thinking, if that ended, and what `extract` finds there."""
    answer = draw.answer
    if answer != draw.text:  # Only a chat model thinks.
        context = dataclasses.replace(context, is_chat=True)
    return answer, extract(method, answer or "", context) if method else answer


def _with_outputs(task: RenderedTask, index: int, draws: Sequence[Generation], is_chat: bool) -> Prediction:
    spec = task.file.spec
    context = dataclasses.replace(task.code_context(index) if spec.program else CodeContext(), is_chat=is_chat)
    flags, outputs = set(), []
    for draw in draws:
        if draw.error:
            flags.add("failed")
            continue
        answer, extracted = read_answer(draw, spec.extract, context)
        outputs.append(extracted or "")
        checks = {
            "truncated": draw.truncated,
            f"finish_{draw.finish_reason}": draw.finish_reason != "stop",
            "unfinished_thinking": answer is None,
            "empty_output": answer is not None and not answer.strip(),
            "not_extracted": extracted is None and bool(answer and answer.strip()),
        }
        flags.update(flag for flag, holds in checks.items() if holds)
    programs = tuple(task.program(index, output) for output in outputs) if spec.program else ()
    sample = dataclasses.replace(task.items[index].sample, outputs=tuple(outputs), programs=programs)
    raw = tuple(None if draw.error else draw.text for draw in draws)
    dropped = frozenset(setting for draw in draws for setting in draw.dropped_settings)
    return Prediction(sample, raw, tuple(sorted(flags)), next((d.error for d in draws if d.error), None), dropped)


def with_likelihoods(task: RenderedTask, model: ModelClient) -> list[Prediction]:
    requests = [_likelihood_requests(item) for item in task.items]
    answers = iter(model.loglikelihood([each for some in requests for each in some]))
    predictions = []
    for item, some in zip(task.items, requests, strict=True):
        found = tuple(itertools.islice(answers, len(some)))
        if error := next((each.error for each in found if each.error), None) or _fault_of_choices(found):
            predictions.append(Prediction(item.sample, flags=("failed",), error=error))
        else:
            checks = {"truncated": any(each.truncated for each in found), "tied_choices": _has_tie(item.sample, found)}
            flags = tuple(flag for flag, holds in checks.items() if holds)
            predictions.append(Prediction(dataclasses.replace(item.sample, likelihoods=found), flags=flags))
    return predictions


def _fault_of_choices(choices: Sequence[Likelihood]) -> str | None:
    is_impossible = len(choices) > 1 and all(each.total == -math.inf for each in choices)
    return "the model gave every choice a probability of 0" if is_impossible else None


def _has_tie(sample: Sample, choices: Sequence[Likelihood]) -> bool:
    """Return whether different choices share the highest likelihood, so that their order decides the answer."""
    totals = [each.total for each in choices]
    return len({text for text, total in zip(sample.choices, totals, strict=False) if total == max(totals)}) > 1


def _likelihood_requests(item: Item) -> list[LikelihoodRequest]:
    texts = item.sample.choices if item.sample.text is None else [item.sample.text]
    other_choices = tuple(texts) if len(texts) > 1 and item.prompts[0].shots else ()
    return [
        LikelihoodRequest(prompt, text, prompt.delimiter, other_choices) for prompt in item.prompts for text in texts
    ]
