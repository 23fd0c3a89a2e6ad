"""`cache info` and `cache prune`."""

import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

import harness
from support.command import cli
from support.fakes import Chatting
from support.files import task


def asks(name):
    """Run a model, and return how many requests the cache could not answer."""
    harness.run(task(), model := Chatting(lambda request: "x" * 50_000, name))
    return len(model.asked)


def entries():
    found = json.loads(cli("cache", "info", "--json").stdout)["holdings"]
    return {each["owner"]: each["entries"] for each in found if each["owner"] != "(notes)"}


def test_one_models_answers_are_deleted_and_their_space_is_freed():
    assert "It holds 0 entries" in cli("cache", "info").stdout
    assert (asks("one"), asks("other"), entries()) == (3, 3, {"Chatting:one": 3, "Chatting:other": 3})
    assert "would delete 3 entries" in cli("cache", "prune", "--model", "one", "--dry-run").stdout
    before = Path("cache/cache.sqlite").stat().st_size
    assert "Deleted 3 entries" in cli("cache", "prune", "--model", "Chatting:one").stdout
    assert Path("cache/cache.sqlite").stat().st_size < before - 140_000
    assert (asks("one"), asks("other")) == (3, 0)


def test_old_answers_are_deleted_and_renewed_ones_stay(monkeypatch):
    then = time.time() - 10 * 86_400
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: then)
        asks("old"), asks("renewed"), asks("spared")
    cli("cache", "prune", "--model", "ren*")
    asks("renewed")
    assert "Deleted 0 entries" in cli("cache", "prune", "--older-than", "2 weeks").stdout
    cli("cache", "prune", "--older-than", "9d", "--model", "old", "--model", "renewed")
    assert entries() == {"Chatting:renewed": 3, "Chatting:spared": 3}
    cli("cache", "prune", "--older-than", "9")
    assert entries() == {"Chatting:renewed": 3}


def test_the_first_releases_entries_are_kept_until_they_are_surely_old_enough():
    asks("m")
    with closing(sqlite3.connect("cache/cache.sqlite")) as connection:
        connection.executescript("DROP TABLE batches; DROP TABLE notes")
    assert "Deleted 0 entries" in cli("cache", "prune", "--older-than", "1h").stdout
    assert (list(entries()), asks("m")) == (["(unlabelled)"], 0)
    cli("cache", "prune", "--model", "(unlabelled)")
    assert asks("m") == 3


@pytest.mark.parametrize(
    "options", [[], ["--model", "typo"], ["--model", ""], ["--model", "m,revision=1"], ["--older-than", "3m"]]
)
def test_an_unclear_wish_deletes_nothing(options):
    asks("m")
    assert (cli("cache", "prune", *options).exit_code, entries()) == (2, {"Chatting:m": 3})
