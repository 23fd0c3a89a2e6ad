"""A task's samples, with the model's answers filled in."""

import dataclasses
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from harness.api.requests import Generation, GenerationRequest, LikelihoodRequest, Prompt
from harness.api.resources import ModelClient
from harness.api.sample import Sample
from harness.digest import digest
from harness.spec.extract import extract
from harness.spec.render import Item
from harness.spec.schema import Extract, GenerationSettings
from harness.spec.task import LoadedTask


@dataclass(frozen=True, slots=True)
class Answered:
    sample: Sample
    raw: tuple[str | None, ...] = ()
    """Each draw as the model wrote it; None where it failed."""
    flags: tuple[str, ...] = ()
    error: str | None = None

    @property
    def is_missing(self) -> bool:
        return self.error is not None and not self.sample.outputs


def generation_requests(sample_id: str, prompt: Prompt, settings: GenerationSettings) -> list[GenerationRequest]:
    """Each draw's seed depends on the sample's id alone, so a limit or a resumed run changes no draw."""
    shared = settings.model_dump(exclude={"samples", "seed"})
    shared["stop"] = tuple(settings.stop)
    return [
        GenerationRequest(prompt, **shared, seed=int(digest([settings.seed, sample_id, draw])[:15], 16))
        for draw in range(settings.samples)
    ]


def generate(task: LoadedTask, model: ModelClient) -> list[list[Generation]]:
    settings = task.file.spec.generation
    requests = (generation_requests(item.sample.id, item.prompts[0], settings) for item in task.items)
    answers = model.generate([each for some in requests for each in some])
    return [answers[start : start + settings.samples] for start in range(0, len(answers), settings.samples)]


def cut_at_stops(task: LoadedTask, draws: list[list[Generation]]) -> list[list[Generation]]:
    request = generation_requests("", Prompt(), task.file.spec.generation)[0]
    return [
        [dataclasses.replace(each, text=each.text[: request.stop_index(each.text)]) for each in some] for some in draws
    ]


def with_outputs(task: LoadedTask, draws: Sequence[Sequence[Generation]]) -> list[Answered]:
    return [_with_outputs(task, index, some) for index, some in enumerate(draws)]


def read_answer(draw: Generation, method: Extract | None) -> tuple[str | None, str | None]:
    """What follows the thinking, if that ended, and what `extract` finds there."""
    answer = draw.answer
    return answer, extract(method, answer or "") if method else answer


def _with_outputs(task: LoadedTask, index: int, draws: Sequence[Generation]) -> Answered:
    spec = task.file.spec
    flags, outputs = set(), []
    for draw in draws:
        if draw.error:
            flags.add("failed")
            continue
        answer, extracted = read_answer(draw, spec.extract)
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
    return Answered(sample, raw, tuple(sorted(flags)), next((d.error for d in draws if d.error), None))


def with_likelihoods(task: LoadedTask, model: ModelClient) -> list[Answered]:
    requests = [_likelihood_requests(item) for item in task.items]
    answers = iter(model.loglikelihood([each for some in requests for each in some]))
    answered = []
    for item, some in zip(task.items, requests, strict=True):
        found = tuple(itertools.islice(answers, len(some)))
        if error := next((each.error for each in found if each.error), None):
            answered.append(Answered(item.sample, flags=("failed",), error=error))
        else:
            flags = ("truncated",) if any(each.truncated for each in found) else ()
            answered.append(Answered(dataclasses.replace(item.sample, likelihoods=found), flags=flags))
    return answered


def _likelihood_requests(item: Item) -> list[LikelihoodRequest]:
    texts = item.sample.choices if item.sample.text is None else [item.sample.text]
    rivals = tuple(texts) if len(texts) > 1 and item.prompts[0].shots else ()
    return [LikelihoodRequest(prompt, text, prompt.delimiter, rivals) for prompt in item.prompts for text in texts]
