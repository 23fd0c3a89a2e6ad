"""Reads the makers' files of BIG-Bench Hard, BFCL and MT-Bench."""

import json
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from harness import read_rows

Row = dict[str, Any]
_CUE = "\nA: Let's think step by step."
_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}
_CATEGORIES_WITH_REFERENCES = ("math", "reasoning", "coding")


def bbh(files: Mapping[str, Path]) -> list[Row]:
    """Return each subject's questions from `SUBJECT.json`, and its worked examples from `SUBJECT.txt` as shots."""
    paths = {PurePosixPath(name).name: path for name, path in files.items()}
    rows = []
    for subject in (name.removesuffix(".json") for name in paths if name.endswith(".json")):
        prompt = paths[f"{subject}.txt"].read_text(encoding="utf-8").partition("-----\n")[2]
        description, *shots = prompt.split("\n\nQ: ")
        shared = {"subject": subject, "description": description}
        for example in json.loads(paths[f"{subject}.json"].read_bytes())["examples"]:
            rows.append(shared | example | {"reasoning": "", "is_shot": False})
        for question, _, reasoning in (shot.partition(_CUE) for shot in shots):
            rows.append(shared | {"input": question, "target": "", "reasoning": reasoning, "is_shot": True})
    return rows


def bfcl(files: Mapping[str, Path]) -> list[Row]:
    """Return each category's questions from `CATEGORY`, with their answers from `CATEGORY_possible_answer`."""
    rows = []
    for category in (name for name in files if not name.endswith("_possible_answer")):
        answers = files.get(f"{category}_possible_answer")
        questions = read_rows(files[category])
        # The makers pair the files by line, and a few of the answers' ids are misspelt.
        unlisted = "any" if category.endswith("_relevance") else []
        truths = [row["ground_truth"] for row in read_rows(answers)] if answers else [unlisted] * len(questions)
        rows += [
            {
                "id": question["id"],
                "category": category,
                "messages": question["question"][0],
                "tools": list(map(_tool, question["function"])),
                "expected": json.dumps(truth, ensure_ascii=False),
            }
            for question, truth in zip(questions, truths, strict=True)
        ]
    return rows


def _tool(function: Row) -> Row:
    """Return a function as the makers offer it to a model with native calls, so that the scores compare."""
    description = function["description"] + " Note that the provided function is in Python 3 syntax."
    return function | {"description": description, "parameters": _json_schema(function["parameters"])}


def _json_schema(schema: Row, *, is_parameter: bool = False) -> Row:
    """Return a schema with JSON Schema's names for its types, which servers insist on."""
    converted = schema | {"type": _JSON_TYPES.get(schema["type"], schema["type"])}
    if is_parameter and schema["type"] == "float":
        converted |= {"format": "float", "description": schema["description"] + " This is a float type value."}
    if "properties" in schema:
        converted["properties"] = {
            name: _json_schema(own, is_parameter=True) for name, own in schema["properties"].items()
        }
    if "items" in schema:
        converted["items"] = _json_schema(schema["items"])
    return converted


def mt_bench(files: Mapping[str, Path]) -> list[Row]:
    """Return FastChat's `questions`, with the `references` for those categories whose judge is shown one."""
    references = {row["question_id"]: row["choices"][0]["turns"] for row in read_rows(files["references"])}
    rows = []
    for question in read_rows(files["questions"]):
        row = {key: question[key] for key in ("question_id", "category", "turns")}
        own = references[row["question_id"]] if row["category"] in _CATEGORIES_WITH_REFERENCES else ()
        rows.append(row | {f"ref_answer_{turn}": text for turn, text in enumerate(own, 1)})
    return rows
