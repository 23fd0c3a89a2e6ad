import copy
import json
import random
from collections import Counter

import pytest

import harness
from harness import Generation
from harness.spec.find import find
from harness_tools.calls import expected_calls, fault_of
from support.bfcl import first_version, official_checker, plausible_calls
from support.fakes import Chatting
from support.files import jsonl, task

PROPERTIES = {"city": {"type": "string"}, "days": {"type": "integer"}, "scale": {"type": "number"}, "tags": {}}
TOOLS = [
    {"name": "weather.get", "parameters": {"type": "object", "properties": PROPERTIES, "required": ["city"]}},
    {"name": "time"},
]
WEATHER = [{"weather.get": {"city": ["New York"], "days": [3], "scale": [1.0, ""], "tags": ["", ["a b"]]}}]
GOOD = {"city": "new-york", "days": 3}


def graded(calls, reference=WEATHER, text=""):
    rows = [{"truth": reference if isinstance(reference, str) else json.dumps(reference)}]
    file = task(rows=rows, prompt="Go", tools=TOOLS, references="{{ truth }}", metrics=["tool_calls"])
    made = tuple({"name": name, "arguments": arguments} for name, arguments in calls)
    (sample,) = harness.run(file, Chatting(lambda _: Generation(text, tool_calls=made)), cache=False)[0].samples()
    return sample.get("details", {}).get("tool_calls", {}).get("wrong"), sample


@pytest.mark.parametrize(
    ("category", "right", "count"),
    [("simple", 366, 400), ("multiple_function", 181, 200), ("parallel_function", 186, 200), ("relevance", 211, 240)],
)
def test_gpt4o_has_its_stored_verdicts(data, category, right, count):
    file, calls, stored = first_version(data("bfcl/v1/results").parent, category)
    (result,) = harness.run(file, f"file:{calls}")
    assert [each["scores"]["tool_calls"] for each in result.samples()] == stored
    assert (sum(stored), len(stored)) == (right, count)


@pytest.mark.parametrize(
    ("calls", "wrong", "words"),
    [
        ([("weather_get", GOOD)], None, ""),
        ([("weather.get", GOOD | {"scale": 1, "tags": ["A B"]})], None, ""),
        ([], "function", "no function"),
        ([("time", {})], "function", "weather.get was not called"),
        ([("weather.get", GOOD)] * 2, "function", "should be of weather.get"),
        ([("weather.get", {"city": "New York"})], "parameter", "lacks the parameter days"),
        ([("weather.get", GOOD | {"units": "C"})], "parameter", "should not be given the parameter units"),
        ([("weather.get", '{"city": ')], "parameter", "not a JSON object"),
        ([("weather.get", GOOD | {"days": "3"})], "type", 'days="3"'),
        ([("weather.get", GOOD | {"days": 3.0})], "type", "days=3.0"),
        ([("weather.get", GOOD | {"scale": True})], "type", "scale=true"),
        ([("weather.get", GOOD | {"city": "Lima"})], "value", 'Allowed: ["New York"]'),
    ],
)
def test_a_sample_says_what_was_wrong(calls, wrong, words):
    found, sample = graded(calls)
    assert (found, sample["scores"]["tool_calls"]) == (wrong, wrong is None)
    assert words in (sample["details"]["tool_calls"]["reason"] if wrong else "")


def test_no_call_or_any_call_may_be_the_right_one():
    verdicts = [graded(calls, reference, "Hm.")[0] for reference in ([], "any") for calls in ([], [("time", {})])]
    assert verdicts == [None, "function", "function", None]


def test_calls_that_a_server_left_in_the_text_are_warned_of(caplog):
    graded([], text='{"name": "weather_get", "arguments": {"city": "New York"}}')
    assert "start the server with its parser of tool calls" in caplog.text


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("weather", "a reference is JSON text"),
        ([{"time": {"zone": "UTC"}}], "a list of the allowed"),
        ([{"news": {}}], "not among"),
    ],
)
def test_a_faulty_reference_is_refused(reference, words):
    with pytest.raises(harness.InputError, match=words):
        graded([], reference)


def damaged(value, rng):
    if isinstance(value, dict | list) and value and rng.random() < 0.8:
        changed, key = copy.copy(value), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        changed[key] = damaged(value[key], rng)
        if rng.random() < 0.2:
            del changed[key]
        return changed
    like = [str(value).upper(), f"{value}.", [value], None, True, 0, "", [], {}]
    if isinstance(value, int | float):
        like += [float(value), int(value), value + 1] * 3
    return rng.choice(like)


def test_damaged_calls_on_todays_data_get_the_official_checkers_verdicts(data):
    if not (official := official_checker()):
        pytest.skip("needs bfcl-eval")
    rng, verdicts = random.Random(0), Counter()
    originals = {
        row["id"]: row
        for file in data("bfcl/v4").iterdir()
        if "answer" not in file.name
        for row in harness.read_rows(file)
    }
    for sample in (item.sample for item in find("bfcl").load(None).items if "relevance" not in item.sample.group):
        truth, expected = json.loads(sample.references[0]), expected_calls(sample.references[0], sample.tools)
        for trial in range(12):
            calls = plausible_calls(sample, rng)
            if trial > 2 and isinstance(arguments := damaged(calls[0]["arguments"], rng), dict):
                calls[0]["arguments"] = arguments
            try:
                is_valid = official(originals[sample.id]["function"], calls, truth, sample.group)
            except (AttributeError, TypeError):  # It fails on a list whose items are not the mappings that it expects.
                is_valid = False
            assert (fault_of(calls, expected) is None) == is_valid, (sample.id, calls)
            verdicts[is_valid] += 1
    assert min(verdicts.values()) > 4000


def test_the_bundled_task_has_nine_categories_in_json_schemas_types(data):
    data("bfcl/v4")
    jsonschema = pytest.importorskip("jsonschema")
    samples = [item.sample for item in find("bfcl").load(None).items]
    for sample in samples[::7]:
        jsonschema.Draft202012Validator.check_schema(sample.tools[0]["parameters"])
    (result,) = harness.run("bfcl", "file:" + jsonl("silent.jsonl", [{"id": e.id, "output": "No."} for e in samples]))
    sizes = {group: (scores["tool_calls"].n, scores["tool_calls"].value) for group, scores in result.groups.items()}
    assert sizes == {
        "simple_python": (400, 0),
        **dict.fromkeys(("multiple", "parallel", "parallel_multiple"), (200, 0)),
        "irrelevance": (240, 1),
        "live_simple": (258, 0),
        "live_parallel": (16, 0),
        "live_parallel_multiple": (24, 0),
        "live_relevance": (16, 0),
    }
