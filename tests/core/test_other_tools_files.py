"""Files as other tools and spreadsheets write them give the clean file's result, or a message that names the cause."""

import datetime
import http.server
import json
import random
import threading
from hashlib import sha256

import openpyxl
import pytest

import harness
from harness import InputError
from support.command import cli
from support.fakes import Scripted
from support.files import CAPITALS, jsonl, task, write

ROWS = [{"uid": f"q-{n * 7}", "question": f"What is {n} + {n}?", "sum": str(2 * n), "odd": n % 2} for n in range(10)]
ORDER = random.Random(0).sample(range(10), 10)


def sums(outputs, options="", **keys):
    file = task(rows=ROWS, prompt="Q: {{ question }}", references="{{ sum }}", **keys)
    return harness.run(file, f"file:{jsonl('o.jsonl', outputs)}{options}")[0]


def shuffled(columns):
    return [columns(n) | {"output": ROWS[n]["sum"]} for n in ORDER]


@pytest.mark.parametrize(
    "columns",
    [
        lambda n: {"custom_id": str(n)},
        lambda n: {"custom_id": f"request-{n + 1}"},
        lambda n: {"custom_id": ROWS[n]["question"], "id": n},
        lambda n: {"idx": n},
        lambda n: {"qid": n},
        lambda n: {"UUID": str(n)},
        lambda n: {"Index": n + 1},
        lambda n: {"uid": ROWS[n]["uid"]},
        lambda n: {"question": ROWS[n]["question"]},
        lambda n: {"problem": ROWS[n]["question"] + "\n"},
        lambda n: {"prompt": "Q: " + ROWS[n]["question"]},
        lambda n: {"idx": ORDER.index(n), "question": ROWS[n]["question"]},
        lambda n: {"prompt": f"<|im_start|>user\nSolve it.\n\n{ROWS[n]['question']}<|im_end|>"},
        lambda n: {"messages": [{"role": "user", "content": "Q: " + ROWS[n]["question"]}]},
        lambda n: {"metadata": {"id": n}},
        lambda n: {"questionId": n},
        lambda n: {"run_id": 0, "question_id": n},
    ],
)
def test_shuffled_rows_are_joined_by_what_identifies_them(columns):
    assert sums(shuffled(columns)).scores["exact_match"].value == 1


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        (lambda n: {"custom_id": f"{n * 2654435761:x}"}, "'custom_id' holds neither"),
        (lambda n: {"index": ORDER.index(n), "custom_id": n}, "give the rows to different samples"),
        (lambda n: {"odd": ROWS[n]["odd"]}, "'odd' is in another order"),
        (lambda n: {"question": ROWS[n]["question"] if n else "Another"}, "unknown 'question'"),
        (lambda n: {"id": ORDER.index(n), "question": ROWS[n]["question"]}, "its 'question' is that of the sample"),
    ],
)
def test_rows_that_cannot_be_placed_are_refused(columns, words):
    with pytest.raises(InputError, match=words):
        sums(shuffled(columns))


def test_pandas_unnamed_index_joins_rows():
    outputs = write("o.csv", ",output\n" + "".join(f"{n},{ROWS[n]['sum']}\n" for n in ORDER))
    file = task(rows=ROWS, prompt="{{ question }}", references="{{ sum }}")
    assert harness.run(file, f"file:{outputs}")[0].scores["exact_match"].value == 1


@pytest.mark.parametrize("column", ["custom_id", "row"])
@pytest.mark.parametrize("ids", [ORDER, [n + 1 for n in ORDER], [0, *range(9, 0, -1)]])
def test_rows_in_order_stay_so_when_the_tasks_ids_are_shuffled_numbers(column, ids):
    rows = [row | {"name": ids[n]} for n, row in enumerate(ROWS)]
    outputs = [{column: n + 1 if column == "row" else row["name"], "output": row["sum"]} for n, row in enumerate(rows)]
    file = task(rows=rows, id="{{ name }}", prompt="{{ question }}", references="{{ sum }}")
    assert harness.run(file, "file:" + jsonl("o.jsonl", outputs))[0].scores["exact_match"].value == 1


def test_ids_that_lack_their_first_are_not_shifted():
    outputs = jsonl("o.jsonl", [{"custom_id": n, "output": ROWS[n]["sum"]} for n in range(1, 10)])
    with pytest.raises(InputError, match="no output for the id '0'"):
        harness.run(task(rows=ROWS, prompt="{{ question }}", references="{{ sum }}"), f"file:{outputs}", limit=5)


def test_a_question_that_is_another_samples_reference_places_no_row():
    pairs = [("hot", "cold"), ("cold", "hot"), ("up", "down"), ("down", "up")]
    outputs = jsonl("o.jsonl", [{"input": word, "output": opposite} for word, opposite in pairs])
    assert (
        harness.score(outputs, [opposite for _, opposite in pairs], metrics="exact_match").scores["exact_match"].value
        == 1
    )
    file = task(rows=[{"b": b, "a": a} for a, b in pairs], prompt="Not {{ a }}", references="{{ b }}")
    assert harness.run(file, f"file:{outputs}")[0].scores["exact_match"].value == 1


