"""Data as people really save it gives the clean file's result, or a message that names the cause."""

import functools
import gzip
import hashlib
import http.server
import json
import threading
import tracemalloc
from pathlib import Path

import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest

import harness
from harness import InputError, RunError
from harness_tasks.readers import aligned
from support.command import cli
from support.fakes import Scripted
from support.files import CAPITALS, jsonl, task, write

CSV = "country,capital\nFrance,Paris\nPeru,Lima\nKenya,Nairobi\n"


def fingerprint(dataset, **keys):
    return harness.run(task(dataset=dataset, **keys), Scripted())[0].task.fingerprint


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.CSV", "\ufeff" + CSV.replace("\n", "\r\n")),
        ("a.csv", CSV.replace(",", ";")),
        ("a.csv", CSV.replace(",", ", ").rstrip()),
        ("a.csv", CSV.replace("\nPeru", "\n\n,\nPeru") + ",\n\n"),
        ("a.csv", "Capitals of the world, 2026\n\n" + CSV),
        ("a.csv", "sep=;\n" + CSV.replace(",", ";")),
        ("a.csv", CSV.replace("country,capital", " Country,CAPITAL")),
        ("a.tsv", CSV.replace(",", "\t")),
        ("a.csv.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("a.json", json.dumps(CAPITALS, indent=2)),
        ("a.json", json.dumps({"version": 1, "data": CAPITALS})),
        ("a.jsonl", "\r\n\r\n".join(map(json.dumps, CAPITALS))),
    ],
)
def test_a_saved_file_gives_the_clean_result(name, content):
    assert fingerprint(write(name, content)) == fingerprint("task.jsonl")


def test_parquet_and_arrow():
    table = pyarrow.Table.from_pylist(CAPITALS)
    pyarrow.parquet.write_table(table, "a.parquet")
    pyarrow.feather.write_feather(table, "file.arrow")
    with pyarrow.ipc.new_stream("stream.arrow", table.schema) as stream:
        stream.write_table(table)
    write("a.parquet.gz", gzip.compress(Path("a.parquet").read_bytes()))
    for name in ("a.parquet", "a.parquet.gz", "file.arrow", "stream.arrow"):
        assert harness.read_rows(name) == CAPITALS


def test_cells_stay_as_they_were_typed():
    assert harness.read_rows(write("a.csv", "a,b,c,d\n007,1.50,NA,true\n")) == [
        {"a": "007", "b": "1.50", "c": "NA", "d": "true"}
    ]


def test_only_line_feeds_end_a_line():
    assert harness.read_rows(write("a.txt", "one\u2028two\x0c\x85\r\nthree")) == [
        {"text": "one\u2028two\x0c\x85"},
        {"text": "three"},
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CSV + "Chad,N'Djamena,extra\n", "a.csv:5: this row has 3 cells"),
        ("a.csv", CSV + 'Chad,"open\n', "a.csv:5: a quoted cell is not closed"),
        ("a.csv", "country,capital,capital\na,b,c\n", "'capital' is repeated"),
        ("a.csv", CSV.replace("Lima", "Limá").encode("cp1252"), "a.csv:3: this is not UTF-8"),
        ("a.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("a.csv", "country,capital\n", "has no rows"),
        ("a.jsonl", '{"country": "a"}\n{"country": \n', "a.jsonl:2: not valid JSON"),
        ("a.jsonl", '{"a": 1, "a": 2}\n', "'a' is repeated"),
        ("a.jsonl", '{"country": null, "capital": "x"}\n', "the value is null"),
        ("a.json", "[" * 100_000, "nested more than"),
        ("a.parquet", "text", "not a readable .parquet file"),
        ("a.xlsx", "PK", "Save the sheet as CSV"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_explained(name, content, message):
    with pytest.raises(InputError, match=message):
        fingerprint(write(name, content))


def test_aligned_files():
    write("countries.txt", "France\nPeru\nKenya\n")
    dataset = {"reader": "aligned", "files": {"country": "countries.txt", "capital": write("b.txt", "Paris\nLima\n")}}
    with pytest.raises(InputError, match=r"countries.txt has 3, b.txt has 2"):
        fingerprint(dataset)
    write("b.txt", "Paris\nLima\nNairobi")
    assert fingerprint(dataset) == fingerprint("task.jsonl")


def test_hub_sets_load_through_datasets(monkeypatch):
    """A folder in the hub's layout takes the same path through `datasets`, with no network."""
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", Path("datasets").absolute())
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    jsonl("repository/test.jsonl", CAPITALS)
    assert fingerprint({"hub": "repository", "split": "test"}) == fingerprint("task.jsonl")
    with pytest.raises(InputError, match="cannot load repository from the hub"):
        fingerprint({"hub": "repository", "split": "absent"})


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    write("served/rows.csv", CSV)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory="served")) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{httpd.server_port}/rows.csv"
        yield {"url": url, "sha256": hashlib.sha256(CSV.encode()).hexdigest(), "path": "set/rows.csv"}, asked
        httpd.shutdown()


