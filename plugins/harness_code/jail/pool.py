"""Grades programs in parallel, on servers that start when they are needed."""

import json
import marshal
import os
import selectors
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import folder
from .messages import PASSED, Job, Outcome, Program, Ran, SandboxError, Settings, Step
from .streams import Streams

# Loads this package under a name of its own: its parent would import the harness.
_BOOT = """
import sys
package = sys.modules["_jail"] = type(sys)("_jail")
package.__path__ = [sys.argv.pop()]
from _jail.server import main
main()
"""
_ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "USER": "sandbox",
    "LOGNAME": "sandbox",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    # By default, threads and their heaps grow in number with the cores, and would exhaust a program's limits.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_ARENA_MAX": "1",
}
_KNOWN_GOOD = Program(
    "import array, bisect, colorsys\ndef echo(text):\n    with open('note', 'w') as file:\n"
    "        file.write(text)\n    return open('note').read()",
    "assert echo('well') == 'well'",
    "echo",
)
_STOP_SECONDS = 30
_MAX_REPLY_BYTES = 2**16

Work = Program | Callable[[], Job]
"""A Python program with its tests, or a function that starts a job of several steps."""


class Pool:
    def __init__(self, settings: Settings, workers: int) -> None:
        self._settings = settings
        self._size = workers
        self._workers: list[_Worker] = []

    def grade(self, programs: Sequence[Work]) -> Generator[tuple[int, Outcome], None, None]:
        """Yield each program's index and outcome as it ends."""
        try:
            self._grow(min(self._size, len(programs)))
            yield from self._distribute(programs)
        except BaseException:
            self.close()  # Or a later call would take the answers to this one's programs.
            raise

    def close(self) -> None:
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.stop()
        for worker in workers:
            worker.join()

    def _grow(self, size: int) -> None:
        started = len(self._workers)
        for _ in range(started, size):
            self._workers.append(_Worker(self._settings))
            self._workers[-1].start(_KNOWN_GOOD)
        for worker in self._workers[started:]:
            outcome = worker.advance()
            assert outcome
            if outcome.verdict != PASSED:
                raise SandboxError(f"a correct program got the verdict {outcome.verdict} ({outcome.message})")

    def _distribute(self, programs: Sequence[Work]) -> Generator[tuple[int, Outcome], None, None]:
        waiting = deque(range(len(programs)))
        with selectors.DefaultSelector() as busy:

            def dispatch(worker: _Worker) -> None:
                if waiting:
                    worker.start(programs[waiting[0]])
                    busy.register(worker.replies, selectors.EVENT_READ, (worker, waiting.popleft()))

            for worker in self._workers:
                dispatch(worker)
            while busy.get_map():
                for key, _ in busy.select():
                    worker, index = key.data
                    if outcome := worker.advance():
                        busy.unregister(worker.replies)
                        dispatch(worker)
                        yield index, outcome


class _Worker:
    """Runs a server in a fresh interpreter, and never in a fork of the harness, whose memory holds API keys."""

    def __init__(self, settings: Settings) -> None:
        self._home = Path(tempfile.gettempdir(), f"harness-code-{os.urandom(8).hex()}")
        # Some builds of Python cannot start without their library path.
        inherited = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        self._job: Job | None = None
        self._streams = Streams()
        arguments = json.dumps([settings, self._streams.descriptors]), str(Path(__file__).resolve().parent)
        self._process = subprocess.Popen(
            [sys.executable, "-s", "-P", "-c", _BOOT, *arguments],
            pass_fds=self._streams.descriptors,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd="/",
            env=_ENVIRONMENT | inherited | {"HOME": str(self._home), "TMPDIR": str(self._home)},
            start_new_session=True,  # It must outlive a killed harness for long enough to clean up.
        )
        assert self._process.stdin
        assert self._process.stdout
        assert self._process.stderr
        self._requests, self.replies, self._errors = self._process.stdin, self._process.stdout, self._process.stderr

    def start(self, work: Work) -> None:
        if isinstance(work, Program):
            self._job = None
            self._write((False, *work))
        else:
            self._job = work()
            self._send(next(self._job))

    def advance(self) -> Outcome | None:
        """Read the server's reply. Return the outcome, or else start the job's next step."""
        outcome = self._receive()
        if self._job is None:
            return outcome
        try:
            self._send(self._job.send(Ran(outcome, self._streams.output(), self._streams.errors())))
        except StopIteration as end:
            return Outcome(*end.value)
        return None

    def _send(self, step: Step) -> None:
        self._streams.set_input(step.stdin)
        self._write((True, *step._replace(stdin=b"")))

    def _receive(self) -> Outcome:
        if not (reply := os.read(self.replies.fileno(), _MAX_REPLY_BYTES)):
            stderr = self._errors.read().decode(errors="replace").strip().splitlines()
            raise SandboxError(stderr[-1] if stderr else f"a worker ended with status {self._process.wait()}")
        try:
            return Outcome(*marshal.loads(reply))
        except (EOFError, ValueError, TypeError):
            raise SandboxError(f"a worker printed {reply[:80]!r}") from None

    def stop(self) -> None:
        """Tell the server to stop. Closing the pipe is not enough, since a fork of the harness may hold it open."""
        self._write(())
        with suppress(BrokenPipeError):
            self._requests.close()

    def join(self) -> None:
        with self._process, suppress(subprocess.TimeoutExpired):
            try:
                self._process.wait(_STOP_SECONDS)
            finally:
                self._process.kill()
        self._streams.close()
        folder.remove(self._home)

    def _write(self, request: tuple[Any, ...]) -> None:
        with suppress(BrokenPipeError):  # `_receive` says why the server ended.
            self._requests.write(marshal.dumps(request))
            self._requests.flush()
