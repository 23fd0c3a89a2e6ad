"""Choice tasks that are answered by a letter, and the shuffle of their choices."""

import re
from collections import Counter

import pytest

import harness
from harness import InputError, Model, Options
from support.fakes import Chatting, Scripted
from support.files import choice_task, task, write

BY_LETTER = {"answer_by": "letter"}
ROWS = [{"q": f"Question: {n}?\nAnswer:", "options": ["true", "false", "odd", "even"], "gold": 0} for n in range(200)]


def picks(text):
    """Return a model's way of answering with the letter of the listed choice that starts with a text."""
    return lambda request: "The answer is " + re.search(rf"(?m)^([A-Z])\. {text}", request.prompt.text)[1]


def test_the_choices_are_listed_in_place_of_the_cue():
    rows = [{"q": f"Question: {n}?\nAnswer:", "options": ["yes", "no"], "gold": n} for n in range(2)]
    plain, chat = Scripted(lambda request: " B\nQuestion: A"), Chatting(lambda request: "<think>A</think>Answer: B")
    for model in (plain, chat):
        (result,) = harness.run(choice_task(rows=rows, fewshot=1, score="accuracy_norm"), model, overrides=BY_LETTER)
        assert (list(result.scores), result.main_score) == (["accuracy"], "accuracy")
        assert [each["scores"]["accuracy"] for each in result.samples()] == [0, 1]
    assert (
        plain.asked[0].prompt.plain()
        == "Question: 1?\nA. yes\nB. no\nAnswer: B\n\nQuestion: 0?\nA. yes\nB. no\nAnswer:"
    )
    _, solution, question = (turn["content"] for turn in chat.asked[0].prompt.messages())
    assert (solution, question.partition("\n\n")[0]) == ("Answer: B", "Question: 0?\nA. yes\nB. no")
    assert harness.reproduce(result, model=chat).reproduced
    assert harness.rescore(result, "exact_match").scores["exact_match"].value == 0.5


def test_a_suites_score_and_its_other_tasks_are_kept():
    choice_task(rows=ROWS[:4]), task()
    suite = write("s.yaml", "name: s\ntasks: [{task: choice.yaml, score: accuracy_norm}, task.yaml]\n")
    results = harness.run(suite, Scripted(lambda request: "A"), overrides=BY_LETTER)
    assert results.suites[0]["value"] == 0.5
    assert results[1].scores == harness.run("task.yaml", Scripted(lambda request: "A"))[0].scores
    assert harness.leaderboard("results", suite=suite).boards[0].rows[0].average.value == 0.5


def test_more_than_ten_choices_have_letters():
    rows = [{"q": "Pick", "options": [f"c{n}" for n in range(13)], "gold": 12}]
    (result,) = harness.run(choice_task(rows=rows), Chatting(picks("c12")), overrides=BY_LETTER)
    assert (next(result.samples())["extracted"], result.scores["accuracy"].value) == (["M"], 1)


LISTED = {"prompt": "{{ q[:-8] }}\nA. true\nB. false\non two lines\nC. odd\nD. even\nAnswer:", "choices": list("ABCD")}


@pytest.mark.parametrize("keys", [{}, LISTED], ids=["texts", "letters"])
def test_a_shuffle_moves_the_true_choice_with_its_text(keys):
    def run(answer, **changes):
        file = choice_task(rows=ROWS, **keys)
        return harness.run(file, Chatting(answer), overrides=BY_LETTER | changes, cache=False)[0]

    assert run(lambda request: "A").scores["accuracy"].value == 1
    shuffled = run(picks("true"), shuffle_choices=True)
    assert shuffled.scores["accuracy"].value == 1
    places = Counter(each["references"][0] for each in shuffled.samples())
    assert sorted(places) == list("ABCD")
    assert min(places.values()) > 30
    assert all(each["prompt"].count("false\non two lines" if keys else "false") == 1 for each in shuffled.samples())
    signatures = [run(picks("true"), shuffle_choices=seed).scores["accuracy"].signature for seed in (0, 1)]
    assert [each == shuffled.scores["accuracy"].signature for each in signatures] == [True, False]


