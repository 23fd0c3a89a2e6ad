"""The `openai` adapter's throughput, from task file to stored result, against a stub that answers in 100 ms.

    python -m benchmarks.served

The exit status is 1 if it is under 85% of the ideal, which is the concurrency divided by the latency.
"""

import asyncio
import json
import multiprocessing
import os
import socket
import sys
import tempfile
import time
from pathlib import Path

from aiohttp import web

import harness

SAMPLES, LATENCY, CONCURRENCY, FLOOR = 10_000, 0.1, 64, 0.85


def serve(listener: socket.socket) -> None:
    async def complete(request: web.Request) -> web.Response:
        content = (await request.json())["messages"][0]["content"]
        await asyncio.sleep(LATENCY)
        return web.json_response({"choices": [{"message": {"content": content}, "finish_reason": "stop"}]})

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete)])
    web.run_app(app, sock=listener, print=None, access_log=None)


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    multiprocessing.get_context("fork").Process(target=serve, args=(listener,), daemon=True).start()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.update(HARNESS_CACHE=name, OPENAI_API_KEY="")
        (folder / "rows.txt").write_text("".join(f"Question {n}\n" for n in range(SAMPLES)))
        spec = {"name": "echo", "kind": "generate", "dataset": "rows.txt", "metrics": "exact_match"}
        (folder / "task.yaml").write_text(json.dumps(spec | {"prompt": "{{ text }}", "references": "{{ text }}"}))
        model = f"openai:stub,base_url=http://127.0.0.1:{listener.getsockname()[1]},concurrency={CONCURRENCY}"
        harness.validate(folder / "task.yaml", model)  # Imports are not timed.
        start = time.perf_counter()
        (result,) = harness.run(folder / "task.yaml", model, out=folder / "results")
        seconds = time.perf_counter() - start
    share = SAMPLES / seconds / (CONCURRENCY / LATENCY)
    print(f"{SAMPLES} requests in {seconds:.1f} s: {SAMPLES / seconds:.0f} a second, {share:.0%} of the ideal")
    sys.exit(share < FLOOR or result.scores["exact_match"].value != 1)


if __name__ == "__main__":
    main()
