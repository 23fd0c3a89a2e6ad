import pytest
from sandbox_probes import needs_containment

import harness
from support.files import jsonl

pytestmark = needs_containment


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "file", "column", "count", "failing"),
    [
        (
            "humaneval_plus",
            "humaneval_plus/HumanEvalPlus-OriginFmt.jsonl.gz",
            "canonical_solution",
            164,
            ["HumanEval/32"],
        ),
        ("mbpp", "mbpp/mbpp.jsonl", "code", 500, []),
        ("mbpp_plus", "mbpp_plus/MbppPlus-OriginFmt.jsonl.gz", "code", 377, []),
    ],
    ids=["humaneval_plus", "mbpp", "mbpp_plus"],
)
def test_they_pass(data, task, file, column, count, failing):
    rows = [row for row in harness.read_rows(data(file)) if task != "mbpp" or 11 <= row["task_id"] <= 510]
    # That one runs past the time limit here, but its verdict depends on the machine.
    texts = [None if (task, row["task_id"]) == ("mbpp_plus", 599) else row[column] for row in rows]
    outputs = jsonl(
        "outputs.jsonl", [{"id": row["task_id"], "output": text} for row, text in zip(rows, texts, strict=True)]
    )
    samples = [each for each in harness.run(task, f"file:{outputs}")[0].samples() if each["outputs"] != [None]]
    assert len(samples) == count
    assert [sample["id"] for sample in samples if sample["scores"]["pass@1"] != 1] == failing
