"""`Evaluator`: the same tasks again and again, on a model that changes in between."""

import dataclasses
import functools
import secrets
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from harness.api.errors import InputError
from harness.api.model import Model
from harness.commands.plan import Plan
from harness.commands.run import check_sizes, run_jobs
from harness.commands.windows import check_windows
from harness.folders import PathLike
from harness.result.tags import checked_tags
from harness.result.write import check_writable
from harness.runner.outcome import Results, check_max_missing
from harness.runtime.metrics import MetricRef, choose
from harness.runtime.session import Session


class Evaluator:
    """Loads and checks some tasks once, and runs them on a model in memory as it is at each call of ``run``.

    The model's weights are not hashed, so each ``run`` gives them a random revision, and the cache is neither read nor
    written. The arguments are those of ``harness.run``. Use it in a ``with`` block, or call ``close``.
    """

    def __init__(
        self,
        tasks: PathLike | Iterable[PathLike],
        model: Model,
        *,
        metrics: MetricRef | Iterable[MetricRef] = (),
        limit: int | None = None,
        subset: int | None = None,
        out: PathLike = "results",
        allow: Collection[str] = (),
        overrides: Mapping[str, Any] | None = None,
        max_missing: float | None = None,
    ) -> None:
        if not isinstance(model, Model):
            raise InputError(
                f"an Evaluator takes a model in memory, such as HFModel.from_object(model, tokenizer), and not a "
                f"{type(model).__name__}. For a model that has a name, use harness.run."
            )
        check_max_missing(max_missing)
        check_sizes(limit, subset)
        self._model, self._out, self._max_missing = model, Path(out).expanduser(), max_missing
        check_writable(self._out)
        self._session = Session(cache=False, allow=allow, is_live=True)
        try:
            self._plan = Plan(self._session, tasks, model, choose(metrics), overrides)
            check_windows(self._plan)
            # Unlike `run`, this fails at once for data that cannot be had, and not at each evaluation.
            loads = {job: self._plan.load(job, limit, subset) for job in self._plan.jobs}
        except BaseException:
            self.close()
            raise
        self._work = {job: functools.partial(job.run, loaded, self._out) for job, loaded in loads.items() if loaded}

    def run(self, tags: Mapping[str, Any] | None = None) -> Results:
        """Run every task, and store the results with these tags, such as ``{"step": 500}``."""
        self._session.tags = checked_tags(tags)
        revision = f"live-{secrets.token_hex(4)}"
        for client in filter(None, {job.model for job in self._work}):
            client.identity = dataclasses.replace(client.identity, revision=revision)
        try:
            return run_jobs(self._plan, self._work, self._out, self._max_missing)
        finally:
            self._session.memo.forget()
            self._model.close()

    def close(self) -> None:
        """End the processes and free the models that its metrics hold."""
        self._session.__exit__()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
