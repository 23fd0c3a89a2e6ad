"""Thinking, dates, system prompts and the end of a turn, as chat templates have them."""

import datetime
import json
import subprocess
import sys

import numpy as np
import pytest

import harness
from harness import InputError, LikelihoodRequest, Prompt
from support.asking import adapter, direct_logprobs, generations, likelihoods
from support.files import choice_task, task, write
from support.models import CHAT_TEMPLATE, chat_tokenizer, saved, scripted_model, tiny_model

TURNS = "{% for m in messages %}{{ m.role }}:{{ m.content }}</s>{% endfor %}"
HARMONY_TOKENS = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>", "<|return|>"]
HARMONY_ANSWER = "<|channel|>final<|message|>"
FAMILIES = [
    ("<think>", "</think>", None),
    ("[THINK]", "[/THINK]", None),
    ("<seed:think>", "</seed:think>", None),
    ("◁think▷", "◁/think▷", None),
    ("<|START_THINKING|>", "<|END_THINKING|>", None),
    ("<|channel>thought", "<channel|>", ["<|channel>", "<channel|>"]),
    ("<|channel|>analysis<|message|>", f"<|end|><|start|>assistant{HARMONY_ANSWER}", HARMONY_TOKENS),
]
ROWS = [{"country": "Peru", "capital": "Lima"}]


def template(header):
    return TURNS + "{% if add_generation_prompt %}{{ " + json.dumps(header) + " }}{% endif %}"


def replying(tokenizer, reply):
    """A saved chat model that gives this reply to the prompt `Peru`."""
    prompt = tokenizer.apply_chat_template(Prompt("Peru").messages(), tokenize=False, add_generation_prompt=True)
    return saved(model=scripted_model(tokenizer, prompt, reply), tokenizer=tokenizer) + ",chat=true"


def run(model, **generation):
    file = task(rows=ROWS, prompt="{{ country }}", generation={"max_tokens": 60} | generation)
    (result,) = harness.run(file, model)
    return next(result.samples())["outputs"][0], result.scores["exact_match"].value


def model_for(tokenizer):
    return tiny_model(vocab_size=len(tokenizer))


def assert_follows(context, tokenizer, prompt="Q", **options):
    """The adapter scores a choice after exactly this context."""
    model = model_for(tokenizer)
    (found,) = likelihoods(adapter(model, tokenizer, chat=True, **options), [(prompt, "7")], delimiter=" ")
    assert found.logprobs == pytest.approx(direct_logprobs(model, tokenizer.encode(context + "7"), 1), abs=1e-4)


@pytest.mark.parametrize(("opening", "closing", "special"), FAMILIES)
def test_special_thinking_tokens_stay_in_the_raw_text(opening, closing, special):
    tokenizer = chat_tokenizer(template("A:"), [*(special or (opening, closing)), "<pad>"])
    model = replying(tokenizer, f"{opening}\nQuito?\n{closing}Li<pad>ma\nmore")
    assert run(model, stop=["\n"]) == (f"{opening}\nQuito?\n{closing}Lima", 1)


def test_an_option_adds_thinking_markers():
    model = replying(chat_tokenizer(template("A:"), ["<a>", "<b>"]), "<a>Quito?\n<b>Lima\nmore")
    assert run(model, stop=["\n"]) == ("Quito?", 0)
    assert run(model + ",thinking_markers=[<a>,<b>]", stop=["\n"]) == ("<a>Quito?\n<b>Lima", 1)
    assert_follows("user:Q</s><a><b>", chat_tokenizer(template("<a>")), thinking_markers=("<a>", "<b>"))


@pytest.mark.parametrize(("opening", "closing", "special"), [*FAMILIES[1:], ("<thinking>", "</thinking>", [])])
def test_thinking_that_the_template_opens_is_not_the_answer(opening, closing, special):
    tokenizer = chat_tokenizer(template(opening + "\n"), (opening, closing) if special is None else special)
    model = replying(tokenizer, f"Lima\n{closing}Lima\nmore")
    assert run(model, stop=["\n"], max_tokens=80) == (f"{opening}Lima\n{closing}Lima", 1)
    assert run(model, max_tokens=len(tokenizer.encode("Lima"))) == (f"{opening}Lima", 0)


@pytest.mark.parametrize("engine", ["auto", "plain"])
def test_leading_blank_space_stops_no_chat_reply(engine):
    model = replying(chat_tokenizer(template("A:")), "\n\nLima\nmore")
    assert run(f"{model},engine={engine}", stop=["\n"]) == ("\n\nLima", 1)


