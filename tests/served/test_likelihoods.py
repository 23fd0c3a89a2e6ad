"""Log-likelihoods from stubs that serve a tiny model, honestly or not."""

import pytest

import harness
from support.command import cli
from support.echoing import echoing
from support.files import choice_task, text_task
from support.models import saved
from support.stub_server import refusal, reply, serving

ROWS = [
    {"q": "The light", "options": ["house", "is on the sea"], "gold": 0},
    {"q": "Café 서울 ", "options": ["서울", "naïve one"], "gold": 1},
]


@pytest.mark.parametrize("quirks", [{}, {"lists_start": True}, {"lists_new": False}], ids=str)
def test_they_are_the_hf_adapters(serve, quirks):
    tasks = [
        choice_task(rows=ROWS),
        text_task(["The sea.", "서울 light"]),
        text_task(["use"], "join.yaml", prompt="The lightho"),
    ]
    served, local = harness.run(tasks, serve(echoing(**quirks)).model()), harness.run(tasks, saved() + ",bos=true")
    for ours, theirs in zip(served, local, strict=True):
        assert ours.task.fingerprint == theirs.task.fingerprint
        for one, other in zip(ours.samples(), theirs.samples(), strict=True):
            assert one["greedy"] == other["greedy"]
            assert one["token_logprobs"] == [pytest.approx(each, abs=1e-4) for each in other["token_logprobs"]]


def only_new_tokens(body, request):
    found = reply(body, " five")
    found["choices"][0]["logprobs"] = {"content": [{"token": " five", "logprob": -0.1}]}
    return found


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda: only_new_tokens, "ignores `echo`"),
        (lambda: lambda body, request: body["prompt"] + " five", "ignores `echo`"),
        (lambda: lambda body, request: refusal(400, "echo with logprobs is not supported"), "is not supported"),
        (lambda: lambda body, request: refusal(422, "Unexpected keys: {'echo'}"), "Unexpected keys"),
        (lambda: echoing(shift=1), "belong to other positions"),
        (lambda: echoing(shift=-1), "belong to other positions"),
    ],
)
def test_a_server_that_cannot_be_trusted_is_refused_before_any_sample(serve, answer, words):
    stub = serve(answer())
    outcome = cli("run", choice_task(), "--model", stub.model())
    assert (outcome.exit_code, words in outcome.stderr) == (2, True)
    assert not any("Pick" in body["prompt"] for body in stub.bodies)


def test_a_placeholder_is_not_taken_for_a_log_probability(serve):
    honest = echoing()

    def answer(body, request):
        found = honest(body, request)
        if "Pick" in body["prompt"]:
            found["choices"][0]["logprobs"]["token_logprobs"][-2] = -9999
        return found

    rows = [*ROWS * 20, {"q": "Pick", "options": ["one", "three"], "gold": 0}]
    (result,) = harness.run(choice_task(rows=rows), serve(answer).model())
    assert result.scores["accuracy"].missing == 1


def test_a_cached_run_sends_no_request_and_needs_no_server():
    with serving(echoing()) as stub:
        (first,) = harness.run(choice_task(), stub.model())
        stub.bodies.clear()
        harness.run(choice_task(), stub.model())
        assert not stub.bodies
    assert harness.run(choice_task(), stub.model())[0].scores == first.scores
