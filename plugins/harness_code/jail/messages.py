"""Defines what the pool and its servers send each other."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, NamedTuple

VERSION = 2
"""Raise it when a change can alter a verdict, which invalidates the cached ones."""

PASSED, WRONG_ANSWER, ERROR, TIMEOUT, CRASH = VERDICTS = ("passed", "wrong_answer", "error", "timeout", "crash")
COMPILE_ERROR = "compile_error"

COMMAND, MAIN, CALL, QUERY = "command", "main", "call", "query"
FILE_BYTES = 64 * 2**20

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
    why_no_listener: str = ""
    """If this is set, the seccomp filter cannot refer calls to the server, and must decide each by itself."""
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
    details: Mapping[str, Any] | None = None


class Step(NamedTuple):
    """One process with standard streams. Its verdict is `passed` if it exits with status 0."""

    kind: str
    arguments: Sequence[Any]
    """A command's words, or else the arguments of the function that runs this kind of step."""
    seconds: float
    memory_bytes: int
    stdin: bytes = b""
    files: Mapping[str, str] | None = None
    """The folder starts with only these. If this is None, it stays as the step before left it."""
    readable: Sequence[str] = ()
    environment: Mapping[str, str] | None = None
    stack_bytes: int = 8 * 2**20
    reserves_memory: bool = False


class Ran(NamedTuple):
    outcome: Outcome
    stdout: bytes
    stderr: str


Job = Generator[Step, Ran, Outcome]
"""The grading of one program. It runs in the harness, so what it expects never enters the sandbox."""
