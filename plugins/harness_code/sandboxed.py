"""What the metrics that run a model's code share: their limits, the grader, and the count of verdicts."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt

from harness import InputError, Metric, Options, Sample
from harness_code.grader import Grader
from harness_code.jail import support
from harness_code.jail.messages import VERDICTS, Outcome, Settings
from harness_code.toolchain import Toolchain

_log = logging.getLogger("harness.code")
_PERMISSION = "uncontained-code"
_UNPACKED = "_unpacked/"
"""A reader's files are named by their contents, as the hook `harness_readers` requires, and are not hashed."""


class SandboxOptions(Options):
    neutral = frozenset({"processes"})

    timeout: float = Field(default=5.0, gt=0)
    """One program with all its tests, or one of its `io_tests`, may take this many seconds."""
    memory: int = Field(default=4096, ge=128, le=2**30)
    """Each process may use this many MiB of address space."""
    processes: PositiveInt | None = None
    """This many programs are graded at once. The default is one for each usable core."""


class SandboxedMetric(Metric):
    options: SandboxOptions
    _grader: Grader | None = None
    _toolchain: Toolchain | None = None
    _preloaded: Sequence[str] = ()

    def prepare(self, corpus: Sequence[Sample]) -> None:
        self._counts.clear()

    def describe(self) -> Mapping[str, Any]:
        facts = {"containment": self._support.level, "verdicts": dict.fromkeys(VERDICTS, 0) | self._counts}
        return facts | ({"no_listener": self._support.why_no_listener} if self._support.why_no_listener else {})

    def close(self) -> None:
        if self._grader:
            self._grader.close()

    @cached_property
    def _support(self) -> support.Support:
        return support.detect()

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter()

    def _open(self) -> Grader:
        if not self._grader:
            self._require_containment()
            settings = Settings(self.options.timeout, self.options.memory * 2**20, *self._support, self._preloaded)
            self._grader = Grader(self.resources, settings, self.options.processes, self._toolchain)
        return self._grader

    def _require_containment(self) -> None:
        if not hasattr(os, "fork"):
            raise InputError(
                f"programs cannot run on this system, even with --allow {_PERMISSION}. Use WSL 2 or a Linux container."
            )
        if not (self._support.is_complete or self.resources.allows(_PERMISSION)):
            raise InputError(
                f"generated code cannot be contained here: {self._support.gaps} (available: {self._support.level}). On "
                f"a disposable machine, pass --allow {_PERMISSION} to run it anyway; it may then reach your files and "
                "the network."
            )
        if self._support.why_no_listener:
            _log.warning(
                "the sandbox has no seccomp listener, because %s. The network stays closed. A program that starts too "
                "many processes is ended soon after, and not refused at once.",
                self._support.why_no_listener,
            )

    def _file(self, name: str, sample: Sample) -> Path:
        """Return a file that a sample names, unless it has changed since the task was loaded."""
        path = self.resources.data_file(name).absolute()
        if not name.startswith(_UNPACKED) and self.resources.file_digest(path) not in sample.file_hashes:
            raise InputError(
                f"{path} has changed since sample {sample.id!r} was asked. Restore it, or run the task again."
            )
        return path


def verdict_of(outcome: Outcome) -> dict[str, Any]:
    """Return an outcome as the samples file has it."""
    return {
        "verdict": outcome.verdict,
        **({"message": outcome.message} if outcome.message else {}),
        **(outcome.details or {}),
    }
