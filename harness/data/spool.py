"""Keeping long texts on disk until they are read, since many long draws do not fit in memory."""

import contextlib
import functools
import hashlib
import secrets
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, TypeVar, overload

from harness.api.errors import RunError

Item = TypeVar("Item")
Source = TypeVar("Source")
_LONG_TEXT = 1000


class Spool:
    """An unnamed file of texts. A short ticket, which no other text can equal, stands for each."""

    def __init__(self) -> None:
        self._key = secrets.token_bytes(16)
        self._places: dict[str, tuple[int, int]] = {}
        self._size = 0
        self._opened = contextlib.ExitStack()

    @functools.cached_property
    def _file(self) -> IO[bytes]:
        return self._opened.enter_context(tempfile.TemporaryFile())

    def __contains__(self, ticket: str) -> bool:
        return ticket in self._places

    def put(self, value: Any) -> Any:
        """Return a text, or nested lists of them, with tickets in place of the long ones. Equal texts get one."""
        if isinstance(value, list):
            return list(map(self.put, value))
        if not isinstance(value, str) or len(value) < _LONG_TEXT:
            return value
        data = value.encode(errors="surrogatepass")
        if (ticket := hashlib.sha256(self._key + data).hexdigest()) not in self._places:
            try:
                self._file.seek(self._size)
                self._file.write(data)
                self._file.flush()
            except OSError as error:
                raise RunError(
                    f"cannot keep the long outputs in {tempfile.gettempdir()}: {error.strerror}. Free some space "
                    "there, or set TMPDIR to another folder."
                ) from error
            self._places[ticket] = self._size, len(data)
            self._size += len(data)
        return ticket

    def get(self, ticket: str) -> str:
        start, size = self._places[ticket]
        self._file.seek(start)
        return self._file.read(size).decode(errors="surrogatepass")

    def close(self) -> None:
        with contextlib.suppress(OSError):  # What a full disk did not take is no longer wanted.
            self._opened.close()


class Lazy(Sequence[Item]):
    """A sequence whose items are made each time that they are read, and are not kept."""

    def __init__(self, make: Callable[[Any], Item], sources: Sequence[Any]) -> None:
        self._make, self._sources = make, sources

    def __len__(self) -> int:
        return len(self._sources)

    def __iter__(self) -> Iterator[Item]:
        return map(self._make, self._sources)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> list[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | list[Item]:
        if isinstance(index, slice):
            return list(map(self._make, self._sources[index]))
        return self._make(self._sources[index])


def mapped(make: Callable[[Source], Item], sources: Sequence[Source]) -> Sequence[Item]:
    """Return what is made of each source, which is as lazy as the sources are."""
    return Lazy(make, sources) if isinstance(sources, Lazy) else tuple(map(make, sources))
