"""The sandbox behind the cache."""

import hashlib
import json
import site
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from harness import Resources, RunError
from harness_code.jail.messages import DISTURBED, VERSION, Outcome, Program, SandboxError, Settings
from harness_code.jail.pool import Pool

_BATCH_SIZE = 64
_BATCH_SECONDS = 1.0


class Grader:
    def __init__(self, resources: Resources, settings: Settings, workers: int) -> None:
        self._resources = resources
        self._pool = Pool(settings, workers)
        self._conditions = _digest([VERSION, settings, sys.version, sys.platform, _installed()])

    def grade(self, programs: Sequence[Program]) -> list[Outcome]:
        tests_digest = cache(_digest)
        keys = [_digest([self._conditions, p.source, tests_digest(p.tests), p.entry_point]) for p in programs]
        by_key = dict(zip(keys, programs, strict=True))
        fresh: dict[str, Outcome] = {}

        def compute(absent: list[str]) -> Iterator[dict[int, Outcome | None]]:
            for batch in self._batches([by_key[key] for key in absent]):
                fresh.update((absent[index], outcome) for index, outcome in batch.items())
                yield {index: None if outcome.flag == DISTURBED else outcome for index, outcome in batch.items()}

        stored = self._resources.cached("programs", keys, compute)
        return [fresh.get(key) or Outcome(*value) for key, value in zip(keys, stored, strict=True)]

    def close(self) -> None:
        self._pool.close()

    def _batches(self, programs: Sequence[Program]) -> Iterator[dict[int, Outcome]]:
        batch: dict[int, Outcome] = {}
        began = time.monotonic()
        try:
            with closing(self._pool.grade(programs)) as outcomes:
                for index, outcome in outcomes:
                    batch[index] = outcome
                    if len(batch) >= _BATCH_SIZE or time.monotonic() - began >= _BATCH_SECONDS:
                        yield batch
                        batch, began = {}, time.monotonic()
        except (SandboxError, OSError) as error:
            raise RunError(f"the sandbox cannot grade programs: {error}.") from error
        if batch:
            yield batch


def _installed() -> list[str]:
    """Names in site-packages carry versions, so installing or upgrading a package retires the verdicts."""
    names = (path.name for folder in site.getsitepackages() for path in Path(folder).glob("*"))
    return sorted(name for name in names if name != "__pycache__")


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
