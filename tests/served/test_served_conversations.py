"""System turns, tools and open turns as they reach a server, and the checks of what a server can do."""

import json

import pytest

import harness
from harness import InputError, Prompt, RunError
from support.command import cli
from support.files import choice_task, task
from support.llama_cpp import free_port
from support.stub_server import generated, refusal, reply, served_model

QUESTION = {"role": "user", "content": "What is 3!?"}
FACTORIAL = {"name": "math.factorial", "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}}}
WITH_TOOL = Prompt.from_messages([QUESTION], [FACTORIAL])


def open_turn(text):
    return Prompt.from_messages([QUESTION, {"role": "assistant", "content": text}])


def calling(*functions, **message):
    calls = [{"id": "x", "type": "function", "function": function} for function in functions]
    return lambda body, request: reply(body, None, "tool_calls", tool_calls=calls, **message)


def listed(stub, owner):
    stub.models = [{"id": "m", "owned_by": owner}]
    return stub


@pytest.mark.parametrize(
    ("own", "tasks", "sent"),
    [(None, "", []), ("", "", [""]), ("A", "", ["A"]), (None, "B", ["B"]), ("", "B", ["B"]), ("A", "B", ["A\n\nB"])],
)
def test_there_is_one_system_turn_at_most(serve, own, tasks, sent):
    stub = serve(lambda body, request: "6")
    generated(served_model(stub.url, system=own), Prompt(QUESTION["content"], system=tasks))
    messages = [*({"role": "system", "content": text} for text in sent), QUESTION]
    assert stub.bodies == [{"model": "m", "messages": messages, "max_tokens": 256, "temperature": 0}]


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ('{"n": 3}', {"n": 3}),
        ({"n": 3}, {"n": 3}),
        ("", {}),
        (None, {}),
        ('{"n": ', '{"n": '),
        ('{"n": NaN}', '{"n": NaN}'),
        ([3], "[3]"),
    ],
)
def test_a_call_with_no_content_is_an_answer(serve, given, read):
    stub = serve(calling({"name": "math_factorial", "arguments": given}))
    answer = generated(served_model(stub.url), WITH_TOOL)
    assert (answer.text, answer.finish_reason, answer.cacheable) == ("", "stop", True)
    assert answer.tool_calls == ({"name": "math.factorial", "arguments": read},)
    assert [body["tools"] for body in stub.bodies] == [
        [{"type": "function", "function": FACTORIAL | {"name": "math_factorial"}}]
    ]


def test_a_call_ends_the_thinking(serve):
    stub = serve(calling({"name": "made_up", "arguments": "{}"}, reasoning_content="Hm."))
    answer = generated(served_model(stub.url), WITH_TOOL)
    assert (answer.text, answer.answer, answer.tool_calls[0]["name"]) == ("<think>Hm.</think>", "", "made_up")


def test_names_that_would_collide_stay_distinct(serve):
    names = ["a.b", "a_b", "a b", "x" * 70, "x" * 71]
    stub = serve(lambda body, request: calling(*(tool["function"] for tool in body["tools"]))(body, request))
    answer = generated(served_model(stub.url), Prompt.from_messages([QUESTION], [{"name": name} for name in names]))
    sent = [tool["function"]["name"] for tool in stub.bodies[0]["tools"]]
    assert sent == ["a_b_2", "a_b", "a_b_3", "x" * 64, "x" * 62 + "_2"]
    assert [call["name"] for call in answer.tool_calls] == names


def test_earlier_calls_are_sent_as_the_api_demands(serve):
    calls = [{"name": "math.factorial", "arguments": {"n": 3}}, {"id": "b", "function": {"name": "math.factorial"}}]
    results = [{"role": "tool", "tool_call_id": "b", "content": "1"}, {"role": "tool", "content": "6"}]
    stub = serve(lambda body, request: "6")
    turns = [QUESTION, {"role": "assistant", "content": None, "tool_calls": calls}, *results]
    generated(served_model(stub.url), Prompt.from_messages(turns, [FACTORIAL]))
    _, assistant, *sent_results = stub.bodies[0]["messages"]
    assert assistant["tool_calls"] == [
        {"id": "call00001", "type": "function", "function": {"name": "math_factorial", "arguments": '{"n": 3}'}},
        {"id": "b", "type": "function", "function": {"name": "math_factorial", "arguments": "{}"}},
    ]
    assert [turn["tool_call_id"] for turn in sent_results] == ["b", "call00001"]


@pytest.mark.parametrize(("options", "words"), [({"chat": False}, "chat=true"), ({"extra": {"tools": []}}, "`extra`")])
def test_tools_that_could_not_be_sent_are_refused(serve, options, words):
    model = served_model(serve(None).url, **options)
    with pytest.raises(InputError, match=words):
        model.check_capability("tools")


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda body, request: "Hi", "ignores tools"),
        (lambda body, request: refusal(400, "needs --tool-call-parser") if "tools" in body else "Hi", "call-parser"),
    ],
)
def test_a_server_that_drops_or_rejects_tools_is_refused(serve, answer, words):
    with pytest.raises(InputError, match=words):
        served_model(listed(serve(answer), "vllm").url).check_capability("tools")


