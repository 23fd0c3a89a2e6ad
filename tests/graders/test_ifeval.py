import json
import random
import shutil

import nltk
import pytest

import harness
from harness_instructions.checks import KINDS
from support.command import cli
from support.fakes import Scripted
from support.files import jsonl, task, write
from support.ifeval import official_grader

PIECES = [
    *["*", "**", "***", "******", "* ", "- ", "-", "\n", "\n", "\n\n", " ", "  ", "\t", "\r\n", '"', "'", ",", "."],
    *["[", "]", "<<", ">>", "<", ">", "```", "```json", "{}", "1", "P.S.", "p. s.", "P.P.S", "p. p. s", "Section 1"],
    *[
        "Section",
        "SECTION 2",
        "cat",
        "Cat",
        "cats",
        "THE",
        "U.S.",
        "Dr. Who",
        "My answer is yes.",
        "The end.",
        "é",
        "İ",
    ],
]
ARGUMENTS = {
    "keywords": ["cat", "the"],
    "keyword": "cat",
    "forbidden_words": ["cat", "who"],
    "letter": "C",
    "language": "en",
    "first_word": "Cat",
    "nth_paragraph": 2,
    "section_spliter": "Section",
    "prompt_to_repeat": "cat ",
    "end_phrase": "the END.",
}


def graded(rows, replies, **options):
    rows = [{"n": n} | row for n, row in enumerate(rows)]
    file = task(rows=rows, prompt="{{ n }}", references=None, metrics=[{"name": "ifeval", **options}])
    return harness.run(file, Scripted(lambda request: replies[int(request.prompt.text)]), cache=False)[0]


def details(result):
    return [sample["details"]["ifeval"] for sample in result.samples()]


def test_gpt4_has_the_official_verdict_on_every_instruction(data):
    replies = [{"output": row["response"]} for row in harness.read_rows(data("ifeval/responses_gpt4_20231107.jsonl"))]
    (result,) = harness.run("ifeval", "file:" + jsonl("gpt4.jsonl", replies))
    stored = harness.read_rows(data("ifeval/verdicts_gpt4_20231107.jsonl"))
    stable = [(ours, theirs) for ours, theirs in zip(details(result), stored, strict=True) if not theirs["unstable"]]
    for mode, prompts in {"strict": 415, "loose": 429}.items():
        assert [ours[mode] for ours, _ in stable] == [theirs[mode] for _, theirs in stable]
        assert (sum(all(ours[mode]) for ours, _ in stable), len(stable)) == (prompts, 539)
        every = [verdict for each in details(result) for verdict in each[mode]]
        assert result.scores[f"ifeval.instruction_{mode}"].value == sum(every) / 834
    assert {kind for row in stored for kind in row["instruction_id_list"]} == KINDS.keys()
    assert len(KINDS) == 25
    assert result.main_score == "ifeval.prompt_strict"
    assert all(each.ok for each in harness.verify("results"))


def test_awkward_replies_get_the_official_codes_verdicts(data):
    official, rng, rows, replies = official_grader(data("nltk_data")), random.Random(0), [], []
    for kind in [*KINDS] * 120:
        count = rng.randint(1, 3)
        drawn = {"num_paragraphs": max(count, 2), "postscript_marker": rng.choice(["P.S.", "P.P.S", "The end"])}
        relation = rng.choice(["less than", "at least"])
        arguments = {
            name: (ARGUMENTS | drawn).get(name, relation if "relation" in name else count)
            for name in KINDS[kind].model_fields
        }
        rows.append({"instruction_id_list": [kind], "kwargs": [arguments]})
        replies.append("".join(rng.choices(rng.sample(PIECES, 9), k=rng.randint(0, 12))))
    expected = [official(*pair) for pair in zip(rows, replies, strict=True)]
    assert [(each["strict"], each["loose"]) for each in details(graded(rows, replies))] == expected
    assert 0.1 < sum(strict[0] for strict, _ in expected) / len(expected) < 0.8


