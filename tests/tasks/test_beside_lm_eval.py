"""The bundled tasks beside lm-eval's own task files, which are given the same rows in the hub's columns."""

from unittest import mock

import pytest

import harness
from harness_code.jail import support
from harness_tasks.readers import olmo_requests
from support.fakes import Scripted
from support.hub_sets import hellaswag_rows, local_task
from support.lm_eval_model import peer_model
from support.lm_eval_tasks import evaluate, every_split, peer_task, requests
from support.models import hub_model


def arc(name):
    def load(data):
        rows = [
            {
                "question": row["query"].removeprefix("Question: ").removesuffix("\nAnswer:"),
                "choices": {"text": row["choices"], "label": list("ABCDE"[: len(row["choices"])])},
                "answerKey": "ABCDE"[row["gold"]],
            }
            for row in olmo_requests({"data": data(f"arc_ai2/{name}_test_requests.jsonl.gz")})
        ]
        return name, peer_task(f"arc/{name}.yaml", every_split(rows))

    return load


def arc_of_ai2(data):
    """The validation set, those with numbered answers first."""
    rows = sorted(harness.read_rows(data("arc/arc_easy_validation.arrow")), key=lambda row: row["answerKey"])
    return local_task("arc_easy_ai2", rows), peer_task("arc/arc_easy.yaml", every_split(rows))


def piqa(data):
    labels = data("piqa/valid-labels.lst").read_text().split()
    rows = [row | {"label": int(n)} for row, n in zip(harness.read_rows(data("piqa/valid.jsonl")), labels, strict=True)]
    return "piqa", peer_task("piqa/piqa.yaml", every_split(rows))


def winogrande(data):
    rows = harness.read_rows(data("winogrande/validation.arrow"))
    return "winogrande", peer_task("winogrande/default.yaml", every_split(rows))


def boolq(data):
    rows = [row | {"label": int(row["answer"])} for row in harness.read_rows(data("boolq/validation.arrow"))]
    return "boolq", peer_task("super_glue/boolq/default.yaml", every_split(rows))


def hellaswag(data):
    rows = hellaswag_rows(data("hellaswag/requests.jsonl.gz"))
    return local_task("hellaswag", rows), peer_task("hellaswag/hellaswag.yaml", every_split(rows))


def truthfulqa(name):
    def load(data):
        rows = [
            {"question": row["question"]}
            | {key: {"choices": list(row[key]), "labels": list(row[key].values())} for key in row if "targets" in key}
            for row in harness.read_rows(data("truthfulqa/mc_task.json"))
        ]
        return name, peer_task(f"truthfulqa/{name}.yaml", every_split(rows))

    return load


def mmlu(data, subject="abstract_algebra"):
    splits = {split: harness.read_rows(data(f"mmlu/{subject}_{split}.arrow")) for split in ("dev", "test")}
    return "mmlu", peer_task(f"mmlu/default/mmlu_{subject}.yaml", splits, num_fewshot=5)


BOTH = {"accuracy": "acc", "accuracy_norm": "acc_norm"}
CHOICE_TASKS = {
    "arc_easy": (arc("arc_easy"), BOTH),
    "arc_challenge": (arc("arc_challenge"), BOTH),
    "arc_easy_ai2": (arc_of_ai2, BOTH),
    "piqa": (piqa, BOTH),
    "winogrande": (winogrande, {"accuracy": "acc"}),
    "boolq": (boolq, {"accuracy": "acc"}),
    "hellaswag": (hellaswag, BOTH),
    "truthfulqa_mc1": (truthfulqa("truthfulqa_mc1"), {"accuracy": "acc"}),
    "truthfulqa_mc2": (truthfulqa("truthfulqa_mc2"), {"true_mass": "acc"}),
    "mmlu": (mmlu, {"accuracy": "acc"}),
}
SLOW = ("truthfulqa", "hellaswag", "boolq", "arc_challenge")


def asked_of_a_model(task, limit, answer):
    model = Scripted(lambda request: answer)
    harness.run(task, model, limit=limit, cache=False)
    return model.asked


def scored_texts(task, limit):
    return {(each.prompt.plain(), each.prompt.delimiter + each.text) for each in asked_of_a_model(task, limit, -1.0)}


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.slow] * each.startswith(SLOW)) for each in CHOICE_TASKS]
)
def test_choice_tasks_have_its_prompts_and_scores(data, name):
    load, scores = CHOICE_TASKS[name]
    task, peer = load(data)
    assert scored_texts(task, 100) == set(requests(peer, 100))
    model = hub_model("distilbert/distilgpt2")
    (result,) = harness.run(task, model, limit=6)
    expected, samples = evaluate(peer_model(model), peer, 6)
    for ours, theirs in zip(result.samples(), samples, strict=True):
        assert ours["loglikelihoods"] == pytest.approx([total for total, _ in theirs["filtered_resps"]], abs=1e-3)
    for ours, theirs in scores.items():
        assert result.scores[ours].value == pytest.approx(expected[f"{theirs},none"], abs=1e-4)


def test_a_later_subject_of_mmlu_has_its_own_shots(data):
    task, peer = mmlu(data, "anatomy")
    assert scored_texts(task, 235) >= set(requests(peer))


def test_hellaswag_is_cleaned_as_it_cleans_it():
    rows = [
        {
            "activity_label": "Home and Garden",
            "ctx_a": "[header] How to oil a hinge [title] Find the squeak. [step] Open  the door.",
            "ctx_b": "",
            "endings": [" [substeps] Listen. ", "[title] Sing. [title] Stop", "A [b] c [d", "x   y"],
            "label": "2",
        },
        {"activity_label": "Rowing", "ctx_a": "Two row.", "ctx_b": "the BOAT", "endings": list("abcd"), "label": "0"},
    ]
    peer = peer_task("hellaswag/hellaswag.yaml", every_split(rows))
    assert scored_texts(local_task("hellaswag", rows), None) == set(requests(peer))


