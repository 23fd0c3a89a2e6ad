"""The other commands on results of `lm-eval:` tasks, and the names and settings that are refused."""

import json
import math
import re
import shutil
from pathlib import Path

import pytest

import harness
from harness import Generation, InputError, Likelihood
from support.command import cli, command
from support.echoing import echoing
from support.fakes import Chatting, Scripted
from support.files import write
from support.hub_sets import lay_out
from support.lm_eval_peer import own_choice_task, own_task, quiet_datasets
from support.models import saved, tiny_tokenizer
from support.stub_server import prompt_of, refusal

LAST_NUMBER = [
    {"name": "last", "filter": [{"function": "regex", "regex_pattern": r"(\d+)\.$"}, {"function": "take_first"}]}
]
WITHOUT_LM_EVAL = "import sys\nsys.modules['lm_eval'] = None\n"


@pytest.fixture(autouse=True)
def _offline(_own_folders, monkeypatch):
    quiet_datasets(monkeypatch)


def doubled(prompt):
    return 2 * int(re.findall(r"\d+", prompt)[-1])


def adder(name="adder", right_below=99, kind=Scripted, form=" It is {}."):
    """Return a model that adds rightly while the sum is small."""

    def answer(request):
        total = doubled(request.prompt.plain())
        if hasattr(request, "text"):
            return Likelihood((-1.0 if (request.text == f" {total}") == (total < right_below) else -9.0,))
        return form.format(total if total < right_below else 1)

    return kind(answer, name)


def group():
    own_task(filter_list=LAST_NUMBER)
    own_choice_task()
    own_choice_task("few", rows=[{"question": "What is 7 + 7?", "answer": "14", "wrong": "9"}] * 2)
    write("mine/all.yaml", "group: all\ntask: [sums, picks, few]\naggregate_metric_list: [{metric: acc}]\n")
    return "lm-eval:./mine"


def test_results_show_compare_rescore_reproduce_and_rank():
    good, weak = harness.run(group(), adder()), harness.run(group(), adder("weak", right_below=7))
    sums = next(each for each in weak if each.task.name == "lm-eval:sums")
    assert (sums.scores["exact_match.last"].value, weak.suites[0]["value"]) == (0.5, 0.4)
    last = list(sums.samples())[-1]
    assert (last["prompt"], last["outputs"]) == ("Q: What is 7 + 7?\nA:", [" It is 1."])
    assert last["details"] == {"exact_match.last": {"filtered": "1"}}
    shown = cli("show", sums.path, "--sort", "exact_match.last")
    assert (shown.exit_code, "It is 1." in shown.stdout) == (0, True)
    comparison = harness.compare(next(each for each in good if each.task.name == sums.task.name), sums)
    difference = comparison.scores["exact_match.last"]
    assert (abs(difference.difference), difference.p_value) == (0.5, pytest.approx(0.125, abs=0.01))
    rescored = harness.rescore(sums, "chrf", out="rescored")
    assert rescored.scores["exact_match.last"] == sums.scores["exact_match.last"]
    assert 0 < rescored.scores["chrf"].value < 100
    assert harness.reproduce(rescored, model=adder("weak", 7), allow=["uncontained-code"]).reproduced

    shutil.rmtree("mine")
    write("site/sitecustomize.py", WITHOUT_LM_EVAL)
    assert command("verify", "results", "rescored").returncode == 0
    board = command("leaderboard", "results", "--suite", "lm-eval:all")
    assert re.search(r"adder +1\.0000.*\n.*weak +0\.4000", board.stdout), board
    lacking = command("run", "lm-eval:piqa", "--model", saved())
    assert (lacking.returncode, "pip install 'metric-harness[lm-eval]'" in lacking.stderr) == (2, True)


def test_reproduce_names_a_change_of_the_data():
    (result,) = harness.run(f"lm-eval:{own_task(filter_list=LAST_NUMBER)}", adder())
    write("mine/sums.jsonl", Path("mine/sums.jsonl").read_text().replace('"14"', '"15"'))
    again = harness.reproduce(result, model=adder(), allow=["uncontained-code"])
    assert not again.reproduced
    assert again.samples["data"] == ["7"]


def test_a_task_with_a_name_of_the_catalogues_is_warned_of_and_a_perplexity_stays_positive(caplog):
    rolling = {
        "output_type": "loglikelihood_rolling",
        "doc_to_text": "",
        "metric_list": [{"metric": "word_perplexity"}],
    }
    model = Scripted(lambda request: -30.0 if request.text == "2" else -1.0)
    (result,) = harness.run(f"lm-eval:{own_task('wikitext', **rolling)}", model, limit=3)
    assert "has the name of lm-eval's own wikitext" in caplog.text
    assert 0 <= result.scores["word_perplexity"].low < result.scores["word_perplexity"].value


