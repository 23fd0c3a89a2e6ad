"""Tasks that are run whole and in parts, and an adapter that tells which process answered."""

import pytest

from support.command import install
from support.files import jsonl, task, write
from support.models import PROSE, saved, saved_encoder

WITNESS = """
import os, pathlib, time
import harness

class Witness(harness.Model):
    def generate(self, requests):
        for index, request in enumerate(requests):
            with open("asked.txt", "a") as log:
                print(os.getpid(), request.prompt.text, file=log)
            while request.prompt.text == "wait" and not pathlib.Path("go").exists():
                time.sleep(0.02)
            if request.prompt.text == "fail":
                raise ValueError("no answer")
            time.sleep(0.005)
            yield {index: harness.Generation(request.prompt.text)}

@harness.hookimpl
def harness_models():
    return [harness.Record("witness", "", Witness)]
"""


def echo_task(prompts):
    install("witness", WITNESS)
    return task("echo.yaml", [{"text": each} for each in prompts], prompt="{{ text }}", references="{{ text }}")


def sampled_suite():
    """Seeded sampling under BLEU and idf-weighted BERTScore, and pass@k on programs that depend on the draws."""
    rows = [{"start": " ".join(text.split()[at : at + 3]), "text": text[:60]} for text in PROSE for at in (0, 3)]
    sampling = {"max_tokens": 6, "temperature": 1.0, "samples": 2}
    bertscore = {"name": "bertscore", "model": saved_encoder(), "layer": 2}
    metrics = ["bleu", bertscore | {"idf": True}, bertscore | {"as": "plain"}]
    task("prose.yaml", rows, prompt="{{ start }}", references="{{ text }}", generation=sampling, metrics=metrics)
    program = {"program": "size = {{ output | length }}", "tests": "assert size % 2", "references": None}
    task(
        "code.yaml",
        rows,
        prompt="{{ start }}",
        generation=sampling,
        metrics={"name": "pass_at_k", "k": [1, 2]},
        **program,
    )
    return write("both.yaml", "name: both\ntasks: [{task: prose.yaml, weight: 0}, code.yaml]\n"), saved()


def file_task(count=9):
    rows = [{"country": f"c{n}", "capital": f"k{n % 2}"} for n in range(count)]
    return task(rows=rows, group="{{ capital }}"), "file:" + jsonl("outputs.jsonl", ["k0"] * count)


def assert_same_results(found, expected):
    for one, other in zip(
        *(sorted(each, key=lambda result: result.task.name) for each in (found, expected)), strict=True
    ):
        assert [each["outputs"] for each in one.samples()] == [each["outputs"] for each in other.samples()]
        assert (one.task, one.counts, one.metrics, one.model) == (other.task, other.counts, other.metrics, other.model)
        for name, score in other.scores.items():
            assert one.scores[name].model_dump(exclude={"bounds"}) == pytest.approx(
                score.model_dump(exclude={"bounds"}), abs=1e-5
            )
    assert [each["value"] for each in found.suites] == [each["value"] for each in expected.suites]
