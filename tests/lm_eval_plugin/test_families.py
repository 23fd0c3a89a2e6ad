"""With a hash-based model on both sides, `lm-eval:NAME` makes lm-eval's requests and gives its scores."""

import csv
from pathlib import Path

import pytest

import harness
from support.files import write
from support.hub_sets import hellaswag_rows, hub_set, lay_out
from support.lm_eval_peer import (
    OurModel,
    assert_same_scores,
    fresh_peer_run,
    own_choice_task,
    own_task,
    peer_run,
    quiet_datasets,
    their_model,
    their_scores,
)

LIMIT = 24


@pytest.fixture(autouse=True)
def _offline(_own_folders, monkeypatch):
    quiet_datasets(monkeypatch)


def aime(data):
    rows = harness.read_rows(data("aime/aime24.jsonl"))
    hub_set(
        "Maxwell-Jia/AIME_2024", train=[{"Problem": row["problem"], "Answer": row["expected_answer"]} for row in rows]
    )


def math500(data):
    hub_set("HuggingFaceH4/MATH-500", test=list(harness.read_rows(data("math500/test.jsonl"))))


def kobest(data):
    with data("kobest/copa_test.tsv").open(encoding="utf-8") as file:
        table = list(csv.reader(file, delimiter="\t"))[1:100]
    columns = ("premise", "question", "alternative_1", "alternative_2")
    rows = [dict(zip(columns, map(str.strip, row[1:5]), strict=True)) | {"label": int(row[5]) - 1} for row in table]
    hub_set("skt/kobest_v1", "copa", train=rows, validation=rows, test=rows)


def hellaswag(data):
    rows = hellaswag_rows(next(data("hellaswag").glob("*requests*")))[:100]
    hub_set("Rowan/hellaswag", train=rows, validation=rows)


# Each is a task's name, the owner of its data or a function that writes it, and the right reply to a document.
FAMILIES = [
    ("aime24", aime, lambda doc: f" So it is $\\boxed{{{doc['Answer']}}}$."),
    ("arc_easy", "allenai", None),
    ("bbh_cot_fewshot_boolean_expressions", "SaylorTwift", lambda doc: f" So the answer is {doc['target']}."),
    ("commonsense_qa", "tau", None),
    ("copa", "aps", None),
    ("gpqa_diamond_cot_zeroshot", "Idavidrein", lambda doc: f" The answer is {doc['answer']}"),
    ("gsm8k", "openai", lambda doc: f" {doc['answer'].replace('####', '####' if len(doc['question']) % 2 else 'so')}"),
    ("hellaswag", hellaswag, None),
    ("hendrycks_math500", math500, lambda doc: f" It is ${doc['answer']}$."),
    ("kobest_copa", kobest, None),
    ("lambada_openai", "EleutherAI", None),
    ("mmlu_pro_math", "TIGER-Lab", lambda doc: f" The answer is ({doc['answer']})."),
    ("mrpc", "nyu-mll", None),
    ("nq_open", "google-research-datasets", lambda doc: f" {doc['answer'][-1]}.\nQ:"),
    ("piqa", "baber", None),
    ("sciq", "allenai", None),
    ("social_iqa", "lighteval", None),
    ("truthfulqa_mc2", "truthfulqa", None),
    ("wikitext", "EleutherAI", None),
    ("winogrande", "allenai", None),
    ("wmt16-de-en", "wmt", lambda doc: " " + doc["translation"]["en"].replace("the ", "a ")),
]


def both(name, right=None, *, limit=LIMIT, is_chat=False, overrides=None, ours=None, **arguments):
    """Run both sides, and check that their requests and their tasks' scores are equal."""
    theirs = their_model(right)
    found = peer_run(theirs, name, limit=limit, apply_chat_template=is_chat, **arguments)
    model = OurModel(theirs.replies, is_chat)
    results = harness.run(f"lm-eval:{ours or name}", model, limit=limit, overrides=overrides)
    assert model.asked == theirs.asked
    assert_same_scores(results, found)
    return results, found


@pytest.mark.parametrize(("name", "source", "right"), FAMILIES, ids=[each[0] for each in FAMILIES])
def test_a_task_of_each_family(name, source, right, data):
    if callable(source):
        source(data)
    else:
        lay_out(data(f"hub/{source}"))
    (result,), _ = both(name, right)
    assert all(score.low <= score.value <= score.high and score.low < score.high for score in result.scores.values())
    assert any(score.value not in (0, 1) for score in result.scores.values())
    assert all(each.ok for each in harness.verify("results"))
    if name == "gsm8k":
        assert result.scores["exact_match.strict-match"].value < result.scores["exact_match.flexible-extract"].value


def group_averages(results):
    return {suite["name"].partition(":")[2]: suite["value"] for suite in results.suites}


