"""Passes a child's verdict through shared memory, which a program cannot close, flood or print to."""

import json
import mmap
import os

from .messages import DISTURBED, ERROR, MISSING_MODULE, PASSED, WRONG_ANSWER, Outcome

_BYTES = 3072
_FLAGS = (None, MISSING_MODULE, DISTURBED)


class Report:
    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, _BYTES)
        self._token = os.urandom(16)

    def write(self, failure: Outcome | None) -> None:
        self._memory.write(json.dumps(failure[:3]).encode() if failure else self._token)

    def read(self) -> Outcome | None:
        """Return the child's outcome, or None if it wrote nothing that makes sense. Only the token makes a pass."""
        if self._memory[: len(self._token)] == self._token:
            return Outcome(PASSED)
        try:
            verdict, message, flag = json.loads(self._memory[:].rstrip(b"\0"))
        except (ValueError, TypeError, RecursionError):
            return None
        printable = str(message).encode(errors="backslashreplace").decode()
        return Outcome(verdict, printable, flag) if verdict in (WRONG_ANSWER, ERROR) and flag in _FLAGS else None