def test_a_models_answers_never_place_a_row():
    swapped = [{"output": ROWS[n]["sum"], "answer": ROWS[n]["sum"]} for n in ORDER]
    file = task(rows=[row | {"answer": row["sum"]} for row in ROWS], prompt="{{ question }}", references="{{ sum }}")
    (result,) = harness.run(file, "file:" + jsonl("o.jsonl", swapped))
    assert result.scores["exact_match"].value == sum(n == at for at, n in enumerate(ORDER)) / 10


@pytest.mark.parametrize("column", ["custom_id", "idx", "question"])
def test_score_joins_its_files_by_a_column_that_they_share(column):
    keys = [{"custom_id": row["uid"], "idx": n, "question": row["question"]}[column] for n, row in enumerate(ROWS)]
    references = jsonl("r.jsonl", [{column: key, "reference": row["sum"]} for key, row in zip(keys, ROWS, strict=True)])
    outputs = jsonl("o.jsonl", shuffled(lambda n: {column: keys[n], "group": str(n % 2)}))
    result = harness.score(outputs, references, metrics="exact_match")
    assert result.scores["exact_match"].value == 1
    assert [sample["group"] for sample in result.samples()] == list("01" * 5)


@pytest.mark.parametrize("column", ["id", "idx", "custom_id"])
def test_score_refuses_shuffled_numbers_beside_a_file_that_has_none(column):
    outputs = jsonl("o.jsonl", shuffled(lambda n: {column: n}))
    with pytest.raises(InputError, match=f"'{column}' numbers the rows in another order"):
        harness.score(outputs, [row["sum"] for row in ROWS], metrics="exact_match")


def logged(n, name, filtered):
    raw = f" It is {ROWS[n]['sum']}."
    return {"doc_id": n, "doc": ROWS[n], "target": "", "resps": [[raw]], "filtered_resps": [filtered], "filter": name}


@pytest.mark.parametrize("options", ["", ",column=filtered_resps", ",column=resps"])
@pytest.mark.parametrize("keys", [{}, {"id": "{{ uid }}"}])
def test_lm_evals_logged_samples_are_read_by_their_raw_replies(options, keys):
    rows = [logged(n, "strict-match", "[invalid]") for n in ORDER] + [logged(n, "flexible", "0") for n in ORDER]
    result = sums(rows, options, extract="last_number", **keys)
    assert result.scores["exact_match"].value == 1
    assert next(result.samples())["outputs"] == [" It is 0."]


def test_its_log_likelihoods_are_refused():
    with pytest.raises(InputError, match="holds log-likelihoods"):
        sums([{"doc_id": 0, "resps": [[["-1.5", "False"]], [["-2.5", "False"]]]}])


def test_a_batchs_output_is_read():
    def line(n):
        message = {"role": "assistant", "content": ROWS[n]["sum"], "reasoning_content": "Maybe 1." if n else None}
        parts = [{"type": "reasoning"}, {"type": "message", "content": [{"type": "output_text", "text": "2"}]}]
        body = {"output": parts} if n == 1 else {"choices": [{"message": message, "finish_reason": "stop"}]}
        response = None if n == 9 else {"status_code": 200, "body": body}
        return {"id": f"batch_req_{n * 977:x}", "custom_id": f"task-{n}", "response": response, "error": None}

    score = sums(list(map(line, ORDER))).scores["exact_match"]
    assert (score.value, score.n, score.missing) == (1, 9, 1)


def test_evalplus_samples_are_read():
    rows = [
        {"task_id": 2 + 3 * n, "country": row["country"], "capital": row["capital"]} for n, row in enumerate(CAPITALS)
    ]
    samples = [{"task_id": f"Mbpp/{row['task_id']}", "solution": row["capital"]} for row in rows[::-1]]
    (result,) = harness.run(task(rows=rows, id="{{ task_id }}"), "file:" + jsonl("o.jsonl", samples))
    assert result.scores["exact_match"].value == 1


