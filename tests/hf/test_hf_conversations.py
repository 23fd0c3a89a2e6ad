"""System turns, conversations and tools, from the prompt to the calls in the reply."""

import hashlib
import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
import transformers

from harness import InputError, Prompt, Thinking
from harness_hf import HFModel
from harness_hf.calls import CALL_MARKERS, CallReader, split_calls
from harness_hf.options import HFOptions
from harness_hf.prompts import PromptEncoder
from support.asking import adapter, direct_logprobs, generations, likelihoods
from support.models import CHAT_TEMPLATE, chat_tokenizer, hub_model, saved, scripted_model, tiny_model

RESOURCES = SimpleNamespace(file_digest=lambda path: hashlib.sha256(path.read_bytes()).hexdigest())
TOOL_TEMPLATE = (
    "{% for tool in tools or [] %}({{ tool.function.name }}){% endfor %}"
    "{% for m in messages %}{{ m.role }}:{{ m.content }}"
    "{% for call in m.tool_calls %}{{ call.function.name }} {{ call.function.arguments.x }}{% endfor %}</s>{% endfor %}"
    "{{ 'A:' if add_generation_prompt }}"
)
NO_SYSTEM = CHAT_TEMPLATE.replace("in messages", "in messages if m.role != 'system'")
REFUSES_SYSTEM = "{{ raise_exception('no system role') if messages[0].role == 'system' }}" + CHAT_TEMPLATE
FUNCTION = {"name": "f", "description": "Adds.", "parameters": {"type": "object", "properties": {}}}
CALL = {"name": "f", "arguments": {"x": 1}}
CALL_JSON = json.dumps(CALL)
LLAMA_JSON = '{"name": "f", "parameters": {"x": 1}}'


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def calling(arguments, content=None):
    call = {"id": "call_1", "type": "function", "function": {"name": "f", "arguments": arguments}}
    return turn("assistant", content, tool_calls=[call])


QUESTION = [turn("user", "Q")]
WITH_TOOLS = Prompt.from_messages(QUESTION, [FUNCTION])
AFTER_A_CALL = [*QUESTION, calling('{"x": 1}'), turn("tool", "2", tool_call_id="call_1")]


def prompts_for(tokenizer, **options):
    return PromptEncoder(tokenizer, transformers.GPT2Config(), HFOptions(**{"chat": True} | options), None)


def rendered(prompt, template=TOOL_TEMPLATE, **options):
    return prompts_for(chat_tokenizer(template), **options).render(prompt)


def reply_to(prompt, reply, tokenizer, **fields):
    model = scripted_model(tokenizer, prompts_for(tokenizer).render(prompt), reply)
    return generations(adapter(model, tokenizer, chat=True, engine="plain"), [prompt], max_tokens=90, **fields)[0]


def identified(model):
    model.identify(RESOURCES)
    return model


def test_a_conversation_reaches_the_template_with_mappings_as_arguments():
    prompt = Prompt.from_messages([turn("system", "Task"), *AFTER_A_CALL], [FUNCTION])
    assert rendered(prompt, system="Own") == "(f)system:Own\n\nTask</s>user:Q</s>assistant:f 1</s>tool:2</s>A:"


def test_an_empty_system_option_is_still_a_turn():
    assert rendered(Prompt("Q"), system="") == "system:</s>user:Q</s>A:"


def test_the_template_for_tools_is_used_only_with_tools():
    templates = {"default": CHAT_TEMPLATE, "tool_use": TOOL_TEMPLATE}
    assert rendered(WITH_TOOLS, templates) == "(f)user:Q</s>A:"
    assert rendered(Prompt("Q"), templates).startswith("<s><user>")
    saved(tokenizer=chat_tokenizer(templates))
    identified(HFModel("model", HFOptions(chat=True))).check_capability("tools")


def test_a_real_template_gives_what_transformers_gives():
    name = hub_model("HuggingFaceTB/SmolLM2-135M-Instruct").removeprefix("hf:")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    messages = [turn("system", "Be brief"), *QUESTION, turn("assistant", "A"), *QUESTION, turn("assistant", "It is")]
    for count, flag in ((4, "add_generation_prompt"), (5, "continue_final_message")):
        expected = tokenizer.apply_chat_template(messages[:count], tokenize=False, **{flag: True})
        assert prompts_for(tokenizer).render(Prompt.from_messages(messages[:count])) == expected
    with pytest.raises(InputError, match="tools_in_system=true"):
        identified(HFModel(name, HFOptions(chat=True))).check_capability("tools")


