"""Starting the child process, calling it, and noticing that it has died or hangs."""

import contextlib
import json
import logging
import math
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from typing import Any

from harness import InputError, RunError

_log = logging.getLogger("harness.lm_eval")
_TIMEOUT_VARIABLE = "HARNESS_LM_EVAL_TIMEOUT"
_USUAL_TIMEOUT_SECONDS = 600
_NOTICE_SECONDS = 30
_TAIL_BYTES = 2000


class ChildLostError(RunError):
    """The process has gone, with the tasks that it had loaded."""


def _timeout() -> float:
    given = os.environ.get(_TIMEOUT_VARIABLE) or _USUAL_TIMEOUT_SECONDS
    with contextlib.suppress(ValueError):
        if 0 < float(given) <= math.inf:
            return float(given)
    raise InputError(f"{_TIMEOUT_VARIABLE} is a number of seconds, such as {_USUAL_TIMEOUT_SECONDS}; not {given!r}.")


class Child:
    def __init__(self, *, in_empty_folder: bool) -> None:
        """Some tasks load a metric by a name such as `bleu`, and would run ./bleu/bleu.py if it were there."""
        self._timeout = _timeout()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        self._folder = tempfile.TemporaryDirectory() if in_empty_folder else None
        # A prompt may list a set. TQDM_POSITION has downloads show their progress even in a file.
        environment = {"PYTHONHASHSEED": "0"} | os.environ | {"TQDM_POSITION": "-1", "PYTHONUNBUFFERED": "1"}
        # With -P, no file in the working folder shadows a library.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "harness_lm_eval.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env=environment,
            cwd=self._folder.name if self._folder else None,
            start_new_session=True,
        )
        self._replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, doing: str, method: str, **arguments: Any) -> Any:
        """Call a method of `Bridge`. ``doing`` says what it does, for messages."""
        line = json.dumps([method, arguments]).encode() + b"\n"
        threading.Thread(target=self._exchange, args=(line,), daemon=True).start()
        reply = self._reply(doing)
        if "refusal" in reply:
            raise InputError(reply["refusal"])
        if "error" in reply:
            raise RunError(reply["error"])
        if "value" not in reply:
            raise self._lost(f"{_ending(reply.get('exit'))} while {doing}.")
        return reply["value"]

    def _exchange(self, line: bytes) -> None:
        """Write and read on a thread, since either would wait for ever on a child that hangs."""
        assert self._process.stdin
        assert self._process.stdout
        reply = b"{}"
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(line)
            self._process.stdin.flush()
        with contextlib.suppress(OSError, ValueError):
            reply = next((each for each in self._process.stdout if each.endswith(b"}\n")), reply)
        self._replies.put(reply)

    def _reply(self, doing: str) -> dict[str, Any]:
        started = last_sign = time.monotonic()
        written, has_said = 0, False
        while True:
            with contextlib.suppress(queue.Empty):
                reply = self._replies.get(timeout=0.5)
                try:
                    return dict(json.loads(reply))
                except ValueError:  # It died in the middle of the line.
                    return {}
            now, size = time.monotonic(), os.fstat(self._output.fileno()).st_size
            if size != written:
                written, last_sign = size, now
            if now - last_sign > self._timeout:
                raise self._lost(
                    f"showed no progress for {self._timeout:g} s while {doing}, and was stopped. If it needs longer, "
                    f"set {_TIMEOUT_VARIABLE} to more seconds."
                )
            if now - started > _NOTICE_SECONDS and not has_said:
                has_said = True
                _log.info("lm-eval is still %s", doing)

    def _lost(self, what: str) -> ChildLostError:
        self._output.seek(max(0, os.fstat(self._output.fileno()).st_size - _TAIL_BYTES))
        lines = [line.strip() for line in self._output.read().decode(errors="replace").splitlines()]
        last = next((line for line in reversed(lines) if line and "%|" not in line and line != "\x1b[A"), None)
        self.close()
        return ChildLostError(f"lm-eval's process {what}" + (f" Its last words: {last[:300]}" if last else ""))

    def close(self) -> None:
        process = self._process
        assert process.stdin
        assert process.stdout
        if self._output.closed:
            return
        # Closing the raw pipe waits for no thread. The child then ends itself and all that it started.
        process.stdin.raw.close()  # type: ignore[attr-defined]
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)
        if sys.platform == "win32":
            process.kill()
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.raw.close()  # type: ignore[attr-defined]
        self._output.close()
        if self._folder:
            self._folder.cleanup()


def _ending(status: int | None) -> str:
    if status is None:
        return "ended"
    if status < 0:
        return f"was killed by signal {-status}" + (", perhaps for lack of memory," if status == -9 else "")
    return f"exited with status {status}"
