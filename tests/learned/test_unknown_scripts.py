"""Every learned metric warns of a script that its model does not know, in whichever field it reads."""

import pytest

import harness
from support.files import jsonl
from support.models import PROSE, saved_encoder
from support.training import recipe, tiny_t5, train

KOREAN = "어제 저녁에는 김치찌개를 끓여 먹었어요."
ENGLISH = dict.fromkeys(("output", "reference", "source", "context"), PROSE[0])
WARNING = "does not suit these texts"


def ctc(*aspects):
    return {"name": "ctc", "model": saved_encoder(), "layer": 3, "aspects": aspects}


def is_warned_of(metric, rows, caplog):
    caplog.clear()
    harness.score(jsonl("texts.jsonl", rows), metrics=metric)
    assert caplog.text.count(WARNING) <= 1
    return WARNING in caplog.text


def fields_warned_of(metric, caplog):
    return {field for field in ENGLISH if is_warned_of(metric, [ENGLISH | {field: KOREAN}], caplog)}


@pytest.mark.parametrize(
    ("aspects", "fields"),
    [
        ((), {"output", "source", "reference"}),
        (("consistency",), {"output", "source"}),
        (("groundedness",), {"output", "context"}),
        (("engagingness",), {"output", "source", "context"}),
    ],
)
def test_ctc_warns_of_the_fields_that_its_aspects_read(aspects, fields, caplog):
    assert fields_warned_of(ctc(*aspects), caplog) == fields


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({"name": "unieval"}, {"output", "source", "reference"}),
        ({"name": "unieval", "task": "dialogue"}, {"output", "source", "context"}),
        ({"name": "t5score"}, {"output", "reference"}),
    ],
)
def test_metrics_on_t5_warn_of_the_fields_that_they_read(options, fields, caplog):
    assert fields_warned_of(options | {"model": tiny_t5()}, caplog) == fields


@pytest.mark.parametrize(
    ("name", "fields"), [("union", {"output", "source"}), ("manplts", {"output", "source"}), ("storyer", {"output"})]
)
def test_story_metrics_warn_of_the_fields_that_they_read(name, fields, caplog):
    train(out="trained", **recipe(name) | {"examples": 8})
    assert fields_warned_of({"name": name, "model": "hf:trained"}, caplog) == fields


def test_english_round_the_other_script_does_not_hide_it(caplog):
    opening = "Some English words. " * 11
    assert is_warned_of(ctc("consistency"), [ENGLISH | {"output": opening + KOREAN * 12}], caplog)
    assert is_warned_of(ctc("consistency"), [ENGLISH, ENGLISH | {"output": KOREAN}] * 110, caplog)


def test_a_quoted_name_is_not_warned_of(caplog):
    assert not is_warned_of(ctc(), [ENGLISH | {"output": "Zoë flew to Seoul (서울) on Monday."}], caplog)
