"""lm-eval's requests as the harness's, and the model's answers as lm-eval expects them."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from harness import Generation, GenerationRequest, Likelihood, LikelihoodRequest, ModelClient, Prompt, RunError
from harness_lm_eval.messages import CHAT, Document, Request
from harness_lm_eval.settings import RULES, generation_request

OurRequest = GenerationRequest | LikelihoodRequest


def requests_of(document: Document, seed: int) -> list[list[OurRequest]]:
    """Return the repeats of each of a document's requests."""
    return [
        [_request(each, [seed, document["id"], number, draw]) for draw in range(each["repeats"])]
        for number, each in enumerate(document["requests"])
    ]


def _request(request: Request, place: list[int]) -> OurRequest:
    match request["type"], request["arguments"]:
        case "loglikelihood", [str(context), str(continuation)]:
            return LikelihoodRequest(_prompt(context), continuation, rules=RULES)
        case "loglikelihood_rolling", [str(text)]:
            return LikelihoodRequest(Prompt(), text, whole=True, rules=RULES)
        case "generate_until", [str(context), dict(settings)]:
            seed = int(hashlib.sha256(json.dumps(place).encode()).hexdigest()[:15], 16)
            return dataclasses.replace(generation_request(settings), prompt=_prompt(context), seed=seed)
    raise RunError(f"its {request['type']} request is not made of texts: {request['arguments']!r:.200}")


def _prompt(context: str) -> Prompt:
    if CHAT not in context:
        return Prompt(context)
    try:
        return Prompt.from_messages(json.loads(context.removeprefix(CHAT)))
    except ValueError:
        raise RunError("its code edits the text that the chat template makes. Run it without chat=true.") from None


@dataclass(frozen=True)
class Answered:
    """One document's requests, each repeat with the model's answer."""

    requests: Sequence[Sequence[tuple[OurRequest, Generation | Likelihood]]]

    def _pairs(self) -> Iterator[tuple[OurRequest, Generation | Likelihood]]:
        return (pair for repeats in self.requests for pair in repeats)

    @property
    def error(self) -> str | None:
        return next((answer.error for _, answer in self._pairs() if answer.error), None)

    @property
    def generations(self) -> list[tuple[GenerationRequest, Generation]]:
        return [(q, a) for q, a in self._pairs() if isinstance(q, GenerationRequest) and isinstance(a, Generation)]

    @property
    def likelihoods(self) -> list[Likelihood]:
        return [answer for repeats in self.requests if isinstance(answer := repeats[0][1], Likelihood)]

    def for_lm_eval(self) -> list[list[Any]]:
        return [[_for_lm_eval(*pair) for pair in repeats] for repeats in self.requests]

    def flags(self) -> tuple[str, ...]:
        flags = {"truncated" for _, answer in self._pairs() if answer.truncated}
        for request, reply in self.generations:
            output, whole = output_of(request, reply), (reply.answer or "").strip()
            if reply.finish_reason != "stop" and output.strip() == whole:
                flags.add(f"finish_{reply.finish_reason}")
            if not output.strip():
                flags.add("unfinished_thinking" if reply.answer is None else "empty_output")
        return tuple(sorted(flags))


def output_of(request: GenerationRequest, reply: Generation) -> str:
    """Return what lm-eval's filters see. For lm-eval, a stop string counts even in the space that opens a reply."""
    text = reply.answer or ""
    if text != reply.text:
        text = text.lstrip()
    for stop in request.stop:
        text = text.partition(stop)[0]
    return text


def _for_lm_eval(request: OurRequest, answer: Generation | Likelihood) -> Any:
    if isinstance(answer, Generation):
        assert isinstance(request, GenerationRequest)
        return output_of(request, answer)
    assert isinstance(request, LikelihoodRequest)
    return answer.total if request.whole else (answer.total, answer.greedy)


def ask(documents: Sequence[Sequence[Sequence[OurRequest]]], model: ModelClient) -> list[Answered]:
    """Answer every document's requests, with one call for each kind."""
    every = [request for document in documents for repeats in document for request in repeats]
    to_generate = [each for each in every if isinstance(each, GenerationRequest)]
    to_score = [each for each in every if isinstance(each, LikelihoodRequest)]
    answers: dict[type, Iterator[Generation | Likelihood]] = {
        GenerationRequest: iter(model.generate(to_generate) if to_generate else ()),
        LikelihoodRequest: iter(model.loglikelihood(to_score) if to_score else ()),
    }
    return [
        Answered([[(request, next(answers[type(request)])) for request in repeats] for repeats in document])
        for document in documents
    ]
