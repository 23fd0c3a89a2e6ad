"""A conversation is resumed, spread over workers and sharded like any other task."""

import json
from collections import Counter
from pathlib import Path

import harness
from support.command import command, install
from support.files import task, write

TALKER = """
import os, pathlib, signal
import harness

class Talker(harness.Model):
    def generate(self, requests):
        for index, request in enumerate(requests):
            texts = [turn["content"] for turn in request.prompt.messages()]
            if texts[-1] == "two 5" and pathlib.Path("die").exists():
                os.kill(os.getpid(), signal.SIGKILL)
            with open("asked.txt", "a") as log:
                print(texts[-1], request.seed, file=log)
            yield {index: harness.Generation(f"{len(''.join(texts))} {request.seed % 1000}")}

@harness.hookimpl
def harness_models():
    return [harness.Record("talker", "", Talker)]
"""


def transcripts(*arguments):
    done = command(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return [each["transcripts"] for each in harness.load_result(json.loads(done.stdout)["path"]).samples()]


def test_three_turns_resume_and_give_the_same_transcripts_on_workers_and_in_shards():
    install("talker", TALKER)
    turns = [word + " {{ n }}" for word in ("one", "two", "three")]
    sampling = {"temperature": 1, "samples": 2}
    file = task(rows=[{"n": n} for n in range(10)], prompt=None, turns=turns, references="x", generation=sampling)
    run = ("run", file, "--model", "talker:m")
    write("die", "")
    assert command(*run).returncode == -9
    assert Counter(line.split()[0] for line in Path("asked.txt").read_text().splitlines()) == {"one": 20, "two": 10}
    Path("die").unlink()
    resumed = transcripts(*run)
    asked = Path("asked.txt").read_text().splitlines()
    assert len(asked) == len(set(asked)) == 60
    assert transcripts(*run, "--no-cache", "--workers", "2") == resumed
    for shard in ("1/2", "2/2"):
        transcripts(*run, "--no-cache", "--shard", shard, "--out", "shards")
    assert transcripts("merge", "shards") == resumed
