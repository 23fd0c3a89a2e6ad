"""Mistakes in a task file are refused with their place and a remedy, before a model is asked anything."""

import pytest

import harness
from harness import InputError
from support.command import cli
from support.fakes import Scripted
from support.files import CAPITALS, choice_task, jsonl, task, write

GOOD = """\
name: capitals
kind: generate
dataset: rows.jsonl
prompt: "Capital of {{ country }}:"
references: "{{ capital }}"
generation:
  stop: ["\\n"]
metrics:
  - exact_match
"""


def edited(old, new):
    assert old in GOOD
    jsonl("rows.jsonl", CAPITALS)
    return write("task.yaml", GOOD.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("metrics:", "prompt: again\nmetrics:", r"task.yaml:8: the key 'prompt' is repeated \(first on line 4\)"),
        ("references:", "refrences:", r"task.yaml:5: refrences: .*Did you mean 'references'"),
        ("  stop:", "  stops:", r"task.yaml:7: generation.stops: .*Did you mean 'stop'"),
        ("exact_match", "exact_macth", r"task.yaml:9: .*Did you mean 'exact_match'"),
        ("exact_match", "{name: bleu, tokenise: intl}", r"task.yaml:9: .*Did you mean 'tokenize'"),
        ("exact_match", "bleu:order=many", r"task.yaml:9: metrics.order: .*integer"),
        ("{{ country }}", "{{ contry }}", r"task.yaml:4: prompt: in row 1 .*Did you mean 'country'"),
        ('["\\n"]', "[no]", r"task.yaml:7: .*bare no as False.*quotes"),
        ('"{{ capital }}"', "no", r"task.yaml:5: .*bare no as False"),
        ('"{{ capital }}"', "{{ capital }}", r"task.yaml:5: .*double quotes"),
        ("kind: generate", "kind: generation", r"task.yaml:2: .*Did you mean 'generate'"),
        ("kind: generate", "kind: choice", r"a choice task needs this key"),
        ("metrics:", "text: x\nmetrics:", r"task.yaml:8: text: a generate task does not have this key"),
        ("{{ country }}", "{{ country", r"task.yaml:4: prompt: not a valid template"),
        ('"{{ capital }}"', "!function utils.answer", r"task.yaml:5: .*holds no Python"),
        ('references: "{{ capital }}"\n', "", r"exact_match needs references"),
        ("exact_match", "accuracy", r"accuracy needs the choices of a task of kind `choice`"),
        ("  - exact_match", "  - bleu\n  - bleu:tokenize=intl", r"task.yaml:10: .*as=NAME"),
        ("rows.jsonl", "{url: 'https://example.invalid/rows.jsonl'}", r"task.yaml:3: .*sha256"),
        ("rows.jsonl", "absent.jsonl", r"task.yaml:3: dataset: there is no file absent.jsonl"),
        ("metrics:", 'id: "x"\nmetrics:', r"rows 1 and 2 of rows.jsonl share the id 'x'"),
        ("metrics:", "extract: {regex: '('}\nmetrics:", r"task.yaml:8: .*not a regular expression"),
        ("metrics:", "fewshot: {count: 3}\nmetrics:", r"3 shots are asked for, but there are only 2"),
        ("{{ country }}", "{{ row }}", r"a mapping, not text"),
        ("{{ country }}", "{{ country.strip }}", r"a function. Call it"),
        ("{{ country }}", "{{ country | int }}", r"invalid literal"),
        ("{{ country }}", "{{ country.__class__.__mro__ }}", r"unsafe"),
        ("{{ country }}", "{{ country * 10**9 }}", r"size limit"),
    ],
)
def test_a_mistake_is_named(old, new, message):
    model = Scripted()
    with pytest.raises(InputError, match=message):
        harness.run(edited(old, new), model)
    assert model.asked == []


def test_a_mistake_in_the_last_task_stops_the_first_from_running():
    model = Scripted()
    with pytest.raises(InputError, match="no column 'nation'"):
        harness.run([task("first.yaml"), task("last.yaml", prompt="{{ nation }}")], model)
    assert model.asked == []


def test_validate_reads_every_row():
    outcome = cli("validate", task(rows=[*CAPITALS, {"country": "Chad"}]))
    assert outcome.exit_code == 2
    assert "in row 4 of task.jsonl" in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert cli("validate", task()).stdout == "task: ok, 3 samples\n"


