"""Whether an output is JSON, and whether a JSON Schema accepts it. The schema is an option or a column of the data."""

import dataclasses
import hashlib
import json
import logging
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NoReturn

from jsonschema.exceptions import best_match
from jsonschema.protocols import Validator
from pydantic import Field

from harness import InputError, Measurement, Metric, Options, Sample, Score, TaskInfo
from harness_structured import patterns
from harness_structured.validators import validator_for

_log = logging.getLogger("harness.structured")
_USUAL_COLUMN = "schema"
_MESSAGE_CHARACTERS = 200


class JsonSchemaOptions(Options):
    given_schema: dict[str, Any] | str | None = Field(None, alias="schema")
    """A schema for all samples, or the path of a JSON file that holds one."""
    column: str | None = None
    """The column that holds each sample's schema. By default it is `schema`, if the data has that."""


def _refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


def _parsed(output: str) -> Any:
    return json.loads(output, parse_constant=_refuse_constant)


class JsonSchema(Metric):
    libraries = ("jsonschema",)
    options: JsonSchemaOptions
    flag_warnings: ClassVar[Mapping[str, str]] = {
        "undecided": f"are missing: a pattern took over {patterns.SECONDS} s on them, or they are too deep or large"
    }

    def needs(self, kind: str) -> Collection[str]:
        return ("outputs",)

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1)), Score(f"{self.name}.valid_json", bounds=(0, 1))]

    def check(self, task: TaskInfo) -> None:
        if self._shared is not None and self.options.column:
            raise InputError("give the option `schema` or `column`, not both.")
        validators = [self._validator(sample) for sample in task.samples]
        if not any(validators):
            _log.warning("%s has no schema, so any JSON passes. Give the option `schema` or `column`.", self.name)
        elif None in validators:
            raise InputError(
                f"sample {task.samples[validators.index(None)].id!r} has no schema. For any JSON, write {{}}."
            )

    @cached_property
    def _shared(self) -> str | None:
        """The option's schema as JSON."""
        given = self.options.given_schema
        if not isinstance(given, str):
            return None if given is None else json.dumps(given)
        if given.lstrip().startswith("{"):
            return given
        path = self.resources.data_file(given)
        try:
            return json.dumps(json.loads(path.read_bytes()))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not JSON: {error}.") from None

    def _validator(self, sample: Sample) -> Validator | None:
        if self._shared is not None:
            return validator_for(self._shared)
        column = self.options.column
        if (schema := sample.row.get(column or _USUAL_COLUMN)) in (None, ""):
            if column:
                raise InputError(f"sample {sample.id!r} has no schema in the column {column!r}.")
            return None
        try:
            return validator_for(schema if isinstance(schema, str) else json.dumps(schema))
        except InputError as error:
            raise InputError(f"in sample {sample.id!r}: {error}") from None

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        return map(self._measurement, batch)

    def _measurement(self, sample: Sample) -> Measurement:
        validator = self._validator(sample)
        try:
            value = _parsed(sample.output)
        except (ValueError, RecursionError) as fault:
            return Measurement((0, 0, 1), {"error": f"not JSON: {fault}"[:_MESSAGE_CHARACTERS]})
        try:
            error = best_match(validator.iter_errors(value)) if validator else None
        except (TimeoutError, RecursionError, OverflowError):
            return Measurement(None, flags=["undecided"])
        if error is None:
            return Measurement((1, 1, 1))
        return Measurement((0, 1, 1), {"path": error.json_path, "error": error.message[:_MESSAGE_CHARACTERS]})

    def vote_key(self, sample: Sample) -> Hashable | None:
        try:
            return json.dumps(_parsed(sample.output), sort_keys=True)
        except (ValueError, RecursionError):
            return None

    def signature(self, score: str) -> Mapping[str, object]:
        if self._shared is None:
            return {"column": self.options.column or _USUAL_COLUMN}
        return {
            "schema": hashlib.sha256(json.dumps(json.loads(self._shared), sort_keys=True).encode()).hexdigest()[:16]
        }

    @classmethod
    def conformance_sample(cls, sample: Sample, is_good: bool) -> Sample:
        row = {_USUAL_COLUMN: {"type": "object"}}
        return dataclasses.replace(sample, row=row, outputs=("{}",) if is_good and sample.outputs else sample.outputs)