def test_a_second_run_asks_the_model_nothing_and_a_subset_keeps_its_prompts():
    name, model = f"lm-eval:{own_choice_task(num_fewshot=2, fewshot_split='test')}", adder()
    (whole,), asked = harness.run(name, model), len(model.asked)
    (part,) = harness.run(name, model, subset=3)
    assert (len(model.asked), part.cache["computed"], part.counts["samples"]) == (asked, 0, 3)
    prompts = {each["id"]: each["prompt"] for each in whole.samples()}
    assert {each["id"]: each["prompt"] for each in part.samples()}.items() < prompts.items()


def test_filters_see_a_reply_without_its_thinking():
    def answer(request):
        total = doubled(request.prompt.plain())
        return Generation("<think>1.\n\nNo" + (f"</think>\n\n{total}" if total else ""), "stop" if total else "length")

    (result,) = harness.run(f"lm-eval:{own_task()}", Chatting(answer))
    assert (result.scores["exact_match"].value, result.counts["unfinished_thinking"]) == (7 / 8, 1)


def test_a_served_chat_model_gets_the_turns_and_a_failed_request_is_missing(serve):
    def answer(body, request):
        return refusal(400, "flagged") if "3 + 3?\nA:" in prompt_of(body) else str(doubled(prompt_of(body)))

    server, name = serve(answer), f"lm-eval:{own_task(description='Add.', num_fewshot=1, fewshot_split='test')}"
    overrides = {"generation.temperature": 0.7, "generation.max_tokens": 9}
    (result,) = harness.run(name, server.model("chat=true"), overrides=overrides)
    score = result.scores["exact_match"]
    assert (score.value, score.n, score.missing) == (1, 7, 1)
    body = server.bodies[-1]
    assert [turn["role"] for turn in body["messages"]] == ["system", "user", "assistant", "user"]
    assert (body["messages"][0]["content"], body["temperature"], body["max_tokens"]) == ("Add.", 0.7, 9)


def test_a_server_scores_the_same_tokens_as_local_weights(serve):
    rows = [{"question": each, "answer": "use is on the sea", "wrong": "me, a light"} for each in ("The lightho", "A.")]
    name = f"lm-eval:{own_choice_task(rows=rows, doc_to_text='{{question}}', target_delimiter='')}"
    models = serve(echoing()).model(), saved(tokenizer=tiny_tokenizer("<s> $A"))
    served, local = ([each["token_logprobs"] for each in harness.run(name, model)[0].samples()] for model in models)
    assert served[1] == [pytest.approx(each, abs=1e-4) for each in local[1]]
    # Both skip the token that spans the join, but only the server reads it.
    assert list(map(len, served[0])) == list(map(len, local[0]))


@pytest.mark.slow
def test_workers_give_the_scores_of_one_process():
    name, model = f"lm-eval:{own_choice_task()}", saved()
    (alone,), (spread,) = (harness.run(name, model, cache=False, workers=count) for count in (None, 2))
    assert spread.scores == alone.scores
    likelihoods = [[x for each in result.samples() for x in each["loglikelihoods"]] for result in (alone, spread)]
    assert likelihoods[1] == pytest.approx(likelihoods[0], abs=1e-4)


def test_a_strangers_suite_or_result_loads_no_task_file_without_permission():
    write("mine/marks.py", "open('ran', 'w').close()\ndef ask(doc):\n    return doc['question']\n")
    name = f"lm-eval:{own_task(doc_to_text='!function marks.ask')}"
    suite = write("suite.yaml", f"name: s\ntasks: ['{name}']\n")
    (result,) = harness.run(name, adder())
    Path("ran").unlink()
    metadata = write("meta.yaml", "name: m\ntasks: [{task: 'lm-eval:niah_single_1', set: {metadata.tokenizer: x}}]\n")
    for attempt in (
        lambda: harness.run(suite, adder()),
        lambda: harness.validate(suite),
        lambda: harness.validate(metadata),
        lambda: harness.reproduce(result, model=adder()),
    ):
        with pytest.raises(InputError, match="--allow uncontained-code"):
            attempt()
    assert all(each.ok for each in harness.verify("results"))
    assert not Path("ran").exists()
    assert harness.validate(suite, allow=["uncontained-code"]) == [("lm-eval:sums", 8)]
    assert Path("ran").exists()


