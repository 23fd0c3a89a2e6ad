"""An OpenAI-compatible server on loopback, whose replies the test decides."""

import asyncio
import contextlib
import inspect
import threading

from aiohttp import web

from harness import GenerationRequest
from harness_openai.adapter import ServedModel
from harness_openai.options import ServerOptions
from support.files import task


def prompt_of(body):
    return body["messages"][-1]["content"] if "messages" in body else body["prompt"]


def numbers(count, **keys):
    """Write a task whose prompts are "Say 0", "Say 1" and so on."""
    return task(rows=[{"n": n} for n in range(count)], prompt="Say {{ n }}", references="{{ n }}", **keys)


def says_it(body, request=None):
    """Answer a prompt of ``numbers`` rightly."""
    return prompt_of(body).split()[-1]


def reply(body, text, finish_reason="stop", **more):
    content = {"message": {"role": "assistant", "content": text, **more}} if "messages" in body else {"text": text}
    return {
        "choices": [{"index": 0, "finish_reason": finish_reason, **content}],
        "usage": {"prompt_tokens": len(prompt_of(body).split()), "completion_tokens": 1},
    }


def refusal(status, message="no", headers=None, **fields):
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


class Stub:
    """``answer(body, request)`` gives a text, a JSON reply or a response, and may be a coroutine."""

    def __init__(self, answer):
        self.answer = answer
        self.models = None
        self.bodies, self.keys = [], set()
        self.busy = self.busiest = 0

    def model(self, options=""):
        return f"openai:m,base_url={self.url}" + (f",{options}" if options else "")

    async def _complete(self, request):
        self.bodies.append(body := await request.json())
        self.keys.add(request.headers.get("Authorization"))
        self.busy += 1
        self.busiest = max(self.busiest, self.busy)
        try:
            found = self.answer(body, request)
            found = await found if inspect.isawaitable(found) else found
        finally:
            self.busy -= 1
        found = reply(body, found) if isinstance(found, str | None) else found
        return web.json_response(found) if isinstance(found, dict | list) else found

    async def _list(self, request):
        self.keys.add(request.headers.get("Authorization"))
        return web.json_response({"data": self.models}) if self.models else refusal(404)


@contextlib.contextmanager
def serving(answer):
    stub, app, loop = Stub(answer), web.Application(), asyncio.new_event_loop()
    app.add_routes([web.post(f"/v1/{path}completions", stub._complete) for path in ("", "chat/")])
    app.add_routes([web.get("/v1/models", stub._list)])
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    stub.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield stub
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class _Resources:
    """The little that the adapter needs of the harness, with a mapping in place of the cache."""

    is_from_file = False

    def __init__(self, memory):
        self._memory = memory

    def remembered(self, key, value):
        if value is not None:
            self._memory[repr(key)] = value
        return self._memory.get(repr(key))


def served_model(url, name="m", memory=None, **options):
    """Return the adapter, ready for requests. Adapters that share a ``memory`` are like runs that share a cache."""
    model = ServedModel(name, ServerOptions(base_url=url, **options))
    model.identify(_Resources({} if memory is None else memory))
    return model


def generated(model, prompt, **settings):
    [batch] = model.generate([GenerationRequest(prompt, **settings)])
    return batch[0]
