"""Local stand-ins for the bundled tasks whose data is on the hub."""

from importlib.resources import files
from pathlib import Path

import yaml

import harness
from support.files import jsonl, write


def local_task(name, rows):
    spec = yaml.safe_load((files("harness_tasks") / f"{name}.yaml").read_text())
    return write(f"{name}.yaml", yaml.safe_dump(spec | {"dataset": jsonl(f"{name}.jsonl", rows)}))


def hellaswag_rows(requests):
    """The sample is already cleaned. This cuts each query back into the hub's columns."""
    docs = [row["doc"] for row in harness.read_rows(requests) if row["idx"] == 0 and row["doc_id"] < 1_000_000]
    parts = [(doc, *doc["query"].partition(": ")[::2]) for doc in docs]
    return [
        {"activity_label": label, "ctx_a": text, "ctx_b": "", "endings": doc["choices"], "label": str(doc["gold"])}
        for doc, label, text in parts
    ]


def lay_out(owner):
    """`datasets` reads OWNER/NAME from the working folder, if it is there, in place of the hub."""
    Path(owner.name).symlink_to(owner)


def hub_set(name, config="default", **splits):
    """Write a set into the working folder, where `datasets` finds it under its name on the hub."""
    data_files = [{"split": split, "path": f"{split}.jsonl"} for split in splits]
    header = yaml.safe_dump({"configs": [{"config_name": config, "data_files": data_files}]})
    write(f"{name}/README.md", f"---\n{header}---\n")
    for split, rows in splits.items():
        jsonl(f"{name}/{split}.jsonl", rows)