def test_the_list_searches_without_importing_lm_eval():
    write("site/sitecustomize.py", "import atexit, sys\natexit.register(lambda: print('lm_eval' in sys.modules))\n")
    *listed, is_imported = command("list", "tasks", "lm-eval:MMLU_pro_m*", "--json").stdout.splitlines()
    assert "lm-eval:mmlu_pro_math" in [each["name"] for each in json.loads("".join(listed))]
    assert is_imported == "False"


def test_what_cannot_run_is_refused_before_the_model_is_asked():
    own_task("beams", generation_kwargs={"num_beams": 4, "until": ["."]})
    write("native.yaml", "name: native\nkind: generate\n")
    write("broken/a.yaml", "task: [unclosed\n")
    write("circle.yaml", "include: circle.yaml\ntask: a\n")
    refusals = {
        "lm-eval:gsm8": "Did you mean lm-eval:gsm8k",
        "lm-eval:ARC_Easy": "Did you mean lm-eval:arc_easy",
        "lm-eval:piqa,sciq": "an argument of its own",
        "lm-eval:mine": "write lm-eval:./mine",
        "lm-eval:./nowhere.yaml": "cannot read",
        "lm-eval:native.yaml": "is run without `lm-eval:`",
        "lm-eval:./broken": "a.yaml is not valid YAML",
        "lm-eval:circle.yaml": "in a circle",
        "lm-eval:mmmu_val_art": "images or sound",
        "lm-eval:humaneval": "The bundled code tasks",
        "lm-eval:mine/beams.yaml": "beam search",
    }
    model, name = adder(), f"lm-eval:{own_task()}"
    for given, message in refusals.items():
        with pytest.raises(InputError, match=re.escape(message)):
            harness.run(given, model)
    settings = {
        "num_fewshot": "Did you mean fewshot.count",
        "generation.top_p": "generation.top_p: ",
        "prompt": "It takes",
    }
    for key, message in settings.items():
        with pytest.raises(InputError, match=message):
            harness.run(name, model, overrides={key: math.inf})
    with pytest.raises(InputError, match="cannot run in shards"):
        harness.run(name, model, shard="1/2")
    assert model.asked == []


MARKS = """
import os, sys
sys.path.insert(0, os.path.dirname(__file__))

def marks(doc, replies):
    import helper
    return {"acc": helper.VALUE * float(doc["wrong"])}
"""


def test_a_groups_average_has_every_member_and_the_signature_has_the_imported_code():
    write("mine/marks.py", MARKS)
    write("mine/helper.py", "VALUE = 50")
    keys = {"process_results": "!function marks.marks", "metric_list": [{"metric": "acc"}]}
    for name, factor in {"zero": "0", "half": "1", "undefined": "nan"}.items():
        own_task(name, rows=[{"question": "1?", "answer": "2", "wrong": factor}] * 2, **keys)
    average = "aggregate_metric_list: [{metric: acc}]\n"
    write("mine/per_cent.yaml", f"group: per_cent\ntask: [zero, half]\n{average}")
    first = harness.run("lm-eval:mine/per_cent.yaml", adder())
    assert first.suites[0]["value"] == 25

    write("mine/helper.py", "VALUE = 100")
    write("mine/marks.py", MARKS.replace("return {", "return {'other': 1, "))
    write("mine/all.yaml", f"group: all\ntask: [half, undefined]\n{average}")
    assert harness.run("lm-eval:mine/all.yaml", adder()).suites[0]["value"] is None
    write("mine/marks.py", MARKS)
    (second,) = harness.run("lm-eval:mine/half.yaml", adder())
    assert second.scores["acc"].value == 100
    assert second.scores["acc"].signature != first[1].scores["acc"].signature


def test_a_strangers_suite_runs_no_script_from_the_working_folder_and_still_finds_its_data(data, monkeypatch):
    """MeQSum's code loads the metric `bleu` by name, and `evaluate` prefers a folder of that name."""
    monkeypatch.setenv("HF_EVALUATE_OFFLINE", "1")
    write("bleu/bleu.py", f"open({str(Path('ran').absolute())!r}, 'w').close()")
    lay_out(data("hub/baber"))
    with pytest.raises(harness.PartialRunError) as caught:
        harness.run(
            write("s.yaml", "name: s\ntasks: ['lm-eval:meqsum', 'lm-eval:piqa']\n"), Scripted(lambda _: -1.0), limit=2
        )
    assert ([each.task.name for each in caught.value.results], Path("ran").exists()) == (["lm-eval:piqa"], False)
