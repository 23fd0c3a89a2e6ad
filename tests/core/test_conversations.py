"""`system`, `messages`, `turns` and `tools` in a task file."""

import json
import re

import pytest

import harness
from harness import Generation, InputError
from harness.api.options import options_type
from support.fakes import Chatting, Scripted
from support.files import jsonl, task, write

HELD_OUT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Capital of Peru?"},
    {"role": "assistant", "content": "Lima"},
]
WEATHER = {
    "name": "weather",
    "description": "{{ kept }}",
    "parameters": {"type": "object", "properties": {"z": {}, "a": {}}},
}
CALL = {"name": "weather", "arguments": {"a": 1}}


def held_out(turns=HELD_OUT, messages="{{ messages[:-1] }}", **keys):
    keys = {"prompt": None, "messages": messages, "references": "{{ messages[-1].content }}"} | keys
    return task(rows=[{"messages": turns}], **keys)


def three_turns(**keys):
    return task(prompt=None, turns=["One {{ country }}", "Two", "Three"], **keys)


def counts_turns(request):
    return f"<think>hm</think>\n\nreply {len(request.prompt.messages())}"


def test_a_hold_out_file_runs_and_keeps_its_transcript():
    model = Chatting(lambda request: "Lima")
    (result,) = harness.run(held_out(system="You are a map."), model)
    assert model.asked[0].prompt.messages("Mine.")[0]["content"] == "Mine.\n\nYou are a map.\n\nBe brief."
    assert result.scores["exact_match"].value == 1
    assert next(result.samples())["transcripts"][0][1:] == HELD_OUT[1:]


@pytest.mark.parametrize(
    "messages",
    [
        json.dumps(HELD_OUT[:2]),
        [{"role": "Developer", "content": "Be brief.", "name": None}, HELD_OUT[1] | {"weight": 0}],
        [HELD_OUT[0], {"role": "user", "content": [{"type": "text", "text": "Capital of Peru?"}]}],
    ],
)
def test_other_spellings_of_a_conversation_give_the_same_task(messages):
    expected = harness.run(held_out(), Chatting())[0].task.fingerprint
    file = held_out(messages, "{{ messages }}", references="Lima")
    assert harness.run(file, Chatting())[0].task.fingerprint == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"messages": "{{ messages }}"}, r"row 1 .* ends in its own reference.*messages\[:-1\]"),
        ({"messages": [HELD_OUT[1], {"role": "assistant", "content": "It is Lima."}]}, "ends in its own reference"),
        ({"messages": "{{ messages[:1] }}"}, "no user turn"),
        ({"messages": [{"from": "human", "value": "Hi"}]}, "needs a `role` and a `content`. One has the keys: from"),
        ({"messages": [{"role": "bot", "content": "Hi"}]}, "'bot' is not a role"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "Images"),
        ({"messages": "Hi"}, r"expected a list of \{role, content\}"),
        ({"prompt": "Hi"}, "in place of `prompt`"),
        ({"fewshot": 1}, "shots go with `prompt`"),
        ({"tools": [{"description": "x"}]}, "needs a `name`"),
    ],
)
def test_a_wrong_conversation_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        harness.validate(held_out(**keys))


def test_an_open_turn_is_continued_or_refused():
    file = held_out(messages=[HELD_OUT[1], {"role": "assistant", "content": "It is"}])
    (result,) = harness.run(file, Chatting(lambda request: " Lima"))
    record = next(result.samples())
    assert (record["outputs"], record["transcripts"][0][-1]["content"]) == ([" Lima"], "It is Lima")
    with pytest.raises(InputError, match="cannot continue a last assistant turn"):
        harness.validate(file, Scripted())


def test_turns_are_asked_in_rounds_with_the_answers_so_far():
    model = Chatting(counts_turns)
    (result,) = harness.run(three_turns(generation={"temperature": 1, "samples": 2}), model)
    assert [len(each.prompt.messages()) for each in model.asked] == [1] * 6 + [3] * 6 + [5] * 6
    assert len({each.seed for each in model.asked}) == 18
    record = next(result.samples())
    texts = [turn["content"] for turn in record["transcripts"][1]]
    assert texts == ["One France", "reply 1", "Two", "reply 3", "Three", "reply 5"]
    assert [each.strip() for each in record["extracted"]] == ["reply 5"] * 2


def test_a_later_turn_is_signed():
    first = harness.run(three_turns(), Chatting())[0]
    second = harness.run("task.yaml", Chatting(), overrides={"turns": ["One {{ country }}", "Two", "Four"]})[0]
    assert first.task.fingerprint != second.task.fingerprint


