"""The `openai` adapter's generation, against stubs."""

import asyncio
import base64
import itertools
import os
import random
import signal
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web

import harness
from harness_openai import connection
from support.command import cli, start
from support.files import write
from support.stub_server import numbers, refusal, reply, says_it, serving

KEY = "sk-test-0123456789"


def test_2000_samples_survive_a_server_that_fails_one_request_in_five(serve):
    tries, answered, faults = Counter(), Counter(), Counter()

    async def answer(body, request):
        tries[n := says_it(body)] += 1
        luck = random.Random(f"{n} {tries[n]}")
        fault = luck.choice(["429", "500", "reset", "stall", "null", "json"]) if luck.random() < 0.2 else None
        faults[fault] += 1
        if fault == "stall":
            await asyncio.sleep(60)
        elif fault == "reset":
            request.transport.abort()
        elif fault is None:
            answered[n] += 1
        return {
            "429": refusal(429, headers={"Retry-After": "0.01"}),
            "500": refusal(500),
            "null": None,
            "json": web.Response(text='{"choices": [{"mess'),
        }.get(fault, n)

    stub = serve(answer)
    (result,) = harness.run(numbers(2000), stub.model("concurrency=64,timeout=2"))
    assert [sample["outputs"] for sample in result.samples()] == [[str(n)] for n in range(2000)]
    assert set(answered.values()) == {1}
    assert (len(faults), min(faults.values()) > 50, stub.busiest <= 64) == (7, True, True)


def test_concurrency_is_used_and_bounded(serve):
    async def answer(body, request):
        while stub.busiest < 5:
            await asyncio.sleep(0.001)
        return "1"

    stub = serve(answer)
    harness.run(numbers(40), stub.model("concurrency=5"))
    assert stub.busiest == 5


def test_what_is_sent(serve):
    stub = serve(says_it)
    settings = {"max_tokens": 7, "stop": list("abcd3"), "temperature": 0.5, "samples": 2}
    (result,) = harness.run(numbers(4, generation=settings, fewshot=1), stub.model("system=Be brief"))
    body = next(dict(each) for each in stub.bodies if says_it(each) == "2")
    assert [(each["role"], each["content"]) for each in body.pop("messages")] == [
        ("system", "Be brief"), ("user", "Say 0"), ("assistant", "0"), ("user", "Say 2"),
    ]  # fmt: skip
    assert 0 <= body.pop("seed") < 2**31
    assert body == {"model": "m", "max_tokens": 7, "temperature": 0.5, "top_p": 1}
    assert len({each["seed"] for each in stub.bodies}) == 8
    assert list(result.samples())[3]["outputs"] == ["", ""]  # The stop strings are applied here.


def test_a_known_servers_own_sampling_defaults_are_turned_off(serve):
    stub = serve(says_it)
    stub.models = [{"id": "any.gguf", "owned_by": "llamacpp"}]
    harness.run(numbers(1), stub.model("""chat=false,extra='{"seed": null, "min_p": 0.1}'"""))
    assert stub.bodies == [
        {"model": "m", "prompt": "Say 0", "max_tokens": 256, "temperature": 0, "top_p": 1}
        | {"top_k": 0, "min_p": 0.1, "repeat_penalty": 1}
    ]


def test_tokens_are_counted_and_paid_for_once_even_with_the_server_gone():
    with serving(says_it) as stub:
        stub.models = [{"id": "m", "root": "weights"}]
        first = harness.run(numbers(5), stub.model(), limit=3)[0]
        second = harness.run(numbers(5), stub.model("concurrency=2"))[0]
    third = harness.run(numbers(5), stub.model())[0]
    assert len(stub.bodies) == 5
    assert [list(each.usage["openai:m"].values()) for each in (first, second, third)] == [
        [6, 3, 6, 3], [10, 5, 4, 2], [10, 5, 0, 0],
    ]  # fmt: skip
    assert "cannot reach" in cli("run", numbers(6), "--model", stub.model()).stderr


