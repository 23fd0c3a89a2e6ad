"""`run --dry-run`: what a run would ask of its models, found by running its tasks on clients that ask nothing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.api.errors import DataError, RunError
from harness.api.model import Identity
from harness.api.requests import GenerationRequest
from harness.commands.run import check_sizes, checked_plan
from harness.commands.shard import ShardNumber
from harness.runner.job import Job, Loaded
from harness.runtime.client import Client
from harness.runtime.session import Session
from harness.runtime.usage import cost_of

_BYTES_IN_A_TOKEN = 4
_STAND_INS: Mapping[str, dict[str, Any]] = {"generate": {"text": "..."}, "loglikelihood": {"logprobs": [-1.0]}}


@dataclass
class Forecast:
    """One task's requests. The tokens and the cost are those of the requests that the cache cannot answer."""

    task: str = ""
    model: str = ""
    samples: int = 0
    requests: int = 0
    cached: int = 0
    input_tokens: int = 0
    is_estimate: bool = False
    """Whether the input tokens come from the prompts' lengths, for want of the model's tokenizer."""
    most_output_tokens: int = 0
    least_cost: float | None = None
    most_cost: float | None = None
    first_prompt: str | None = None
    notes: list[str] = field(default_factory=list)
    error: str | None = None


class _SilentClient(Client):
    """A client that counts the requests which the cache cannot answer, and gives each a stand-in answer."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.forecast = Forecast()
        self._counted: set[str] = set()

    def _check_this_model(self, capability: str) -> None:
        """Skip the check, for which a server would be sent trial requests."""

    def _ask(self, capability: str, requests: Sequence[Any], *, anew: bool = False) -> list[dict[str, Any]]:
        self.require(capability)
        names, forecast = self._names(capability, requests), self.forecast
        distinct = dict(zip(names, requests, strict=True))
        cached = {} if anew else self._memo.cache.get(list(distinct))
        # Another task of this run may have counted a request, and would have left its answer in the cache.
        absent = {name: each for name, each in distinct.items() if name not in cached and name not in self._counted}
        self._counted.update(absent)
        forecast.requests += 0 if anew else len(distinct)
        forecast.cached += (0 if anew else len(distinct)) - len(absent)
        with self._explained():
            if requests and forecast.first_prompt is None:
                [(forecast.first_prompt, _)] = self.identified.preview(requests[:1])
            for text, tokens in self.identified.preview(list(absent.values())) if absent else ():
                estimate = -(-len(text.encode(errors="replace")) // _BYTES_IN_A_TOKEN)
                forecast.input_tokens += estimate if tokens is None else tokens
                forecast.is_estimate |= tokens is None
        forecast.most_output_tokens += sum(e.max_tokens for e in absent.values() if isinstance(e, GenerationRequest))
        return [cached.get(name, _STAND_INS[capability]) for name in names]


def dry_run(
    tasks: Iterable[str],
    model: str | None,
    *,
    metrics: Iterable[str],
    overrides: Mapping[str, Any],
    limit: int | None,
    subset: int | None,
    shard: str | None,
    cache: bool,
    allow: Collection[str],
) -> list[Forecast]:
    """Make the checks of `run`, and return a forecast for each task. It stores no result and no answer."""
    check_sizes(limit, subset)
    part = None if shard is None else ShardNumber.named(shard)
    forecasts = []
    with Session(cache=cache, allow=allow, client_class=_SilentClient) as session:
        plan = checked_plan(session, tasks, model, metrics, overrides, is_shard=part is not None)
        for job in plan.jobs:
            try:
                if loaded := plan.load(job, limit, subset):
                    forecasts.append(_forecast(job, loaded, part))
            except (DataError, RunError) as error:
                forecasts.append(Forecast(job.task.name, error=str(error)))
    return forecasts


def _forecast(job: Job, loaded: Loaded, part: ShardNumber | None) -> Forecast:
    assert isinstance(job.model, _SilentClient)
    samples = loaded.samples[part.places(job.task.name, len(loaded.samples))] if part else loaded.samples
    forecast = job.model.forecast = Forecast(job.task.name, job.model.label, len(samples))
    job.predict(samples)
    _price(forecast, job.model.identity)
    if job.task.spec().get("turns"):
        forecast.notes.append("later turns also hold the model's earlier replies, which are not counted")
    for bound in job.metrics:
        if asked := [client.label for client in bound.models.every]:
            forecast.notes.append(f"the metric {bound.label} also asks {', '.join(asked)}, which is not counted")
    return forecast


def _price(forecast: Forecast, identity: Identity) -> None:
    if identity.prices:
        forecast.least_cost = cost_of(identity.prices, forecast.input_tokens, 0)
        forecast.most_cost = cost_of(identity.prices, forecast.input_tokens, forecast.most_output_tokens)
