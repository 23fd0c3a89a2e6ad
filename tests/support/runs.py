"""Stored results whose every sample's score the test decides."""

import json
from pathlib import Path

import harness
from harness.digest import file_sha256
from support.files import jsonl, task


@harness.metric(higher_is_better=False)
def error(output):
    return float(output)


class Median(harness.Metric):
    def needs(self, kind):
        return ["outputs"]

    def measure(self, batch):
        return [(float(sample.output),) for sample in batch]

    def summarize_rows(self, rows):
        return {self.name: sorted(rows)[len(rows) // 2][0]}


def run(system, outputs, name="quiz", limit=None, extra=(), **keys):
    """A system's result on a task of as many rows, whose answer is always 1."""
    rows = [{"n": n} for n in range(len(outputs))]
    file = task(f"{name}.yaml", rows, **{"prompt": "Question {{ n }}", "references": "1"} | keys)
    texts = jsonl(
        f"outputs/{name}-{len(list(Path().glob('outputs/*')))}.jsonl", [{"output": _text(x)} for x in outputs]
    )
    return harness.run(file, {"name": f"file:{texts}", "as": system}, limit=limit, metrics=extra)[0]


def _text(value):
    return None if value is None else str(value)


def marks(right, count=100):
    return [1] * right + [0] * (count - right)


def edit(result, change):
    stored = json.loads(result.path.read_text())
    change(stored)
    result.path.write_text(json.dumps(stored))


def restate(result, lines):
    """Other statistics, with a hash to match."""
    path = Path(jsonl(result.path.with_name("statistics.jsonl"), lines))
    edit(result, lambda stored: stored["files"].update({path.name: file_sha256(path)}))