@pytest.mark.parametrize("newline", ["", "\n"])
@pytest.mark.parametrize(("opening", "closing", "special"), FAMILIES)
def test_choices_are_scored_after_the_thinking_is_closed(opening, closing, special, newline):
    tokenizer = chat_tokenizer(template(opening + newline), special or (opening, closing))
    assert_follows(f"user:Q</s>{opening}{newline * 2}{closing}{newline * 2}", tokenizer)


def test_choices_follow_the_header_of_gpt_osss_final_channel():
    tokenizer = chat_tokenizer(template("<|end|><|start|>assistant"), HARMONY_TOKENS)
    assert_follows(f"user:Q</s><|end|><|start|>assistant{HARMONY_ANSWER}", tokenizer)


def test_ratings_distributions_and_shortened_prompts_follow_the_closed_thinking():
    tokenizer = chat_tokenizer(template("<think>"), ["<think>", "</think>"])
    model, tokens = model_for(tokenizer), tokenizer.encode("user:Q</s><think></think>7")
    wrapped, expected = adapter(model, tokenizer, chat=True, window=len(tokens)), direct_logprobs(model, tokens, 1)
    requests = [("Q", "7"), (Prompt("Q", (("a shot", "its answer"),)), "7")]
    found = [each.total for each in likelihoods(wrapped, requests, delimiter=" ", is_reply=True)]
    (part,) = wrapped.distributions([LikelihoodRequest(Prompt("Q"), "7")])
    assert np.allclose([*found, part.logprobs[0, tokens[-1]]], expected, atol=1e-4)
    (closing_itself,) = likelihoods(wrapped, [("Q", "</think>7")])
    assert closing_itself.logprobs == pytest.approx(direct_logprobs(model, tokens, 2), abs=1e-4)


SWITCH = TURNS + "{{ 'direct:' if enable_thinking is false else '<think>' }}"


@pytest.mark.parametrize("given", [{"enable_thinking": False}, '{"enable_thinking": false}'])
def test_template_args_reach_the_template(given):
    assert_follows("user:Q</s>direct:", chat_tokenizer(SWITCH), template_args=given)


def test_template_args_are_signed_whatever_their_order(caplog):
    name = saved(tokenizer=chat_tokenizer(SWITCH))
    variants = [{}, {"enable_thinking": False}, {"enable_thinking": True, "z": 1}, {"z": 1, "enable_thinking": True}]
    results = [harness.run(choice_task(), {"name": name, "chat": True, "template_args": each})[0] for each in variants]
    formats = [result.model.prompt_format for result in results]
    assert (formats[0], len(set(formats)), formats[2]) == ("chat", 3, formats[3])
    assert [result.cache["computed"] for result in results] == [2, 2, 2, 0]
    assert "no variable 'z'" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template_args": {"a": 1}}, "needs chat=true"),
        ({"template_args": {"tokenize": True}, "chat": True}, "'tokenize' is not a variable"),
        ({"template_args": "{a: 1}", "chat": True}, "not JSON"),
        ({"thinking_markers": ["|", "|"]}, "two different texts"),
    ],
)
def test_unusable_chat_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        harness.run(choice_task(), {"name": "hf:model"} | options)


DATE_STRING = (
    "{% if date_string is not defined %}"
    "{% set date_string = strftime_now('%d %b %Y') if strftime_now is defined else 'never' %}"
    "{% endif %}{{ date_string }}"
)


@pytest.mark.parametrize(
    ("opening", "printed"),
    [
        (DATE_STRING, "26 Jul 2024"),
        ("  {% set day = strftime_now('%Y-%m-%d') %}{{ 'On ' + day }}", "On 2024-07-26"),
        (
            "{% macro now() %}{{ strftime_now('%A %-m, %B %H:%M %%d') }}{% endmacro %}{{ now() }}",
            "Friday 7, July 00:00 %d",
        ),
    ],
)
def test_a_template_prints_a_pinned_date(opening, printed):
    assert_follows(f"{printed}user:Q</s>", chat_tokenizer(opening + TURNS))


def test_the_pinned_date_is_recorded_and_a_templates_own_variable_overrides_it():
    tokenizer = chat_tokenizer(DATE_STRING + TURNS)
    (result,) = harness.run(choice_task(), saved(tokenizer=tokenizer) + ",chat=true")
    assert result.model.details["template_date"] == datetime.date(2024, 7, 26).isoformat()
    assert result.model.prompt_format == "chat"
    assert_follows("1 Mayuser:Q</s>", tokenizer, template_args={"date_string": "1 May"})


