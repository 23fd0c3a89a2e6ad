"""A set of outputs that people have judged, as `meta` reads it. docs/meta.md describes the keys."""

import logging
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, model_validator

from harness.api.errors import InputError
from harness.api.sample import Sample, real_references
from harness.data.rows import DataRow
from harness.digest import digest
from harness.registry import registry
from harness.spec.datasets import load_dataset
from harness.spec.find import is_path
from harness.spec.schema import Count, Dataset, Name, Spec, Templates, known, short_form, wrong
from harness.spec.task import without_credentials
from harness.spec.templates import Template, as_context, as_text
from harness.spec.yaml_file import load_yaml

_log = logging.getLogger(__name__)
Level = Literal["pooled", "input", "system"]
Coefficient = Literal["pearson", "spearman", "kendall"]
Value = TypeVar("Value")
_PARTS = ("training", "held_out")
_HELD_OUT_ONE_IN = 5
_FILL_IN = "Fill in merged cells, and delete any row of totals."
_UNRATED = ("", "na", "n/a", "none", "null", "nan", "-", "#n/a")


class RatedSpec(Spec):
    name: Name
    version: Count = 1
    kind: Annotated[Literal["ratings", "preferences"], known("ratings", "preferences")] = "ratings"
    description: str | None = None
    licence: str | None = None
    citation: str | None = None
    dataset: Annotated[Dataset, short_form("path")]
    output: Templates
    references: Templates | None = None
    source: str | None = None
    context: str | None = None
    input: str | None = None
    system: str | None = None
    human: Annotated[dict[str, str], short_form("overall"), Field(min_length=1)]
    columns: dict[str, Templates] = Field(default_factory=dict)
    level: Annotated[Level, known("pooled", "input", "system")] = "pooled"
    coefficient: Annotated[Coefficient, known("pearson", "spearman", "kendall")] = "spearman"

    @model_validator(mode="after")
    def _check(self) -> Self:
        sides = 2 if self.kind == "preferences" else 1
        for location, texts in [(("output",), self.output), *((("columns", k), v) for k, v in self.columns.items())]:
            if len(texts) != sides:
                raise wrong("a set of preferences has a list of two here, and a set of ratings one text.", *location)
        for aspect in (name for name, text in self.human.items() if text.count("{{") > 1 and "{%" not in text):
            raise wrong("several raters are a list, as in `{{ [first, second] }}`.", "human", aspect)
        for key in sorted({"system", "level", "coefficient"} & self.model_fields_set) if sides == 2 else ():
            raise wrong("a set of preferences does not have this key.", key)
        return self


@dataclass(frozen=True)
class Rated:
    """One sample, with what is known of it besides its texts."""

    sample: Sample
    input: int
    """The input's number, which is equal for outputs that answer the same input."""
    system: str | None
    human: dict[str, float | None]
    """The human rating for each aspect.

    It is empty outside a rated set. In preferences it is 1 for the preferred output and 0 for the other.
    """


def split_name(name: str) -> tuple[str, str | None]:
    """Split `SET:PART` into the set and the part. The part is None for a plain `SET`."""
    whole, _, part = name.rpartition(":")
    return (whole, part) if whole and part in _PARTS else (name, None)


def share_inputs(first: str, second: str) -> bool:
    """Return whether two sets, or parts of sets, have inputs in common, as far as their names tell."""
    (one, its_part), (other, other_part) = split_name(first), split_name(second)
    return one == other and {its_part, other_part} != set(_PARTS)


