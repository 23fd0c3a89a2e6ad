"""The child process. It reads one call as JSON from each line of its input, and answers with one line."""

import contextlib
import json
import os
import select
import signal
import sys
import threading
from typing import Any, TextIO

from harness import InputError


def _supervise(replies: TextIO) -> None:
    """Fork, and return in the new process. This one stays to end the whole group when either side has gone.

    A thread in the worker could not do that, since a task that hangs in C code never lets it run.
    """
    if not (worker := os.fork()):
        return

    def kill_on_hangup() -> None:
        poll = select.poll()
        poll.register(0, select.POLLHUP)
        poll.poll()
        os.kill(worker, signal.SIGKILL)

    threading.Thread(target=kill_on_hangup, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
    with contextlib.suppress(OSError):
        print("\n" + json.dumps({"exit": status}), file=replies, flush=True)
    os.killpg(os.getpid(), signal.SIGKILL)  # The parent made this process the leader of a group of its own.


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    return sorted(value, key=str) if isinstance(value, set | frozenset) else str(value)


def main() -> None:
    # A task may print, or ask for a keystroke, so the standard streams are not the channel.
    calls, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    if sys.platform != "win32":
        _supervise(replies)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    from harness_lm_eval.bridge import Bridge
    from harness_lm_eval.environment import explain

    bridge = Bridge()
    for line in calls:
        method, arguments = json.loads(line)
        try:
            reply = json.dumps({"value": getattr(bridge, method)(**arguments)}, default=_as_json)
        except InputError as error:
            reply = json.dumps({"refusal": str(error)})
        except (Exception, SystemExit) as error:
            reply = json.dumps({"error": explain(error)})
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
