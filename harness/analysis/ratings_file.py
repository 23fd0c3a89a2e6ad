"""People's ratings of a run's samples, read from a table that a spreadsheet may have had its way with."""

import logging
import math
import re
import unicodedata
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
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE_OR_AMOUNT = re.compile(rf"(?=.*\d)[\W\d]{{0,30}}({_MONTH}|[ap]m|e)?[\W\d]{{0,30}}")
LONGEST_CELL = 32_000
"""A spreadsheet's cell holds 32,767 characters."""
Row = Mapping[str, Any]


def read_ratings(path: Path, outputs: Mapping[str, str | None], encoding: str | None) -> dict[str, float]:
    """Return each rated sample's mean rating. ``outputs`` holds the run's output for each id, where it has texts."""
    if not (given := read_rows(path, ("id", "rating", "output"), encoding=encoding)):
        raise InputError(f"{path}: has no rows of ratings.")
    rows = [{name.strip().casefold(): cell for name, cell in row.items()} for row in given]
    names = list(dict.fromkeys(name for row in given for name in row))
    for column in ("id", "rating"):
        if not any(column in row for row in rows):
            listed = ", ".join(map(repr, names[:20]))
            raise InputError(f"{path}: has no column {column!r}. Its columns are {listed}. Rename one.")
    if unread := next((name for name in names if re.fullmatch(r"rating[\W_]*\w+", name.strip().casefold())), None):
        _log.warning("%s: the column %r is not read. Give each further rater's rating a row of its own.", path, unread)
    return ratings_of(rows, outputs, str(path))


def ratings_of(rows: Sequence[Row], outputs: Mapping[str, str | None], label: str) -> dict[str, float]:
    """Return each rated sample's mean rating. Several rows for one id are several raters."""
    typed = [str(row.get("id") if row.get("id") is not None else "").strip() for row in rows]
    ids, others, has_words = _Ids(outputs, typed), [], False
    ratings: dict[str, list[float]] = defaultdict(list)
    for number, (row, text) in enumerate(zip(rows, typed, strict=True), 1):
        word = str(row.get("rating")).strip().lower()
        has_words |= word in _WORDS
        try:
            sample, rating = ids.find(text), as_rating(_WORDS.get(word, row.get("rating")))
        except InputError as error:
            raise InputError(f"{label}: row {number}: {error}") from None
        ratings[sample] += [] if rating is None else [rating]
        if not _may_be(row.get("output"), outputs[sample]):
            others.append(sample)
    if others:
        raise InputError(
            f"{label}: {len(others)} of {len(rows)} rows, such as that of {others[0]!r}, hold other outputs than this "
            "run's. Name the run that was rated. If it is this one, delete the column `output`."
        )
    _check_scale(ratings, label, has_words=has_words)
    if unrated := sum(not own for own in ratings.values()):
        message = "%s: %d of %d samples have no rating. If raters passed over the hard ones, the estimate is biased."
        _log.warning(message, label, unrated, len(ratings))
    return {sample: math.fsum(own) / len(own) for sample, own in ratings.items() if own}


def _check_scale(ratings: Mapping[str, Sequence[float]], label: str, *, has_words: bool) -> None:
    ordered = sorted((rating, sample) for sample, own in ratings.items() for rating in own)
    if has_words and (beyond := next((each for each in ordered if not 0 <= each[0] <= 1), None)):
        raise InputError(
            f"{label}: some ratings are words such as `yes`, which count as 1 or 0, but that of {beyond[1]!r} is "
            f"{beyond[0]:g}. Use one scale."
        )
    for (rating, sample), rest in ((ordered[0], ordered[1:]), (ordered[-1], ordered[:-1])) if ordered[2:] else ():
        low, high = rest[0][0], rest[-1][0]
        if low < high and max(low - rating, rating - high) > 3 * (high - low):
            message = "%s: the rating of %r is %g, and all others are from %g to %g. If it is a slip, correct it."
            _log.warning(message, label, sample, rating, low, high)


def _may_be(cell: object, output: str | None) -> bool:
    """Return whether a cell may hold this output, after what a spreadsheet does to quotes, numbers and encodings."""
    shown, own = (_gist("" if text is None else str(text)) for text in (cell, output))
    if output is None or shown in ("", own):
        return True
    if (number := _number(own)) is not None and (other := _number(shown)) is not None:
        return math.isclose(number, other) or "," in own
    if _DATE_OR_AMOUNT.fullmatch(own):
        return True
    is_recoded = re.search("[?\N{REPLACEMENT CHARACTER}ãâ]", shown)
    return bool(is_recoded) and _ascii(str(cell)) == _ascii(output)


def _gist(text: str) -> str:
    return re.sub(r"[\s'\"]", "", unicodedata.normalize("NFC", text.removeprefix("'")[:LONGEST_CELL]).lower())


def _ascii(text: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]", "", text[:LONGEST_CELL])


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
