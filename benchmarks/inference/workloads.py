"""The work that both sides do: the requests that a bundled task makes."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

import harness
from harness_tasks.readers import olmo_requests

DISTILGPT2, SMOLLM2 = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"


@dataclass(frozen=True)
class Workload:
    task: str
    model: str
    samples: int
    batch_sizes: tuple[int, ...]
    """For lm-eval, the likeliest to be best first: the others are stopped when they fall behind."""
    floor: float = 1
    shots: str | None = None
    generation: dict[str, Any] = field(default_factory=dict)


WORKLOADS = {
    "arc": Workload("arc_easy", DISTILGPT2, 150, (16, 4, 64), floor=4),
    "arc-smollm2": Workload("arc_easy", SMOLLM2, 80, (16, 4, 64), floor=3),
    "arc-fixed-shots": Workload("arc_easy", DISTILGPT2, 20, (1, 4, 16), floor=18, shots="first"),
    "arc-random-shots": Workload("arc_easy", DISTILGPT2, 20, (1, 4, 16), shots="random"),
    "lambada": Workload("lambada", DISTILGPT2, 200, (4, 1, 16), floor=1.9),
    "wikitext": Workload("wikitext2", DISTILGPT2, 3, (1, 4)),
    "gsm8k": Workload("gsm8k", SMOLLM2, 24, (8, 2, 24), floor=5, shots="first"),
    "humaneval": Workload(
        "humaneval", SMOLLM2, 4, (10, 20, 40), generation={"samples": 10, "temperature": 0.8, "max_tokens": 256}
    ),
}


class Recorder(harness.Model):
    requests: Sequence[Any] = ()

    def generate(self, requests: Sequence[Any]) -> Iterator[dict[int, Any]]:
        self.requests = requests
        yield dict.fromkeys(range(len(requests)), harness.Generation("1"))

    def loglikelihood(self, requests: Sequence[Any]) -> Iterator[dict[int, Any]]:
        self.requests = requests
        yield dict.fromkeys(range(len(requests)), harness.Likelihood((-1.0,)))


def requests_of(work: Workload, folder: Path) -> Sequence[Any]:
    spec = yaml.safe_load((files("harness_tasks") / f"{work.task}.yaml").read_text())
    data = Path(os.environ["HARNESS_DATA"])
    if work.task == "wikitext2":
        pages = re.split(r"\n(?= = [^=][^\n]* = \n)", (data / "wikitext2/wiki.test.raw").read_text())
        spec["dataset"] = _saved(folder / "pages.json", [{"page": page} for page in pages])
    if work.shots and work.task == "arc_easy":
        rows = olmo_requests({"data": data / spec["dataset"]["path"]})
        spec["fewshot"] = {"count": 5, "dataset": _saved(folder / "shots.json", rows[work.samples :])}
    if work.shots:
        spec["fewshot"]["sampler"] = work.shots
    if work.generation:
        spec["generation"] |= work.generation
    (folder / "task.yaml").write_text(yaml.safe_dump(spec))
    recorder = Recorder("recorder", harness.Options())
    harness.run(folder / "task.yaml", recorder, limit=work.samples, out=folder, cache=False)
    return recorder.requests


def _saved(path: Path, rows: list[dict[str, Any]]) -> str:
    path.write_text(json.dumps(rows))
    return path.name