@pytest.mark.parametrize(
    ("output", "options", "words", "advises_stop"),
    [
        ("import math\ndef f():\n    return 1\n", "", "That is right for whole programs", False),
        ("```python\ndef f():\n    return 1\n```", "", "That is right for whole programs", False),
        ("import math\ndef f():\n    return 1\n", ",stop=true", "run without the option `stop`", False),
        ("    return 1\ndef g():\n    pass\n", "", "scored whole", True),
    ],
)
def test_stops_are_advised_for_continuations_and_not_for_whole_programs(output, options, words, advises_stop, caplog):
    sums([output] * 10, options, program="def f():\n{{ output }}", extract="code", generation={"stop": ["\ndef"]})
    assert (words in caplog.text, "stop=true" in caplog.text) == (True, advises_stop)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("r.txt", "a b\ta c\nd e\td f\n", "tab-separated"),
        ("r.txt", "a b ||| a c\nd e ||| d f\n", "hold `...`"),
        ("r.de", "1\ta b\n2\td e\n", "tab-separated"),
        ("r.sgm", '<refset setid="x">\n<doc>\n<seg id="1">a b</seg>\n</doc>\n</refset>\n', "SGML or XML"),
        ("r.txt", '<seg id="1">a b</seg>\n<seg id="2">d e</seg>\n', "SGML or XML"),
        ("r.xml", '<?xml version="1.0"?>\n<texts><text>a b</text></texts>\n', "SGML or XML"),
    ],
)
def test_references_in_another_layout_are_refused(name, content, words):
    with pytest.raises(InputError, match=f"{name}: .*{words}"):
        harness.score(write("o.txt", "a b\nd e\n"), write(name, content), metrics="bleu")


def test_a_task_names_those_layouts_too(caplog):
    keys = {"prompt": "Say", "references": "{{ text }}"}
    harness.validate(task(dataset=write("r.txt", "a b\ta c\nd e\td f\n"), **keys))
    assert "many references hold a tab" in caplog.text
    with pytest.raises(InputError, match="SGML or XML"):
        harness.validate(task(dataset=write("r.sgm", '<refset>\n<seg id="1">a b</seg>\n</refset>\n'), **keys))


def test_tabs_in_sources_are_only_warned_of(caplog):
    harness.score(["a"], ["a"], sources=write("s.txt", "title\tbody\n"), metrics="exact_match")
    assert "tab-separated" in caplog.text


def test_a_stray_tab_or_tag_is_text():
    lines = write("o.txt", "<b>a</b> b\nc\td\n\te\n")
    assert harness.score(lines, lines, metrics="exact_match").scores["exact_match"].value == 1


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("rows.xlsx")
    return "rows.xlsx"


def test_a_workbook_is_read_as_its_csv_would_be():
    cells = [["007", 3, 0.1 + 0.2, datetime.date(2026, 1, 2), 'a, "b"\nc'], [], ["서울", None, 2.5, True, ""]]
    path = workbook(notes=[["Made by hand"]], data=[["A title"], [], ["Code", "n", "x", "day", "text"], *cells])
    assert harness.read_rows(path, ["code", "text"]) == [
        {"code": "007", "n": "3", "x": "0.3", "day": "2026-01-02", "text": 'a, "b"\nc'},
        {"code": "서울", "n": "", "x": "2.5", "day": "TRUE", "text": ""},
    ]


def test_a_task_and_its_outputs_may_be_workbooks():
    path = workbook(data=[["Country", "Capital", "Output"], ["France", "Paris", "Paris"], ["Peru", "Lima", "Quito"]])
    assert harness.run(task(dataset=path), f"file:{path}")[0].scores["exact_match"].value == 0.5


def test_a_workbook_that_is_unclear_or_broken_is_refused():
    with pytest.raises(InputError, match="'one' and 'two' could both be meant"):
        harness.read_rows(workbook(one=[["output"], ["a"]], two=[["output"], ["b"]]), ["output"])
    with pytest.raises(InputError, match="not a readable workbook"):
        harness.read_rows(write("broken.xlsx", "output\na\n"))


def test_another_encoding_is_read_when_it_is_named():
    path = write("rows.csv", "country,capital,output,reference\n한국,서울,서울,서울\n".encode("cp949"))
    with pytest.raises(InputError, match=r"rows\.csv:2: .*`encoding`"):
        harness.validate(task(dataset=path))
    (result,) = harness.run(task(dataset={"path": path, "encoding": "cp949"}), f"file:{path},encoding=cp949")
    assert next(result.samples())["outputs"] == ["서울"]
    assert harness.reproduce(result).reproduced
    done = cli("score", "--outputs", path, "--encoding", "cp949", "--metric", "exact_match", "--json")
    assert harness.reproduce(json.loads(done.stdout)["path"]).reproduced
    with pytest.raises(InputError, match="'korean-ish' is no text encoding"):
        harness.read_rows(path, encoding="korean-ish")


@pytest.mark.parametrize("failures", [[429], [503, 502], ["cut"]])
def test_a_download_is_tried_again(failures, monkeypatch):
    body, waiting = b'{"country": "France", "capital": "Paris"}\n', list(failures)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            failure = waiting.pop(0) if waiting else None
            self.send_response(failure if isinstance(failure, int) else 200)
            self.send_header("Retry-After", "0")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:5] if failure == "cut" else body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        dataset = {"url": f"http://127.0.0.1:{server.server_port}/rows.jsonl", "sha256": sha256(body).hexdigest()}
        try:
            assert harness.run(task(dataset=dataset), Scripted())[0].scores["exact_match"].value == 1
        finally:
            server.shutdown()
    assert waiting == []
