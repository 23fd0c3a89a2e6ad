"""Averages, over a text's tokens, a quantity of the whole next-token distribution."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from harness import Distributions, InputError, Measurement, ModelClient, ModelRef, RunError, Sample, Score, TaskInfo
from harness_likelihood.information import NATS_PER, Floats, divergence, expected
from harness_likelihood.reading import Reading, ReadingOptions


class _NextToken(Reading):
    costly = True
    # Distributions are too large to cache, so a batch of rows is the most that a killed run can lose.
    batch_size = 16

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, higher_is_better=False)]

    def _rows(self, count: int, width: int, parts: Iterable[tuple[Distributions, list[Floats]]]) -> list[Measurement]:
        """Return each sample's row, which is the sums of its tokens' values and then the number of tokens."""
        rows, truncated = np.zeros((count, width + 1)), set()
        for part, values in parts:
            rows[part.request] += [*(column.sum(dtype=np.float64) for column in values), len(part.tokens)]
            if part.truncated:
                truncated.add(part.request)
        return [Measurement(row, flags=["truncated"] if n in truncated else []) for n, row in enumerate(rows.tolist())]

    def _signature(self, facts: Mapping[str, object]) -> dict[str, object]:
        return {"unit": self.options.unit, "tokenizer": facts.get("tokenizer"), **self.windowing(facts)}


class Entropy(_NextToken):
    def _model(self) -> ModelClient:
        return self.resources.model(self.options.model, needs="distributions")

    def check(self, task: TaskInfo) -> None:
        super().check(task)
        self._model()

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        parts = self._model().distributions([self.request(sample, self.options.window) for sample in batch])
        return self._rows(len(batch), 1, ((part, [-expected(np.exp(part.logprobs), part.logprobs)]) for part in parts))

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        nats, tokens = totals
        return {self.name: nats / tokens / NATS_PER[self.options.unit]}

    def signature(self, score: str) -> Mapping[str, object]:
        return self._signature(self._model().describe())


class KLOptions(ReadingOptions):
    model: ModelRef
    """This is Q, the second model."""
    of: ModelRef | None = None
    """This is P, which by default is the model under test."""
    reverse: bool = False
    """Gives KL(Q || P) instead."""


class KLDivergence(_NextToken):
    options: KLOptions

    def _models(self) -> list[ModelClient]:
        return [self.resources.model(model, needs="distributions") for model in (self.options.of, self.options.model)]

    def check(self, task: TaskInfo) -> None:
        super().check(task)
        if task.kind == "generate" and self.options.of is None:
            raise InputError(f"on outputs, {self.name} needs both models named: of=ADAPTER:NAME,model=ADAPTER:NAME.")
        self._models()

    def _shared_facts(self) -> dict[str, object]:
        first, second = (model.describe() for model in self._models())
        if first.get("tokenizer") != second.get("tokenizer"):
            raise InputError("the two models have different vocabularies. Compare their bits_per_byte instead.")
        windows = [facts["window"] for facts in (first, second) if facts.get("window")]
        return {"tokenizer": first.get("tokenizer"), "window": self.options.window or min(windows, default=None)}

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        window = self._shared_facts()["window"]
        requests = [self.request(sample, window if isinstance(window, int) else None) for sample in batch]
        first, second = (model.distributions(requests) for model in self._models())
        pairs = _paired(second, first) if self.options.reverse else _paired(first, second)
        return self._rows(len(batch), 4, ((p, _compared(p.logprobs, q.logprobs)) for p, q in pairs))

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        *nats, same, tokens = totals
        means = [total / tokens / NATS_PER[self.options.unit] for total in nats]
        return dict(zip((self.name, "entropy", "cross_entropy"), means, strict=True)) | {"same_top": same / tokens}

    def signature(self, score: str) -> Mapping[str, object]:
        return {"reverse": self.options.reverse, **self._signature(self._shared_facts())}


def _compared(log_p: Floats, log_q: Floats) -> list[Floats]:
    if log_p.shape != log_q.shape:
        # Models with one vocabulary may pad their output layers to different sizes.
        width = min(log_p.shape[1], log_q.shape[1])
        log_p, log_q = (x - np.log(np.exp(x).sum(-1, keepdims=True)) for x in (log_p[:, :width], log_q[:, :width]))
    p = np.exp(log_p)
    return [divergence(p, log_p, log_q), -expected(p, log_p), -expected(p, log_q), log_p.argmax(-1) == log_q.argmax(-1)]


def _paired(first: Iterable[Distributions], second: Iterable[Distributions]) -> Iterator[list[Distributions]]:
    """Yield pairs of parts that cover the same tokens, however each model divided its own."""
    streams = [iter(first), iter(second)]
    rests: list[Distributions | None] = [None, None]
    while any(rests := [rest or next(stream, None) for rest, stream in zip(rests, streams, strict=True)]):
        size = min(len(rest.tokens) for rest in rests if rest)
        pair = [_cut(rest, slice(size)) for rest in rests if rest]
        if len(pair) < 2 or (pair[0].request, pair[0].tokens) != (pair[1].request, pair[1].tokens):
            raise RunError("the two models split a text into different tokens. Give both the same `chat` and `bos`.")
        yield pair
        rests = [_cut(rest, slice(size, None)) if rest and len(rest.tokens) > size else None for rest in rests]


def _cut(part: Distributions, rows: slice) -> Distributions:
    return Distributions(part.request, part.tokens[rows], part.logprobs[rows], part.truncated)
