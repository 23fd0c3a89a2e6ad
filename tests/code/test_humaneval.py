import gzip
import json
import zipfile
from pathlib import Path

from sandbox_probes import needs_containment

import harness

pytestmark = needs_containment


def run(rows):
    Path("outputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (result,) = harness.run("humaneval", "file:outputs.jsonl")
    return result


def test_the_canonical_solutions_pass(data):
    with gzip.open(data("humaneval/HumanEval.jsonl.gz")) as lines:
        result = run({"id": row["task_id"], "output": row["canonical_solution"]} for row in map(json.loads, lines))
    score = result.scores["pass@1"]
    assert (score.value, score.n, score.missing) == (1, 164, 0)


def test_wizardcoder_gets_its_stored_verdicts(data):
    data("humaneval/HumanEval.jsonl.gz")
    with zipfile.ZipFile(data("humaneval_completions/humaneval.59.8.gen.zip")) as archive:
        rows = [json.loads(line) for line in archive.read(archive.namelist()[0]).splitlines()]
    result = run({"task_id": row["task_id"], "completion": row["completion"]} for row in rows)
    found = {sample["id"]: sample["scores"]["pass@1"] == 1 for sample in result.samples()}
    assert found == {row["task_id"]: row["passed"] for row in rows}
    assert result.scores["pass@1"].value == 98 / 164
