"""Finding which sample each row of a file belongs to, so that rows in another order are never paired by position."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.api.errors import InputError

Rows = Sequence[Mapping[str, Any]]
_COUNTER = re.compile(r"idx|index|row|line|i|no|number|unnamed: 0|__index_level_0__", re.IGNORECASE)
_ID = re.compile(rf"(?i)(?:\w+[ _-])?(?:id|idx|index)|\w+(?-i:Id)|(?:q|uu?)id|key|{_COUNTER.pattern}")
_QUESTION = re.compile(r"(?i)(?:question|prompt|input|problem|query|instruction|source|src|message)s?(?:[ _-]text)?")
_PREDICTION = re.compile(r"(?i).*(?:answer|label|pred|output|respon|completion|hypothesis|solution|score|generat).*")
_NUMBERED = re.compile(r"(\D*)(\d{1,12})")
_MOSTLY_DISTINCT = 0.8


@dataclass(frozen=True)
class Pairing:
    column: str
    """The file's column by which the rows were paired."""
    samples: list[int]
    """The number of each row's sample."""
    values: list[str]
    """Each sample's value in that column."""


def by_shared_column(rows: Rows, samples: Rows, name: str, ignored: Collection[str] = ()) -> Pairing | None:
    """Pair by a column that repeats one of the samples' columns, such as the question. ``name`` is the file's."""
    mismatch = None
    for column, own, theirs in _shared_columns(rows, samples, ignored):
        places = defaultdict(list)
        for number, value in enumerate(theirs):
            places[value].append(number)
        known = [row for row, value in enumerate(own) if value in places]
        is_in_order = all(row < len(theirs) and own[row] == theirs[row] for row in known)
        if len(places) < _MOSTLY_DISTINCT * len(theirs):
            if not is_in_order and Counter(own) == Counter(theirs):
                mismatch = f"its column {column!r} is in another order than the data's, and does not tell samples apart"
        elif len(known) == len(own):
            return Pairing(column, _assign_round_robin(own, places), theirs)
        elif 2 * len(known) > len(own) and not is_in_order:
            stray = next(row for row, value in enumerate(own) if value not in places)
            mismatch = f"its rows are not in the data's order, and item {stray + 1} has an unknown {column!r}"
    if mismatch:
        raise InputError(f"{name}: {mismatch}. Add a column `id` with each sample's id, or sort the rows.")
    return None


def id_columns(rows: Rows) -> Iterator[tuple[str, list[str]]]:
    """Yield each column that is named like an id, with its values. It may be nested, as in `metadata`."""
    rows = list(map(_flattened, rows))
    for column in filter(_ID.fullmatch, rows[0]):
        if values := _values(rows, column):
            yield column, values


def counts_rows(column: str) -> bool:
    """Return whether a column's name says that it counts rows, where `custom_id` would name them."""
    return bool(_COUNTER.fullmatch(column))


def is_in_no_order(ids: Sequence[str]) -> bool:
    """Return whether some distinct ids do not ascend, so that their rows may have been shuffled."""
    numbers = numbers_in(ids)
    return len(set(ids)) == len(ids) and not (numbers == sorted(numbers) if numbers else list(ids) == sorted(ids))


def numbers_in(ids: Sequence[str]) -> list[int] | None:
    """Return the numbers of ids that differ in nothing else, as `request-7` and `request-12` do."""
    parts = [found for each in ids if (found := _NUMBERED.fullmatch(each))]
    return [int(each[2]) for each in parts] if len(parts) == len(ids) and len({e[1] for e in parts}) == 1 else None


def row_numbers(ids: Sequence[str]) -> list[int] | None:
    """Return, from 0, the row numbers that some ids stand for, if they count from 0 or 1 and skip none."""
    numbers = numbers_in(ids)
    if not numbers or (first := min(numbers)) > 1 or len(set(numbers)) != max(numbers) - first + 1:
        return None
    return [number - first for number in numbers]


def _assign_round_robin(values: Sequence[str], places: Mapping[str, Sequence[int]]) -> list[int]:
    """Give a repeated value to each of the samples that have it in turn."""
    seen: Counter[str] = Counter()
    samples = []
    for value in values:
        samples.append(places[value][seen[value] % len(places[value])])
        seen[value] += 1
    return samples


def _shared_columns(rows: Rows, samples: Rows, ignored: Collection[str]) -> Iterator[tuple[str, list[str], list[str]]]:
    """Yield a column of the file with its values and those of a column of the samples that it may repeat.

    Questions come first, because a number may have been given after the rows were shuffled.
    """
    theirs = {column: values for column in samples[0] if (values := _values(samples, column))}
    rows = list(map(_flattened, rows))
    usable = [column for column in rows[0] if column not in ignored and not _PREDICTION.fullmatch(column)]
    for column in sorted(usable, key=lambda column: not _QUESTION.fullmatch(column)):
        if own := _values(rows, column):
            named_alike = [other for other in theirs if other.casefold() == column.casefold()]
            others = [other for other in theirs if other not in named_alike and _QUESTION.fullmatch(column)]
            yield from ((column, own, theirs[other]) for other in named_alike + others)
            # A prompt may be a question inside a template, which is the same on every row.
            if _QUESTION.fullmatch(column) and len(set(own)) > 2:
                yield from (
                    (column, _without_common_affixes(own), _without_common_affixes(theirs[other]))
                    for other in named_alike + others
                )


def _without_common_affixes(texts: Sequence[str]) -> list[str]:
    """Return the texts without the start and the end that all of them share."""
    start = len(os.path.commonprefix(texts))  # noqa: RUF071
    end = len(os.path.commonprefix([text[start:][::-1] for text in texts]))  # noqa: RUF071
    return [text[start : len(text) - end] for text in texts]


def _flattened(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return a row with the fields of its `doc` or `metadata`, and with its last user turn as its `messages`."""
    nested = {
        key: item for name in ("doc", "metadata") if isinstance(row.get(name), dict) for key, item in row[name].items()
    }
    turns = row["messages"] if isinstance(row.get("messages"), list) else []
    asked = [turn.get("content") for turn in turns if isinstance(turn, dict) and turn.get("role") == "user"]
    return {**nested, **row, **({"messages": asked[-1]} if asked else {})}


def _values(rows: Rows, column: str) -> list[str] | None:
    """Return a column's values as text with single spaces, unless a row lacks one."""
    values = [row.get(column) for row in rows]
    if not all(isinstance(value, str | int) and not isinstance(value, bool) for value in values):
        return None
    return [" ".join(str(value).split()) for value in values]
