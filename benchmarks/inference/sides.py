"""Each side's inference on some requests: from text to answers, with the model loaded and warm."""

import signal
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM

from benchmarks.apart import timed
from harness import GenerationRequest, LikelihoodRequest, Prompt
from harness_hf import HFModel
from harness_hf.engine import kernels


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    answers: list[Any]
    flops: int = 0
    weights_mb: float = 0


def load(name: str) -> tuple[Any, Any]:
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32").eval()
    return model, transformers.AutoTokenizer.from_pretrained(name)


def _warm(name: str) -> tuple[HFModel, float]:
    """The adapter, and the megabytes of its weights."""
    model, tokenizer = load(name)
    adapter = HFModel.from_object(model, tokenizer)
    list(adapter.loglikelihood([LikelihoodRequest(Prompt("Warm"), " up")]))
    return adapter, 4 * model.num_parameters() / 2**20


def _answers(model: HFModel, requests: Sequence[Any]) -> list[Any]:
    generates = isinstance(requests[0], GenerationRequest)
    batches = (model.generate if generates else model.loglikelihood)(requests)
    found = {index: answer for batch in batches for index, answer in batch.items()}
    return [found[index].text if generates else found[index].total for index in range(len(requests))]


def ours(name: str, requests: Sequence[Any]) -> Timing:
    flops = []

    def counted(product: Any) -> Any:
        def run(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
            flops.append(2 * inputs.numel() * len(weight))
            return product(inputs, weight, bias)

        return run

    kernels._onednn_linear = counted(kernels._onednn_linear)
    torch.nn.functional.linear = counted(torch.nn.functional.linear)
    model, weights_mb = _warm(name)
    flops.clear()
    return Timing(*timed(lambda: _answers(model, requests)), sum(flops), weights_mb)


def released(name: str, requests: Sequence[dict[str, Any]]) -> Timing:
    """The requests come as their fields, since an earlier commit's classes have fewer."""
    kind = LikelihoodRequest if "text" in requests[0] else GenerationRequest
    made, (model, _) = [kind(**fields | {"prompt": Prompt(**fields["prompt"])}) for fields in requests], _warm(name)
    return Timing(*timed(lambda: _answers(model, made)))


def lm_eval(
    name: str, requests: Sequence[Any], batch_size: int, patience_seconds: float, softmax: str | None = None
) -> Timing:
    model, tokenizer = load(name)
    peer = HFLM(model, tokenizer=tokenizer, batch_size=batch_size, softmax_dtype=softmax)

    def ask(kind: str, arguments: list[tuple[Any, ...]]) -> list[Any]:
        return getattr(peer, kind)([Instance(kind, {}, each, 0) for each in arguments], disable_tqdm=True)

    def work() -> list[Any]:
        if isinstance(requests[0], GenerationRequest):
            return ask("generate_until", [(each.prompt.plain(), _settings(each)) for each in requests])
        if not requests[0].prompt.plain():
            return ask("loglikelihood_rolling", [(each.text,) for each in requests])
        pairs = [(each.prompt.plain(), each.delimiter + each.text) for each in requests]
        return [total for total, _ in ask("loglikelihood", pairs)]

    ask("loglikelihood", [("Warm", " up")])
    signal.setitimer(signal.ITIMER_REAL, patience_seconds)
    return Timing(*timed(work))


def _settings(request: GenerationRequest) -> dict[str, Any]:
    # transformers keeps the 50 likeliest tokens unless it is told not to.
    sampling = {"temperature": request.temperature, "top_k": 0} if request.temperature else {}
    return {"until": list(request.stop), "max_gen_toks": request.max_tokens, "do_sample": bool(sampling), **sampling}


def peak_flops() -> float:
    """The best rate of a large float32 matrix product, by either of torch's two libraries."""
    matrix, times = torch.randn(2048, 2048), []
    for product in (torch.nn.functional.linear, kernels.linear) * 8:
        start = time.perf_counter()
        product(matrix, matrix, None)
        times.append(time.perf_counter() - start)
    return 2 * 2048**3 / min(times)
