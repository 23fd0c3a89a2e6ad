"""The standard streams of a worker's steps, as files that the pool fills and reads.

The server never reads them. So no child can find, in the memory that it inherits, what another program printed.
"""

import os
import tempfile
from typing import IO

_ERROR_BYTES = 2**16


def _new_file(name: str) -> IO[bytes]:
    # Landlock lets a program open /dev/stdin only if it is in memory.
    return os.fdopen(os.memfd_create(name), "r+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()


class Streams:
    def __init__(self) -> None:
        self._files = [_new_file(name) for name in ("stdin", "stdout", "stderr")]
        self.descriptors = [file.fileno() for file in self._files]

    def set_input(self, data: bytes) -> None:
        os.ftruncate(self.descriptors[0], 0)
        with memoryview(data) as view:
            written = 0
            while written < len(view):
                written += os.pwrite(self.descriptors[0], view[written:], written)

    def output(self) -> bytes:
        return os.pread(self.descriptors[1], os.fstat(self.descriptors[1]).st_size, 0)

    def errors(self) -> str:
        """Return the error output, or its beginning and end if it is long."""
        descriptor = self.descriptors[2]
        size = os.fstat(descriptor).st_size
        start = os.pread(descriptor, _ERROR_BYTES, 0)
        return (start + os.pread(descriptor, _ERROR_BYTES, max(len(start), size - _ERROR_BYTES))).decode(
            errors="replace"
        )

    def close(self) -> None:
        for file in self._files:
            file.close()
