"""Worker processes that grade answers, each of which is replaced when an answer runs past its limit."""

import contextlib
import itertools
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import RunError

Question = Mapping[str, Any]
Verdict = dict[str, Any]
_ANSWERS_FOR_A_WORKER = 100
"""A worker takes about as long to start as so many answers take to grade."""
_MOST_WORKERS = 8
_BATCH = 64


class _Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def interrupt(self) -> None:
        """End the answer that another thread is waiting for."""
        if process := self._process:
            process.kill()

    def verdict(self, question: Question) -> Verdict:
        process = self._process = self._process or _started()
        assert process.stdin
        assert process.stdout
        process.stdin.write(json.dumps(question).encode() + b"\n")
        process.stdin.flush()
        has_references = json.loads(process.stdout.readline() or "null")
        verdict = has_references and json.loads(process.stdout.readline() or "null")
        if verdict is None:
            self._check_ending(process.wait())
            self.close()
        return verdict or ({"is_over_limit": True} if has_references else {"has_no_reference": True})

    @staticmethod
    def _check_ending(status: int) -> None:
        """Refuse to take a process that something else has killed for one whose answer took too long."""
        if sys.platform != "win32" and status in (-signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL, -signal.SIGHUP):
            raise RunError(f"the process that grades answers was killed by signal {-status}. Run again to resume.")

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with contextlib.suppress(OSError, ValueError):
                process.communicate()


def _started() -> "subprocess.Popen[bytes]":
    # With -P, no file beside the script or in the user's folder shadows a library.
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    environment = os.environ | {"PYTHONHASHSEED": "0"}  # SymPy's order of terms can depend on hashes.
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=environment,
            start_new_session=True,
        )
        assert process.stdout
        if not process.stdout.readline():
            process.communicate()
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise RunError(f"math-verify cannot start: {cause}")
    return process


def verdicts(questions: Sequence[Question]) -> Iterator[dict[int, Verdict]]:
    """Yield batches of verdicts by the index of their questions."""
    count = min(os.cpu_count() or 1, _MOST_WORKERS, 1 + len(questions) // _ANSWERS_FOR_A_WORKER)
    workers = [_Worker() for _ in range(count)]
    idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def ask(question: Question) -> Verdict:
        worker = idle.get()
        try:
            return worker.verdict(question)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(count)
    try:
        answers = enumerate(threads.map(ask, questions))
        while batch := dict(itertools.islice(answers, _BATCH)):
            yield batch
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.interrupt()
        threads.shutdown()
        for worker in workers:
            worker.close()
