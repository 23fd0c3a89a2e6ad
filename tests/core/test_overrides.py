"""`--set` and its shorthands, `extends:` and a suite's `set:`."""

import json
from pathlib import Path

import pytest

import harness
from harness import InputError
from harness.spec.overrides import parse_override
from support.command import cli
from support.fakes import Chatting, Scripted
from support.files import CAPITALS, choice_task, jsonl, task, write

TRAIN = [{"country": "Chad", "capital": "N'Djamena"}, {"country": "Cuba", "capital": "Havana"}]
CHAT = {"prompt": "Name the capital of {{ country }}.", "generation": {"max_tokens": 99}}


def shots(count):
    return {"count": count, "dataset": jsonl("train.jsonl", TRAIN)}


def original():
    return task(fewshot=shots(2), generation={"max_tokens": 9, "stop": ["\n"]}, chat=CHAT)


def by_seed(request):
    return ["Paris", "Lima", "Nairobi"][request.seed % 3]


def same_run(first, second, model_class):
    """Run two tasks, each with its overrides, and require the same requests and the same signed scores."""
    models = [model_class(by_seed), model_class(by_seed)]
    results = [
        harness.run(name, model, overrides=changes, cache=False)[0]
        for (name, changes), model in zip((first, second), models, strict=True)
    ]
    assert models[0].asked == models[1].asked != []
    assert results[0].scores == results[1].scores
    return results[0]


@pytest.mark.parametrize("model_class", [Scripted, Chatting])
def test_overrides_give_what_a_hand_edited_copy_gives(model_class):
    changes = {"fewshot.count": 0, "generation.temperature": 0.6}
    chat = CHAT | {"generation": {"max_tokens": 99, "temperature": 0.6}}
    copy = task("copy.yaml", generation={"max_tokens": 9, "stop": ["\n"], "temperature": 0.6}, chat=chat)
    result = same_run((original(), changes), (copy, {}), model_class)
    assert result.task.overrides == changes
    assert harness.reproduce(result, model=model_class(by_seed)).reproduced
    assert harness.reproduce(result, model=model_class(by_seed), task="task.yaml").reproduced
    assert harness.reproduce(result, model=model_class(by_seed)).notes == []


@pytest.mark.parametrize("model_class", [Scripted, Chatting])
def test_extends_is_a_set_of_overrides_that_finds_its_bases_data(model_class):
    child = write("sub/hot.yaml", "extends: ../task.yaml\nfewshot: 1\ngeneration: {temperature: 0.6}\n")
    changes = {"fewshot": 1, "generation": {"temperature": 0.6}}
    result = same_run((child, {}), (original(), changes), model_class)
    assert (result.task.name, result.task.overrides) == ("hot", {})
    assert harness.reproduce(result, model=model_class(by_seed)).reproduced


def test_a_bundled_task_is_extended_with_other_data():
    jsonl("mine.jsonl", [{"question": "1 + 1?", "answer": "#### 2"}])
    model = Scripted(lambda request: "2")
    (result,) = harness.run(write("mine.yaml", "extends: gsm8k\ndataset: mine.jsonl\nfewshot: null\n"), model)
    assert [each.prompt.plain() for each in model.asked] == ["Question: 1 + 1?\nAnswer:"]
    assert result.scores["numeric_match"].value == 1
    changes = {"dataset.path": "mine.jsonl", "fewshot.count": 0}
    assert harness.run("gsm8k", model, overrides=changes)[0].scores == result.scores


def test_shots_come_back_to_a_chat_form_that_deletes_them():
    model = Chatting()
    harness.run(task(fewshot=shots(2), chat={"fewshot": None}), model, overrides={"fewshot.count": 1})
    assert {each.prompt.shots for each in model.asked} == {(("Capital of Chad:", "N'Djamena"),)}


