"""`sql_execution`, and a task's `database`."""

import itertools
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandbox_probes import needs_containment

import harness
from harness import InputError
from harness_code import tables
from support.code_tasks import assert_verdicts, database, graded
from support.fakes import Scripted
from support.files import task, write

pytestmark = needs_containment


def judged(pairs, metric="sql_execution", **keys):
    """Grade ``{id: (reference, query)}``."""
    rows = [{"id": name, "query": pair[0]} for name, pair in pairs.items()]
    keys = {"database": "shop.sqlite", "references": "{{ query }}", "rows": rows} | keys
    return graded({name: pair[1] for name, pair in pairs.items()}, metric=metric, **keys)


def test_rows_are_a_bag_unless_the_reference_orders_them():
    database()
    both, ordered = "SELECT name, price FROM fruit", "SELECT name FROM fruit order  by price"
    cases = {
        "any_order": (both, "SELECT price, name FROM fruit ORDER BY 1;", "passed", ""),
        "ordered": (ordered, "SELECT name FROM fruit ORDER BY -price DESC", "passed", ""),
        "unordered": (ordered, "SELECT name FROM fruit", "wrong_answer", "another order"),
        "in_a_text": (f"{both} WHERE name != 'order by'", f"{both} ORDER BY 2", "passed", ""),
        "distinct": ("SELECT DISTINCT colour FROM fruit", "SELECT colour FROM fruit", "wrong_answer", "more rows"),
        "columns": (both, "SELECT * FROM fruit", "wrong_answer", "3 columns"),
        "types": ("SELECT 1, x'01', NULL", "SELECT NULL, 1.0, x'01'", "passed", ""),
        "virtual_table": ("SELECT 7", "SELECT value FROM json_each('[7]')", "passed", ""),
        "text_is_no_number": ("SELECT 1", "SELECT '1'", "wrong_answer", "other values"),
        "nothing": (f"{both} WHERE 0", "-- no idea", "error", "no query"),
        "column": (both, "SELECT weight FROM fruit", "error", "no such column: weight"),
    }
    assert_verdicts(judged(cases)[1], {name: case[2:] for name, case in cases.items()})
    cases["in_a_text"] = ("SELECT 'distinct'", "SELECT ''")
    verdicts = judged(cases, "sql_execution:keep_distinct=false")[1]
    assert (verdicts["distinct"]["verdict"], verdicts["in_a_text"]["verdict"]) == ("passed", "wrong_answer")


@given(st.data(), st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_the_search_for_an_order_of_columns_equals_trying_them_all(data, width, height, is_ordered):
    table = st.lists(st.tuples(*[st.sampled_from([0, 1, None])] * width), min_size=height, max_size=height)
    expected = data.draw(table)
    order = data.draw(st.permutations(range(width)))
    rearranged = st.permutations([tuple(row[column] for column in order) for row in expected])
    actual, form = data.draw(table | rearranged), list if is_ordered else Counter
    orders = itertools.permutations(range(width))
    is_same = any(form(tuple(row[column] for column in each) for row in actual) == form(expected) for each in orders)
    assert (tables.difference(actual, expected, is_ordered=is_ordered) is None) == is_same


def test_rows_that_depend_on_chance_are_not_reused_and_a_write_ahead_log_is_refused(monkeypatch):
    database()
    pairs = {"a": ("SELECT random()", "SELECT 1")}
    first = judged(pairs)[1]["a"]["expected"]
    monkeypatch.setattr("harness_code.sql_execution._THIS_RUN", "another process")
    assert judged(pairs)[1]["a"]["expected"] != first
    with closing(sqlite3.connect("shop.sqlite")) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; DELETE FROM fruit;")
        with pytest.raises(InputError, match="wal_checkpoint"):
            judged(pairs)


def test_a_failing_reference_is_the_datas_fault(caplog):
    database()
    pairs = {"good": ("SELECT 1", "SELECT 1"), "bad": ("SELECT * FROM nuts", "SELECT * FROM nuts")}
    pairs["long"] = ("SELECT name FROM fruit",) * 2
    result, verdicts = judged(pairs, "sql_execution:max_rows=3")
    score = result.scores["sql_execution"]
    assert (score.value, score.n, score.missing) == (1, 1, 2)
    assert "`max_rows`" in verdicts["long"]["error"]
    assert "the data's fault. That of sample 'bad'" in caplog.text
    with pytest.raises(InputError, match=r"no reference query runs.*no such table: nuts"):
        judged({"bad": pairs["bad"]})


def test_the_database_is_signed_by_its_contents_and_not_by_its_place():
    pairs = {"a": ("SELECT count(*) FROM fruit", "SELECT 4")}
    first, _ = judged(pairs, database=database())
    moved, _ = judged(pairs, database=shutil.copy("shop.sqlite", "a b?#%.db"))
    with closing(sqlite3.connect("shop.sqlite")) as connection, connection:
        connection.execute("DELETE FROM fruit WHERE name = 'fig'")
    changed, _ = judged(pairs)
    first_score, moved_score, changed_score = (each.scores["sql_execution"] for each in (first, moved, changed))
    assert (first_score == moved_score, first_score.value, changed_score.value) == (True, 1, 0)
    hashes = [each.signature.partition("databases:")[2][:16] for each in (first_score, changed_score)]
    assert "" != hashes[0] != hashes[1]
    assert harness.rescore(moved, "sql_execution:timeout=9").scores["sql_execution"].value == 1
    with pytest.raises(InputError, match="has changed since"):
        harness.rescore(first, "sql_execution:timeout=9")


def sql_task(**keys):
    rows = [{"db": name, "query": "SELECT max(price) FROM fruit"} for name in "abc"]
    defaults = {"database": "{{ db }}.sqlite", "references": "{{ query }}", "prompt": "{{ schema }}\n{{ db }}"}
    return task(rows=rows, metrics=["sql_execution"], language="SQL", extract="code", **defaults | keys)


def test_the_schema_is_in_the_prompt_and_shards_merge():
    for name in "abc":
        with closing(sqlite3.connect(database(f"{name}.sqlite"))) as connection:
            connection.execute(f"CREATE VIEW {name} AS SELECT 1")
    model = Scripted(lambda _: "Use this:\n```sql\nSELECT price FROM fruit ORDER BY 1 DESC LIMIT 1;\n```\nIt sorts.")
    (whole,) = harness.run(sql_task(), model)
    assert (
        model.asked[0].prompt.text
        == "CREATE TABLE fruit (name TEXT, colour TEXT, price REAL);\n\nCREATE VIEW a AS SELECT 1;\na"
    )
    for shard in ("1/2", "2/2"):
        harness.run("task.yaml", model, shard=shard, out="shards")
    assert harness.merge("shards")[0].scores == whole.scores
    assert whole.scores["sql_execution"].value == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [("absent.db", "there is no file absent.db"), ("dump.sql", "no SQLite database"), ("empty.db", "no tables")],
)
def test_what_is_no_database_is_refused(name, message):
    write("dump.sql", "CREATE TABLE fruit (name);" * 9)
    write("empty.db", "")
    with pytest.raises(InputError, match=message):
        harness.validate(sql_task(database=name))


def test_spider_says_where_to_get_its_data():
    with pytest.raises(InputError, match="Download the makers' archive"):
        harness.validate("spider")
