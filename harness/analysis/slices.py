"""A stored run's scores for each value of a column of its data."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from harness.api.errors import InputError, suggest
from harness.result.schema import Estimate, Result
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.recompute import Line
from harness.scoring.summarize import Summary

MOST_SLICES = 1000
_EMPTY = "(empty)"
_ABSENT = object()


def slices(result: Result, column: str) -> dict[str, dict[str, Estimate]]:
    """Return what the run's `groups` would be, had the task grouped by this column. No metric measures again."""
    members = _members(result, column)
    found: dict[str, dict[str, Estimate]] = {name: {} for name in members}
    metrics = StoredMetrics()
    for record in (each for each in result.metrics if each.scores):
        stored = metrics.of(result, record)
        for name, lines in members.items():
            clusters = [line.get("cluster") for line in lines]
            summary = Summary(stored.metric, stored.rows(lines), clusters, record.intervals_version)
            for score in record.scores:
                signature = result.scores[score].signature
                found[name][score] = Estimate(**summary.estimate(stored.scores[score]), signature=signature)
    return found


def _members(result: Result, column: str) -> dict[str, list[Line]]:
    values, columns = [], dict[str, None]()
    for record in result.samples():
        row = ({"group": record["group"]} if "group" in record else {}) | record.get("row", {})
        columns |= dict.fromkeys(row)
        values.append(_value(row, column))
    if all(value is _ABSENT for value in values):
        raise InputError(f"{result.path}: its data has no column {column!r}. {suggest(column, columns)}")
    members: dict[str, list[Line]] = defaultdict(list)
    for value, line in zip(values, result.statistics(), strict=True):
        # A sample with a list of values, such as tags, is in the slice of each.
        for name in dict.fromkeys(map(_name, value if isinstance(value, list) and value else [value])):
            members[name].append(line)
    if len(members) > MOST_SLICES:
        raise InputError(f"{column} has {len(members):,} values. Name a column with at most {MOST_SLICES:,}.")
    return dict(sorted(members.items(), key=lambda item: _order(item[0])))


def _value(row: Mapping[str, Any], column: str) -> object:
    """Return a column's value. A dot leads into a nested object, and letter case counts only between two names."""
    if column in row:
        return row[column]
    if len(alike := [name for name in row if name.strip().casefold() == column.strip().casefold()]) == 1:
        return row[alike[0]]
    outer, dot, inner = column.partition(".")
    return _value(nested, inner) if dot and isinstance(nested := _value(row, outer), dict) else _ABSENT


def _name(value: object) -> str:
    if value is _ABSENT or value is None or value == []:
        return _EMPTY
    return (value.strip() or _EMPTY) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _order(name: str) -> tuple[bool, float, str]:
    is_number = name.removeprefix("-").replace(".", "", 1).isdecimal()
    return not is_number, float(name) if is_number else 0, name
