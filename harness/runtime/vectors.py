"""Token vectors that one command has computed. They are too large for the cache, or to hold in memory."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Hashable
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
_MAX_BYTES = 8 * 2**30


class VectorStore:
    """An unnamed file, which goes when the process does. What no longer fits is left to be computed again."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        self._places: dict[Hashable, tuple[int, tuple[int, ...]]] = {}
        self._size = 0
        self._opened = contextlib.ExitStack()

    @functools.cached_property
    def _file(self) -> IO[bytes]:
        return self._opened.enter_context(tempfile.TemporaryFile(dir=self._folder))

    @functools.cached_property
    def _capacity(self) -> int:
        return min(_MAX_BYTES, shutil.disk_usage(self._folder).free // 2)

    def get(self, key: Hashable) -> Array | None:
        if key not in self._places:
            return None
        start, shape = self._places[key]
        self._file.seek(start)
        return np.fromfile(self._file, np.float32, int(np.prod(shape))).reshape(shape)

    def put(self, key: Hashable, vectors: Array) -> None:
        if self._size + vectors.nbytes <= self._capacity:
            self._file.seek(self._size)
            vectors.tofile(self._file)
            self._places[key] = self._size, vectors.shape
            self._size += vectors.nbytes

    def close(self) -> None:
        self._opened.close()
