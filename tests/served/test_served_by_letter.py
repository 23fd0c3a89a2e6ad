"""The bundled choice tasks by letter, on a real llama.cpp server."""

import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from support.command import cli
from support.llama_cpp import running, write_gguf
from support.models import hub_model

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TASKS = ["arc_easy", "mmlu", "piqa", "winogrande"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server on PATH")
def test_two_runs_by_letter_compare_and_rank(data):
    data("mmlu")
    hub_model(SMOLLM2)
    # In float32 the 480 replies would take much longer.
    quantize = ["llama-quantize", write_gguf(SMOLLM2, Path("float32.gguf")), "smol.gguf", "Q8_0"]
    subprocess.run(quantize, check=True, capture_output=True)
    with running("llama-server", "-m", "smol.gguf", "-fa", "on", "-c", "8192", "-np", "4", "-t", "1") as url:
        model = f"openai:smol,base_url={url}"
        assert "--answer-by letter" in cli("validate", "piqa", "--model", model).stderr
        for options in ("as=default", "as=brief,system=Be brief."):
            flags = ["--answer-by", "letter", "--shots", 0, "--subset", 60]
            done = cli("run", *TASKS, "--model", f"{model},{options}", *flags)
            assert done.exit_code == 0, done.output
            assert done.stdout.count("by letter, subset 60") == len(TASKS)
    for name in TASKS:
        assert cli("compare", *Path("results").glob(f"*/{name}/*")).exit_code == 0
    (board,) = harness.leaderboard("results").boards
    assert [(each.task, each.score) for each in board.columns] == [(name, "accuracy") for name in TASKS]
    assert [row.rank is not None for row in board.rows] == [True, True]
