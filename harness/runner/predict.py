"""A task's samples, with the model's answers filled in."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

from harness.api.requests import Generation, GenerationRequest, Likelihood, LikelihoodRequest, Prompt
from harness.api.resources import ModelClient
from harness.api.sample import Sample, copied
from harness.api.task import Prediction
from harness.data.conversation import Turn, assistant_turn
from harness.data.spool import mapped
from harness.digest import digest
from harness.extract.code import CodeContext
from harness.spec.extract import extract
from harness.spec.render import Item
from harness.spec.schema import Extract, GenerationSettings
from harness.spec.task import RenderedTask

Replies = Sequence[Generation]
"""One draw of one sample: a reply to each turn, or fewer if one failed."""


def generation_request(
    sample: Sample, prompt: Prompt, settings: GenerationSettings, draw: int = 0, turn: int = 0
) -> GenerationRequest:
    """The seed depends on the sample's id, draw and turn alone, so a limit or a resumed run changes no reply."""
    place = [sample.id, draw, turn] if turn else [sample.id, draw]
    seed = int(digest([settings.seed, *place])[:15], 16)
    stop, temperature = tuple(settings.stop), settings.temperature_of(sample.group)
    return GenerationRequest(prompt, settings.max_tokens, stop, temperature, settings.top_p, settings.top_k, seed)


def generate(task: RenderedTask, model: ModelClient) -> list[list[Replies]]:
    """Return each sample's draws. Each round asks, in one batch, for the next reply of every draw that has one."""
    settings = task.file.spec.generation
    draws = [[list[Generation]() for _ in range(settings.samples)] for _ in task.items]
    going = [(item, *each) for item, own in zip(task.items, draws, strict=True) for each in enumerate(own)]
    while going:
        requests = [
            generation_request(item.sample, _next_prompt(item, replies), settings, draw, len(replies))
            for item, draw, replies in going
        ]
        for (_, _, replies), reply in zip(going, model.generate(requests), strict=True):
            replies.append(reply)
        going = [
            (item, draw, replies)
            for item, draw, replies in going
            if len(replies) <= len(item.later_turns) and not replies[-1].error
        ]
    return [list(own) for own in draws]


def _next_prompt(item: Item, replies: Replies) -> Prompt:
    first = item.prompts[0]
    return Prompt.from_messages(_transcript(item, replies), first.functions()) if replies else first


def _transcript(item: Item, replies: Replies) -> list[Turn]:
    """Return the conversation up to the user's next turn. Thinking is left out, as chat templates leave it out."""
    turns = item.prompts[0].messages()
    opening = turns.pop()["content"] if item.prompts[0].has_open_turn else ""
    for number, reply in enumerate(replies):
        text = opening + (reply.answer or "") if opening else (reply.answer or "").strip()
        turns.append(assistant_turn(text, reply.tool_calls, len(turns)))
        turns += [{"role": "user", "content": each} for each in item.later_turns[number : number + 1]]
    return turns


def with_outputs(task: RenderedTask, draws: Sequence[Sequence[Replies]], is_chat: bool) -> list[Prediction]:
    return [_with_outputs(task, index, some, is_chat) for index, some in enumerate(draws)]


def read_answer(
    draw: Generation, method: Extract | None, context: CodeContext, choices: int = 0
) -> tuple[str | None, str | None]:
    """Return what follows the thinking, if that ended, and what `extract` finds there."""
    answer = draw.answer
    if answer != draw.text:  # Only a chat model thinks.
        context = dataclasses.replace(context, is_chat=True)
    return answer, extract(method, answer or "", context, choices) if method else answer


def _with_outputs(task: RenderedTask, index: int, given: Sequence[Replies], is_chat: bool) -> Prediction:
    spec, item, draws = task.file.spec, task.items[index], list(given)
    is_code = spec.program or spec.language
    context = dataclasses.replace(task.code_context(index) if is_code else CodeContext(), is_chat=is_chat)
    errors = [next((reply.error for reply in replies if reply.error), None) for replies in draws]
    whole = [replies for replies, error in zip(draws, errors, strict=True) if not error]
    flags, outputs = {"failed"} if any(errors) else set(), []
    for *earlier, last in whole:
        answer, extracted = read_answer(last, spec.extract, context, len(item.sample.choices))
        outputs.append(extracted or "")
        flags.update(_flags(last, answer), *(_flags(reply, reply.answer) for reply in earlier))
        if extracted is None and answer and answer.strip():
            flags.add("not_extracted")
    sample = dataclasses.replace(
        item.sample,
        outputs=tuple(outputs),
        programs=tuple(task.program(index, output) for output in outputs) if spec.program else (),
        transcripts=tuple(tuple(_transcript(item, each)) for each in whole) if item.prompts[0].conversation else (),
        tool_calls=tuple(tuple(map(dict, each[-1].tool_calls)) for each in whole) if spec.tools else (),
    )
    # Long stored outputs stay on the disk until the result is written.
    raw: Any = mapped(lambda replies: None if any(reply.error for reply in replies) else replies[-1].text, given)
    dropped = frozenset(setting for replies in draws for reply in replies for setting in reply.dropped_settings)
    return Prediction(sample, raw, tuple(sorted(flags)), next(filter(None, errors), None), dropped)


def _flags(reply: Generation, answer: str | None) -> list[str]:
    checks = {
        "truncated": reply.truncated,
        f"finish_{reply.finish_reason}": reply.finish_reason != "stop",
        "unfinished_thinking": answer is None,
        "empty_output": answer is not None and not answer.strip() and not reply.tool_calls,
    }
    return [flag for flag, holds in checks.items() if holds]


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
            predictions.append(Prediction(copied(item.sample, likelihoods=found), flags=flags))
    return predictions


def _fault_of_choices(choices: Sequence[Likelihood]) -> str | None:
    is_impossible = len(choices) > 1 and all(each.total == -math.inf for each in choices)
    return "the model gave every choice a probability of 0" if is_impossible else None


def _has_tie(sample: Sample, choices: Sequence[Likelihood]) -> bool:
    """Return whether different choices share the highest likelihood, so that their order decides the answer."""
    totals = [each.total for each in choices]
    if len(set(totals)) == len(totals):
        return False
    return len({text for text, total in zip(sample.choices, totals, strict=False) if total == max(totals)}) > 1


def _likelihood_requests(item: Item) -> list[LikelihoodRequest]:
    texts = item.sample.choices if item.sample.text is None else [item.sample.text]
    other_choices = tuple(texts) if len(texts) > 1 and item.prompts[0].shots else ()
    return [
        LikelihoodRequest(prompt, text, prompt.delimiter, other_choices) for prompt in item.prompts for text in texts
    ]