@pytest.mark.parametrize(("owner", "probes"), [("llamacpp", 2), ("a gateway", 0)])
def test_tools_are_probed_once_and_only_where_that_is_free(serve, owner, probes):
    stub = serve(lambda body, request: reply(body, "Hi") | {"usage": {"prompt_tokens": len(json.dumps(body))}})
    memory = {}
    for _ in range(2):
        served_model(listed(stub, owner).url, memory=memory).check_capability("tools")
    assert len(stub.bodies) == probes


@pytest.mark.parametrize(
    ("owner", "repeats"),
    [("vllm", False), ("sglang", False), ("llamacpp", True), ("llamacpp", False), ("library", False)],
)
def test_an_open_turn_is_continued_and_only_the_new_text_is_kept(serve, owner, repeats):
    stub = listed(serve(lambda body, request: body["messages"][-1]["content"] * repeats + "12"), owner)
    model = served_model(stub.url)
    model.check_capability("open_turn")
    assert generated(model, open_turn("1")).text == "12"
    fields = [stub.bodies[-1].get(field) for field in ("continue_final_message", "add_generation_prompt")]
    assert fields == ([None, None] if owner == "library" else [True, False])


@pytest.mark.parametrize(
    ("prefill", "message", "text"),
    [
        (" It is ", {"content": "It is 6"}, "6"),
        ("<think>\n\n</think>\n\nIt is", {"content": "It is 6"}, " 6"),
        ("<think>\nSo", {"content": "6", "reasoning_content": "So 3*2"}, " 3*2</think>6"),
    ],
)
def test_a_prefill_that_the_server_has_parsed_is_removed_too(serve, prefill, message, text):
    def answer(body, request):
        last = body["messages"][-1]["content"]
        return {"choices": [{"message": message}]} if last == prefill else last

    assert generated(served_model(listed(serve(answer), "llamacpp").url), open_turn(prefill)).text == text


def test_an_unknown_server_continues_a_turn_only_as_a_plain_completion(serve):
    stub = serve(lambda body, request: " 6")
    with pytest.raises(InputError, match="not known to continue"):
        served_model(stub.url).check_capability("open_turn")
    with pytest.raises(InputError, match="not known to continue"):
        generated(served_model(stub.url), open_turn("It is"))
    assert generated(served_model(stub.url, chat=False), open_turn("It is")).text == " 6"
    assert [body["prompt"] for body in stub.bodies] == ["User: What is 3!?\n\nAssistant: It is"]


def test_a_server_that_is_down_is_refused_nothing():
    model = served_model(f"http://127.0.0.1:{free_port()}/v1")
    for capability in ("generate", "loglikelihood", "tools", "open_turn"):
        model.check_capability(capability)
    with pytest.raises(RunError, match="cannot reach"):
        generated(model, open_turn("It is"))


def test_openai_and_ollama_are_refused_likelihoods_without_a_request(serve, monkeypatch):
    stub = serve(None)
    with pytest.raises(InputError, match="cannot score texts: Ollama"):
        served_model(listed(stub, "library").url).check_capability("loglikelihood")
    monkeypatch.setattr("harness_openai.adapter.OPENAI", listed(stub, "system").url)
    with pytest.raises(InputError, match="cannot score texts: OpenAI"):
        served_model(stub.url).check_capability("loglikelihood")
    assert not stub.bodies


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda body, request: "five", "ignores `echo`"),
        (lambda body, request: "Hi" if "messages" in body else refusal(404), "only as a chat"),
    ],
)
def test_a_chat_api_is_refused_likelihoods(serve, answer, words):
    with pytest.raises(InputError, match=words):
        served_model(serve(answer).url).check_capability("loglikelihood")


@pytest.mark.parametrize("status", [401, 402, 403, 404, 429, 503])
def test_a_failing_server_is_not_taken_for_one_that_cannot_score(serve, status):
    served_model(serve(lambda body, request: refusal(status)).url, retries=0).check_capability("loglikelihood")


def test_a_tasks_calls_are_stored_and_come_back_from_the_cache(serve):
    stub = serve(calling({"name": "math_factorial", "arguments": '{"n": 3}'}))
    file = task(system="Use tools.", tools=[FACTORIAL])
    first, again = (list(harness.run(file, stub.model(), limit=1)[0].samples()) for _ in range(2))
    assert (first, len(stub.bodies)) == (again, 1)
    assert '{"name": "math.factorial", "arguments": {"n": 3}}' in json.dumps(first)


def test_each_turn_is_asked_with_the_conversation_so_far(serve):
    stub = serve(lambda body, request: f"Reply {len(body['messages'])}")
    harness.run(task(prompt=None, system="B", turns=["{{ country }}?", "Sure?"]), stub.model("system=A"), limit=1)
    assert [turn["content"] for turn in stub.bodies[-1]["messages"]] == ["A\n\nB", "France?", "Reply 2", "Sure?"]


def test_validate_says_what_a_server_lacks(serve):
    model = serve(lambda body, request: "five").model()
    prefilled = task(prompt=None, messages=[QUESTION, {"role": "assistant", "content": "It is"}])
    for file, words in [(choice_task(), "--answer-by letter"), (prefilled, "not known to continue")]:
        outcome = cli("validate", file, "--model", model)
        assert (outcome.exit_code, words in outcome.output) == (2, True)
