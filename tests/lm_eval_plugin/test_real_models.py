"""Where tokens matter, `lm-eval:NAME` on the `hf` adapter gives the numbers and texts of lm-eval's `hf` model."""

from pathlib import Path

import pytest

import harness
from harness_hf import HFModel
from support.files import write
from support.hub_sets import lay_out
from support.lm_eval_peer import assert_same_scores, own_choice_task, own_task, peer_run, quiet_datasets
from support.models import PROSE, hub_model, saved, tiny_model, tiny_tokenizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHORT = {"until": ["\n\n", "Q:"], "max_gen_toks": 8}
ROWS = [
    {"question": "What is the capital of France?", "answer": "Paris", "wrong": "a large dog"},
    {"question": "Complete the word: unbelie", "answer": "vable thing", "wrong": "ving it"},
    {"question": "Say 안녕, with a space after it ", "answer": "안녕 ", "wrong": " 12,345"},
    {"question": " ".join(PROSE[:12]), "answer": "the end", "wrong": "no end at all"},
]


@pytest.fixture(autouse=True)
def _offline(_own_folders, monkeypatch):
    quiet_datasets(monkeypatch)
    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", False)


def both(name, model, *, window=None, is_chat=False, limit=None, manager=None, overrides=None, **arguments):
    """Run both sides, and check every likelihood, text and score."""
    from lm_eval.models.huggingface import HFLM

    # Its float32 softmax is off by up to 2e-5 a token, depending on the CPU.
    settings = {"device": "cpu", "dtype": "float32", "softmax_dtype": "float64", "max_length": window}
    peer = HFLM(model.removeprefix("hf:"), **settings)
    found = peer_run(peer, name, manager, limit=limit, apply_chat_template=is_chat, **arguments)
    options = f",chat={is_chat}" + (f",window={window}" if window else "")
    results = harness.run(f"lm-eval:{'./mine' if manager else name}", model + options, limit=limit, overrides=overrides)
    for result in results:
        theirs = {each["doc_id"]: each["resps"] for each in found["samples"][result.task.name.partition(":")[2]]}
        for sample, responses in zip(result.samples(), theirs.values(), strict=True):
            firsts = [repeats[0] for repeats in responses]
            if result.task.kind == "generate":
                assert sample["outputs"] == firsts
            else:
                totals = [each[0] if isinstance(each, tuple) else each for each in firsts]
                assert sample["loglikelihoods"] == pytest.approx(totals, abs=2e-4, rel=2e-6)
    assert_same_scores(results, found, tolerance=1e-4)
    return {result.task.name.partition(":")[2]: result for result in results}


def hard_cases():
    """Write a group with a task for each rule about tokens, and return lm-eval's index of it."""
    from lm_eval.tasks import TaskManager

    shared = {"rows": ROWS, "description": "Answer in a word.\n\n"}
    own_task("write", generation_kwargs=SHORT, **shared)
    own_task("open", generation_kwargs=SHORT, gen_prefix="The answer is", **shared)
    own_choice_task("pick", **shared)
    own_choice_task("pick_open", gen_prefix="The answer is", **shared)
    own_choice_task("joined", rows=ROWS, doc_to_text="{{question}}", target_delimiter="")
    own_choice_task("shots", rows=ROWS[:3], num_fewshot=1, fewshot_split="test")
    perplexities = [{"metric": "word_perplexity"}, {"metric": "bits_per_byte"}]
    rolling = {"output_type": "loglikelihood_rolling", "doc_to_text": "", "doc_to_target": "{{question}}"}
    own_task("document", rows=ROWS, metric_list=perplexities, **rolling)
    write("mine/all.yaml", f"group: all\ntask: {sorted(file.stem for file in Path('mine').glob('*.yaml'))}\n")
    return TaskManager(include_path=str(Path("mine").absolute()), include_defaults=False)


@pytest.mark.slow
@pytest.mark.parametrize("is_chat", [False, True], ids=["plain", "chat"])
def test_smollm2_with_an_open_turn_an_empty_delimiter_and_truncated_prompts(is_chat):
    results = both("all", hub_model(SMOLLM2), window=80, is_chat=is_chat, manager=hard_cases())
    assert all(results[name].counts["truncated"] == 1 for name in ("write", "open", "pick", "pick_open", "joined"))
    assert all(sample["outputs"][0].strip() for sample in results["open"].samples())


@pytest.mark.parametrize(
    ("template", "is_chat"), [("<s> $A", False), ("<s> $A", True), (None, True)], ids=["bos", "bos-chat", "chat"]
)
def test_a_tokenizer_that_adds_a_start_token_and_a_checkpoint_with_a_repetition_penalty(template, is_chat):
    model = tiny_model("llama")
    model.generation_config.repetition_penalty = 1.5
    both("all", saved(model=model, tokenizer=tiny_tokenizer(template)), is_chat=is_chat, manager=hard_cases())


@pytest.mark.slow
def test_t5_whose_tokenizer_is_sentencepiece():
    both("all", hub_model("google-t5/t5-small"), window=64, manager=hard_cases())


@pytest.mark.parametrize(
    ("name", "owner", "limit", "window"), [("arc_easy", "allenai", 8, None), ("lambada_openai", "EleutherAI", 6, 48)]
)
def test_its_own_tasks_on_distilgpt2(name, owner, limit, window, data):
    lay_out(data(f"hub/{owner}"))
    both(name, hub_model("distilbert/distilgpt2"), limit=limit, window=window)


@pytest.mark.slow
def test_gsm8k_as_a_chat_with_a_system_prompt(data):
    lay_out(data("hub/openai"))
    ours = {"system": "Be brief.", "fewshot.count": 1, "generation.max_tokens": 12}
    theirs = {"system_instruction": "Be brief.", "num_fewshot": 1, "gen_kwargs": {"max_gen_toks": 12}}
    both("gsm8k", hub_model(SMOLLM2), is_chat=True, limit=2, overrides=ours, **theirs)


def test_a_checkpoints_sampling_settings_apply_unless_the_task_gives_its_own():
    model, name = tiny_model(), f"lm-eval:{own_task(generation_kwargs=SHORT)}"

    def replies(**settings):
        overrides = {f"generation.{key}": value for key, value in settings.items()}
        (result,) = harness.run(name, HFModel.from_object(model, tiny_tokenizer()), overrides=overrides)
        return [sample["outputs"] for sample in result.samples()]

    free = replies(temperature=2)
    model.generation_config.top_p = 1e-6
    assert replies(temperature=2) == replies() != free
    assert replies(temperature=2, top_p=1) == free
