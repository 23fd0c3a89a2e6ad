"""Hosted models that refuse some of a request's fields, and the option `extra`."""

import json

import pytest
from aiohttp import web

import harness
from support.command import cli
from support.stub_server import numbers, prompt_of, refusal, says_it

SAMPLED = {"temperature": 0.7, "samples": 2}


def rejection(content, status=400):
    return web.json_response(content, status=status)


def invalid(field, body):
    return [{"type": "extra_forbidden", "loc": ("body", field), "msg": "Extra inputs are not permitted", "input": body}]


# Each names a field in the way of one API.
LAYOUTS = {
    "param": lambda field, body: refusal(400, "Unsupported value.", param=field),
    "message": lambda field, body: refusal(400, f"Unrecognized request argument supplied: {field}", param=None),
    "text": lambda field, body: web.Response(status=400, text=f"unknown field `{field}`"),
    "vllm": lambda field, body: rejection({"object": "error", "message": str(invalid(field, body)), "code": 400}),
    "fastapi": lambda field, body: rejection({"detail": invalid(field, body)}, 422),
    "mistral": lambda field, body: rejection({"object": "error", "message": {"detail": invalid(field, body)}}, 422),
    "transformers": lambda field, body: rejection({"detail": f"Unexpected keys in the request: { {field} }"}, 422),
    "gemini": lambda field, body: rejection([{"error": {"message": f'Unknown name "{field}": Cannot find field.'}}]),
    "anthropic": lambda field, body: rejection({"type": "error", "error": {"message": f"{field}: Extra inputs"}}),
    "openrouter": lambda field, body: refusal(
        200, "Provider returned error", code=400, metadata={"raw": json.dumps({"error": {"message": f"No {field}"}})}
    ),
}


def refusing(*fields, layout="param"):
    def answer(body, request):
        field = next((field for field in fields if field in body), None)
        return LAYOUTS[layout](field, body) if field else says_it(body)

    return answer


def o_series(body, request):
    if "max_tokens" in body:
        message = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
        return refusal(400, message, param="max_tokens")
    if body.get("temperature", 1) != 1:
        return refusal(400, "'temperature' does not support this value with this model.", param="temperature")
    return refusing("stop", "top_p", "top_k")(body, request)


def claude(body, request):
    if any(stop.isspace() for stop in body.get("stop", ())):
        return refusal(400, "stop_sequences: each stop sequence must contain non-whitespace")
    if "temperature" in body and "top_p" in body:
        return refusal(400, "`temperature` and `top_p` cannot both be specified for this model.")
    return says_it(body)


def score(stub, generation, options="", count=3):
    (result,) = harness.run(numbers(count, generation=generation), stub.model(options))
    return result.scores["exact_match"]


