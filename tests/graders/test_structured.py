"""`json_schema` and `regex_match`."""

import json
import select
import socket

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import InputError
from harness_structured.validators import validator_for
from support.command import cli
from support.fakes import Scripted
from support.files import task, write

PERSON = {
    "type": "object",
    "required": ["name"],
    "properties": {
        "name": {"type": "string", "pattern": "^[A-Z]"},
        "friends": {"type": "array", "items": {"$ref": "#"}},
    },
}
OUTPUTS = [
    ' {"name": "Ada", "friends": [{"name": "Bo"}]}\n',
    '{"name": "Ada", "friends": [{"name": "Bo"}, {"name": "cy"}]}',
    "[]",
    '{"name": "Ada"} and more',
    '{"name": NaN}',
    "[" * 100_000,
    "",
]


def test_valid_json_and_the_schema_are_scored_with_the_errors_path():
    result = harness.score(OUTPUTS, metrics={"name": "json_schema", "schema": PERSON})
    assert {name: score.value * 7 for name, score in result.scores.items()} == pytest.approx(
        {"json_schema": 1, "json_schema.valid_json": 3}
    )
    details = [sample.get("details", {}).get("json_schema") for sample in result.samples()]
    assert details[:2] == [None, {"path": "$.friends[1].name", "error": "'cy' does not match '^[A-Z]'"}]
    assert details[3]["error"] == "not JSON: Extra data: line 1 column 17 (char 16)"
    from_file = harness.score(
        OUTPUTS, metrics=f"json_schema:schema={write('person.json', json.dumps(PERSON, indent=2))}"
    )
    assert from_file.scores == result.scores
    assert cli("verify", "results").exit_code == 0
    assert harness.rescore(result, {"name": "json_schema", "schema": PERSON}).scores == result.scores


def test_each_row_may_have_its_own_schema_and_the_json_may_be_in_a_fence(caplog):
    rows = [{"schema": {"type": "array"}}, {"schema": '{"type": "object"}'}, {"schema": {}}]
    keys = {"prompt": "{{ schema | string }}", "references": None, "language": "json", "extract": "code"}
    model = Scripted(lambda _: "Sure:\n```json\n[1]\n```")
    (result,) = harness.run(task(rows=rows, metrics=["json_schema"], **keys), model)
    assert [sample["scores"]["json_schema"] for sample in result.samples()] == [1, 0, 1]
    with pytest.raises(InputError, match="sample '1' has no schema"):
        harness.validate(task(rows=[rows[0], {"schema": ""}], metrics=["json_schema"], **keys))
    assert harness.score(["1"], metrics="json_schema").scores["json_schema"].value == 1
    assert "any JSON passes" in caplog.text


def test_a_faulty_schema_is_refused_and_no_reference_is_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        remote = {"properties": {"rare": {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/s.json"}}}
        faults = [
            (remote, "Nothing is fetched"),
            ({"type": "text"}, r"not valid at \$\.type"),
            ({"pattern": "("}, "no regular"),
        ]
        faults += [({"name": "person", "schema": PERSON}, "no keyword that checks")]
        for schema, message in faults:
            with pytest.raises(InputError, match=message):
                harness.score(["{}"], metrics={"name": "json_schema", "schema": schema})
        assert select.select([server], [], [], 0)[0] == []


VALUES = st.recursive(
    st.sampled_from([None, 1, "Ada", "ada"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "friends"]), inner),
)


@given(VALUES, st.sampled_from([jsonschema.Draft7Validator, jsonschema.Draft202012Validator]))
def test_the_verdict_is_jsonschemas_own(value, draft):
    schema = PERSON | {"$schema": draft.META_SCHEMA["$schema"]}
    assert validator_for(json.dumps(schema)).is_valid(value) == draft(schema).is_valid(value)


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, [1, 0, 0]), ({"search": True}, [1, 1, 0]), ({"ignore_case": True}, [1, 0, 1])],
)
def test_a_pattern_matches_the_whole_output_unless_it_is_searched_for(options, expected):
    metric = {"name": "regex_match", "pattern": r"\d{2}-[a-z]+|none"} | options
    result = harness.score([" 12-ab\n", "see 12-ab", "NONE"], metrics=metric)
    assert [sample["scores"]["regex_match"] for sample in result.samples()] == expected


def test_a_pattern_comes_from_the_row_and_one_that_never_ends_is_missing(monkeypatch):
    monkeypatch.setattr("harness_structured.patterns.SECONDS", 0.05)
    rows = [{"pattern": pattern} for pattern in ("a+!", "b", "(a|aa)+(?=b)")]
    file = task(rows=rows, prompt="{{ pattern }}", references=None, metrics=["regex_match"])
    (result,) = harness.run(file, Scripted(lambda _: "a" * 60 + "!"))
    assert (result.scores["regex_match"].value, result.scores["regex_match"].missing) == (0.5, 1)
    with pytest.raises(InputError, match="Give the option `pattern`"):
        harness.score(["a"], metrics="regex_match")
