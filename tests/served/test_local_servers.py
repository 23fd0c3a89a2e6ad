"""Stubs of vLLM, SGLang, llama.cpp and Ollama, each with its own defaults."""

import asyncio

import pytest

import harness
from harness_openai.adapter import ServedModel
from support.command import cli
from support.stub_server import numbers, reply, says_it

PENALTIES = {"presence_penalty": 0, "frequency_penalty": 0}
NEUTRAL = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}


@pytest.mark.parametrize("generation", [{}, {"temperature": 0.5}], ids=["greedy", "sampled"])
@pytest.mark.parametrize(
    ("owner", "neutral"),
    [
        ("vllm", NEUTRAL | PENALTIES),
        ("sglang", NEUTRAL),
        ("llamacpp", {"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1}),
        ("library", PENALTIES),
    ],
)
def test_a_checkpoints_own_sampling_is_turned_off(serve, owner, neutral, generation):
    stub = serve(lambda body, request: says_it(body) if neutral.items() <= body.items() else "penalised")
    stub.models = [{"id": "m", "owned_by": owner}]
    assert harness.run(numbers(2, generation=generation), stub.model())[0].scores["exact_match"].value == 1


@pytest.mark.parametrize("owner", ["vllm", "sglang"])
def test_reusing_the_answers_of_a_server_that_lists_only_a_path_is_warned_of(serve, owner):
    stub = serve(says_it)
    stub.models = [{"id": "m", "owned_by": owner, "root": "/models/latest"}]
    messages = [cli("run", numbers(1), "--model", stub.model(each)).stderr for each in ("", "", "revision=2")]
    assert ["`revision`" in each for each in messages] == [False, True, False]
    assert len(stub.bodies) == 2


@pytest.fixture(
    params=[
        ("m", {"id": "m:latest", "owned_by": "library"}),
        ("Team/M", {"id": "team/m:latest", "owned_by": "team"}),
        ("hf.co/team/m:Q4_0", {"id": "hf.co/team/m:Q4_0", "owned_by": "team"}),
        ("m", {"id": "m", "owned_by": "a proxy"}),
    ],
    ids=lambda each: each[1]["id"],
)
def ollama(request, serve):
    name, entry = request.param
    stub = serve(lambda body, request: reply(body, says_it(body)) | {"system_fingerprint": "fp_ollama"})
    stub.models = [entry | {"created": 1}, {"id": "other:latest", "owned_by": "library", "created": 1}]
    stub.name = f"openai:{name},base_url={stub.url}"
    return stub


def test_ollama_is_recognised_and_new_weights_get_no_stale_answer(ollama):
    for created in (1, 1, 2, 2):
        ollama.models[0]["created"] = created
        (result,) = harness.run(numbers(1), ollama.name)
        assert (result.model.details["server"], len(ollama.bodies)) == ("ollama", created)


def test_ollama_is_refused_for_plain_prompts(ollama):
    outcome = cli("run", numbers(2), "--model", f"{ollama.name},chat=false")
    assert (outcome.exit_code, "Leave chat=true" in outcome.stderr) == (2, True)


def test_a_prompt_that_ollama_shortened_is_flagged(ollama):
    whole = ollama.answer
    ollama.answer = lambda body, request: whole(body, request) | {"usage": {"prompt_tokens": 3}}
    assert harness.run(numbers(3, fewshot=2), ollama.name)[0].counts["truncated"] == 3


def test_ollamas_own_top_k_is_warned_of_when_it_samples(ollama):
    tasks = [numbers(2, file=f"t{n}.yaml", generation={"temperature": n}) for n in (0, 1)]
    assert [cli("run", each, "--model", ollama.name).stderr.count("Modelfile") for each in tasks] == [0, 1]


def test_a_top_k_that_ollama_ignores_is_not_signed_as_used(ollama):
    (result,) = harness.run(numbers(1, generation={"temperature": 1, "top_k": 5}), ollama.name)
    assert result.model.prompt_format == "chat, top_k=null"


@pytest.mark.parametrize(("options", "busiest"), [("", 1), ("concurrency=3", 3)])
def test_ollama_is_sent_one_request_at_a_time_unless_told_otherwise(serve, options, busiest):
    async def answer(body, request):
        await asyncio.sleep(0.02)
        while stub.busiest < busiest:
            await asyncio.sleep(0.001)
        return "0"

    stub = serve(answer)
    stub.models = [{"id": "m:latest", "owned_by": "library"}]
    harness.run(numbers(6), stub.model(options))
    assert stub.busiest == busiest


@pytest.mark.parametrize(
    ("facts", "options", "is_kept"),
    [
        ({"id": "m", "owned_by": "vllm", "root": "/weights"}, {}, True),
        ({"id": "m:latest", "owned_by": "library", "created": 1}, {"system": "Be brief."}, True),
        ({"id": "team/m", "owned_by": "team"}, {"extra": {"temperature": None, "seed": None, "max_tokens": 9}}, True),
        ({"id": "m", "owned_by": "llamacpp"}, {"chat": False}, True),
        ({"id": "m", "owned_by": "llamacpp"}, {"extra": {"seed": 1}}, False),
        ({"id": "m", "owned_by": "sglang"}, {}, False),
    ],
)
def test_the_first_releases_cache_keys_stay_unless_its_answers_may_be_wrong(
    serve, monkeypatch, facts, options, is_kept
):
    keys, identify = [], ServedModel.identify

    def recorded(model, resources):
        keys.append((identity := identify(model, resources)).key)
        return identity

    monkeypatch.setattr(ServedModel, "identify", recorded)
    stub = serve(says_it)
    stub.models = [{"created": 5} | facts]
    harness.run(numbers(1), {"name": "openai:m", "base_url": stub.url, **options})
    released = {"name": "m", "url": stub.url, "options": options, "facts": facts}
    assert (ServedModel.version, keys == [released]) == (1, is_kept)
