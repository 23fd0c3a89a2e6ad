"""The interface of a metric: a row of numbers for each sample, and scores from the sum of the rows."""

import inspect
import json
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any, ClassVar, overload

from pydantic import create_model

from harness.api.errors import PLUGIN_FAILURES, InputError, suggest
from harness.api.options import Options, significant
from harness.api.resources import Resources
from harness.api.sample import Sample

_NUMBER = re.compile(r"([-+]?(?:(?:\d{1,3}(?:,\d{3}){1,30}|\d{1,99})(?:\.\d{0,99})?|\.\d{1,99}))(?:/([1-9]\d{0,99}))?")


@dataclass(frozen=True)
class Score:
    """A number that a metric reports."""

    name: str
    higher_is_better: bool = True
    bounds: tuple[float, float] | None = None
    is_diagnostic: bool = False
    """Whether it describes the measurement, as a judge's position bias does, and not an output's quality."""
    has_interval: bool = True
    """Set it to False if the rows only carry a value that was computed elsewhere, so that resampling says nothing."""


@dataclass(frozen=True, slots=True)
class Measurement:
    """A sample's row of statistics, with details and flags. A ``row`` of None means that it could not be measured."""

    row: Sequence[float] | None
    details: Mapping[str, Any] | None = None
    """JSON data for the samples file."""
    flags: Sequence[str] = ()
    """Labels that the result counts. The user is warned of ``truncated``, and of those in ``flag_warnings``."""


@dataclass(frozen=True)
class TaskInfo:
    """The facts about a task that are known before the model runs."""

    kind: str
    """The kind of task, which is ``generate``, ``choice`` or ``likelihood``."""
    samples: Sequence[Sample] = field(repr=False)
    draws: int = 1
    """The fewest outputs that any sample will have."""


class Metric:
    """The base class of metrics. Subclass it, or decorate a function with ``metric``.

    ``scores`` and ``summarize`` may depend on the options alone, so that stored rows give the scores again.
    """

    version: ClassVar[int] = 1
    """Raise it when a change alters the numbers."""
    libraries: ClassVar[Sequence[str]] = ()
    """The installed packages whose versions the result records."""
    batch_size: ClassVar[int] = 256
    costly: ClassVar[bool] = False
    """Cache each row, keyed on the sample, the options, the signatures and the models that ``check`` asked for."""
    all_draws: ClassVar[bool] = False
    """Measure a sample's outputs together. Otherwise each is measured alone and the rows are averaged."""
    rows_from_task: ClassVar[bool] = False
    """It has no ``measure``, and summarizes the rows that a provider's task gives in ``Prediction.measurements``."""
    flag_warnings: ClassVar[Mapping[str, str]] = {}
    """A mapping from each of the metric's own flags to the words that follow "3 of 10 samples" in the warning."""
    options: Options
    """Annotate this with your subclass of ``Options``."""

    def __init__(self, name: str, options: Options, resources: Resources) -> None:
        self.name = name
        self.options = options
        self.resources = resources

    def needs(self, kind: str) -> Collection[str]:
        """Return the fields of ``Sample`` that the metric reads in a task of this kind."""
        return ("outputs", "references")

    @property
    def optional_fields(self) -> Collection[str]:
        """The fields that it also reads where a sample has them. The user is warned if its model cannot read one."""
        return ("references",)

    def scores(self) -> Sequence[Score]:
        """Return every score that ``summarize`` may give."""
        return [Score(self.name)]

    def check(self, task: TaskInfo) -> None:
        """Raise ``InputError`` if the task cannot be measured. This runs before any model loads."""

    def prepare(self, corpus: Sequence[Sample]) -> object:
        """See every answered sample before the first is measured, as idf weights require.

        A costly metric may return the JSON-like part of the corpus that its rows depend on. Otherwise any change
        to the corpus retires its cached rows.
        """
        return None

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float] | Measurement | None]:
        """Return a row of statistics for each sample, in order, or None for a sample that cannot be measured."""
        raise NotImplementedError

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        """Compute the scores from the summed rows.

        By default a row holds one value for each score and then a count of 1, and the scores are means.

        Keys that ``scores`` does not declare are kept in the result as details, without an interval.
        """
        *sums, count = totals
        return {score.name: total / count for score, total in zip(self.scores(), sums, strict=True)}

    def summarize_sample(self, row: Sequence[float]) -> Mapping[str, float]:
        """Return one sample's own scores. Override this if they are not those of a corpus of that one sample."""
        return self.summarize(row)

    def summarize_rows(self, rows: Sequence[Sequence[float]]) -> Mapping[str, float]:
        """Implement this instead of ``summarize`` for a score that does not add up, such as a median."""
        raise NotImplementedError

    def vote_key(self, sample: Sample) -> Hashable | None:
        """Return what one draw votes for in ``maj@K``: a value that equal answers share, or None for no answer.

        By default numbers are equal by their value, calls by their names and arguments, and other texts as they are.
        """
        if any(sample.tool_calls):
            return tuple(sorted(json.dumps(call, sort_keys=True) for call in sample.tool_calls[0]))
        text = sample.output.strip()
        if number := _NUMBER.fullmatch(text):
            return Fraction(number[1].replace(",", "")) / Fraction(number[2] or 1)
        return text or None

    def signature(self, score: str) -> Mapping[str, object]:
        """Return all that two values of this score must share to be comparable, besides the task and the version."""
        return significant(self.options)

    def describe(self) -> Mapping[str, Any]:
        """Return facts to record in the result. This is called after measuring."""
        return {}

    def close(self) -> None:
        """Release processes and memory."""

    @classmethod
    def prefetch_files(cls, options: Mapping[str, Any], resources: Resources) -> Sequence[Path]:
        """Download the files that the metric needs, for ``harness fetch``, and return their paths.

        ``options`` are as the task gives them. They are not checked, since the user may yet have to add one.
        """
        return ()

    @classmethod
    def conformance_sample(cls, sample: Sample, is_good: bool) -> Sample:
        """Return one of the samples of ``plugin check`` in the form that the metric needs, such as with a column.

        A good one must then be answered rightly. Keep the outputs of the others, which are awkward on purpose.
        """
        return sample


