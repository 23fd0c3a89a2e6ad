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
from harness_code.jail.messages import (
    DISTURBED,
    MISSING_MODULE,
    PASSED,
    VERSION,
    Outcome,
    Program,
    SandboxError,
    Settings,
)
from harness_code.jail.pool import Pool, Work
from harness_code.jobs import Gradable, WithTests
from harness_code.toolchain import Toolchain

_BATCH_SIZE = 64
_BATCH_SECONDS = 1.0
_HEAVY_MODULES = ("numpy", "pandas", "pytest", "unittest")
_FEW_STUBS = 4
_EXAMPLE_SECONDS = 30

Graded = Program | Gradable


class Grader:
    def __init__(
        self, resources: Resources, settings: Settings, processes: int | None, toolchain: Toolchain | None = None
    ) -> None:
        self._resources = resources
        self._settings, self._processes, self._toolchain = settings, processes, toolchain
        self._runner = _Runner(settings, processes, toolchain)
        self._conditions = self._runner.conditions

    def grade(self, programs: Sequence[Graded]) -> list[Outcome]:
        return self._cached("programs", programs, lambda missing: self._resources.spread(self._runner, missing))

    def grade_here(self, programs: Sequence[Gradable]) -> list[Outcome]:
        """Grade on this machine, as the checks before a run do, so that they start no workers."""
        return self._cached("programs", programs, self._runner)

    def grade_stubs(self, stubs: Sequence[Program]) -> list[Outcome]:
        """Grade stubs on this machine. Importing is most of a stub's cost, so stubs share their heavy modules."""

        def run(missing: list[Program]) -> Iterator[dict[int, Outcome]]:
            heavy = [name for name in _HEAVY_MODULES if sum(name in stub.tests for stub in missing) > _FEW_STUBS]
            runner = _Runner(self._settings._replace(preloaded=heavy), self._processes) if heavy else self._runner
            with closing(runner.pool):  # Or its servers would idle while the model runs.
                yield from runner(missing)

        return self._cached("stubs", stubs, run)

    def _cached(
        self, name: str, programs: Sequence[Graded], run: Callable[[list[Any]], Iterable[Mapping[int, Outcome]]]
    ) -> list[Outcome]:
        tests_digest = functools.cache(digest)
        keys = [
            digest([self._conditions, program.source, tests_digest(program.tests), program.entry_point])
            if isinstance(program, Program)
            else digest([self._conditions, type(program).__name__, program.key(self._toolchain)])
            for program in programs
        ]
        by_key = dict(zip(keys, programs, strict=True))
        fresh: dict[str, Outcome] = {}
        # The key lists Python's packages, but nothing can list another language's libraries.
        uncached = (DISTURBED, MISSING_MODULE) if self._toolchain else (DISTURBED,)

        def compute(missing: list[str]) -> Iterator[dict[int, Outcome | None]]:
            for batch in run([by_key[key] for key in missing]):
                fresh.update((missing[index], outcome) for index, outcome in batch.items())
                yield {index: None if outcome.flag in uncached else outcome for index, outcome in batch.items()}

        stored = self._resources.cached(name, keys, compute)
        return [fresh.get(key) or Outcome(*value) for key, value in zip(keys, stored, strict=True)]

    def close(self) -> None:
        self._runner.pool.close()


class _Runner:
    def __init__(self, settings: Settings, processes: int | None, toolchain: Toolchain | None = None) -> None:
        self._settings, self._processes, self._toolchain = settings, processes, toolchain
        self._is_proven = toolchain is None
        self.pool = Pool(settings, processes or _usable_cores())
        # What the first format lacked is added only where it applies, so that its verdicts are still found.
        limits = [value for key, value in settings._asdict().items() if key != "why_no_listener" or value]
        tools = [toolchain.identity()] if toolchain else [sys.version, sys.platform, _installed()]
        self.conditions = digest([VERSION, limits, *tools])

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial, (_on_a_worker, self._settings, self._processes, self._toolchain, self.conditions)

    def __call__(self, programs: Sequence[Graded]) -> Iterator[dict[int, Outcome]]:
        batch: dict[int, Outcome] = {}
        began = time.monotonic()
        try:
            self._prove_toolchain()
            with closing(self.pool.grade(list(map(self._work, programs)))) as outcomes:
                for index, outcome in outcomes:
                    batch[index] = outcome
                    if len(batch) >= _BATCH_SIZE or time.monotonic() - began >= _BATCH_SECONDS:
                        yield batch
                        batch, began = {}, time.monotonic()
        except (SandboxError, OSError) as error:
            raise RunError(f"the sandbox cannot grade programs: {error}.") from error
        if batch:
            yield batch

    def _work(self, program: Graded) -> Work:
        return (
            program if isinstance(program, Program) else functools.partial(program.job, self._settings, self._toolchain)
        )

    def _prove_toolchain(self) -> None:
        """Run a correct program, or a broken compiler would pass for a bad model."""
        if self._toolchain and not self._is_proven:
            settings, example = (
                self._settings._replace(timeout_seconds=_EXAMPLE_SECONDS),
                self._toolchain.language.example,
            )
            ((_, outcome),) = self.pool.grade([functools.partial(WithTests(*example).job, settings, self._toolchain)])
            if outcome.verdict != PASSED:
                raise SandboxError(
                    f"a correct program in {self._toolchain.name} got the verdict {outcome.verdict} "
                    f"({outcome.message}). Check the toolchain, and that the option `memory` is not too low"
                )
            self._is_proven = True


def _on_a_worker(
    settings: Settings, processes: int | None, toolchain: Toolchain | None, conditions: str, programs: Sequence[Graded]
) -> Iterator[dict[int, Outcome]]:
    """Grade programs on a worker's share of the cores, since too many programs at once would run out of time."""
    runner = _Runner(settings, processes or int(os.environ.get("OMP_NUM_THREADS") or _usable_cores()), toolchain)
    with closing(runner.pool):
        if runner.conditions != conditions:
            tools = f"another toolchain for {toolchain.name}" if toolchain else "another Python or other packages"
            raise RunError(f"a worker has {tools} than the driver, so its verdicts may differ.")
        yield from runner(programs)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _installed() -> list[str]:
    """Return the names in site-packages.

    They carry versions, so installing or upgrading a package invalidates the cached verdicts.
    """
    names = (path.name for folder in site.getsitepackages() for path in Path(folder).glob("*"))
    return sorted(name for name in names if name != "__pycache__")


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