def test_the_character_that_the_prompt_names_is_counted():
    row = {"instruction_id_list": ["keywords:letter_frequency"]}
    row["kwargs"] = [{"letter": "#", "let_relation": "at least", "let_frequency": 2, "num_words": None}]
    found = details(graded([row] * 2, ["#a #b", "# abcdefghijklmnopqrstuvwxyz" + "abcdefghijklmnopqrstuvwxyz"]))
    assert [each["strict"] for each in found] == [[True], [False]]


def test_a_users_task_gives_instructions_as_an_option_and_each_sample_says_which_failed():
    instructions = ["no_comma", {"id": "keywords:existence", "keywords": "C++"}]
    replies = ["I like C++", "Well, then:\nI like c++", "I like C", "<think>a, b</think>C++", ""]
    result = graded([{}] * 5, replies, instructions=instructions)
    keyword = {"id": "keywords:existence", "keywords": ["C++"], "passes_loosely": False}
    comma = {"id": "punctuation:no_comma", "passes_loosely": True}
    assert [each["failed"] for each in details(result)] == [
        [],
        [comma],
        [keyword],
        [],
        [comma | {"passes_loosely": False}, keyword],
    ]
    assert [score.value for score in result.scores.values()] == [0.4, 0.6, 0.6, 0.7]
    other = graded([{}] * 5, replies, instructions="no_comma")
    assert other.scores["ifeval.prompt_strict"].signature != result.scores["ifeval.prompt_strict"].signature


def test_a_table_holds_the_columns_as_json_text():
    arguments = json.dumps([{"relation": "Less than", "num_words": 3}]).replace('"', '""')
    write("rows.csv", f'q,instruction_id_list,kwargs\na,number_words,"{arguments}"\nb,punctuation:no_comma,\n')
    file = task(dataset="rows.csv", prompt="{{ q }}", references=None, metrics=["ifeval"])
    assert [each["strict"] for each in details(harness.run(file, Scripted(lambda _: "a b c"))[0])] == [[False], [True]]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({}, "has no instruction to check"),
        ({"instruction_id_list": ["punctuation:no_commas"]}, "The closest is 'punctuation:no_comma'"),
        ({"instruction_id_list": ["number_words"], "kwargs": [{"num_words": 3}]}, "relation: Field required"),
        ({"instruction_id_list": ["title", "no_comma"], "kwargs": [{}]}, "one mapping for each of its 2"),
        ({"instruction_id_list": ["response_language"], "kwargs": [{"language": "Korean"}]}, "write one of af, ar"),
        ({"instruction_id_list": "['title']"}, "is not JSON"),
    ],
)
def test_a_faulty_instruction_is_refused_where_the_official_code_would_draw_one(row, words):
    with pytest.raises(harness.InputError, match="sample '0'") as caught:
        graded([row], ["a"])
    assert words in str(caught.value)


def test_punkt_is_downloaded_only_when_it_is_needed_and_fetch_gets_it(data, monkeypatch, tmp_path):
    source, calls = data("nltk_data"), []
    monkeypatch.setenv("HARNESS_DATA", str(tmp_path / "data"))
    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(nltk, "download", lambda *names, **options: calls.append(names))
    sentences = {"id": "number_sentences", "relation": "at least", "num_sentences": 2}
    graded([{}], ["a"], instructions="no_comma")
    assert calls == []
    with pytest.raises(harness.RunError, match="harness fetch ifeval"):
        graded([{}], ["a"], instructions=[sentences])
    monkeypatch.setattr(nltk, "download", lambda name, download_dir, **_: shutil.copytree(source, download_dir))
    assert "data/nltk_data/tokenizers/punkt_tab/english" in cli("fetch", "task.yaml").stdout
    found = graded([{}] * 2, ["Ask Dr. Smith.", "Ask him. Then go."], instructions=[sentences])
    assert [each["strict"] for each in details(found)] == [[False], [True]]


@pytest.mark.parametrize(("keywords", "words"), [(["{{ capital }}"], "no templates"), ("Paris, Seoul", "as a list")])
def test_keywords_that_could_never_be_found_are_refused(keywords, words):
    with pytest.raises(harness.InputError, match=words):
        graded([{}], ["Paris"], instructions=[{"id": "existence", "keywords": keywords}])