def test_the_command_wins_over_a_member_and_that_over_its_suite():
    original()
    suite = write(
        "suite.yaml",
        "name: suite\nset: {generation.max_tokens: 5, generation.top_k: 3, fewshot: 1}\n"
        "tasks:\n- task.yaml\n- {task: task.yaml, set: {name: long, generation: {max_tokens: 6, top_k: 4}}}\n",
    )
    results = harness.run(suite, Scripted(), overrides={"generation.top_k": 7})
    specs = [each.task.spec for each in results]
    found = [(s["name"], s["generation"]["max_tokens"], s["generation"]["top_k"], s["fewshot"]["count"]) for s in specs]
    assert found == [("task", 5, 7, 1), ("long", 6, 7, 1)]
    assert "(1-shot, plain, generation.max_tokens=6, " in cli("show", results.suites[0]["path"]).stdout
    assert all(each.ok for each in harness.verify("results"))


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a=0.6", 0.6),
        ("a=1e-3", 0.001),
        ("a=null", None),
        ('a=["\\n", "Q:"]', ["\n", "Q:"]),
        ("a={count: 2}", {"count": 2}),
        ("a=Q: {{ q }} # = A", "Q: {{ q }} # = A"),
        ("a={{ q }}", "{{ q }}"),
        ("a=[INST] {{ q }} [/INST]", "[INST] {{ q }} [/INST]"),
        ('a="7"', "7"),
        ("a=", ""),
    ],
)
def test_a_value_is_yaml_only_where_it_looks_it(text, value):
    assert parse_override(text) == ("a", value)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--set", "generation.temprature=1"], "--set: generation.temprature: there is no such key. Did you mean"),
        (["--set", "generation.temperature=hot"], "--set: generation.temperature: input should be a valid number"),
        (["--set", "promt=x"], "--set: promt: there is no such key"),
        (["--set", "prompt={{ nation }}"], "--set: prompt: in row 1"),
        (["--set", "temperature=0.6"], "Did you mean `generation.temperature`?"),
        (["--set", "generation.top_k=4,generation.top_p=0.9"], "once for each"),
        (["--set", "temperature"], "KEY=VALUE"),
        (["--set", "model=hf:x"], "Use --model"),
        (["--set", "shuffle_choices=true"], "a generate task does not have this key"),
        (["--set", "fewshot.count=1", "--shots", "2"], "set twice"),
        (["--shots", "3"], "3 shots are asked for, but there are only 2"),
    ],
)
def test_a_wrong_override_is_refused_by_name(flags, message):
    done = cli("validate", original(), *flags)
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


def test_a_task_of_another_kind_is_left_as_it_is():
    model = Scripted(lambda request: "Paris" if isinstance(request, harness.GenerationRequest) else -1.0)
    results = harness.run([task(), choice_task()], model, overrides={"generation.max_tokens": 7})
    assert [each.task.overrides for each in results] == [{"generation.max_tokens": 7}, {}]
    with pytest.raises(InputError, match="add --answer-by letter"):
        harness.validate("choice.yaml", overrides={"generation.max_tokens": 7})


def test_an_error_names_the_file_that_holds_the_key():
    task(prompt="{{ nation }}")
    with pytest.raises(InputError, match=r"task\.yaml:5: prompt"):
        harness.validate(write("child.yaml", "extends: task.yaml\nsystem: Hi\n"))
    with pytest.raises(InputError, match=r"child\.yaml:3: generation\.top_p"):
        harness.validate(write("child.yaml", "extends: task.yaml\ngeneration:\n  top_p: 2\n"))
    with pytest.raises(InputError, match="circle"):
        harness.validate(write("child.yaml", "extends: child.yaml\n"))


def test_a_file_cannot_set_what_only_the_user_may():
    task()
    suite = write(
        "s.yaml",
        "name: s\ntasks: [task.yaml]\nset: {metrics: ['bertscore:layer=1,model=\"hf:a/b,trust_remote_code=true\"']}\n",
    )
    with pytest.raises(InputError, match="a file cannot set this option"):
        harness.validate(suite)


def test_a_password_in_an_overridden_url_is_not_stored():
    sha256 = harness.run(task(), Scripted())[0].dataset.files[0]["sha256"]
    write("data/mine/rows.jsonl", Path("task.jsonl").read_text())
    dataset = {"path": "mine/rows.jsonl", "url": "https://me:hunter2@example.invalid/rows.jsonl", "sha256": sha256}
    (result,) = harness.run("task.yaml", Scripted(), overrides={"dataset": dataset})
    assert "example.invalid" in result.path.read_text()
    assert "hunter2" not in result.path.read_text()


def test_shots_from_the_test_set_are_warned_of(caplog):
    harness.validate(original())
    assert "test set" not in caplog.text
    harness.validate(task(), overrides={"fewshot.count": 1})
    assert "the shots come from the test set" in caplog.text