@pytest.mark.parametrize(
    ("prompt", "context", "text"),
    [
        (Prompt("Q", system="S"), "system:S</s>user:Q</s>A:", "7"),
        (Prompt.from_messages([*QUESTION, turn("assistant", "So")]), "user:Q</s>assistant:So", " 7"),
    ],
)
def test_likelihoods_follow_a_system_turn_or_an_open_turn(prompt, context, text):
    tokenizer, model = chat_tokenizer(TOOL_TEMPLATE), tiny_model()
    (found,) = likelihoods(adapter(model, tokenizer, chat=True), [(prompt, "7")], delimiter=" ")
    expected = direct_logprobs(model, tokenizer.encode(context + text), len(tokenizer.encode(text)))
    assert found.logprobs == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("started", "reply", "text", "answer"),
    [
        ("It is", " Lima", " Lima", " Lima"),
        ("<think>Hm", "m\nyes</think>Lima\nmore", "<think>m\nyes</think>Lima", "Lima"),
        ("<think>Hm", "m", "<think>m", None),
        ("<think>Hm</think>It is", " Lima", " Lima", " Lima"),
    ],
)
def test_an_open_turn_is_in_its_thinking_only_if_it_opens_that_itself(started, reply, text, answer):
    tokenizer = chat_tokenizer(TOOL_TEMPLATE.replace("'A:'", "'A:<think>'"))
    found = reply_to(Prompt.from_messages([*QUESTION, turn("assistant", started)]), reply, tokenizer, stop=("\n",))
    assert (found.text, found.answer) == (text, answer)


@pytest.mark.parametrize(
    ("prompt", "template", "options", "message"),
    [
        (Prompt("Q", system="S"), NO_SYSTEM, {}, "drops the system turn"),
        (Prompt("Q", system="S"), REFUSES_SYSTEM, {}, "no system role"),
        (Prompt.from_messages([*QUESTION, turn("system", "S"), *QUESTION]), NO_SYSTEM, {}, "role 'system'"),
        (WITH_TOOLS, CHAT_TEMPLATE, {}, "drops the tools. Add tools_in_system=true"),
        (WITH_TOOLS, NO_SYSTEM, {"tools_in_system": True}, "prints the system turn"),
        (WITH_TOOLS, TOOL_TEMPLATE, {"chat": False}, "chat=true"),
        (WITH_TOOLS, TOOL_TEMPLATE, {"template_args": {"tools": []}}, "both the task and template_args"),
        (Prompt.from_messages(AFTER_A_CALL), CHAT_TEMPLATE, {}, "drops an earlier tool call"),
        (Prompt.from_messages(AFTER_A_CALL), TOOL_TEMPLATE, {"chat": False}, "chat=true"),
        (Prompt.from_messages(AFTER_A_CALL[:2]), TOOL_TEMPLATE, {}, "cannot be continued"),
        (Prompt.from_messages([*QUESTION, turn("assistant", "So")]), "{{ messages[0].content }}", {}, "drops the last"),
        (Prompt.from_messages([turn("user", [{"type": "image_url"}])]), TOOL_TEMPLATE, {}, "is not text"),
    ],
)
def test_no_part_of_a_prompt_is_ignored(prompt, template, options, message):
    with pytest.raises(InputError, match=message):
        rendered(prompt, template, **options)


@pytest.mark.parametrize(
    ("template", "options", "message"),
    [
        (TOOL_TEMPLATE, {"chat": True}, None),
        (CHAT_TEMPLATE, {"chat": True, "tools_in_system": True}, None),
        (TOOL_TEMPLATE, {}, "chat=true"),
        (None, {"chat": True}, "no chat template"),
        (CHAT_TEMPLATE, {"chat": True}, "tools_in_system=true"),
        ("{{ raise_exception('never') if tools }}" + CHAT_TEMPLATE, {"chat": True}, "never.*tools_in_system=true"),
        (REFUSES_SYSTEM, {"chat": True, "tools_in_system": True}, "prints the system turn"),
    ],
)
def test_tools_are_checked_before_a_run(template, options, message):
    model = identified(adapter(tiny_model(), chat_tokenizer(template), **options))
    if message is None:
        model.check_capability("tools")
    else:
        with pytest.raises(InputError, match=message):
            model.check_capability("tools")