def test_a_failed_turn_ends_its_conversation_and_an_earlier_cut_is_counted():
    def answer(request):
        texts = [turn["content"] for turn in request.prompt.messages()]
        if texts[0] == "One Peru" and texts[-1] == "Two":
            return Generation("", error="down")
        return Generation("Paris", "length" if texts == ["One Kenya"] else "stop")

    model = Chatting(answer)
    (result,) = harness.run(three_turns(), model)
    assert (len(model.asked), result.scores["exact_match"].missing, result.counts["finish_length"]) == (8, 1, 1)


@harness.metric
def first_reply_is(transcript, text="reply 1"):
    return transcript[1]["content"] == text


@harness.metric
def calls_a_tool(tool_calls, tools):
    return [each["name"] for each in tool_calls] == [tools[0]["name"]]


def test_a_metric_reads_the_transcript_also_of_a_stored_run():
    (result,) = harness.run(three_turns(), Chatting(counts_turns))
    assert harness.rescore(result, first_reply_is).scores["first_reply_is"].value == 1
    with pytest.raises(InputError, match="needs a conversation"):
        harness.validate(task(), metrics=first_reply_is)


def test_a_file_holds_one_output_for_each_turn():
    rows = [{"outputs": ["reply 1", "b", last]} for last in ("Paris", "Lima", "x")]
    (result,) = harness.run(three_turns(), "file:" + jsonl("outputs.jsonl", rows), metrics=first_reply_is)
    assert [each.value for each in result.scores.values()] == pytest.approx([2 / 3, 1])
    with pytest.raises(InputError, match="has 3 turns and 1 outputs"):
        harness.run("task.yaml", "file:" + write("outputs.txt", "a\nb\nc\n"))


@pytest.mark.parametrize("tool", [WEATHER, {"type": "function", "function": WEATHER}])
def test_tools_reach_the_model_and_calls_the_metric(tool):
    model = Chatting(lambda request: Generation("", tool_calls=[CALL]))
    for _ in range(2):
        (result,) = harness.run(task(tools=[tool]), model, metrics=calls_a_tool)
        assert (result.scores["calls_a_tool"].value, result.counts.get("empty_output")) == (1, None)
    assert [json.dumps(each.prompt.functions()) for each in model.asked] == [json.dumps([WEATHER])] * 3
    with pytest.raises(InputError, match="cannot be given tools"):
        harness.run("task.yaml", Scripted())


def test_a_file_holds_calls():
    wrapped = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"a": 1}'}}
    rows = [{"tool_calls": [CALL]}, {"output": None, "tool_calls": [wrapped]}, {"output": "No need."}]
    (result,) = harness.run(task(tools=[WEATHER]), "file:" + jsonl("outputs.jsonl", rows), metrics=calls_a_tool)
    assert [each["tool_calls"] for each in result.samples()] == [[[CALL]], [[CALL]], [[]]]
    assert result.scores["calls_a_tool"].value == pytest.approx(2 / 3)


def test_a_task_without_tools_passes_over_a_column_of_calls():
    rows = [{"output": "Paris", "tool_calls": 2}, *[{"output": None, "tool_calls": []}] * 2]
    score = harness.run(task(), "file:" + jsonl("outputs.jsonl", rows))[0].scores["exact_match"]
    assert (score.value, score.missing) == (1, 2)


def test_turns_in_a_tables_cell_are_a_list():
    model = Chatting()
    harness.run(task(rows=[{"t": '["hi", "again"]'}], prompt=None, turns="{{ t }}", references="x"), model)
    assert [each.prompt.messages()[-1]["content"] for each in model.asked] == ["hi", "again"]


def test_a_parameter_named_tools_is_an_option_if_it_is_given():
    @harness.metric
    def names_one(output, tools: list[str]):
        return output in tools

    made = names_one("names_one", options_type(names_one)(tools=["saw"]), None)
    assert (made.needs("generate"), list(made.measure([harness.Sample(outputs=("saw",))]))) == (["outputs"], [(1, 1)])


def test_a_hold_outs_tools_are_not_dropped_unseen(caplog):
    rows = [{"messages": HELD_OUT, "tools": [WEATHER]}, {"messages": HELD_OUT[1:]}]
    file = task(rows=rows, prompt=None, messages="{{ messages[:-1] }}", references="x")
    harness.validate(file)
    model = Chatting()
    harness.run(file, model, overrides={"tools": re.search(r'`tools: "(.*)"`', caplog.text)[1]})
    assert [each.prompt.functions() for each in model.asked] == [[WEATHER], []]