def test_a_greedy_request_holds_nothing_that_has_no_effect(serve):
    stub = serve(says_it)
    score(stub, {"top_p": 0.9, "top_k": 5, "stop": "\n"}, count=1)
    assert list(stub.bodies[0]) == ["model", "messages", "max_tokens", "temperature"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_refused_field_is_renamed_or_left_out_whatever_the_errors_layout(serve, layout):
    stub = serve(refusing("seed", "max_tokens", layout=layout))
    assert score(stub, SAMPLED, "concurrency=1").value == 1
    assert len(stub.bodies) == 6 + 2
    assert stub.bodies[-1].keys() == {"model", "messages", "max_completion_tokens", "temperature", "top_p"}


@pytest.mark.parametrize(
    ("answer", "generation", "options"),
    [
        (o_series, {"temperature": 1, "stop": "\n"}, ""),
        (claude, {"stop": "\n"}, ""),
        (claude, SAMPLED | {"stop": "\n"}, "chat=false"),
        (refusing("seed", "top_k", layout="gemini"), {"top_k": 5}, ""),
        (refusing("seed", "top_k", layout="gemini"), SAMPLED, ""),
        (refusing("temperature"), {"temperature": 1}, ""),
    ],
)
def test_a_refusal_that_leaves_the_sampling_alone_leaves_the_signature_alone(serve, answer, generation, options):
    strict, lenient = (score(serve(each), generation, options) for each in (answer, says_it))
    assert (strict.value, strict.missing, strict.signature) == (1, 0, lenient.signature)


@pytest.mark.parametrize(
    ("answer", "generation", "setting"),
    [
        (o_series, {"stop": "\n"}, "temperature"),
        (claude, SAMPLED | {"top_p": 0.9}, "top_p"),
        (refusing("seed", "top_k", layout="gemini"), SAMPLED | {"top_k": 5}, "top_k"),
    ],
)
def test_a_refusal_that_changes_the_sampling_changes_the_signature_for_good(serve, answer, generation, setting):
    file, model = numbers(3, generation=generation), serve(answer).model()
    first, cached = (harness.run(file, model)[0] for _ in range(2))
    assert (first.scores["exact_match"].value, first.model.prompt_format) == (1, f"chat, {setting}=null")
    assert first.scores["exact_match"].signature != score(serve(says_it), generation).signature
    assert (cached.scores, cached.cache["computed"]) == (first.scores, 0)
    assert (harness.reproduce(first).reproduced, harness.verify(first.path)[0].ok) == (True, True)
    assert f"did not take the task's {setting}" in cli("run", file, "--model", model).stderr


def test_a_setting_dropped_in_one_task_leaves_the_next_ones_signature_alone(serve):
    tasks = [numbers(2, file=f"t{n}.yaml", generation={"temperature": n}) for n in (0, 1)]
    results = harness.run(tasks, serve(o_series).model())
    assert [result.model.prompt_format for result in results] == ["chat, temperature=null", "chat"]


def test_deleting_a_setting_that_the_task_samples_with_changes_the_signature(serve):
    result = with_extra(serve(says_it), {"top_p": None}, SAMPLED | {"top_p": 0.9})
    assert result.model.prompt_format == "chat, top_p=null"


def test_a_server_that_takes_no_seed_is_warned_of(serve):
    outcome = cli("run", numbers(3, generation=SAMPLED), "--model", serve(refusing("seed")).model())
    assert outcome.stderr.count("takes no seed") == 1


def test_a_limit_that_is_too_large_is_not_renamed_for_a_server_that_would_then_ignore_it(serve):
    too_large = "'max_tokens' or 'max_completion_tokens' is too large: 256."
    stub = serve(lambda body, request: refusal(400, too_large, param="max_tokens") if "max_tokens" in body else "0")
    assert too_large in cli("run", numbers(50), "--model", stub.model()).stderr
    assert all(body["max_tokens"] == 256 for body in stub.bodies)


def test_an_error_that_only_quotes_a_fields_name_changes_no_other_request(serve):
    stub = serve(
        lambda body, request: refusal(400, "Flagged: 'temperature'") if says_it(body) == "0" else says_it(body)
    )
    assert score(stub, {}, "concurrency=1", count=40).missing == 1
    assert all(body["temperature"] == 0 for body in stub.bodies if says_it(body) != "0")


def test_a_field_that_the_user_set_is_never_left_out(serve):
    stub = serve(refusing("min_p", layout="message"))
    outcome = cli("run", numbers(50), "--model", stub.model("""extra='{"min_p":0.1}'"""))
    assert (outcome.exit_code, "supplied: min_p" in outcome.stderr, len(stub.bodies) < 20) == (1, True, True)


def test_a_judge_can_weigh_replies_on_a_model_that_refuses_fields(serve):
    def answer(body, request):
        top = {"content": [{"top_logprobs": [{"token": "4", "logprob": 0}]}]}
        found = o_series(body, request)
        return {"choices": [{"message": {"content": "4"}, "logprobs": top}]} if isinstance(found, str) else found

    judge = {"name": "judge", "model": serve(answer).model(), "method": "weighted", "steps": False}
    assert harness.score(["a"], metrics=judge).scores["judge"].value == 4


def with_extra(stub, extra, generation=SAMPLED):
    model = {"name": "openai:m", "base_url": stub.url, "extra": extra}
    return harness.run(numbers(2, generation=generation), model)[0]


@pytest.mark.parametrize(
    "extra",
    [
        {"max_tokens": 9},
        {"max_completion_tokens": 9},
        {"max_tokens": None},
        {"temperature": 0.1},
        {"temperature": None},
        {"top_p": 0.5},
        {"top_k": 3},
        {"seed": 7},
        {"stop": ["x"]},
    ],
    ids=json.dumps,
)
def test_extra_that_replaces_a_setting_gives_another_signature_and_a_warning(serve, caplog, extra):
    stub = serve(says_it)
    plain, first, cached = (with_extra(stub, each) for each in ({}, extra, extra))
    signatures = [each.scores["exact_match"].signature for each in (plain, first, cached)]
    assert signatures[0] != signatures[1] == signatures[2]
    assert (cached.cache["computed"], harness.reproduce(first).reproduced) == (0, True)
    assert "the task's `generation` settings" in caplog.text


@pytest.mark.parametrize(
    "extra", [{"user": "me"}, {"min_p": 0.1}, {"stop": None}, {"seed": None}, {"top_p": None}], ids=json.dumps
)
def test_extra_that_replaces_no_setting_keeps_the_signature(serve, caplog, extra):
    stub = serve(says_it)
    plain, changed = (with_extra(stub, each).scores["exact_match"].signature for each in ({}, extra))
    assert (changed, caplog.text) == (plain, "")


def test_a_seed_in_extra_gives_distinct_draws_that_can_be_repeated(serve):
    stub = serve(lambda body, request: f"{prompt_of(body)} {body['seed']}")
    results = [with_extra(stub, {"seed": seed}, {"temperature": 0.8, "samples": 8}) for seed in (1, 2)]
    draws = [draw for result in results for draw in next(result.samples())["outputs"]]
    assert (len(set(draws)), harness.reproduce(results[0]).reproduced) == (16, True)
