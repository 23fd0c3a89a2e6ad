"""Whatever can change a score is asked for, signed or refused, and is never taken from a stale cache unseen."""

import json
import signal
import sqlite3
import sys
from pathlib import Path

import pytest
from pydantic import SecretStr

import harness
from harness import Identity, InputError, Metric, PartialRunError, RunError
from support.command import cli, command, install
from support.fakes import Scripted
from support.files import CAPITALS, choice_task, jsonl, task, text_task, write
from support.models import saved


def test_a_function_of_the_whole_sample_gets_the_models_likelihoods():
    @harness.metric
    def likes_the_last(sample):
        totals = [each.total for each in sample.likelihoods]
        return bool(totals) and totals[-1] == max(totals)

    for file in (choice_task(metrics=None), text_task(["a text"], metrics=None)):
        (result,) = harness.run(file, Scripted(lambda request: -1 / len(request.text)), metrics=likes_the_last)
        assert result.scores["likes_the_last"].value == 1


@harness.metric
def by_key(sample):
    return sample.output == sample.row["key"]


@harness.metric
def by_copy(sample):
    return sample.output == dict(sample.row)["key"]


class ByCheck(Metric):
    def check(self, task):
        self.keys = {sample.id: sample.row.get("key") for sample in task.samples}

    def measure(self, batch):
        return [(sample.output == self.keys[sample.id], 1) for sample in batch]


class Costly(Metric):
    costly = True

    def measure(self, batch):
        return [(sample.output == sample.row["key"], 1) for sample in batch]


def with_columns(system, metric, **columns):
    rows = [row | {"key": "Paris", "note": ""} | columns for row in CAPITALS]
    return harness.run(task(rows=rows, metrics=["exact_match"]), Scripted(name=system), metrics=metric)[0]


@pytest.mark.parametrize("metric", [by_key, by_copy, ByCheck, Costly])
def test_runs_do_not_compare_after_an_edit_of_a_column_that_the_metric_reads(metric):
    name = metric.__name__
    with_columns("first", metric)
    first, edited = with_columns("again", metric), with_columns("edited", metric, key="Lima")
    with pytest.raises(InputError, match="the column 'key'"):
        harness.compare(first, edited, score=name)
    assert list(harness.compare(first, edited).scores) == ["exact_match"]
    rows = harness.leaderboard("results", tasks=f"task:{name}").boards[0].rows
    assert {row.system: bool(row.rank) for row in rows} == {"first": True, "again": True, "edited": False}


def test_they_still_compare_after_an_edit_of_another_column():
    assert "by_key" in harness.compare(with_columns("a", by_key), with_columns("b", by_key, note="new")).scores


@harness.metric
def configured(output, answer_key="", eos_token="", key="", system="", api_key="", openai_key="", pin: SecretStr = ""):
    return 1


@pytest.mark.parametrize(
    "option",
    [
        {"answer_key": "gold"},
        {"eos_token": "<|eot_id|>"},
        {"key": "name"},
        {"system": "See https://a.example/?q=1 now"},
    ],
)
def test_an_option_that_is_no_secret_is_signed_and_stored(option):
    result = harness.score(["a"], metrics=with_defaults(option))
    assert option.items() <= result.metrics[0].options.items()
    assert next(iter(option.values())).replace("<|eot_id|>", "eos_token:#") in result.scores["configured"].signature


@pytest.mark.parametrize(
    "option",
    [
        {"api_key": "hunter2"},
        {"openai_key": "hunter2"},
        {"system": "See https://me:hunter2@a.example/?q=1&access_token=hunter2"},
        {"pin": SecretStr("hunter2")},
    ],
)
def test_a_secret_is_in_no_result(option):
    text = harness.score(["a"], metrics=with_defaults(option)).path.read_text()
    assert ("hunter2" in text, "***" in text) == (False, False)


def with_defaults(options):
    """A class that is passed in takes no options, so they become its defaults."""

    class Configured(configured):
        def __init__(self, name, given, resources):
            super().__init__(name, given.model_copy(update={"pin": SecretStr("")} | options), resources)

    Configured.__name__ = "configured"
    return Configured


def test_a_url_in_a_system_prompt_is_kept(serve):
    stub, system = serve(lambda *_: "Paris"), "Use https://a.example/search?q=capital, token=word."
    (result,) = harness.run(task(), {"name": "openai:m", "base_url": stub.url, "system": system})
    assert result.model.options["system"] == system
    assert harness.reproduce(result).reproduced


def test_reusing_the_answers_of_an_object_with_no_identify_is_warned_of(caplog):
    harness.run([task(), task("same.yaml")], Scripted())
    assert "WARNING" not in caplog.text
    (result,) = harness.run(task(), Scripted(lambda _: "Lima"))
    assert next(result.samples())["outputs"] == ["Paris"]
    assert caplog.text.count("give its class an `identify` method, or pass cache=False") == 1


def test_an_object_with_identify_is_not(caplog):
    class Identified(Scripted):
        def identify(self, resources):
            return Identity({"step": 1})

    for _ in range(2):
        harness.run(task(), Identified())
    assert "WARNING" not in caplog.text


