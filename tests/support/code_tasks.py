"""Tasks whose samples are given programs, and local stand-ins for the code benchmarks that must be downloaded."""

import base64
import json
import pickle
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import harness
from support.files import jsonl, task, write


def graded(programs, *, metric="pass_at_k", allow=(), **keys):
    """Grade ``{id: output}`` as one task, and return the result and what the metric says of each output."""
    rows = keys.pop("rows", None) or [{"id": name} for name in programs]
    defaults = {"id": "{{ id }}", "prompt": "{{ id }}", "references": None, "metrics": [metric]}
    defaults |= {"program": "{{ output }}"} if "tests" in keys else {}
    outputs = jsonl("outputs.jsonl", [{"id": name, "output": text} for name, text in programs.items()])
    (result,) = harness.run(task(rows=rows, **defaults | keys), f"file:{outputs}", allow=allow, max_missing=1)
    return result, verdicts_of(result)


def verdicts_of(result):
    details = {sample["id"]: next(iter(sample["details"].values())) for sample in result.samples()}
    return {name: each["verdicts"][0] if "verdicts" in each else each for name, each in details.items()}


def assert_verdicts(found, expected):
    """``expected`` gives each program's verdict, and a part of its message, which shows the reason."""
    parts = {
        name: expected[name][1] if expected[name][1] in e.get("message", "") else e["message"]
        for name, e in found.items()
    }
    assert {name: (found[name]["verdict"], parts[name]) for name in expected} == expected


def database(path="shop.sqlite"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE fruit (name TEXT, colour TEXT, price REAL)")
        rows = [("apple", "red", 2), ("cherry", "red", 8.5), ("lime", "green", 1), ("fig", None, 3)]
        connection.executemany("INSERT INTO fruit VALUES (?, ?, ?)", rows)
        connection.commit()
    return str(path)


def lay_out_spider(source):
    """Write the makers' layout. The fixtures lack one of its databases, whose questions are left out."""
    rows = list(harness.read_rows(source / "dev.jsonl"))
    kept = [number for number, row in enumerate(rows) if (source / f"database/{row['db_id']}.sqlite").exists()]
    for file in (source / "database").iterdir():
        Path(f"spider_data/database/{file.stem}").mkdir(parents=True)
        shutil.copy(file, f"spider_data/database/{file.stem}/{file.name}")
    return write("spider_data/dev.json", json.dumps([rows[number] for number in kept])), kept


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def lay_out_livecodebench(problems):
    """Write the hub's layout: the first test of each problem is public, and the rest are packed."""
    rows = [
        {
            "question_title": "",
            "platform": "atcoder",
            "starter_code": "",
            "metadata": "{}",
            "public_test_cases": json.dumps(problem["tests"][:1]),
            "private_test_cases": packed(json.dumps(problem["tests"][1:])),
        }
        | {key: value for key, value in problem.items() if key != "tests"}
        for problem in problems
    ]
    for number, suffix in enumerate(("", 2, 3, 4, 5, 6)):
        jsonl(f"livecodebench/code_generation_lite/test{suffix}.jsonl", rows[number::6])