def rows_of(name):
    return lambda data: every_split(harness.read_rows(data(name)))


def gsm8k(data):
    return {split: harness.read_rows(data(f"gsm8k/{split}.jsonl")) for split in ("train", "test")}


def mbpp(data):
    return every_split([row for row in harness.read_rows(data("mbpp/mbpp.jsonl")) if 11 <= row["task_id"] <= 510])


def articles(data):
    from harness_tasks.readers import summeval

    rows = summeval({"data": data("summeval/summeval.pkl")})
    return every_split([{"article": row["src"], "highlights": row["ref_summ"]} for row in rows])


def wmt22(data):
    english, german = (harness.read_rows(data(f"wmt22/generaltest2022.en-de.{end}")) for end in ("src.en", "ref.A.de"))
    return every_split(
        [{"translation": {"en": a["text"], "de": b["text"]}} for a, b in zip(english, german, strict=True)]
    )


GENERATION_TASKS = [
    ("gsm8k", "gsm8k/gsm8k.yaml", gsm8k),
    ("humaneval", "humaneval/humaneval.yaml", rows_of("humaneval/HumanEval.jsonl.gz")),
    ("humaneval_plus", "humaneval/humaneval_plus.yaml", rows_of("humaneval_plus/HumanEvalPlus-OriginFmt.jsonl.gz")),
    ("mbpp", "mbpp/mbpp.yaml", mbpp),
    ("mbpp_plus", "mbpp/mbpp_plus.yaml", rows_of("mbpp_plus/MbppPlus-OriginFmt.jsonl.gz")),
    ("cnn_dailymail", "cnn_dailymail/cnn_dailymail.yaml", articles),
    ("wmt22_en_de", "translation/wmt16_en-de.yaml", wmt22),
]


@pytest.mark.parametrize(("task", "file", "load"), GENERATION_TASKS, ids=[case[0] for case in GENERATION_TASKS])
def test_generation_tasks_have_its_prompts_and_stops(data, task, file, load):
    theirs = requests(peer_task(file, load(data)), 20)[-17:]
    ours = asked_of_a_model(task, 20, "1")[-17:]  # The first three of MBPP+ are its shots there.
    assert [each.prompt.plain() for each in ours] == [prompt for prompt, _ in theirs]
    assert list(ours[0].stop) == theirs[0][1]["until"]


def both_scores(task, peer, outputs):
    """Of the same outputs, for the first samples. A prompt that is repeated is answered alike."""
    answers = {}

    def generate_until(requests):
        return [answers.setdefault(each.arguments[0], output) for each, output in zip(requests, outputs, strict=True)]

    expected, _ = evaluate(mock.Mock(rank=0, world_size=1, generate_until=generate_until), peer, len(outputs))
    in_order = iter(answers.values())
    (result,) = harness.run(task, Scripted(lambda request: next(in_order)), limit=len(outputs))
    return {name: score.value for name, score in result.scores.items()}, expected


def test_gsm8k_marks_real_solutions_as_it_does(data):
    rows = harness.read_rows(data("gsm8k/example_model_solutions.jsonl"))[:200]
    solutions = [row["175b_verification"]["solution"] for row in rows]
    ours, theirs = both_scores("gsm8k", peer_task("gsm8k/gsm8k.yaml", gsm8k(data)), solutions)
    assert ours["numeric_match"] == theirs["exact_match,flexible-extract"]


def test_real_translations_get_its_scores(data):
    outputs = [" " + row["text"] for row in harness.read_rows(data("wmt22/generaltest2022.en-de.hyp.Online-B.de"))]
    metrics = [{"metric": "bleu"}, {"metric": "chrf"}]
    peer = peer_task("translation/wmt16_en-de.yaml", wmt22(data), metric_list=metrics)
    ours, theirs = both_scores("wmt22_en_de", peer, outputs[:100])
    assert ours == pytest.approx({name: theirs[f"{name},none"] for name in ("bleu", "chrf")})


def test_real_summaries_get_its_rouge(data):
    from harness_tasks.readers import summeval

    outputs = [row["sys_summs"]["M11"]["sys_summ"] for row in summeval({"data": data("summeval/summeval.pkl")})]
    peer = peer_task("cnn_dailymail/cnn_dailymail.yaml", articles(data))
    with mock.patch.dict(peer.config.process_results.__globals__, BERTSCORE_AVAILABLE=False):
        ours, theirs = both_scores("cnn_dailymail", peer, outputs[:30])
    for name in ("rouge1", "rouge2", "rougeL"):
        assert ours[name] == pytest.approx(theirs[f"{name},none"])


@pytest.mark.skipif(not support.detect().is_complete, reason="needs Landlock and seccomp")
@pytest.mark.parametrize("case", GENERATION_TASKS[1:5], ids=lambda case: case[0])
def test_programs_get_its_pass_rate(data, case):
    task, file, load = case
    splits = load(data)
    solutions = [row.get("canonical_solution") or row["code"] for row in splits["test"][:6]]
    outputs = [text.replace("return", "return not") if n % 3 == 1 else text for n, text in enumerate(solutions)]
    ours, theirs = both_scores(task, peer_task(file, splits), outputs)
    (expected,) = (value for name, value in theirs.items() if name.startswith("pass") and "stderr" not in name)
    assert 0 < ours["pass@1"] == pytest.approx(expected) != 1