_Function = Callable[..., float | tuple[float | None, str] | None]
_FIELDS = {"output": "outputs", "references": "references", "source": "source", "context": "context"}
_CONVERSATION_FIELDS = {"transcript": "transcripts", "tool_calls": "tool_calls", "tools": "tools"}


@overload
def metric(function: _Function, /) -> type[Metric]: ...
@overload
def metric(
    *, version: int = 1, higher_is_better: bool = True, bounds: tuple[float, float] | None = None
) -> Callable[[_Function], type[Metric]]: ...
def metric(
    function: _Function | None = None,
    /,
    *,
    version: int = 1,
    higher_is_better: bool = True,
    bounds: tuple[float, float] | None = None,
) -> type[Metric] | Callable[[_Function], type[Metric]]:
    """Make a metric whose score is the mean of a function over the samples.

    Parameters named ``output``, ``references``, ``source``, ``context`` or ``sample`` receive those, and so do
    ``transcript``, ``tool_calls`` and ``tools`` if they have no default. Every other parameter is an option. The
    function returns a number, or None for a sample it cannot measure. It may return a reason after that, as in
    ``return 0, "no greeting"``, which is stored with the sample.
    """

    def decorate(function: _Function) -> type[Metric]:
        made = _from_function(function, higher_is_better, bounds)
        made.version = version
        made.__name__ = made.__qualname__ = function.__name__
        made.__module__, made.__doc__ = function.__module__, function.__doc__
        return made

    return decorate(function) if function else decorate


def _from_function(function: _Function, higher_is_better: bool, bounds: tuple[float, float] | None) -> type[Metric]:
    parameters = inspect.signature(function, eval_str=True).parameters
    inputs = [name for name in parameters if name in _FIELDS or name == "sample"]
    for name in parameters.keys() & {"outputs", "reference", "sources"}:
        raise InputError(f"{function.__name__}: nothing is passed as {name!r}. {suggest(name, _FIELDS)}")
    fields: dict[str, Any] = {name: _field(item) for name, item in parameters.items() if name not in inputs}
    # These names could be those of options in the first release, and still are if the user gives them.
    either = [name for name in _CONVERSATION_FIELDS if name in fields and fields[name][1] is ...]
    fields |= {name: (fields[name][0] | None, None) for name in either}

    class FunctionMetric(Metric):
        def _unset(self) -> list[str]:
            return [name for name in either if getattr(self.options, name) is None]

        def signature(self, score: str) -> Mapping[str, object]:
            return {name: value for name, value in super().signature(score).items() if name not in self._unset()}

        def needs(self, kind: str) -> Collection[str]:
            # The whole sample holds the model's answers, which in a task of another kind are its likelihoods.
            answers = ["likelihoods"] if "sample" in inputs and kind in ("choice", "likelihood") else []
            return [
                (_FIELDS | _CONVERSATION_FIELDS)[name] for name in inputs + self._unset() if name != "sample"
            ] + answers

        def scores(self) -> Sequence[Score]:
            return [Score(self.name, higher_is_better, bounds)]

        def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float] | Measurement | None]:
            for sample in batch:
                given = {name: _input(sample, name) for name in inputs + self._unset()}
                try:
                    measurement = _measurement(function(**dict(self.options) | given))
                except PLUGIN_FAILURES as error:
                    error.add_note(f"in sample {sample.id!r}")
                    raise
                yield measurement

    FunctionMetric.__annotations__ = {"options": create_model("Options", __base__=Options, **fields)}
    return FunctionMetric


def _measurement(returned: Any) -> Sequence[float] | Measurement | None:
    value, reason = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, None)
    if isinstance(value, tuple | list | dict) or not isinstance(reason, str | None):
        raise TypeError(f"it must return a number, or a number and a reason; not {returned!r:.80}")
    row = None if value is None else (value, 1)
    return Measurement(row, {"reason" if row else "error": reason}) if reason else row


def _input(sample: Sample, name: str) -> object:
    if name in ("transcript", "tool_calls"):
        return list(getattr(sample, _CONVERSATION_FIELDS[name])[0])
    return sample if name == "sample" else getattr(sample, name)


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    """Return an option's type and default.

    Without an annotation the default's type is used, so that the text "false" is not read as true.
    """
    default = ... if parameter.default is parameter.empty else parameter.default
    if parameter.annotation is not parameter.empty:
        return parameter.annotation, default
    return (Any if default is ... or default is None else type(default)), default