@pytest.mark.slow
def test_mmlu_as_a_group_of_groups(data):
    lay_out(data("hub/cais"))
    results, found = both("mmlu", limit=3, num_fewshot=2, overrides={"fewshot.count": 2})
    assert len(results) == 57
    assert group_averages(results) == pytest.approx(
        {name: their_scores(found, name)["acc"] for name in found["groups"]}
    )
    assert len(results.suites) == 5


@pytest.mark.slow
def test_ifeval_and_gpqa_draw_the_random_numbers_of_their_own_commands(data, monkeypatch):
    """GPQA shuffles its choices, and IFEval draws a letter while it grades. Neither may disturb the other."""
    monkeypatch.setenv("NLTK_DATA", str(data("nltk_data")))
    hub_set("google/IFEval", train=list(harness.read_rows(data("ifeval/input_data.jsonl"))))
    lay_out(data("hub/Idavidrein"))
    families = {"gpqa_main_zeroshot": "gpqa", "ifeval": "ifeval"}
    found, asked, replies = zip(*(fresh_peer_run(*each, limit=60) for each in families.items()), strict=True)
    model = OurModel(replies[1])
    results = harness.run([f"lm-eval:{name}" for name in families], model, limit=60)
    assert model.asked == asked[0] | asked[1]
    for result, theirs in zip(results, found, strict=True):
        assert_same_scores([result], theirs)
        assert all(0 < score.low < score.value < score.high for score in result.scores.values())


@pytest.mark.parametrize("multiturn", [True, False])
def test_a_chat_with_a_system_prompt_shots_and_other_settings(data, multiturn):
    lay_out(data("hub/openai"))
    ours = {"system": "Be brief.", "fewshot.count": 2, "fewshot.seed": 7, "fewshot.multiturn": multiturn}
    ours |= {"generation.max_tokens": 99, "generation.stop": ["so"]}
    theirs = {"system_instruction": "Be brief.", "num_fewshot": 2, "fewshot_random_seed": 7}
    theirs |= {"fewshot_as_multiturn": multiturn, "gen_kwargs": {"max_gen_toks": 99, "until": ["so"]}}
    both("gsm8k", lambda doc: doc["answer"], is_chat=True, overrides=ours, **theirs)


HELPERS = """
import random

def shuffled(dataset):
    rows = list(range(len(dataset)))
    random.shuffle(rows)
    return dataset.select(rows)

def ask(doc):
    return f"{doc['question'].upper()} ({random.random():.3f})"

def marks(doc, replies):
    return {"exact_match": float(replies[0].strip() == doc["answer"]), "longest": len(replies[0]) + random.random()}

def longest(lengths):
    return max(lengths)
"""
METRICS = """
metric_list:
  - {metric: exact_match, aggregation: mean, higher_is_better: true}
  - {metric: longest, aggregation: !function helpers.longest, higher_is_better: false}
"""
GROUP = """
group: all_mine
task:
  - group: choices
    task: [picks, {task: fewer_picks, num_fewshot: 1}]
    aggregate_metric_list: [{metric: acc, weight_by_size: false}, {metric: acc_norm, weight_by_size: true}]
  - sums
aggregate_metric_list: [{metric: acc, weight_by_size: true}, {metric: exact_match}]
"""


def test_a_users_folder_with_functions_and_nested_groups():
    from lm_eval.tasks import TaskManager

    write("mine/helpers.py", HELPERS)
    functions = {"process_docs": "shuffled", "doc_to_text": "ask", "process_results": "marks"}
    own_task(metric_list=None, more=METRICS, **{key: f"!function helpers.{name}" for key, name in functions.items()})
    own_choice_task(process_docs="!function helpers.shuffled", doc_to_text="!function helpers.ask")
    rows = [{"question": f"Is {n} {n}?", "answer": "yes", "wrong": "not at all"} for n in range(5)]
    own_choice_task("fewer_picks", rows=rows)
    write("mine/group.yaml", GROUP)
    manager = TaskManager(include_path=str(Path("mine").absolute()), include_defaults=False)
    results, found = both("all_mine", lambda doc: doc["answer"], limit=None, ours="./mine", manager=manager)
    inner, outer = their_scores(found, "all_mine::choices"), their_scores(found, "all_mine")
    assert inner["acc"] != outer["acc"]
    assert group_averages(results) == pytest.approx(
        {
            "all_mine::choices": inner["acc"],
            "all_mine::choices:acc_norm": inner["acc_norm"],
            "all_mine": outer["acc"],
            "all_mine:exact_match": outer["exact_match"],
        }
    )
    scores = next(each.scores for each in results if each.task.name == "lm-eval:sums")
    assert (scores["longest"].low, scores["longest"].higher_is_better) == (None, False)
    assert scores["exact_match"].low is not None