def test_a_url_is_downloaded_once(server):
    dataset, asked = server
    assert fingerprint(dataset) == fingerprint(dataset) == fingerprint("task.jsonl")
    assert asked == ["/rows.csv"]


def test_a_read_only_data_folder_is_used_and_left_alone(server):
    dataset, asked = server
    write("data/set/rows.csv", "another file\n")
    assert fingerprint(dataset) == fingerprint("task.jsonl")
    assert Path("data/set/rows.csv").read_text() == "another file\n"
    write("data/set/rows.csv", CSV)
    Path("cache/downloads/set/rows.csv").unlink()
    fingerprint(dataset)
    assert len(asked) == 1


def test_a_changed_or_absent_download_is_refused(server):
    dataset, _ = server
    with pytest.raises(InputError, match="does not serve the pinned file"):
        fingerprint(dataset | {"sha256": "0" * 64})
    with pytest.raises(RunError, match="HTTP 404") as caught:
        fingerprint(dataset | {"url": dataset["url"] + ".gone?token=hunter2"})
    assert "hunter2" not in str(caught.value)


def test_a_token_in_a_url_stays_out_of_the_result(server):
    dataset, _ = server
    (result,) = harness.run(task(dataset=dataset | {"url": dataset["url"] + "?token=hunter2"}), Scripted())
    assert "rows.csv" in result.path.read_text()
    assert "hunter2" not in result.path.read_text()


def test_fetch_leaves_nothing_for_a_run_to_download(server):
    dataset, asked = server
    shots = {"count": 1, "dataset": dataset | {"path": "set/shots.csv"}}
    suite = write("suite.yaml", f"name: s\ntasks: [{task(dataset=dataset, fewshot=shots)}]\n")
    assert cli("fetch", suite).stdout.splitlines() == [str(Path("data/set/rows.csv").absolute())]
    assert harness.validate(suite) == [("task", 3)]
    assert asked == ["/rows.csv"]


def test_fetch_gets_the_rest_when_one_file_cannot_be_had(server):
    dataset, _ = server
    absent = task("absent.yaml", dataset={"url": dataset["url"] + "x", "sha256": "0" * 64})
    outcome = cli("fetch", absent, task(dataset=dataset))
    assert outcome.exit_code == 1
    assert "absent: cannot download" in outcome.stderr
    assert Path("data/set/rows.csv").is_file()


def test_a_fetched_hub_set_needs_the_hub_no_more(monkeypatch):
    import datasets

    dataset = {"hub": "maker/set", "split": "test", "revision": "abc"}
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: datasets.Dataset.from_list(CAPITALS))
    harness.fetch(task(dataset=dataset))
    monkeypatch.setattr(datasets, "load_dataset", None)
    assert fingerprint(dataset) == fingerprint("task.jsonl")


@pytest.mark.parametrize("path", ["hub/x.jsonl", "./HUB/x.jsonl"])
def test_no_download_can_pass_for_a_hub_set(path):
    with pytest.raises(InputError, match="copies of hub datasets"):
        harness.validate(task(dataset={"url": "http://127.0.0.1:9/x", "sha256": "a" * 64, "path": path}))


def test_where_keeps_the_rows_for_which_it_is_true():
    file = task(dataset={"path": "task.jsonl", "where": "{{ code != 'pe' }}"})
    assert harness.validate(file) == [("task", 2)]
    with pytest.raises(InputError, match=r"row 1 .* is not true or false"):
        harness.validate(task(dataset={"path": "task.jsonl", "where": "code != 'pe'"}))


def test_aligned_tables_in_different_orders_are_refused():
    files = {
        name: Path(write(f"{name}.csv", text)) for name, text in {"a": "id,q\n1,x\n2,y", "b": "id,a\n2,y\n1,x"}.items()
    }
    with pytest.raises(harness.InputError, match="differ in the column 'id' of item 1"):
        aligned(files)


def test_json_lines_are_held_in_memory_once():
    Path("long.jsonl").write_text((json.dumps({"output": "step " * 4000}) + "\n") * 200)
    tracemalloc.start()
    rows = harness.read_rows("long.jsonl")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(rows), peak < 1.2 * Path("long.jsonl").stat().st_size) == (200, True)


@pytest.mark.parametrize("line", [1, 2, 900])
def test_a_byte_that_is_no_text_is_placed_however_far_in(line):
    Path("bad.jsonl").write_bytes(b'{"text": "one of many lines"}\r\n' * (line - 1) + b'{"text": "\xff"}\n{}\n')
    with pytest.raises(InputError, match=f"bad.jsonl:{line}: this is not UTF-8"):
        harness.read_rows("bad.jsonl")
