"""Small task and data files, written into the test's own folder."""

import json
from pathlib import Path

import yaml

CAPITALS = [
    {"code": "fr", "country": "France", "capital": "Paris"},
    {"code": "pe", "country": "Peru", "capital": "Lima"},
    {"code": "ke", "country": "Kenya", "capital": "Nairobi"},
]


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(name)


def jsonl(name, rows):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def task(file="task.yaml", rows=CAPITALS, **keys):
    """A generation task on the capitals, with some keys changed; None deletes one."""
    spec = {
        "name": Path(file).stem,
        "kind": "generate",
        "dataset": {"path": jsonl(f"{Path(file).stem}.jsonl", rows)},
        "prompt": "Capital of {{ country }}:",
        "references": "{{ capital }}",
        "metrics": ["exact_match"],
    } | keys
    return write(
        file, yaml.safe_dump({key: value for key, value in spec.items() if value is not None}, sort_keys=False)
    )


def choice_task(file="choice.yaml", rows=({"q": "Pick", "options": ["one", "three"], "gold": 0},), **keys):
    spec = {"prompt": "{{ q }}", "choices": "{{ options }}", "answer": "{{ gold }}", "metrics": ["accuracy"]}
    return task(file, rows, **{"kind": "choice", "references": None, **spec, **keys})


def text_task(texts, file="texts.yaml", **keys):
    spec = {"kind": "likelihood", "references": None, "prompt": None, "text": "{{ text }}", "metrics": ["perplexity"]}
    return task(file, [text if isinstance(text, dict) else {"text": text} for text in texts], **spec | keys)
