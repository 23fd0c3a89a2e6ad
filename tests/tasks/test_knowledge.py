"""MMLU-Pro, GPQA and BIG-Bench Hard, on their makers' stored outputs."""

import gzip
import json
import zipfile

import datasets
import pytest

import harness
from harness.spec.find import Overrides, find
from support.command import cli
from support.fakes import Chatting, Scripted
from support.files import jsonl
from support.hub_sets import lay_out


def verdicts(result):
    return [each["scores"][result.main_score] for each in result.samples()]


def beside_stored(result, rows):
    """How many stored predictions are right, how many more we read rightly, and which of theirs we count wrong."""
    ours = {int(each["id"]) for each in result.samples() if each["scores"]["exact_match"]}
    stored = {row["question_id"] for row in rows if row["pred"] == row["answer"]}
    return len(stored), len(ours - stored), sorted(stored - ours)


def test_codex_has_its_27_published_accuracies_on_bbh(data):
    stored = {
        path.name[:-8]: json.loads(gzip.decompress(path.read_bytes()))
        for path in sorted(data("bbh/codex_cot").iterdir())
    }
    outputs = [each for own in stored.values() for each in own["outputs"]]
    (result,) = harness.run("bbh", "file:" + jsonl("codex.jsonl", [{"output": each["prediction"]} for each in outputs]))
    official = [
        each["prediction"].split("So the answer is ")[-1].strip().removesuffix(".") == each["target"]
        for each in outputs
    ]
    assert verdicts(result) == official
    assert (sum(official), len(official)) == (4816, 6511)
    found = {subject: 100 * scores["exact_match"].value for subject, scores in result.groups.items()}
    assert found == pytest.approx({subject: own["published_accuracy"] for subject, own in stored.items()})
    first = {each["group"]: each["prompt"] for each in reversed(list(result.samples()))}
    assert first == {subject: own["first_input"] for subject, own in stored.items()}


def test_a_chat_model_gets_bbhs_shots_as_turns(data):
    data("bbh")
    model = Chatting(lambda _: "So the answer is **false**.")
    (result,) = harness.run("bbh", model, limit=2)
    turns = model.asked[0].prompt.messages()
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * 3 + ["user"]
    assert turns[1]["content"].endswith("So the answer is False.")
    assert (model.asked[0].stop, verdicts(result)) == ((), [1, 0])


def test_llamas_stored_outputs_on_mmlu_pro(data):
    lay_out(data("hub/TIGER-Lab"))
    with zipfile.ZipFile(data("mmlu_pro/model_outputs_Meta-Llama-3-70B_5shots.zip")) as archive:
        rows = json.loads(archive.read(archive.namelist()[0]))
    outputs = jsonl("llama.jsonl", [{"id": row["question_id"], "output": row["generated_text"]} for row in rows])
    (result,) = harness.run("mmlu_pro", f"file:{outputs},stop=true")
    # It states one answer for each part of question 10271. The makers take the first, and we take the last.
    assert beside_stored(result, rows) == (6258, 29, [10271])
    assert len(result.groups) == 14


def test_geminis_stored_outputs_on_mmlu_pro(data):
    rows = harness.read_rows(data("mmlu_pro/gemini-1.5-pro-002_sample.jsonl.gz"))
    outputs = jsonl("gemini.jsonl", [{"id": row["question_id"], "output": row["model_outputs"]} for row in rows])
    own = {"dataset": jsonl("rows.jsonl", rows), "fewshot": None, "generation.stop": []}
    (result,) = harness.run("mmlu_pro", f"file:{outputs}", overrides=own)
    # In these two it answers the five shots again before the question, and the makers take a shot's answer.
    assert beside_stored(result, rows) == (422, 16, [4596, 8797])


def test_mmlu_pro_gives_a_base_model_its_subjects_shots_and_a_chat_model_none(data):
    lay_out(data("hub/TIGER-Lab"))
    base, chat = Scripted(lambda _: "The answer is (A)."), Chatting(lambda _: "The answer is (A).", "chat")
    for model in (base, chat):
        harness.run("mmlu_pro", model, limit=1)
    prompt = base.asked[0].prompt.plain()
    assert prompt.startswith("The following are multiple choice questions (with answers) about business. Think")
    assert prompt.count("\nAnswer: Let's think step by step.") == 6
    assert "choice.\n\nQuestion:\n" in prompt
    assert "\nOptions:\nA. " in prompt
    assert (len(chat.asked[0].prompt.messages()), chat.asked[0].stop) == (1, ())


def test_gpqas_true_choice_is_shuffled_by_the_question_itself(data):
    lay_out(data("hub/Idavidrein"))
    samples = [item.sample for item in find("gpqa_diamond").form_for_chat.load(None).items]
    assert {each.references for each in samples} == {(letter,) for letter in "ABCD"}
    assert all(f"\n{each.references[0]}. {each.row['Correct Answer']}\n" in each.prompt for each in samples)
    backwards = find("gpqa_diamond", Overrides({"dataset": jsonl("rows.jsonl", [each.row for each in samples[::-1]])}))
    assert [item.sample.prompt for item in backwards.form_for_chat.load(None).items] == [
        e.prompt for e in samples[::-1]
    ]
    answers = {each.prompt: f"Hm.\n\nAnswer: {each.references[0]}" for each in samples}
    assert set(verdicts(harness.run("gpqa_diamond", Chatting(lambda asked: answers[asked.prompt.plain()]))[0])) == {1}


def test_a_gated_set_says_how_to_get_access(monkeypatch):
    def refuse(name, *_, **__):
        raise datasets.exceptions.DatasetNotFoundError(f"Dataset '{name}' is a gated dataset on the Hub.")

    monkeypatch.setattr(datasets, "load_dataset", refuse)
    done = cli("validate", "gpqa_diamond")
    assert done.exit_code
    assert "ask for access at https://huggingface.co/datasets/Idavidrein/gpqa, and then run `hf auth" in done.stderr
