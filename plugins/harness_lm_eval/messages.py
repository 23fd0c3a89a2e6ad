"""What the child process reports, as JSON."""

from typing import Any, NotRequired, TypedDict

from harness_lm_eval.aggregations import Graded

CHAT = "\0chat\0"
"""A context that starts with this is a list of chat turns as JSON, which the model's own adapter will render."""


class Leaf(TypedDict):
    """A task, as it is known once its data is loaded. Only ``name`` and ``error`` are given if that failed."""

    name: str
    error: NotRequired[str]
    output_type: NotRequired[str]
    size: NotRequired[int]
    scores: NotRequired[list[str]]
    """The scores that it declares. Grading may give others."""
    spec: NotRequired[dict[str, Any]]


class Average(TypedDict):
    metric: str
    filters: list[str] | None
    """None stands for all that the group's tasks have."""
    is_by_size: bool


class Group(TypedDict):
    name: str
    tasks: list[str]
    averages: list[Average]


class Request(TypedDict):
    type: str
    arguments: list[Any]
    repeats: int


class Document(TypedDict):
    id: int
    doc: dict[str, Any]
    requests: list[Request]
    target: Any
    choices: list[str]


class Score(Graded):
    metric: str
    filter: str
    higher_is_better: bool


class Grades(TypedDict):
    scores: list[Score]
    left_out: list[tuple[str, str]]
    """The metric and filter of each score that has no value, such as one that lm-eval gives as NaN."""
    answers: dict[str, list[Any]]
    """What each filter made of each document's replies."""
    size: int
    """The task's weight in a group that weighs by size."""
    warnings: list[str]


def score_name(metric: str, filter_name: str) -> str:
    return metric if filter_name == "none" else f"{metric}.{filter_name}"