def test_a_metrics_name_for_a_model_does_not_rename_the_one_under_test():
    model, file = saved(), text_task(["Some text."], metrics=None)
    (result,) = harness.run(file, model, metrics=f"perplexity:model={model},model.as=x")
    assert (result.model.label, result.path.parents[2].name) == (None, "model")
    assert harness.run(file, f"{model},as=y", metrics=f"perplexity:model={model},model.as=x")[0].model.label == "y"


def test_a_window_leaves_a_chat_models_shots_as_turns():
    rows = [{"q": f"Question {n}?", "text": f"Reply {n}."} for n in range(3)]
    model, file = saved() + ",chat=true", text_task(rows, prompt="{{ q }}", fewshot=1)
    (result,) = harness.run(file, model, metrics="perplexity:window=128,as=windowed")
    windowed = result.scores["windowed.cross_entropy"].value
    assert windowed == pytest.approx(result.scores["cross_entropy"].value, abs=1e-4)
    again = harness.rescore(result, "perplexity:window=127,as=later").scores["later.cross_entropy"].value
    assert again == pytest.approx(windowed, abs=1e-4)


def test_a_short_exact_translation_has_a_bleu_of_its_own_of_100():
    import sacrebleu

    outputs, references = ["Guten Morgen", "Das ist ein sehr altes Haus"], ["Guten Morgen", "Das ist ein altes Haus"]
    result = harness.score(outputs, references, metrics="bleu")
    own = [sacrebleu.sentence_bleu(*pair).score for pair in zip(outputs, zip(references), strict=True)]
    assert [sample["scores"]["bleu"] for sample in result.samples()] == pytest.approx(own)
    assert own[0] == pytest.approx(100)
    assert result.scores["bleu"].value == pytest.approx(sacrebleu.corpus_bleu(outputs, [references]).score)
    assert harness.score(outputs[:1], references[:1], metrics="bleu").scores["bleu"].value == 0


@pytest.mark.parametrize("quote", ["", "'"])
def test_an_option_may_be_a_json_object(serve, quote):
    stub = serve(lambda *_: "Paris")
    harness.run(task(), stub.model(f'extra={quote}{{"a": 1, "b": {{"c": "x, y"}}}}{quote},concurrency=1'))
    assert (stub.bodies[0]["a"], stub.bodies[0]["b"]) == (1, {"c": "x, y"})


@pytest.mark.parametrize(
    "arguments",
    [
        "run task.yaml --model file:a.txt --model file:b.txt",
        "score --outputs a.txt --metric chrf --column group=a --column group=b",
        "score --outputs a.txt --sources a.txt --sources b.txt --metric chrf",
        "plugin new mine --kind metric --kind model",
    ],
)
def test_a_flag_of_one_value_is_refused_if_it_is_repeated(arguments):
    done = cli(*arguments.split())
    assert done.exit_code == 2
    assert "is given twice" in done.stderr or "is given 2 times" in done.stderr


def test_a_repeated_setting_takes_its_last_value():
    done = cli("run", task(), "--model", "file:" + jsonl("o.jsonl", ["a"] * 3), "--out", "first", "--out", "last")
    assert (done.exit_code, Path("last").exists(), "The last is used" in done.stderr) == (0, True, True)


def test_a_metric_that_exits_fails_and_the_others_are_stored():
    @harness.metric
    def exits(output):
        sys.exit(0)

    with pytest.raises(PartialRunError, match=r"the metric exits failed: it called sys.exit\(0\)") as raised:
        harness.run(task(), Scripted(), metrics=exits)
    assert list(raised.value.results[0].scores) == ["exact_match"]
    with pytest.raises(RunError, match=r"it called sys\.exit"):
        harness.run(task(), Scripted(lambda _: sys.exit(0), "exits"))


def test_sigterm_while_a_result_is_written_leaves_no_folder():
    install("ending", "import os, signal\nos.fsync = lambda _: os.kill(os.getpid(), signal.SIGTERM)")
    done = command("run", task(), "--model", "file:" + jsonl("o.jsonl", ["a"] * 3))
    assert done.returncode == -signal.SIGTERM
    assert list(Path("results/o.jsonl/task").iterdir()) == []


def test_the_draft_of_a_run_that_was_killed_outright_is_cleared_later(monkeypatch):
    draft = Path(write("results/scripted/task/.20260101T000000Z-abcdef.partial/samples.jsonl", "{}")).parent
    harness.run(task(), Scripted())
    assert draft.exists()
    monkeypatch.setattr("harness.result.write._ABANDONED_SECONDS", -1)
    harness.run(task(), Scripted())
    assert not draft.exists()


@pytest.mark.parametrize("damage", ['{"text": "Par', json.dumps([1]), json.dumps({"text": 1}), b"\xff\xfe\xfd"])
def test_a_damaged_value_in_the_cache_is_named_and_then_computed_anew(damage):
    harness.run(task(), Scripted())
    with sqlite3.connect("cache/cache.sqlite") as cache:
        cache.execute("UPDATE entries SET value = ? WHERE rowid = 1", (damage,))
    with pytest.raises(RunError, match=r"the cache .*cache\.sqlite held 1 damaged"):
        harness.run(task(), Scripted())
    assert harness.run(task(), Scripted())[0].cache == {"reused": 2, "computed": 1}
