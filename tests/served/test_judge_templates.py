"""The judge with a prompt from a file, with labels, and on the turns of a conversation."""

import pytest

import harness
from harness_judge.labels import final_label
from support.fakes import Chatting, Scripted
from support.files import task, write
from support.stub_server import prompt_of

LABELS = ["correct", "partially correct", "incorrect"]


def run(stub, model=None, keys=(), **options):
    judge = {"name": "judge", "model": stub.model(), **options}
    return harness.run(task(metrics=None, **dict(keys)), model or Scripted(), metrics=judge, cache=False)[0]


def test_a_template_is_filled_once_from_the_sample_and_its_row(serve):
    stub = serve(lambda *_: "Rating: [[4]]")
    text = '\ufeff{{ input }} {country}?\r\nGold: {{reference}}\r\n{{ output }}\r\nAs {"rating": 1}\r\n'
    result = run(stub, Scripted(lambda _: "{{ capital }} \\1"), template=write("rubric.txt", text), scale=[1, 5])
    assert 'Capital of Peru: Peru?\nGold: Lima\n{{ capital }} \\1\nAs {"rating": 1}' in map(prompt_of, stub.bodies)
    assert (result.scores["judge"].value, result.scores["judge"].bounds) == (4, (1, 5))
    other = run(stub, template=write("rubric.txt", "Rate {answer}"), scale=[1, 5])
    assert other.scores["judge"].signature != result.scores["judge"].signature


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Rate {{ outptu }}", "nothing for the placeholder 'outptu'"),
        ("Rate {{ input }}", "would not see the reply"),
        ("Rate {answer}", "would not see the reply"),
        ("Rate\n{{ output | trim }}", "rubric.txt:2: a judge's template takes only plain names"),
        (b"Rate \xff", "UTF-8"),
    ],
)
def test_a_faulty_template_is_refused_before_the_run(serve, text, words):
    model, keys = Scripted(), {"rows": [{"country": "Peru", "capital": "Lima", "answer": "Lima"}]}
    with pytest.raises(harness.InputError, match=words):
        run(serve(lambda *_: "[[1]]"), model, keys, template=write("rubric.txt", text))
    assert model.asked == []


def test_a_tasks_template_stays_when_the_user_names_the_judge_but_not_for_another_criterion(serve):
    stub = serve(lambda *_: "[[2]]")
    write("own/rubric.txt", "Rate {{ output }}")
    write("rubric.txt", "Another task's {{ output }}")
    file = task(
        "own/task.yaml", dataset="../task.jsonl", metrics=[{"name": "judge", "template": "rubric.txt", "scale": [0, 3]}]
    )
    judge = {"name": "judge", "model": stub.model()}
    (result,) = harness.run(file, Scripted(), metrics=judge)
    assert (set(map(prompt_of, stub.bodies)), result.scores["judge"].bounds) == ({"Rate Paris"}, (0, 3))
    assert harness.rescore(result, judge).scores == result.scores
    assert "criterion:fluency" in harness.rescore(result, judge | {"criterion": "fluency"}).scores["judge"].signature


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("It is not correct. [[incorrect]]", "incorrect"),
        ("[[correct]] at first, but [[Partially Correct]].", "partially correct"),
        ("One part is incorrect.\n\n**Verdict:** Partially correct", "partially correct"),
        ("Hm.\n\nINCORRECT.", "incorrect"),
        ('```json\n{"verdict": "correct", "reason": "nothing incorrect"}\n```', "correct"),
        ("Incorrect. The correct city is Lima.", "incorrect"),
        ("My verdict is correct.", "correct"),
        ("Initial verdict: correct. But no.\n\nincorrect", "incorrect"),
        ("I must answer [[correct]] or [[incorrect]].\nVerdict: correct", "correct"),
        ("I must answer [[correct]] or [[incorrect]].", None),
        ("### Verdict\n❌ **Incorrect**", "incorrect"),
        ("Verdict: correct? No, it is not.", None),
        ("Correct: no. It names Quito.", None),
        ("Verdict: correct answer is 5, and the reply says 6", None),
        ("The answer is not correct.", None),
        ("Correct answers name Lima, and this does not.", None),
        ("Verdict: correct or incorrect", None),
        ("Verdict: not correct", None),
    ],
)
def test_a_label_counts_only_as_the_verdict(reply, label):
    assert final_label(reply, ["Paris"], LABELS) == label


def test_a_label_that_is_quoted_from_the_judged_text_is_no_verdict():
    assert final_label("It says [[correct]] of itself.", ["I am [[correct]]"], LABELS) is None


def test_labels_give_a_mean_of_their_values_and_a_share_each(serve):
    verdicts = {"France": "[[correct]]", "Peru": "Verdict: partially correct", "Kenya": "Hard to say."}
    stub = serve(lambda body, _: next(text for country, text in verdicts.items() if country in prompt_of(body)))
    judge = {"name": "judge", "model": stub.model(), "labels": dict(zip(LABELS, (1, 0.5, 0), strict=True))}
    (result,) = harness.run(task(metrics=None), Scripted(), metrics=judge, max_missing=1)
    values = {name: (each.value, each.missing) for name, each in result.scores.items()}
    assert values == {
        "judge": (0.75, 1),
        "judge.correct": (0.5, 1),
        "judge.partially_correct": (0.5, 1),
        "judge.incorrect": (0, 1),
    }
    assert "[[partially correct]]" in prompt_of(stub.bodies[0])
    (listed,) = harness.run(task(metrics=None), Scripted(), metrics=judge | {"labels": LABELS}, max_missing=1)
    assert listed.scores["judge"].value == 0.5


def test_a_turn_is_judged_with_the_conversation_before_it(serve):
    stub = serve(lambda body, _: "[[8]]" if "<response>\nsecond" in prompt_of(body) else "[[2]]")
    model = Chatting(lambda request: "second" if len(request.prompt.messages()) > 1 else "first")
    keys = {"prompt": None, "turns": ["About {{ country }}", "Shorter"]}
    assert run(stub, model, keys).scores["judge"].value == 8
    assert "Assistant: first\n\nUser: Shorter" in prompt_of(stub.bodies[-1])
    assert run(stub, model, keys, turns=1).scores["judge"].value == 2
    assert "Shorter" not in prompt_of(stub.bodies[-1])
    assert [each.value for each in run(stub, model, keys, turns=[1, 2]).scores.values()] == [5, 2, 8]
    with pytest.raises(harness.RunError):
        run(stub, model, keys, turns=3)
    canned = [{"role": role, "content": "{{ country }}"} for role in ("user", "assistant", "user")]
    for other in ({}, {"prompt": None, "messages": canned}):
        with pytest.raises(harness.InputError, match="needs the key `turns` in the task"):
            run(stub, model, other, turns=1)


def test_a_bold_rating_in_its_brackets_is_read(serve):
    assert run(serve(lambda *_: "Rating: [[**8**]]")).scores["judge"].value == 8
