"""Scores that each metric's official code gave on our own texts. Each file's `method` says how."""

import json
from pathlib import Path

from support.scoring import each

_FOLDER = Path(__file__).parents[1] / "golden"
REFERENCE_CASES = json.loads((_FOLDER / "reference-metrics.json").read_text())["cases"]
LEARNED_CASES = json.loads((_FOLDER / "learned-metrics.json").read_text())["cases"]
REPLY_CASES = list(map(json.loads, (_FOLDER / "replies.jsonl").read_bytes().splitlines()))


def scored(cases, metric, **options):
    """Each case's scores."""
    outputs, sources = ([case[key] for case in cases] for key in ("hypothesis", "source"))
    references = [case.get("references") or [case["reference"]] for case in cases]
    return each(metric, outputs, references, sources, **options)