class RatedSet:
    def __init__(self, name: str | os.PathLike[str]) -> None:
        self.source = os.fspath(name)
        whole, self._part = split_name(self.source)
        path = Path(whole) if is_path(whole) else registry().find("sets", whole).path()
        if path.suffix.lower() not in (".yaml", ".yml"):
            raise InputError(f"{path}: a set is a YAML file that names this as its `dataset`. See docs/meta.md.")
        self._document = load_yaml(path)
        self.spec = spec = self._document.parse(RatedSpec)
        self.name = f"{spec.name}:{self._part}" if self._part else spec.name
        given: dict[tuple[str, ...], Any] = {
            (key,): getattr(spec, key) for key in ("output", "references", "source", "context", "input", "system")
        }
        given |= {(key, name): each for key in ("human", "columns") for name, each in getattr(spec, key).items()}
        self._templates = {
            key: [Template(text, self._document.place(*key)) for text in ([texts] if isinstance(texts, str) else texts)]
            for key, texts in given.items()
            if texts is not None
        }

    @property
    def fields(self) -> set[str]:
        return {
            "id",
            "row",
            "outputs",
            *(key for key in ("references", "source", "context") if (key,) in self._templates),
        }

    def resolved(self) -> dict[str, Any]:
        return dict(without_credentials(self.spec.model_dump(mode="json", exclude_none=True)))

    def load(self) -> tuple[list[Rated], list[dict[str, Any]]]:
        """Return the rated outputs, and the name and hash of each data file.

        A preference's two outputs are neighbours.
        """
        columns = {name for some in self._templates.values() for each in some for name in each.names} - {"row"}
        data = load_dataset(self.spec.dataset, self._document.path.parent, columns, self._document.place("dataset"))
        inputs: dict[str, int] = {}
        rated = []
        for number, row in enumerate(data.rows):
            rated += self._rated(_Cells(self._templates, row, f"in row {number + 1} of {data.label}"), number, inputs)
        for aspect in self.spec.human:
            if len({each.human[aspect] for each in rated} - {None}) < 2:
                raise InputError(f"{self._document.place('human', aspect)}: no two outputs are rated differently.")
        self._lint(rated)
        return rated, data.files

    def _lint(self, rated: Sequence[Rated]) -> None:
        """Refuse a source or system that is blank in only some rows, and warn of names that differ only in case.

        A spreadsheet's merged cells and its row of totals both show as blanks.
        """
        systems = [each.system for each in rated]
        for key, texts in {"source": [each.sample.source for each in rated], "system": systems}.items():
            blank = [
                each.sample.id for each, text in zip(rated, texts, strict=True) if text is not None and not text.strip()
            ]
            if 0 < len(blank) < len(rated):
                raise InputError(
                    f"{self._document.place(key)}: is blank in row {int(blank[0].rstrip('ab')) + 1}, but not in all. "
                    + _FILL_IN
                )
        if len({str(each).casefold() for each in systems}) < len(set(systems)):
            _log.warning(
                "%s: some systems' names differ only in case, and count apart.", self._document.place("system")
            )

    def _rated(self, cells: "_Cells", number: int, inputs: dict[str, int]) -> list[Rated]:
        is_pair = self.spec.kind == "preferences"
        source, context, named, system = (
            next(iter(cells.read((key,), as_context if key == "context" else as_text)), None)
            for key in ("source", "context", "input", "system")
        )
        if named is not None and not named.strip():
            raise InputError(f"{self._document.place('input')}: is blank {cells.where}. {_FILL_IN}")
        references = real_references(text for some in cells.read(("references",), _texts) for text in some)
        key = (
            named
            if named is not None
            else digest([source, context, references])
            if source or context or references
            else str(number)
        )
        human = {
            aspect: cells.read(("human", aspect), _side if is_pair else as_rating)[0] for aspect in self.spec.human
        }
        columns = {name: cells.read(("columns", name), lambda value: value) for name in self.spec.columns}
        # By the source's text where there is one, so that two sets that share it put it in the same part.
        if self._part and self._part != _PARTS[int(digest((source or key).split()), 16) % _HELD_OUT_ONE_IN == 0]:
            return []
        found = []
        for side, output in enumerate(cells.read(("output",), as_text)):
            sample = Sample(
                id=f"{number}{'ab'[side] * is_pair}",
                row=cells.row | {name: values[side] for name, values in columns.items()},
                outputs=(output,),
                references=references,
                source=source,
                context=context,
            )
            own = {k: float(v == side) if is_pair and v is not None else v for k, v in human.items()}
            found.append(Rated(sample, inputs.setdefault(key.strip(), len(inputs)), system and system.strip(), own))
        return found


@dataclass(frozen=True)
class _Cells:
    templates: Mapping[tuple[str, ...], Sequence[Template]]
    row: DataRow
    where: str

    def read(self, key: tuple[str, ...], convert: Callable[[Any], Value]) -> list[Value]:
        found = []
        for template in self.templates.get(key, ()):
            try:
                found.append(convert(template.value(self.row)))
            except InputError as error:
                raise InputError(f"{template.place}: {self.where}: {error}") from None
        return found


def _texts(value: object) -> list[str]:
    return [as_text(each) for each in value if each is not None] if isinstance(value, list) else [as_text(value)]


def as_rating(value: object) -> float | None:
    """Convert a cell to a rating, or to None if it is unrated.

    A list holds several raters' values, and gives their mean.
    """
    if isinstance(value, list):
        ratings = [each for each in map(as_rating, value) if each is not None]
        return math.fsum(ratings) / len(ratings) if ratings else None
    if isinstance(value, int | float) and math.isfinite(value):
        return float(value)
    text = "" if value is None else str(value).strip()
    if text.lower() in _UNRATED:
        return None
    # A comma before three digits could mark thousands; before any other number of them it is a decimal one.
    if re.fullmatch(r"[-+]?(\d+([.]\d*|,(?!\d{3}$)\d+)?|\.\d+)([eE][-+]?\d{1,2})?", text):
        return float(text.replace(",", "."))
    raise InputError(
        f"{text!r:.60} is not a number, or is an ambiguous one. Write it as 1234.5, or leave the cell blank."
    )


def _side(value: object) -> float | None:
    if str(value).strip().lower() in ("tie", "0.5"):
        return None
    if (side := as_rating(value)) not in (0, 1, None):
        raise InputError(f"{value!r:.60} must be 0 if the first output is preferred, 1 if the second, or `tie`.")
    return side
