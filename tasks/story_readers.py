"""Reads the files that the story metrics are trained on."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .readers import lines_in_a_zip

Files = Mapping[str, Path]
Rows = Iterator[dict[str, Any]]


def zipped_lines(files: Files) -> Rows:
    return ({"text": line} for path in files.values() for line in lines_in_a_zip(path))


def manplts_negatives(files: Files) -> Rows:
    """Yield a row for each line `number, label, number, story`. Each human story comes before its negatives."""
    original = ""
    for row in zipped_lines(files):
        _, label, _, story = row["text"].split("\t")
        original = story if label == "1" else original
        yield {"original": original, "story": story, "label": label}


def storyer_comments(files: Files) -> Rows:
    """Yield a row for each comment. The aspect -1 marks an unused place."""
    for item in json.loads(files["data"].read_bytes()):
        for aspect, rating, comment in (entry for entry in item["comments"] if entry[0] != -1):
            yield {"text": item["story"], "aspect": aspect, "rating": rating, "comment": comment}
