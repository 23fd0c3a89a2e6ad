import json
import sqlite3

import pytest

import harness
from harness import Generation, Identity, InputError, Thinking
from support.fakes import Scripted
from support.files import CAPITALS, jsonl, task

FAMILIES = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]
ONE_LINE = {"generation": {"stop": ["\n"]}}


class Chat(Scripted):
    thinking = Thinking()

    def identify(self, resources):
        return Identity({"name": self.name}, prompt_format="chat", thinking=self.thinking)


def capital(request):
    return next(row["capital"] for row in CAPITALS if row["country"] in request.prompt.text)


def outputs(result):
    return [sample.get("extracted", sample["outputs"])[0] for sample in result.samples()]


@pytest.mark.parametrize(("opening", "closing"), FAMILIES)
def test_each_familys_thinking_is_left_out_and_stops_do_not_fire_in_it(opening, closing):
    thought = f"{opening}\nMaybe Lyon.\n\nOr not.\n{closing}\n\n"
    (result,) = harness.run(task(**ONE_LINE), Scripted(lambda request: f"{thought}{capital(request)}\nMore"))
    assert result.scores["exact_match"].value == 1
    assert next(result.samples())["outputs"] == [thought + "Paris"]
    (cut,) = harness.run(task(**ONE_LINE), Scripted(lambda _: Generation(f"{opening}\nParis", "length"), "cut"))
    assert (cut.scores["exact_match"].value, cut.counts["unfinished_thinking"]) == (0, 3)


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("<think>Lyon.</think>\n<think>Or Bergen.</think>\n\nOslo", "Oslo"),
        ("<think>Lyon.</think>One moment.\n[THINK]Bergen.[/THINK]Oslo", "Oslo"),
        ("<think>Lyon.</think>Oslo<think>Was that right?</think>", "Oslo"),
        ("<think>Lyon.</think>\n<think>Or Oslo", None),
        ("<think>Lyon.</think>", ""),
        ("<think>a</think>Paris</think>", "Paris"),
        ("Okay, let me see. <think>Maybe Rome, or", None),
        ("<think>In the '90s it was 5.</think>The kids' total is 5.", "The kids' total is 5."),
        ("<think>a</think>模型用<think>标签思考。", "模型用<think>标签思考。"),
        ("<think> Lyon or so </think> the capital is Oslo", "the capital is Oslo"),
        ("<think>I must write `</think>` and then Oslo", None),
        ("<think>```python\nx = 1\n</think>\n```python\nx = 2\n```", "```python\nx = 2\n```"),
        ("I don't know.</think>It's Oslo", "It's Oslo"),
        ("<|START_THINKING|>Lyon.<|END_THINKING|><|START_RESPONSE|>Oslo<|END_RESPONSE|>", "Oslo"),
        ("<|START_RESPONSE|>Oslo<|END_RESPONSE|>", "Oslo"),
        ("<|channel|>final<|message|>Oslo<|return|>", "Oslo"),
        ("analysisMaybe Lyon.assistantfinalOslo", "Oslo"),
        ("<think>ok</think>\n\n    return a\n", "    return a\n"),
        ("<think>ok</think>\n    return s.split('</think>')[-1]\n", "    return s.split('</think>')[-1]\n"),
        ("<think>ok</think>\n```\n# no </think>\n</think>\n```", "```\n# no </think>\n</think>\n```"),
    ],
)
def test_the_answer_is_what_stands_outside_the_thinking(reply, answer):
    assert Thinking().answer(reply) == answer


@pytest.mark.parametrize(
    "reply",
    [
        '    return text.partition("</think>")[2]\n',
        '    return re.sub(r"<think>.*?</think>", "", text)\n',
        "    # Drop all before </think>\n    return text\n",
        "The reply leaves a <think> tag open. [[4]]",
        "[[7]], though it has `<think>` and `</think>` in it",
        "[[7]]. All between <think> and </think> was ignored.",
        "It forgot the </think> tag. [[3]]",
        "It starts with:\n<think>\nand never ends. [[2]]",
    ],
)
def test_a_marker_that_is_only_mentioned_is_text(reply):
    assert Thinking().answer(reply) == reply