def test_a_server_that_is_loading_other_weights_does_not_pass_for_the_last_ones(serve):
    stub = serve(says_it)
    stub.models = [{"id": "m", "owned_by": "llamacpp", "meta": {"n_params": 135}}]
    harness.run(numbers(1), stub.model())
    stub.models[0]["meta"] = None
    with pytest.raises(harness.RunError, match="does not say which weights"):
        harness.run(numbers(1), stub.model())


def test_other_weights_behind_one_name_get_no_stale_answer(serve):
    stub = serve(says_it)
    for number, size in enumerate((135, 135, 360)):
        stub.models = [{"id": "model.gguf", "created": number, "meta": {"n_params": size}}]
        harness.run(numbers(1), stub.model())
    assert len(stub.bodies) == 2


@pytest.mark.parametrize(
    ("fatal", "words"),
    [
        (lambda: refusal(429, type="insufficient_quota", code="credit_balance_exhausted"), "the quota is used up"),
        (lambda: refusal(401, f"Incorrect key {KEY}"), "Check the key in the environment variable OPENAI_API_KEY"),
        (lambda: refusal(403, "Your API key is blocked"), "Check the key in the environment variable OPENAI_API_KEY"),
        (lambda: refusal(200, "Out of credit", code=402), "the quota is used up"),
        (lambda: refusal(429, headers={"Retry-After": "3600"}), "a wait of 3600 s"),
        (lambda: refusal(404), "Check the model's name"),
        (lambda: web.Response(status=307, headers={"Location": "/v1/completions"}), "HTTP 307"),
    ],
)
def test_what_no_retry_can_mend_stops_the_run_and_loses_nothing(serve, monkeypatch, fatal, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    stub = serve(lambda body, request: fatal() if len(stub.bodies) > 10 else says_it(body))
    outcome = cli("run", numbers(100), "--model", stub.model("concurrency=4"))
    assert (outcome.exit_code, words in outcome.stderr, KEY in outcome.stderr) == (1, True, False)
    assert len(stub.bodies) <= 14
    stub.answer = says_it
    assert harness.run(numbers(100), stub.model())[0].cache["computed"] == 90


def test_a_server_that_only_fails_is_given_up_on(serve):
    stub = serve(lambda body, request: refusal(503))
    assert "keeps failing" in cli("run", numbers(500), "--model", stub.model("retries=1")).stderr
    assert len(stub.bodies) < 50


@pytest.mark.parametrize("interruption", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_pays_again_only_for_what_was_in_flight(serve, interruption):
    async def answer(body, request):
        if len(stub.bodies) == 30:
            await asyncio.sleep(1)
            process.send_signal(interruption)
        return says_it(body) if len(stub.bodies) < 30 else await asyncio.sleep(60)

    stub = serve(answer)
    process = start("run", numbers(50), "--model", stub.model("concurrency=1"))
    process.communicate(timeout=120)
    stub.answer = says_it
    assert harness.run(numbers(50), stub.model())[0].cache == {"reused": 29, "computed": 21}


def test_odd_replies_are_kept_with_their_reason_and_counted(serve):
    def answer(body, request):
        return [
            None,
            reply(body, None, refusal="I cannot."),
            reply(body, "2", "length"),
            reply(body, None, "content_filter"),
            refusal(400, "The prompt is too long"),
            reply(body, "5", reasoning_content="Say 4? No."),
        ][int(says_it(body))]

    model = serve(answer).model()
    (result,) = harness.run(numbers(6), model)
    assert harness.run(numbers(6), model)[0].cache == {"reused": 4, "computed": 2}
    samples = list(result.samples())
    assert [each["scores"]["exact_match"] for each in samples] == [0, 0, 1, 0, None, 1]
    assert result.counts.keys() >= {f"finish_{x}" for x in ("no_content", "refusal", "length", "content_filter")}
    assert (samples[1]["outputs"], samples[4]["error"]) == (["I cannot."], "HTTP 400: The prompt is too long.")


def test_max_tokens_past_the_window_is_refused_before_any_request(serve):
    stub = serve(says_it)
    stub.models = [{"id": "m", "max_model_len": 200}]
    assert "no room in the window of 200" in cli("run", numbers(1), "--model", stub.model()).stderr
    assert stub.bodies == []


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, 1.5),
        ({"retry-after": "Sat, 01 Jan 2000 00:00:00 GMT"}, 0),
        ({}, 0.001),
    ],
)
def test_the_wait_that_a_server_asks_for_is_kept(serve, monkeypatch, headers, wait):
    waits, count, real = [], itertools.count(), asyncio.wait_for
    monkeypatch.setattr(connection.asyncio, "wait_for", lambda work, seconds: waits.append(seconds) or real(work, 0))
    harness.run(numbers(1), serve(lambda body, request: "0" if next(count) else refusal(429, headers=headers)).model())
    assert waits == [pytest.approx(wait, abs=0.0003)]


