"""People's ratings of a run's samples, read from a table that a spreadsheet may have had its way with."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.data.rows import read_rows
from harness.spec.rated import as_rating

_log = logging.getLogger(__name__)
_WORDS = {"yes": 1, "y": 1, "true": 1, "pass": 1, "no": 0, "n": 0, "false": 0, "fail": 0}
_NUMBER = re.compile(r"[-+]?\d{1,40}([.,]\d{0,40})?")
_CHARACTERS_COMPARED = 100
Row = Mapping[str, Any]


def read_ratings(path: Path, outputs: Mapping[str, str | None], encoding: str | None) -> dict[str, float]:
    """Return each rated sample's mean rating. ``outputs`` holds the run's output for each id, where it has texts."""
    given = read_rows(path, ("id", "rating", "output"), encoding=encoding)
    rows = [{name.strip().casefold(): cell for name, cell in row.items()} for row in given]
    for column in ("id", "rating"):
        if not any(column in row for row in rows):
            names = ", ".join(map(repr, list(dict.fromkeys(name for row in given for name in row))[:20])) or "none"
            raise InputError(f"{path}: has no column {column!r}. Its columns are {names}. Rename one.")
    return ratings_of(rows, outputs, str(path))


def ratings_of(rows: Sequence[Row], outputs: Mapping[str, str | None], label: str) -> dict[str, float]:
    """Several rows for one id are several raters."""
    typed = [str(row.get("id") if row.get("id") is not None else "").strip() for row in rows]
    ids, others = _Ids(outputs, typed), []
    ratings: dict[str, list[float]] = defaultdict(list)
    for number, (row, text) in enumerate(zip(rows, typed, strict=True), 1):
        try:
            sample, cell = ids.find(text), row.get("rating")
            rating = as_rating(_WORDS.get(str(cell).strip().lower(), cell))
        except InputError as error:
            raise InputError(f"{label}: row {number}: {error}") from None
        ratings[sample] += [] if rating is None else [rating]
        if "output" in row and (own := outputs[sample]) is not None and _gist(row["output"]) != _gist(own):
            others.append(sample)
    if len(others) > len(rows) / 10:
        raise InputError(
            f"{label}: {len(others)} rows, such as that of {others[0]!r}, hold other outputs than this run's. Name the "
            "run that was rated. If it is this one, delete the column `output`."
        )
    if unrated := sum(not own for own in ratings.values()):
        message = "%s: %d of %d samples have no rating. If raters passed over the hard ones, the estimate is biased."
        _log.warning(message, label, unrated, len(ratings))
    return {sample: math.fsum(own) / len(own) for sample, own in ratings.items() if own}


def _gist(text: object) -> str:
    """Return what survives a spreadsheet's changes to quotes, spaces, zeros and encodings."""
    return re.sub(r"[^a-z1-9]", "", str("" if text is None else text).lower())[:_CHARACTERS_COMPARED]


class _Ids:
    """Finds the sample that an id names, although a spreadsheet writes 007 as 7, and 7 as 7.0."""

    def __init__(self, ids: Iterable[str], typed: Sequence[str]) -> None:
        self._ids = set(ids)
        self._by_number = defaultdict(list)
        for each in sorted(self._ids):
            self._by_number[_number(each)].append(each)
        # One id that has kept its zeros shows that all have.
        self._are_intact = any(each in self._ids and re.fullmatch(r"0\d+|\d+\.\d*0", each) for each in typed)

    def find(self, text: str) -> str:
        alike = self._by_number[number] if (number := _number(text)) is not None else []
        if len(alike) > 1 and not (self._are_intact and text in self._ids):
            raise InputError(f"the id {text!r} could be {alike[0]!r} or {alike[1]!r}. Format the column as text.")
        # The sheet puts an apostrophe before an id that looks like a formula.
        if found := [each for each in (text, text.removeprefix("'"), *alike) if each in self._ids]:
            return found[0]
        raise InputError(
            f"the run has no sample with the id {text!r:.80}. Delete any totals, and keep the ids as text."
        )


def _number(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None