def test_an_encoder_decoder_continues_no_turn():
    saved(model=tiny_model("t5"))
    with pytest.raises(InputError, match="cannot continue"):
        identified(HFModel("model", HFOptions())).check_capability("open_turn")


def test_tools_in_system_writes_tools_calls_and_results_as_text_and_is_signed():
    prompt = Prompt.from_messages([turn("system", "S"), *AFTER_A_CALL, turn("user", "And?")], [FUNCTION])
    text = rendered(prompt, CHAT_TEMPLATE, tools_in_system=True)
    assert text.startswith("<s><system>S\n\nYou can call")
    assert json.dumps(FUNCTION) in text
    assert f"<assistant><tool_call>\n{CALL_JSON}\n</tool_call><|end|><user><tool_response>\n2\n" in text
    assert text.count("<user>") == 2
    off, on = (adapter(tiny_model(), chat=True, tools_in_system=flag).identify(RESOURCES) for flag in (False, True))
    assert (off.prompt_format, off.key["options"]) == ("chat", {"chat": True})
    assert (on.tool_format, on.key["options"]["tools_in_system"]) == ("tools in system", True)


def fitted(prompt, size, **options):
    tokenizer = chat_tokenizer(TOOL_TEMPLATE)
    prompts = prompts_for(tokenizer, **options)
    tokens, truncated = prompts.fit(prompt, prompts.encode([prompts.render(prompt)])[0], size)
    assert truncated
    assert len(tokens) <= size
    return tokenizer.decode(tokens)


def test_a_long_conversation_loses_its_first_exchanges_and_keeps_the_system_turn_and_tools():
    start, long = [turn("system", "S"), *AFTER_A_CALL, turn("assistant", "2")], "1" + "7" * 200 + "9"
    assert fitted(Prompt.from_messages([*start, turn("user", "R")], [FUNCTION]), 40) == "(f)system:S</s>user:R</s>A:"
    for last in ([turn("user", long)], [*AFTER_A_CALL[:2], turn("tool", long)]):
        text = fitted(Prompt.from_messages([*start, *last], [FUNCTION]), 40)
        assert text.startswith("(f)system:S</s>user:77")
        assert text.endswith("779</s>A:")
    assert fitted(Prompt(long, system="S"), 8, chat=False) == "S\n\n77779"
    assert fitted(Prompt("Q", system=long), 20).endswith("79</s>user:Q</s>A:")


@pytest.mark.parametrize(
    ("answer", "rest", "count"),
    [
        (f"Wait.\n<tool_call>\n{CALL_JSON}\n</tool_call>\n<tool_call>{CALL_JSON}", "Wait.", 2),
        (f"<|python_tag|>{LLAMA_JSON}; {LLAMA_JSON}", "", 2),
        (f'{LLAMA_JSON};{{"type": "function", {LLAMA_JSON[1:]};', "", 2),
        (f"[TOOL_CALLS] [{CALL_JSON}, {CALL_JSON}]", "", 2),
        ('So[TOOL_CALLS]f[ARGS]{"x": 1}[TOOL_CALLS]f[CALL_ID]a1b2[ARGS]{"x": 1}', "So", 2),
        (f" [{CALL_JSON}]\n", "", 1),
        (f"Here:\n```json\n{CALL_JSON}\n```", "Here:", 1),
        (json.dumps({"type": "function", "function": {"name": "f", "arguments": '{"x": 1}'}}), "", 1),
        (f"<tool_call>{{broken</tool_call><tool_call>{CALL_JSON}</tool_call>", "<tool_call>{broken</tool_call>", 1),
    ],
)
def test_each_familys_calls_are_read(answer, rest, count):
    assert split_calls(answer, ["f"]) == (rest, [CALL] * count)


@pytest.mark.parametrize(
    "answer",
    [
        '{"name": "Ada", "age": 36}',
        '{"name": "ResNet", "parameters": {"depth": 50}}',
        '```json\n{"name": "f"}\n```',
        json.dumps(FUNCTION),
        f"[{CALL_JSON}, 3]",
        "[]",
        f"You could write {CALL_JSON}.",
        '<tool_call>{"name": "f", "arguments": {"x": NaN}}</tool_call>',
        '<tool_call>{"name": "f", "x": 1}</tool_call>',
        '[TOOL_CALLS]f[ARGS]{"x": ',
        "<|python_tag|>print(1)",
        "<tool_call>" + "[" * 100_000,
    ],
    ids=lambda answer: answer[:40],
)
def test_what_is_no_call_stays_in_the_text(answer):
    assert split_calls(answer, ["f"]) == (answer, [])