def test_each_setting_is_shown_and_has_a_column():
    original()
    for name in ("a", "b"):
        for changes in ({}, {"fewshot.count": 0}):
            harness.run("task.yaml", Scripted(name=name), overrides=changes)
    harness.run("task.yaml", Scripted(name="b"), overrides={"generation.max_tokens": 9, "fewshot.count": 2})
    (board,) = harness.leaderboard("results").boards
    assert [each.task for each in board.columns] == ["task (0-shot)", "task (2-shot)"]
    assert [row.coverage for row in board.rows if row.rank] == [2, 2]
    assert len(harness.leaderboard("results", tasks="task:exact_match").boards[0].columns) == 2
    suite = write("suite.yaml", "name: suite\ntasks: [{task: task.yaml, set: {fewshot: 0}}]\n")
    assert [each.task for each in harness.leaderboard("results", suite=suite).boards[0].columns] == ["task (0-shot)"]


def test_the_table_says_the_model_shots_chat_mode_and_draws():
    (result,) = harness.run(original(), Chatting(), overrides={"generation": {"samples": 4, "temperature": 0.6}})
    row = cli("show", result.path).stdout.split("exact_match")[0].splitlines()[-1]
    assert row.split("   ")[:3] == ["scripted", "task", "2-shot, chat, 4 draws, generation.temperature=0.6"]


def test_the_shorthands_are_stored_as_their_keys():
    outputs = jsonl("outputs.jsonl", [row["capital"] for row in CAPITALS])
    done = cli("run", original(), "--model", f"file:{outputs}", "--shots", 0, "--max-tokens", 64, "--json")
    assert json.loads(done.stdout)["task"]["overrides"] == {"fewshot.count": 0, "generation.max_tokens": 64}


def test_a_change_of_the_chat_form_alone_keeps_the_rest_of_its_mapping():
    model = Chatting()
    file = task(fewshot=shots(2), generation={"stop": "."})
    harness.run(file, model, overrides={"chat.generation.max_tokens": 5, "chat.fewshot.count": 1})
    assert {(each.stop, each.max_tokens, each.prompt.shots[0][1]) for each in model.asked} == {((".",), 5, "N'Djamena")}


def test_a_seed_for_shots_gives_none_to_a_chat_form_that_has_none():
    model = Chatting()
    harness.run(task(fewshot=shots(2), chat={"fewshot": None}), model, overrides={"fewshot.seed": 1})
    assert {each.prompt.shots for each in model.asked} == {()}


def test_each_path_starts_beside_the_file_that_holds_it():
    task(model={"name": "file:" + write("out.txt", "Paris\nLima\nNairobi\n")})
    write("sub/out.txt", "Paris\nx\nx\n")
    child = write("sub/child.yaml", "extends: ../task.yaml\nmodel: {name: 'file:out.txt'}\n")
    assert harness.run(child)[0].scores["exact_match"].value == pytest.approx(1 / 3)
    for folder, row in zip("ab", CAPITALS, strict=False):
        jsonl(f"{folder}/x.jsonl", [row])
        write(f"{folder}/s.yaml", f"name: {folder}\ntasks: [{{task: ../task.yaml, set: {{dataset: x.jsonl}}}}]\n")
    assert [each["value"] for each in harness.run(["a/s.yaml", "b/s.yaml"], Scripted()).suites] == [1, 0]


def test_one_systems_other_setting_unranks_nobody():
    for name, count in (("a", 2), ("b", 2), ("a", 0)):
        harness.run(original(), Scripted(name=name), overrides={"fewshot.count": count})
    for named in ((), "task"):
        (board,) = harness.leaderboard("results", tasks=named).boards
        assert ([each.weight for each in board.columns], all(row.rank for row in board.rows)) == ([0, 1], True)


def test_the_settings_of_a_file_that_extends_another_are_shown():
    original()
    (result,) = harness.run(write("hot.yaml", "extends: task.yaml\ngeneration: {temperature: 0.9}\n"), Scripted())
    assert "2-shot, plain, generation.temperature=0.9" in cli("show", result.path).stdout


@pytest.mark.parametrize(
    ("pair", "warning"),
    [("generation.stop=\\n", "not a line break"), ("generation.samples=3", "at temperature 0 all 3 draws")],
)
def test_a_likely_slip_is_warned_of(pair, warning):
    assert warning in cli("validate", task(), "--set", pair).stderr
