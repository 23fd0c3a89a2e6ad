"""The contents of `suite.json`."""

from typing import Literal

from harness.result.schema import Interval, Part


class SuiteMember(Part):
    task: str
    score: str
    weight: float
    result: str
    """The path of its result's folder, from the summary's own, so that the model's folder can be renamed."""
    missing: int = 0
    unfinished_thinking: int = 0
    setting: str = ""
    """The task's setting, which is given only if it was run with overrides or on a subset."""


class SuiteAverage(Interval):
    reason: str | None = None
    """The reason why there is no value, if the suite asks for one."""


class SuiteSummary(SuiteAverage):
    """A suite's average, with the results that went into it."""

    schema_version: Literal[1]
    kind: Literal["suite"]
    name: str
    version: int
    average: str
    tasks: list[SuiteMember]
