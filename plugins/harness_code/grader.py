"""Grades programs in the sandbox, through the cache."""

import functools
import hashlib
import json
import os
import site
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from harness import Resources, RunError
from harness_code.jail.messages import DISTURBED, VERSION, Outcome, Program, SandboxError, Settings
from harness_code.jail.pool import Pool

_BATCH_SIZE = 64
_BATCH_SECONDS = 1.0
_HEAVY_MODULES = ("numpy", "pandas", "pytest", "unittest")
_FEW_STUBS = 4


class Grader:
    def __init__(self, resources: Resources, settings: Settings, processes: int | None) -> None:
        self._resources = resources
        self._settings, self._processes = settings, processes
        self._runner = _Runner(settings, processes)
        self._conditions = self._runner.conditions

    def grade(self, programs: Sequence[Program]) -> list[Outcome]:
        return self._cached("programs", programs, lambda missing: self._resources.spread(self._runner, missing))

    def grade_stubs(self, stubs: Sequence[Program]) -> list[Outcome]:
        """Grade stubs on this machine. Importing is most of a stub's cost, so stubs share their heavy modules."""

        def run(missing: list[Program]) -> Iterator[dict[int, Outcome]]:
            heavy = [name for name in _HEAVY_MODULES if sum(name in stub.tests for stub in missing) > _FEW_STUBS]
            runner = _Runner(self._settings._replace(preloaded=heavy), self._processes) if heavy else self._runner
            with closing(runner.pool):  # Or its servers would idle while the model runs.
                yield from runner(missing)

        return self._cached("stubs", stubs, run)

    def _cached(
        self, name: str, programs: Sequence[Program], run: Callable[[list[Program]], Iterable[Mapping[int, Outcome]]]
    ) -> list[Outcome]:
        tests_digest = functools.cache(_digest)
        keys = [
            _digest([self._conditions, program.source, tests_digest(program.tests), program.entry_point])
            for program in programs
        ]
        by_key = dict(zip(keys, programs, strict=True))
        fresh: dict[str, Outcome] = {}

        def compute(missing: list[str]) -> Iterator[dict[int, Outcome | None]]:
            for batch in run([by_key[key] for key in missing]):
                fresh.update((missing[index], outcome) for index, outcome in batch.items())
                yield {index: None if outcome.flag == DISTURBED else outcome for index, outcome in batch.items()}

        stored = self._resources.cached(name, keys, compute)
        return [fresh.get(key) or Outcome(*value) for key, value in zip(keys, stored, strict=True)]

    def close(self) -> None:
        self._runner.pool.close()


class _Runner:
    def __init__(self, settings: Settings, processes: int | None) -> None:
        self._settings, self._processes = settings, processes
        self.pool = Pool(settings, processes or _usable_cores())
        self.conditions = _digest([VERSION, settings, sys.version, sys.platform, _installed()])

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (_on_a_worker, self._settings, self._processes, self.conditions)

    def __call__(self, programs: Sequence[Program]) -> Iterator[dict[int, Outcome]]:
        batch: dict[int, Outcome] = {}
        began = time.monotonic()
        try:
            with closing(self.pool.grade(programs)) as outcomes:
                for index, outcome in outcomes:
                    batch[index] = outcome
                    if len(batch) >= _BATCH_SIZE or time.monotonic() - began >= _BATCH_SECONDS:
                        yield batch
                        batch, began = {}, time.monotonic()
        except (SandboxError, OSError) as error:
            raise RunError(f"the sandbox cannot grade programs: {error}.") from error
        if batch:
            yield batch


def _on_a_worker(
    settings: Settings, processes: int | None, conditions: str, programs: Sequence[Program]
) -> Iterator[dict[int, Outcome]]:
    """Grade programs on a worker's share of the cores, since too many programs at once would run out of time."""
    runner = _Runner(settings, processes or int(os.environ.get("OMP_NUM_THREADS") or _usable_cores()))
    with closing(runner.pool):
        if runner.conditions != conditions:
            raise RunError("a worker has another Python or other packages than the driver, so its verdicts may differ.")
        yield from runner(programs)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _installed() -> list[str]:
    """Return the names in site-packages.

    They carry versions, so installing or upgrading a package invalidates the cached verdicts.
    """
    names = (path.name for folder in site.getsitepackages() for path in Path(folder).glob("*"))
    return sorted(name for name in names if name != "__pycache__")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
