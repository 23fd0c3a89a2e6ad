"""`meta --stress`."""

import json
import random

import pytest

import harness
from harness import InputError
from harness.registry import registry
from support import stories
from support.command import cli
from support.files import write
from support.training import recipe, train

TEXT = "Ann didn't wait, and ran.\n\nThe shop was open. She bought a puppy.  It is small."
DAMAGE = {"repeated_words", "repeated_sentence", "swapped_words", "foreign_sentences", "reordering", "negation"}


@pytest.fixture(autouse=True)
def _antonyms(monkeypatch):
    corpus = harness.read_corpus(write("antonyms.txt", "hot|||/r/Antonym|||cold\n"))
    monkeypatch.setattr("harness_learned.stories.perturbations.corpus_named", lambda name: corpus)


@pytest.fixture
def texts():
    return write("stories.txt", "\n".join(stories.stories(20)))


def changed(name, text):
    return registry().find("perturbations", name).load()([text, *stories.stories()]).apply(text, random.Random(0))


@harness.metric(higher_is_better=False)
def denials(output):
    return output.count(" not ") + output.count("n't")


@harness.metric
def capitals(output):
    return None if "day 0" in output else sum(map(str.isupper, output))


def test_a_metric_notices_only_what_it_measures(texts):
    (result,) = harness.stress(texts, [denials, capitals])
    found = {(each.score, each.change): each for each in result.reactions}
    assert {name for name in DAMAGE if found["denials", name].noticed.value} == {"negation"}
    negation, case = found["denials", "negation"], found["capitals", "case"]
    assert (negation.n, negation.noticed.value, negation.noticed.low) == (20, 1, pytest.approx(0.8389, abs=1e-4))
    assert (case.harmless, case.n, case.moved.value) == (True, 19, 3)
    assert found["length", "reordering"].noticed.value == found["length", "reordering"].moved.high == 0
    assert ("length", "punctuation") not in found


def test_the_result_is_shown_and_verified(texts):
    (result,) = harness.stress(texts, "chrf", limit=5)
    assert "foreign_sentences" in cli("show", str(result.path)).stdout
    assert harness.verify(result.path)[0].ok
    stored = json.loads(result.path.read_text())
    stored["reactions"][0]["noticed"]["value"] = 0.5
    result.path.write_text(json.dumps(stored))
    assert harness.verify(result.path)[0].problems[0].startswith("reactions.0.noticed.value is 0.5")
    with pytest.raises(InputError, match="`meta --stress`"):
        harness.compare(result, result)


def test_a_texts_changes_do_not_depend_on_the_limit(texts):
    few, more = ([each["outputs"] for each in harness.stress(texts, "chrf", limit=n)[0].samples()] for n in (2, 4))
    assert few == more[: len(few)]


def test_the_command_takes_a_tasks_references(data):
    data("rocstories"), data("antonyms")
    printed = json.loads(cli("meta", "stories_short", "--stress", "--metric", "chrf", "--limit", "3", "--json").stdout)
    assert {each["change"] for each in printed["reactions"] if not each["harmless"]} == DAMAGE


def test_texts_that_a_metric_was_trained_on_draw_a_warning(caplog):
    train(out="m", **recipe("union") | {"examples": 4})
    harness.stress("stories.txt", "union:model=hf:m", limit=1)
    assert "was trained on stories.txt" in caplog.text


def test_a_text_that_is_its_own_reference_draws_a_warning(texts, caplog):
    harness.stress(texts, ["chrf", capitals], limit=2)
    assert [name in caplog.text for name in ("so chrf notices any edit", "so capitals")] == [True, False]


def test_texts_too_short_to_damage_are_refused():
    with pytest.raises(InputError, match="no damage suits"):
        harness.stress(write("short.txt", "One sentence.\nAnother one.\n"), "chrf")


@pytest.mark.parametrize("name", sorted(DAMAGE))
def test_damage_keeps_the_layout(name):
    found = changed(name, TEXT)
    assert found != TEXT
    assert (found.startswith("Ann didn't wait, and ran.\n\n"), found.count("  ")) == (True, 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("case", TEXT.lower()),
        ("punctuation", TEXT.replace(",", "")),
        ("tokenisation", TEXT.replace(",", " ,").replace(".", " .").replace("n't", " n't")),
        ("contractions", TEXT.replace("didn't", "did not").replace("It is", "It's")),
    ],
)
def test_harmless_changes(name, expected):
    assert changed(name, TEXT) == expected


def test_a_word_in_fifty_is_mistyped():
    assert 1 <= sum(word != "word" for word in changed("typos", "word " * 200).split()) <= 4
