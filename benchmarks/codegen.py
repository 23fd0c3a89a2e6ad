"""pass@1, 10 and 100 of CodeGen-16B's 16,400 stored HumanEval samples (CodeT, Chen et al. 2022), with the time.

HARNESS_DATA=... python -m benchmarks.codegen
"""

import json
import tempfile
import time
from pathlib import Path

import harness
from benchmarks import data

SAMPLES = "humaneval_completions/HumanEval_codegen16B_temp0.8_topp0.95_num100_max300_code_solution.jsonl"


def main() -> None:
    # The samples are in another order, and name their problem only by a prompt that lacks its examples.
    problems = harness.read_rows(data.path("humaneval_completions/HumanEval_for_code_generation.jsonl"))
    ids = {row["prompt"]: row["task_id"] for row in problems}
    rows = [
        {"id": ids[row["prompt"]], "output": text}
        for row in harness.read_rows(data.path(SAMPLES))
        for text in row["samples"]
    ]
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "outputs.json")
        outputs.write_text(json.dumps(rows))
        start = time.perf_counter()
        model, metric = f"file:{outputs},stop=true", "pass_at_k:k=[1,10,100]"
        (result,) = harness.run("humaneval", model, metrics=metric, out=Path(folder, "results"), cache=False)
        print(f"{len(rows)} samples in {time.perf_counter() - start:.0f} s: {result.metrics[0].details}")
    for name, score in result.scores.items():
        print(f"{name:9}{100 * score.value:6.2f} [{100 * score.low:.1f}, {100 * score.high:.1f}]")


if __name__ == "__main__":
    main()