def test_markers_can_be_added_by_an_option():
    file = "file:" + jsonl("o.jsonl", [f"<plan>Lyon?</plan>{row['capital']}" for row in CAPITALS])
    assert harness.run(task(), file)[0].scores["exact_match"].value == 0
    (result,) = harness.run(task(), f"{file},thinking_markers=[<plan>,</plan>]")
    assert result.scores["exact_match"].value == 1
    assert harness.reproduce(result).reproduced
    with pytest.raises(InputError, match="two different texts"):
        harness.run(task(), f"{file},thinking_markers=[x,x]")


def test_stored_outputs_whose_thinking_starts_open(caplog):
    file = "file:" + jsonl("o.jsonl", ["Hm.</think>Paris", "Hm.</think>Lima", "Nairobi"])
    harness.run(task(), file)
    assert "add thinking_open=true" in caplog.text
    (result,) = harness.run(task(), f"{file},thinking_open=true")
    assert (outputs(result), result.counts["unfinished_thinking"]) == (["Paris", "Lima", ""], 1)


def test_a_reply_that_is_cut_off_is_unfinished_if_the_others_show_that_thinking_starts_open():
    def answer(request):
        city = capital(request)
        return Generation(f"{city}\nor not", "length") if city == "Lima" else f"Hm.\nWell.</think>{city}"

    (result,) = harness.run(task(**ONE_LINE), Chat(answer))
    assert (outputs(result), result.counts["unfinished_thinking"]) == (["Paris", "", "Nairobi"], 1)


def test_leading_blank_space_stops_a_continuation_but_no_chat_reply():
    def answer(request):
        return f"\n\n{capital(request)}\nMore"

    assert harness.run(task(**ONE_LINE), Chat(answer))[0].scores["exact_match"].value == 1
    assert outputs(harness.run(task(**ONE_LINE), Scripted(answer))[0]) == ["", "", ""]


def test_a_continuation_that_runs_on_into_more_thinking_ends_at_its_stop():
    reply = "<think>a</think>Paris\nCapital of Peru:<think>b</think>Lima"
    assert outputs(harness.run(task(**ONE_LINE), Scripted(lambda _: reply), limit=1)[0]) == ["Paris"]


def test_score_says_that_it_scores_thinking(caplog):
    harness.score(["<think>Hm.</think>Paris"], ["Paris"], metrics="exact_match")
    assert "hold a model's thinking" in caplog.text


def as_the_release_cached_them():
    with sqlite3.connect("cache/cache.sqlite") as cache:
        for key, value in cache.execute("SELECT key, value FROM entries").fetchall():
            if "text" in (reply := json.loads(value)):
                cut = {"text": reply["text"].partition("\n")[0]}
                cache.execute("UPDATE entries SET value = ? WHERE key = ?", (json.dumps(cut), key))


@pytest.mark.parametrize(
    ("form", "requests"), [("{}\nMore", 1), ("\n{}", 3), ("Let me see.\n</think>{}", 3), ("[THINK]\nHm.[/THINK]{}", 3)]
)
def test_old_cached_chat_replies_are_asked_again_only_if_a_stop_may_have_cut_them_wrongly(form, requests):
    harness.run(task(**ONE_LINE), Chat(lambda request: form.format(capital(request))))
    as_the_release_cached_them()
    model = Chat(lambda request: form.format(capital(request)))
    for _ in range(2):
        assert harness.run(task(**ONE_LINE), model)[0].scores["exact_match"].value == 1
        assert len(model.asked) == requests


def test_gpt_osss_header_is_kept_and_added_only_for_gpt_oss():
    special = {"<|channel|>", "<|message|>", "<|start|>", "<|end|>", "<|constrain|>"}
    assert Thinking().tokens_to_keep(special | {"<|pad|>"}) == special
    assert Thinking().tokens_to_keep({"<|end|>", "<|pad|>"}) == set()
    assert Thinking().skip("Hi<|end|><|start|>assistant") == "<|channel|>final<|message|>"
    assert Thinking().skip("Hi<|eot|><|start|>assistant") == ""


def test_inline_code_on_both_sides_never_hides_the_closing_marker():
    for padding in range(300):
        assert Thinking().answer(f"<think>By `f` {'o' * padding} it is 42.</think>It is `42`.") == "It is `42`."