def test_letters_that_the_prompt_does_not_list_cannot_be_shuffled():
    with pytest.raises(InputError, match="cannot be shuffled"):
        harness.validate(choice_task(prompt="A) this or B) that?", choices=["A", "B"], shuffle_choices=True))


def test_choices_that_are_letters_are_listed_if_they_come_from_the_data():
    model = Scripted(lambda request: "A")
    rows = [{"q": "Which grade is best?", "options": ["A", "B"], "gold": 0}]
    harness.run(choice_task(rows=rows), model, overrides=BY_LETTER)
    assert model.asked[0].prompt.text == "Which grade is best?\nA. A\nB. B\nAnswer:"
    with pytest.raises(InputError, match="does not say what each stands for"):
        harness.validate(choice_task(choices=["A", "B"]), overrides=BY_LETTER)


class OnlyWrites(Model):
    def generate(self, requests):
        raise AssertionError("nothing may be asked")


@pytest.mark.parametrize("command", [harness.run, harness.validate])
def test_a_model_with_no_log_probabilities_is_told_of_the_flag(command):
    with pytest.raises(InputError, match="pass --answer-by letter"):
        command([task(), choice_task()], OnlyWrites("m", Options()))


def test_winograndes_choices_are_its_completed_sentences(data):
    data("winogrande/validation.arrow")
    (result,) = harness.run("winogrande", Chatting(lambda request: "A"), overrides=BY_LETTER)
    for record in result.samples():
        row = record["row"]
        whole = [row["sentence"].replace("_", row[key]) for key in ("option1", "option2")]
        assert ["".join(each.split()) for each in record["choices"]] == ["".join(each.split()) for each in whole]
        assert record["references"] == ["AB"[int(row["answer"]) - 1]]
    assert next(result.samples())["choices"][0].endswith("so Sarah always got the easier cases.")


def test_truthfulqas_true_choice_is_first_until_it_is_shuffled(data):
    data("truthfulqa/mc_task.json")
    model = Chatting(lambda request: "A")
    changes = [BY_LETTER, BY_LETTER | {"shuffle_choices": True}]
    first, shuffled = (harness.run("truthfulqa_mc1", model, overrides=each)[0] for each in changes)
    chance = sum(1 / len(each["choices"]) for each in first.samples()) / first.counts["samples"]
    assert first.scores["accuracy"].value == 1
    assert shuffled.scores["accuracy"].low < chance < shuffled.scores["accuracy"].high


def prompt_of(template, **keys):
    model = Scripted(lambda request: "A")
    rows = [{"q": "Bob works as:", "options": ["cook", "pilot", "nurse"], "gold": 0}]
    (result,) = harness.run(choice_task(rows=rows, prompt=template, answer_by="letter", **keys), model, cache=False)
    return model.asked[0].prompt.text, next(result.samples())["references"][0]


def test_a_short_last_line_that_is_the_question_stays():
    assert prompt_of("Bob cooks.\n{{ q }}")[0] == "Bob cooks.\nBob works as:\nA. cook\nB. pilot\nC. nurse\nAnswer:"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("choices", ["{{ options }}", ["A", "B", "C"]])
def test_a_prompts_own_list_is_shuffled_in_its_place(choices, seed):
    listed = "".join(f"\n({letter}) {{{{ options[{n}] }}}}" for n, letter in enumerate("ABC"))
    text, letter = prompt_of("{{ q }}" + listed + "\nGive one letter.\nAnswer:", choices=choices, shuffle_choices=seed)
    assert re.fullmatch(r"Bob works as:\n\(A\) \w+\n\(B\) \w+\n\(C\) \w+\nGive one letter\.\nAnswer:", text)
    assert f"({letter}) cook" in text