def test_a_single_quoted_line_break_is_warned_of():
    assert "task.yaml:7: generation.stop: outside double quotes" in cli("validate", edited('"\\n"', "'\\n'")).stderr
    assert cli("validate", edited("capitals", "fine")).stderr == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 5000, "nested more than"),
        ("a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)), "aliases expanded"),
        ("a: " + "x" * 2**20, "over 1 MiB"),
    ],
    ids=["deep", "aliased", "large"],
)
def test_a_file_past_a_limit_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        harness.validate(write("task.yaml", text))


def test_text_is_never_taken_for_a_list_or_a_number():
    with pytest.raises(InputError, match="never taken for a list"):
        harness.validate(choice_task(rows=[{"q": "Pick", "options": "['a', 'b']", "gold": 0}]))
    with pytest.raises(InputError, match=r"'1' is not an index.*\| int"):
        harness.validate(choice_task(rows=[{"q": "Pick", "options": ["a", "b"], "gold": "1"}]))
    with pytest.raises(InputError, match="2 is not the index of one of 2 choices"):
        harness.validate(choice_task(rows=[{"q": "Pick", "options": ["a", "b"], "gold": 2}]))


def test_a_cell_that_looks_like_a_template_stays_text():
    model = Scripted()
    harness.run(task(rows=[{"country": "{{ 7 * 7 }}", "capital": "x"}]), model)
    assert model.asked[0].prompt.text == "Capital of {{ 7 * 7 }}:"


def test_a_file_cannot_turn_on_remote_code():
    with pytest.raises(InputError, match="a file cannot set this option"):
        harness.validate(task(model="hf:some/model,trust_remote_code=true"))
    assert harness.validate(task(), "hf:some/model,trust_remote_code=true") == [("task", 3)]


@pytest.mark.parametrize("sampler", ["first", "random"])
@pytest.mark.parametrize("dataset", [None, "task.jsonl"])
def test_a_row_is_never_among_its_own_shots(sampler, dataset):
    model = Scripted()
    harness.run(task(fewshot={"count": 2, "sampler": sampler, "dataset": dataset}), model)
    for row, request in zip(CAPITALS, model.asked, strict=True):
        assert {answer for _, answer in request.prompt.shots} == {"Paris", "Lima", "Nairobi"} - {row["capital"]}


def test_shots_come_from_the_samples_group_and_ignore_the_limit():
    rows = [{"country": f"c{n}", "capital": f"{n}", "side": n % 2} for n in range(8)]
    file = task(
        rows=rows, group="{{ side }}", instruction="Side {{ side }}.\n", fewshot={"count": 2, "same_group": True}
    )
    (result,) = harness.run(file, Scripted(), limit=2)
    assert [sample["prompt"] for sample in result.samples()] == [
        "Side 0.\nCapital of c2: 2\n\nCapital of c4: 4\n\nCapital of c0:",
        "Side 1.\nCapital of c3: 3\n\nCapital of c5: 5\n\nCapital of c1:",
    ]


@pytest.mark.parametrize(
    ("extract", "output", "answer"),
    [
        ("last_number", "3 bags at $1,250.50 each lose -$29.00.", "-29.00"),
        ("last_number", "pages 10-12", "12"),
        ("last_number", "none", ""),
        ("last_number", r"so $\boxed{-\frac{1}{2}}$", "-1/2"),
        ("last_number", r"$10,\!000$", "10000"),
        ("last_number", r"12 cm^2, or 12 \text{cm}^{2}", "12"),
        ("letter", "The answer is B. Answer A is wrong.", "B"),
        ("letter", "A good guess is C, but the answer is (B).", "B"),
        ("letter", " D. Because of A and B", "D"),
        ("letter", "I think it is C", "C"),
        ("letter", "B or C", ""),
        ("letter", "The answer is A and not B", "A"),
        ("code", "Sure:\n```bash\nls\n```\n```python\ndef f():\n    return 1\n```\nDone", "def f():\n    return 1\n"),
        ("code", "    return 1\n```\nThat is all.", "    return 1\n"),
        ("code", "```python\ndef f():\n    return", "def f():\n    return"),
        ("code", "    return '```'\n", "    return '```'\n"),
        ({"regex": r"#(\d)"}, "#1 #2", "1"),
        ({"regex": r"#\d", "match": "last"}, "#1 #2", "#2"),
    ],
)
def test_extraction(extract, output, answer):
    (result,) = harness.run(task(extract=extract), Scripted(lambda _: output), limit=1)
    (sample,) = result.samples()
    assert sample["outputs"] == [output]
    assert sample.get("extracted", [output]) == [answer]
    assert result.counts.get("not_extracted", 0) == (answer == "")
