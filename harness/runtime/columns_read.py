"""Tracking which columns of the data a metric reads through `Sample.row`.

A task's fingerprint covers what its templates use, and not the rest of a row. A score that depends on the rest compares
with another only if those columns were the same, so the result stores their hashes.
"""

from collections.abc import Sequence
from typing import Any

from harness.api.sample import Sample, copied
from harness.digest import digest


class ColumnsRead:
    """The columns that one metric has read so far."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._is_all = False

    def add(self, name: object) -> None:
        self._names.add(str(name))

    def add_all(self) -> None:
        self._is_all = True

    def watching(self, sample: Sample) -> Sample:
        """Return the sample with a row that reports here what is read of it."""
        return copied(sample, row=_WatchedRow(sample.row, self)) if sample.row else sample

    def hashes(self, samples: Sequence[Sample]) -> dict[str, str]:
        """Return a short hash of each column that was read, over all the samples."""
        names = self._names | ({name for sample in samples for name in sample.row} if self._is_all else set())
        return {name: digest([sample.row.get(name) for sample in samples])[:16] for name in sorted(names)}


def with_plain_row(sample: Sample) -> Sample:
    """Return a sample whose row can be hashed or copied without that counting as a metric's reading."""
    row = sample.row
    return copied(sample, row=dict(dict.items(row))) if isinstance(row, _WatchedRow) else sample


def _reading_one(method: Any) -> Any:
    def read(row: "_WatchedRow", name: object, *rest: object) -> Any:
        row.read.add(name)
        return method(row, name, *rest)

    return read


def _reading_all(method: Any) -> Any:
    def read(row: "_WatchedRow", *arguments: object) -> Any:
        row.read.add_all()
        return method(row, *arguments)

    return read


class _WatchedRow(dict[str, Any]):
    __slots__ = ("read",)

    def __init__(self, row: Any = (), read: ColumnsRead | None = None) -> None:
        super().__init__(row)
        self.read = read or ColumnsRead()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the row as a plain dictionary, so that a copy such as a worker's is not watched."""
        return dict, (list(dict.items(self)),)

    __getitem__, __contains__, get = map(_reading_one, (dict.__getitem__, dict.__contains__, dict.get))
    __iter__, __repr__, __or__ = map(_reading_all, (dict.__iter__, dict.__repr__, dict.__or__))
    items, values, copy = map(_reading_all, (dict.items, dict.values, dict.copy))
