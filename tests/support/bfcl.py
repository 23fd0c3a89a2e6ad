"""BFCL's own checker, and the first version's data as a task."""

import importlib.util
import json
import sys
from unittest import mock

import harness
from support.files import jsonl, task


def official_checker():
    """Return a function from functions, calls, possible answers and a category to a verdict, or else None."""
    if not importlib.util.find_spec("bfcl_eval"):
        return None
    # Its table of models imports every vendor's SDK, and the checker reads one flag from it.
    models = mock.Mock(MODEL_CONFIG_MAPPING={"native": mock.Mock(underscore_to_dot=True)})
    with mock.patch.dict(sys.modules, {"bfcl_eval.constants.model_config": models}):
        from bfcl_eval.eval_checker.ast_eval.ast_checker import Language, ast_checker

    def is_valid(functions, calls, answers, category):
        written = [{call["name"].replace(".", "_"): call["arguments"]} for call in calls]
        return ast_checker(functions, written, answers, Language.PYTHON, category, "native")["valid"]

    return is_valid


def first_version(folder, category):
    """Return a task of one category, a file of GPT-4o's calls, and their stored verdicts."""
    rows = harness.read_rows(folder / f"{category}.jsonl")
    answers = folder / f"{category}_possible_answer.jsonl"
    truths = [row["ground_truth"] for row in harness.read_rows(answers)] if answers.exists() else [{}] * len(rows)
    rows = [
        row | {"truth": json.dumps([{k: v} for k, v in own.items()])} for row, own in zip(rows, truths, strict=True)
    ]
    keys = {
        "prompt": "{{ question }}",
        "tools": "{{ function }}",
        "references": "{{ truth }}",
        "metrics": ["tool_calls"],
    }
    results = harness.read_rows(folder / f"results/gpt-4o-2024-08-06-FC_{category}.jsonl")
    outputs = [
        {"output": result}
        if isinstance(result := each["result"], str)
        else {"tool_calls": [{"name": name, "arguments": text} for call in result for name, text in call.items()]}
        for each in results
    ]
    return (
        task(f"{category}.yaml", rows, **keys),
        jsonl(f"{category}-calls.jsonl", outputs),
        [e["valid"] for e in results],
    )


def plausible_calls(sample, rng):
    """Return the calls of a sample's reference in a random order, each with allowed arguments."""
    truth = json.loads(sample.references[0])
    calls = [{"name": name, "arguments": _chosen(own, rng)} for call in truth for name, own in call.items()]
    return rng.sample(calls, len(calls))


def _chosen(allowed, rng):
    """One of the allowed values of each key, and so on within mappings."""

    def value(given):
        if isinstance(given, dict) and all(isinstance(each, list) for each in given.values()):
            return picks(given)
        return list(map(value, given)) if isinstance(given, list) else given

    def picks(given):
        return {key: each for key, own in given.items() if own and (each := rng.choice(own)) != ""}

    return {key: value(each) for key, each in picks(allowed).items()}