def test_a_marked_call_may_have_any_name_and_arguments():
    answer = '<tool_call>{"name": "g", "arguments": "x=1"}</tool_call><tool_call>{"name": "h"}</tool_call>'
    assert split_calls(answer, ["f"])[1] == [{"name": "g", "arguments": "x=1"}, {"name": "h", "arguments": {}}]


@pytest.mark.parametrize(
    ("prompt", "reply", "text", "count"),
    [
        (WITH_TOOLS, 'So[TOOL_CALLS]f[ARGS]{"x":1}', "So", 1),
        (WITH_TOOLS, f"<think>Hm</think><|python_tag|>{LLAMA_JSON}", "<think>Hm</think>", 1),
        (WITH_TOOLS, '<think>[TOOL_CALLS]f[ARGS]{"x":1}</think>No', None, 0),
        (WITH_TOOLS, '<think>[TOOL_CALLS]f[ARGS]{"x":1}', None, 0),
        (Prompt("Q"), f"<tool_call>{CALL_JSON}</tool_call>", CALL_JSON, 0),
    ],
)
def test_calls_are_read_from_special_tokens_outside_the_thinking(prompt, reply, text, count):
    found = reply_to(prompt, reply, chat_tokenizer(TOOL_TEMPLATE, CALL_MARKERS))
    assert (found.text, list(found.tool_calls)) == (text or reply, [CALL] * count)


def parsing_tokenizer(**fields):
    """Return a tokenizer whose response template reads a form of call that the adapter does not know."""
    tokenizer = chat_tokenizer(TOOL_TEMPLATE, ["<do>", "</do>"])
    calls = {"open_pattern": r"<do>(?P<name>\w+)", "close": "</do>", "content": "json", "repeats": True}
    calls["transform"] = {"type": "function", "function": {"name": "{name}", "arguments": "{content}"}}
    tokenizer.response_template = {"start_anchor": "A:", "fields": {"content": {}, "tool_calls": calls, **fields}}
    return tokenizer


@pytest.mark.parametrize("fields", [{}, {"thinking": {"open": "<think>", "close": "</think>"}}])
def test_a_tokenizers_response_template_reads_the_calls(fields):
    tokenizer = parsing_tokenizer(**fields)
    found = reply_to(WITH_TOOLS, '<think><do>g{}</do></think>So<do>f{"x":1}</do>', tokenizer)
    assert (found.answer, list(found.tool_calls)) == ("So", [CALL])
    reader = CallReader(tokenizer, "A:", [{"type": "function", "function": FUNCTION}], Thinking())
    for text in ("<do>f{broken</do>", "<think><do>f{}</do>"):
        assert reader.read(text, text) == (text, [])
    assert reader.read(CALL_JSON, CALL_JSON) == ("", [CALL])


@pytest.mark.parametrize(
    ("template", "options", "count"),
    [(CHAT_TEMPLATE, {}, 1), (CHAT_TEMPLATE, {"chat": False}, 0), (CHAT_TEMPLATE, {"chat": True}, 0), (None, {}, 0)],
)
def test_an_unused_chat_template_is_warned_of(template, options, count):
    saved(tokenizer=chat_tokenizer(template))
    for model in (HFModel("model", HFOptions(**options)), adapter(tiny_model(), chat_tokenizer(template), **options)):
        assert ["chat=true" in warning for warning in model.identify(RESOURCES).warnings] == [True] * count


def test_the_warning_and_the_check_of_tools_import_no_torch():
    saved(tokenizer=chat_tokenizer(TOOL_TEMPLATE))
    script = (
        "import sys, types; from harness_hf import HFModel; from harness_hf.options import HFOptions\n"
        "resources = types.SimpleNamespace(file_digest=str)\n"
        "assert HFModel('model', HFOptions()).identify(resources).warnings\n"
        "model = HFModel('model', HFOptions(chat=True)); model.identify(resources); model.check_capability('tools')\n"
        "assert not {'torch', 'transformers'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
