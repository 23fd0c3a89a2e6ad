"""Reads the files of the bundled sets of human judgements, as a row for each output or pair."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness import read_rows

from .readers import plain_pickle

Files = Mapping[str, Path]
Rows = Iterator[dict[str, Any]]
_HANNA_ASPECTS = ("Relevance", "Coherence", "Empathy", "Surprise", "Engagement", "Complexity")


def _lines(path: Path) -> list[str]:
    return [row["text"] for row in read_rows(path)]


def _table(path: Path, **dialect: Any) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def rated_summaries(files: Files) -> Rows:
    for key, article in plain_pickle(files["data"]).items():
        shared = {
            "article": key,
            "source": article["src"],
            "references": article.get("ref_summs", [article["ref_summ"]]),
        }
        for system, summary in article["sys_summs"].items():
            yield shared | {"system": system, "summary": summary["sys_summ"], **summary["scores"]}


def pickled_rows(files: Files) -> Rows:
    """Return the values of a pickled mapping, or the items of a pickled list as the column `item`."""
    loaded = plain_pickle(files["data"])
    return iter(loaded.values()) if isinstance(loaded, dict) else ({"item": item} for item in loaded)


def ted_mqm(files: Files) -> Rows:
    """Yield a row for each rated translation by a system.

    Human translations are rated too, but they become the columns `ref` and `refB`, and do not count as systems.
    """
    # The table has a line for each error, and marks the error's span.
    texts = {
        (row["system"], row["seg_id"]): [
            row[side].replace("<v>", "").replace("</v>", "") for side in ("source", "target")
        ]
        for row in _table(files["texts"], delimiter="\t", quoting=csv.QUOTE_NONE)
    }
    scores = [line.split() for line in files["scores"].read_text(encoding="utf-8").splitlines()[1:]]
    for system, score, segment in sorted(scores, key=lambda fields: int(fields[2])):
        if score != "None" and not system.startswith("ref"):
            source, target = texts[system, segment]
            references = {name: texts[name, segment][1] for name in ("ref", "refB") if (name, segment) in texts}
            yield {
                "segment": segment,
                "system": system,
                "source": source,
                "target": target,
                "mqm": float(score),
            } | references


def hanna(files: Files) -> Rows:
    """Yield a row for each system's story. The human stories are the references, and do not count as a system."""
    _, prompts, _, stories = plain_pickle(files["stories"])
    kept = (*_HANNA_ASPECTS, "ChatGPT CH 1")
    scores = {row["Model"]: {key: json.loads(row[key]) for key in kept} for row in _table(files["scores"])}
    del scores["Human"]
    for number, prompt in sorted(prompts.items()):
        for system, system_scores in scores.items():
            texts = {"prompt": prompt, "story": stories[prompt][system], "reference": stories[prompt]["Human"]}
            yield texts | {"system": system} | {key: values[number] for key, values in system_scores.items()}


def openmeva(files: Files) -> Rows:
    for item in json.loads(files["data"].read_bytes()).values():
        for system, story in item["gen"].items():
            yield {"prompt": item["prompt"], "reference": item["gold_response"], "system": system, **story}


def union_stories(files: Files) -> Rows:
    """Yield a row for each line `number ||| story ||| ratings`, whose number is that of the reference's line."""
    references = _lines(files["references"])
    for line, score in zip(_lines(files["stories"]), _lines(files["union"]), strict=True):
        number, story, ratings = (part.strip() for part in line.split("|||"))
        yield {"story": story, "reference": references[int(number)].strip(), "ratings": ratings.split(), "union": score}


def manplts_stories(files: Files) -> Rows:
    """Yield a row for each story. In the file of ratings, a row is one rater's screen of several stories."""

    def plain(story: str) -> str:
        return " ".join(story.replace("</s>", " ").split())

    ratings = defaultdict(list)
    for row in _table(files["ratings"]):
        for key in (key for key in row if key.startswith("Input.text")):
            ratings[plain(row[key])].append(row[key.replace("Input", "Answer")])
    for line in _lines(files["predictions"]):
        story, *_, score = line.split("\t")
        yield {"story": plain(story), "ratings": ratings[plain(story)], "manplts": score}
