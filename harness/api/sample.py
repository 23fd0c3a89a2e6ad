"""One item of a task, as a metric sees it."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from typing import Any

from harness.api.requests import Likelihood, Prompt


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """One item of a task, with the model's answers.

    Fields that the task does not have stay empty. The model's answers are empty until it has run.
    """

    id: str = "0"
    group: str | None = None
    row: dict[str, Any] = field(default_factory=dict)
    """The dataset's row."""
    prompt: str = ""
    """The whole prompt as plain text, shots included."""
    prompt_with_shots: Prompt | None = None
    """In a likelihood task with shots, the prompt in its parts, as the model under test is given it."""

    references: tuple[str, ...] = ()
    source: str | None = None
    context: str | None = None
    outputs: tuple[str, ...] = ()
    """The model's answer in each draw, after thinking is removed and ``extract`` applied."""
    transcripts: tuple[tuple[dict[str, Any], ...], ...] = ()
    """In a task with ``messages`` or ``turns``, each draw's whole conversation, as ``{role, content}`` turns."""
    tools: tuple[dict[str, Any], ...] = ()
    """The functions that the model may call, each as ``{name, description, parameters}``."""
    tool_calls: tuple[tuple[dict[str, Any], ...], ...] = ()
    """In a task with ``tools``, the calls in each draw's last reply, as ``{name, arguments}``."""

    programs: tuple[str, ...] = ()
    """The task's ``program`` for each of ``outputs``."""
    tests: str | None = None
    entry_point: str | None = None
    language: str | None = None
    """The language of ``programs`` and ``tests``, or None for Python."""
    io_tests: tuple[dict[str, str], ...] = ()
    """Each is ``{input, output}``, or ``{file}`` for a data file whose rows are such tests."""
    database: str | None = None
    """The path of an SQLite file. ``Resources.data_file`` finds it, and the files of ``io_tests`` too."""
    file_hashes: tuple[str, ...] = ()
    """The SHA-256 that the database had when the task was loaded, followed by a hash for each file of tests."""

    choices: tuple[str, ...] = ()
    answers: tuple[int, ...] = ()
    """Indices of the true choices."""
    text: str | None = None
    """The text that a likelihood task scores, or the continuation that follows each of a choice task's prompts."""
    original_text: str | None = None
    likelihoods: tuple[Likelihood, ...] = ()
    """One likelihood for each choice, or a single one for ``text``."""

    @property
    def output(self) -> str:
        """The one answer that a metric is shown at a time, unless it sets ``all_draws``."""
        return self.outputs[0]


def real_references(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the references that are not blank, or the first if all are.

    A blank among real references is padding, and would cancel BLEU's brevity penalty.
    """
    given = tuple(texts)
    return tuple(filter(str.strip, given)) or given[:1]


def copied(sample: Sample, **changes: Any) -> Sample:
    """Do what ``dataclasses.replace`` does in a third of the time. A run copies each sample several times."""
    if type(sample) is not Sample:
        return replace(sample, **changes)
    copy = object.__new__(Sample)
    for set_field, value in zip(_SETTERS.values(), _get_fields(sample), strict=True):
        set_field(copy, value)
    for name, value in changes.items():
        _SETTERS[name](copy, value)
    return copy


_SETTERS = {each.name: getattr(Sample, each.name).__set__ for each in fields(Sample)}
_get_fields = operator.attrgetter(*_SETTERS)