def test_it_works_inside_a_running_event_loop(serve):
    async def notebook():
        return harness.run(numbers(2), model)[0].scores["exact_match"].value

    model = serve(says_it).model()
    assert asyncio.run(notebook()) == 1


def test_the_key_is_sent_and_stored_nowhere(serve, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    stub = serve(lambda body, request: refusal(400, f"Bad {KEY}") if says_it(body) == "0" else "1")
    outcome = cli("run", numbers(40), "--model", stub.model("api_key_env=MY_KEY"))
    assert (outcome.exit_code, stub.keys) == (0, {f"Bearer {KEY}"})
    assert [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    "options",
    ["base_url=URL,api_key=KEY", "base_url=URL,api_key_env=KEY", "base_url=URL?key=KEY", "base_url=http://u:KEY@HOST"],
)
def test_a_key_anywhere_but_the_environment_is_refused_and_not_repeated(serve, options):
    stub = serve(says_it)
    options = options.replace("KEY", KEY).replace("URL", stub.url).replace("HOST", stub.url.removeprefix("http://"))
    outcome = cli("run", numbers(1), "--model", f"openai:m,{options}")
    assert (outcome.exit_code, KEY in outcome.output, stub.bodies) == (2, False, [])


def test_a_server_that_a_file_names_gets_no_key_without_permission(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    stub = serve(says_it)
    (result,) = harness.run(numbers(1, model=stub.model()))
    assert harness.reproduce(result).reproduced
    assert stub.keys == {None}
    assert "a file cannot set" in cli("run", numbers(1, model=stub.model("api_key_env=HOME"))).stderr
    harness.run(numbers(2, model=stub.model()), allow="named-server")
    assert f"Bearer {KEY}" in stub.keys


def test_a_file_cannot_name_a_server_on_another_machine(serve, monkeypatch):
    monkeypatch.setattr("harness_openai.access._LOOPBACK", ())
    stub = serve(says_it)
    outcome = cli("run", numbers(1, model=stub.model()))
    assert (outcome.exit_code, "--allow named-server" in outcome.stderr, stub.keys) == (2, True, set())


@pytest.fixture
def remote(monkeypatch):
    """Have the stubs taken for other machines, with none of this machine's proxies before them."""
    monkeypatch.setattr("harness_openai.access._LOOPBACK", ())
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("entry", "key", "sent"),
    [
        ("default", KEY, f"Bearer {KEY}"),
        ("default", "", None),
        ("machine 127.0.0.1", KEY, f"Bearer {KEY}"),
        ("machine 127.0.0.1", "", f"Basic {base64.b64encode(b'me:word').decode()}"),
    ],
)
def test_netrc_is_used_only_for_the_host_that_it_names_and_with_no_key(serve, remote, monkeypatch, entry, key, sent):
    monkeypatch.setenv("NETRC", write("netrc", f"{entry} login me password word\n"))
    monkeypatch.setenv("OPENAI_API_KEY", key)
    stub = serve(says_it)
    assert harness.run(numbers(2), stub.model())[0].scores["exact_match"].value == 1
    assert stub.keys == {sent}


@pytest.mark.parametrize(("no_proxy", "counts"), [("", (0, 2)), ("127.0.0.1", (2, 0))])
def test_the_environments_proxy_is_used(serve, remote, monkeypatch, no_proxy, counts):
    stub, proxy = serve(says_it), serve(says_it)
    monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", no_proxy)
    harness.run(numbers(2), stub.model())
    assert (len(stub.bodies), len(proxy.bodies)) == counts
