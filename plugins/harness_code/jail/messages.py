"""Defines what the pool and its servers send each other."""

from collections.abc import Sequence
from typing import NamedTuple

VERSION = 2
"""Raise it when a change can alter a verdict, which invalidates the cached ones."""

PASSED, WRONG_ANSWER, ERROR, TIMEOUT, CRASH = VERDICTS = ("passed", "wrong_answer", "error", "timeout", "crash")

MISSING_MODULE = "missing_module"
DISTURBED = "disturbed"
"""The machine may be to blame: it was overloaded, its disk was full, or a signal came at a bad time."""


class SandboxError(Exception):
    """A program could not be graded, through no fault of its own."""


class Settings(NamedTuple):
    timeout_seconds: float
    memory_bytes: int
    landlock_abi: int
    """This is the version of Landlock to use, or 0 for none."""
    seccomp: bool
    preloaded: Sequence[str] = ()
    """The server imports these modules once for all programs, which then share their state."""


class Program(NamedTuple):
    source: str
    tests: str
    entry_point: str | None = None


class Outcome(NamedTuple):
    verdict: str
    message: str = ""
    flag: str | None = None