NO_SYSTEM = TURNS.replace("in messages", "in messages if m.role != 'system'")


@pytest.mark.parametrize("place", ["folder", "settings", "option", "object"])
def test_a_dropped_system_prompt_is_warned_of_and_not_recorded(place, caplog):
    tokenizer = chat_tokenizer(CHAT_TEMPLATE if place == "option" else NO_SYSTEM)
    model = saved(tokenizer=tokenizer) + ",chat=true,system=Be brief"
    if place == "settings":
        tokenizer.save_pretrained("named", save_jinja_files=False)
        model += ",tokenizer=named"
    elif place == "option":
        model += ",chat_template=" + write("own.jinja", NO_SYSTEM)
    elif place == "object":
        model = adapter(tiny_model(), tokenizer, chat=True, system="Be brief")
    (result,) = harness.run(choice_task(), model)
    assert "drops the system prompt, so the run has none" in caplog.text
    assert "system" not in result.model.prompt_format
    assert (result.model.options["system"], "system" in result.model.variant) == (None, False)


def test_a_cached_run_warns_of_a_dropped_system_prompt_without_torch():
    file, model = choice_task(), saved(tokenizer=chat_tokenizer(NO_SYSTEM)) + ",chat=true,system=Be brief"
    harness.run(file, model)
    script = (
        f"import harness, sys; harness.run({file!r}, {model!r}); print({{'torch', 'transformers'}} & {{*sys.modules}})"
    )
    done = subprocess.run([sys.executable, "-c", script], text=True, capture_output=True, check=True)
    assert (done.stdout.strip(), "drops the system prompt" in done.stderr) == ("set()", True)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (NO_SYSTEM + "{{ 'short:' if 'brief' in messages[0].content }}", None),
        (TURNS.replace("m.content", "m.content | upper"), None),
        (NO_SYSTEM + "{{ messages[0].content if messages | length == 2 }}", "from prompts with shots"),
    ],
)
def test_a_system_prompt_that_has_some_effect_is_kept(text, warning, caplog):
    (result,) = harness.run(choice_task(), saved(tokenizer=chat_tokenizer(text)) + ",chat=true,system=Be brief")
    assert "system prompt" in result.model.prompt_format
    assert warning in caplog.text if warning else "drops" not in caplog.text


def turns(turn, last=""):
    header = "{% if add_generation_prompt %}<assistant>{% else %}" + last + "{% endif %}"
    return "{% for m in messages %}" + turn + "{% endfor %}" + header


@pytest.mark.parametrize("engine", ["auto", "plain"])
@pytest.mark.parametrize(
    ("text", "special", "end"),
    [
        (CHAT_TEMPLATE, [], "<|end|>"),
        (turns("<{{ m.role }}>{{ m.content }}<|end|>\n", last="{{ eos_token }}"), [], "<|end|>"),
        (turns("<{{ m.role }}>{{ m.content }}"), ["<user>", "<assistant>"], "<user>"),
        (turns("<{{ m.role }}>{{ m.content }}<|im_end|>\n"), [], "<|im_end|>"),
        (turns("### {{ m.role }}: {{ m.content }}\n"), [], "\n### user:"),
    ],
    ids=["token", "token before the end token", "next header", "several tokens", "plain words"],
)
def test_a_reply_ends_where_the_template_ends_a_turn(text, special, end, engine):
    model = replying(chat_tokenizer(text, special), f"Lima{end} And Kenya?")
    assert run(f"{model},engine={engine}") == ("Lima", 1)


def test_the_end_of_a_turn_is_a_stop_and_the_end_of_thinking_is_none():
    text = (
        "{% for m in messages %}<|start|>{{ m.role }}<|message|>{{ m.content }}"
        "{{ '<|return|>' if loop.last and m.role == 'assistant' else '<|end|>' }}{% endfor %}"
        "{{ '<|start|>assistant' if add_generation_prompt }}"
    )
    tokenizer = chat_tokenizer(text, HARMONY_TOKENS)
    reply = f"{FAMILIES[-1][0]}Hm{FAMILIES[-1][1]}Lima"
    prompt = "<|start|>user<|message|>Peru<|end|><|start|>assistant"
    model = adapter(scripted_model(tokenizer, prompt, reply + "<|return|>more"), tokenizer, chat=True)
    (found,) = generations(model, ["Peru"], max_tokens=60)
    assert (found.text, found.finish_reason) == (reply, "stop")
