"""Whether an output's final answer equals a reference as mathematics, by Hugging Face's math-verify.

    verify(parse("$" + reference + "$"), parse(output))

An output that is a bare formula is read as one, where math-verify would take a number from it. An answer that runs past
the time limit is wrong, as it is there.
"""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import ClassVar

from pydantic import Field

from harness import Measurement, Metric, Options, Resources, Sample, Score, TaskInfo
from harness_math.pool import Verdict, verdicts

_RIGHT = object()
"""What right answers vote for. They all equal a reference, however they are written."""


class MathOptions(Options):
    timeout: float = Field(5, gt=0, le=3600)
    """Seconds of CPU time for one answer."""


class MathMatch(Metric):
    options: MathOptions
    libraries = ("math-verify", "latex2sympy2_extended", "sympy")
    batch_size = 2**20  # Verdicts are cached as they come, and the workers are started once for all of them.
    flag_warnings: ClassVar[Mapping[str, str]] = {
        "timeout": "have an answer that ran past the limit of time or memory or crashed the grader, and are wrong",
        "no_answer": "hold no answer that math-verify can find, and count as wrong",
    }

    def __init__(self, name: str, options: Options, resources: Resources) -> None:
        super().__init__(name, options, resources)
        self._needs_votes = False
        self._verdicts: dict[tuple[str, tuple[str, ...]], Verdict] = {}

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def check(self, task: TaskInfo) -> None:
        self._needs_votes = task.draws > 1

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        settings: dict[str, object] = {"seconds": self.options.timeout, "needs_vote": self._needs_votes}
        # The key holds all that a verdict depends on.
        settings["versions"] = [self.version, *map(version, self.libraries)]
        questions = [{"output": each.output, "references": each.references, **settings} for each in batch]
        found = self.resources.cached("math_match", questions, verdicts)
        self._verdicts |= {(each.output, each.references): own for each, own in zip(batch, found, strict=True)}
        return list(map(_measurement, batch, found))

    def vote_key(self, sample: Sample) -> Hashable | None:
        verdict = self._verdicts[sample.output, sample.references]
        return _RIGHT if verdict.get("is_right") else verdict.get("vote") or verdict.get("answer")

    @classmethod
    def conformance_sample(cls, sample: Sample, is_good: bool) -> Sample:
        outputs = (rf"{sample.output} So it is $\boxed{{0.5}}$.",) if is_good and sample.outputs else sample.outputs
        return dataclasses.replace(sample, outputs=outputs, references=(r"\frac{1}{2}",))


def _measurement(sample: Sample, verdict: Verdict) -> Measurement:
    if verdict.get("has_no_reference"):
        return Measurement(None, {"error": "math-verify cannot read the reference"})
    if verdict.get("is_over_limit"):
        return Measurement((0, 1), flags=["timeout"])
    flags = ["no_answer"] if sample.output.strip() and not verdict["is_found"] else []
    return Measurement((verdict["is_right"], 1), {"answer": verdict["answer"]}, flags)
