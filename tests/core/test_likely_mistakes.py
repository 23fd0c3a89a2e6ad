"""Input that could be scored, but would give a number that the user did not mean."""

import pytest

import harness
from harness import InputError, RunError
from support.fakes import Scripted
from support.files import CAPITALS, choice_task, jsonl, task, write


def test_stored_outputs_that_run_past_a_stop_do_not_compare_with_cut_ones(caplog):
    file = task(generation={"stop": ["\n"]})
    jsonl("clean.jsonl", ["Paris", "Lima", "Nairobi"]), jsonl("long.jsonl", ["Paris\nQ:", "Lima", "Nairobi"])
    clean, cut, whole = (
        harness.run(file, f"file:{name}")[0].scores["exact_match"]
        for name in ("clean.jsonl", "long.jsonl,stop=true", "long.jsonl")
    )
    assert clean == cut
    assert whole.signature != cut.signature
    assert caplog.text.count("stop=true") == 1


def test_the_datas_ids_are_not_taken_for_row_numbers():
    rows = [row | {"id": number} for row, number in zip(CAPITALS, (2, 0, 1), strict=True)]
    outputs = jsonl("outputs.jsonl", [{"id": row["id"], "output": row["capital"]} for row in rows])
    with pytest.raises(InputError, match=r'Add `id: "{{ id }}"`'):
        harness.run(task(rows=rows), f"file:{outputs}")
    assert harness.run(task(rows=rows, id="{{ id }}"), f"file:{outputs}")[0].scores["exact_match"].value == 1


@pytest.mark.parametrize("outputs", [{"a": "x"}, {"x"}, 5])
def test_texts_come_in_a_list(outputs):
    with pytest.raises(InputError, match="one item a sample"):
        harness.score(outputs, ["x"], metrics="exact_match")


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("a.tsv", 'output\tnote\n"a\t1\nb"\t2\nc\t3\n', "quotation marks join"),
        ("a.csv", "output\na\n\nb\n", "a.csv:3: blank rows"),
        ("a.txt", '{"output": "a"}\n{"output": "b"}\n', "look like JSON"),
        ("a.csv", "output\n\"['a', 'b']\"\n['c']\n", "look like JSON"),
    ],
)
def test_a_doubtful_file_is_warned_of(name, content, warning, caplog):
    harness.score(write(name, content), ["a", "b"], metrics="exact_match")
    assert warning in caplog.text


def test_lists_of_tokens_are_warned_of(caplog):
    harness.score([["a", "b"], ["c"]], ["a b", "c"], metrics="exact_match")
    assert "If they are tokens" in caplog.text


@pytest.mark.parametrize("keys", [{"references": "capital"}, {"prompt": "Capital of {country}:"}])
def test_a_column_without_double_braces_is_warned_of(keys, caplog):
    harness.validate(task(**keys))
    assert "the same text for every row" in caplog.text


@pytest.mark.parametrize(
    ("row", "warning"),
    [({"q": "Pick: "}, "two spaces"), ({"options": ["a", ""]}, "blank choice"), ({"options": ["a", "a"]}, "repeated")],
)
def test_doubtful_choices_are_warned_of(row, warning, caplog):
    clean = {"q": "Pick:", "options": ["a", "b"], "gold": 0}
    harness.validate(choice_task(rows=[clean]))
    assert not caplog.text
    harness.validate(choice_task(rows=[clean, clean | row]))
    assert warning in caplog.text


@pytest.mark.parametrize("gold", [[0, 1, 0], [False, True, False]])
def test_marks_are_not_taken_for_indices(gold):
    with pytest.raises(InputError, match="marks each choice"):
        harness.validate(choice_task(rows=[{"q": "Pick", "options": list("abc"), "gold": gold}]))


def test_mistakes_in_a_function_metric():
    with pytest.raises(InputError, match=r"@harness\.metric"):
        harness.score(["a"], metrics=lambda output: 1)
    with pytest.raises(InputError, match="Did you mean 'references'"):
        harness.metric(lambda output, reference: 1)
    with pytest.raises(RunError, match="outside the bounds"):
        harness.score(["a", "b"], metrics=harness.metric(bounds=(0, 1))(lambda output: 80))


class Echo(harness.Metric):
    costly = True

    def measure(self, batch):
        request = harness.GenerationRequest(harness.Prompt("?"))
        return [(len(self.resources.model(None, needs="generate").generate([request])[0].text), 1) for _ in batch]


class CheckedEcho(Echo):
    def check(self, task):
        self.resources.model(None, needs="generate")


def test_cached_rows_belong_to_the_model_that_the_metric_asked():
    def value(metric, reply):
        model = Scripted(lambda request: reply if request.prompt.text == "?" else "same", name=reply)
        return harness.run(task(metrics=None), model, metrics=metric)[0].scores[metric.__name__].value

    assert (value(CheckedEcho, "a"), value(CheckedEcho, "abc")) == (1, 3)
    with pytest.raises(RunError, match="in `check`"):
        value(Echo, "a")
