"""`view`: the site in headless Chromium, its static copy and its server."""

import http.client
import itertools
import re
import shlex
import shutil
import signal
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

import harness
from harness import Generation
from harness.report.page_samples import PageSamples
from harness.report.server import open_server
from harness.report.site import Site
from support.browser import HOSTILE, WIDTHS, Keyboard, Mouse, fits
from support.command import cli, start
from support.fakes import Chatting, Scripted
from support.files import choice_task, jsonl, task, write
from support.runs import edit, marks, run

every_way = pytest.mark.parametrize(
    ("hand", "width"), [(hand, width) for hand in (Mouse, Keyboard) for width in WIDTHS]
)


@harness.metric
def politeness(output):
    return "please" in output, f"the reason {HOSTILE}"


def sums(name, wrong, **settings):
    """Eight sums with two shots. The model thinks, fails on the last, and is cut short on the one before."""
    rows = [{"q": f"What is {n} plus {n}? {HOSTILE}", "a": 2 * n, "kind": [HOSTILE, "odd"][n % 2]} for n in range(8)]
    shots = jsonl("shots.jsonl", [{"q": f"A shot on zebras\n\nNumber {n}", "a": n, "kind": "shot"} for n in range(2)])
    keys = {"prompt": "{{ q }}", "references": "{{ a }}", "group": "{{ kind }}", "extract": "last_number"}
    file = task("sums.yaml", rows, fewshot={"count": 2, "dataset": shots}, **keys)

    def answer(request):
        n = int(request.prompt.text.split()[2])
        special = {6: Generation(f"<think>On and on {HOSTILE}", "length"), 7: Generation("", error=f"down {HOSTILE}")}
        return special.get(n, f"<think>Musing {n} {HOSTILE}</think>{HOSTILE} It is {2 * n + (n in wrong)}")

    return harness.run(file, Chatting(answer, name), metrics=politeness, **settings)[0]


@pytest.fixture
def serve_site():
    servers = []

    def serve(*folders):
        servers.append(open_server(Site(folders), 0))
        threading.Thread(target=servers[-1].serve_forever, kwargs={"poll_interval": 0.01}).start()
        return servers[-1]

    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


def static_site(*options):
    done = cli("view", "results", "--output", "site", *options)
    assert done.exit_code == 0, done.output
    return "site/index.html"


def opened_run(visit, width=1280, *options):
    page = visit(static_site(*options), width)
    page.get_by_role("link", name="Runs").click()
    page.locator("tbody a").first.click()
    expect(page.locator("#count")).to_be_visible()
    return page


def ids(page):
    return page.locator("article h3 a")


@every_way
def test_from_a_cell_to_its_samples_and_back(visit, serve_site, hand, width):
    sums(HOSTILE, wrong={1, 4})
    page = visit(serve_site("results").url, width)
    user = hand(page)
    user.press(page.locator(".board .score button"))
    user.press(page.get_by_role("link", name="Read its samples"))
    expect(page.locator("h1")).to_have_text(f"{HOSTILE} on sums")
    first = page.locator("article").first
    expect(first.locator("pre:visible").first).to_have_text(f"What is 0 plus 0? {HOSTILE}")
    assert not re.search("zebras|Musing", first.inner_text())
    expect(first).to_contain_text(f"reasonthe reason {HOSTILE}")
    user.press(first.get_by_text("Instruction and shots"))
    expect(first.get_by_text("A shot on zebras")).to_have_text(
        "A shot on zebras Number 0 0 A shot on zebras Number 1 1"
    )
    for choice, wanted in {"Missing": ["7"], "Flagged": ["6", "7"], "Wrong": ["1", "4", "6"]}.items():
        user.choose("Show", choice)
        expect(ids(page)).to_have_text(wanted)
    user.choose("Group", HOSTILE)
    user.write("Search samples", "MUSING 4")
    page.reload()
    expect(ids(page)).to_have_text(["4"])
    expect(page.locator("mark:visible")).to_have_text("Musing 4")
    assert fits(page)
    page.go_back()
    expect(ids(page)).to_have_text(["1", "4", "6"])
    expect(page.get_by_label("Search samples")).to_have_value("")
    while "view=run" in page.url:
        page.go_back()
    expect(page.locator("dialog h2")).to_have_text(HOSTILE)
    page.keyboard.press("Escape")
    expect(page).to_have_url(re.compile(r"#$"))


@every_way
def test_two_runs_side_by_side_start_with_the_samples_that_flipped(visit, hand, width):
    sums("old", wrong={1, 4})
    sums(HOSTILE, wrong={1, 3, 5})
    page = visit(static_site(), width)
    user = hand(page)
    user.press(page.get_by_role("link", name="Runs"))
    user.write("Filter runs", "img sums")
    expect(page.locator("tbody a")).to_have_count(1)
    assert fits(page)
    user.press(page.locator("tbody a"))
    user.press(page.get_by_role("link", name="Compare side by side"))
    expect(ids(page)).to_have_text(["3", "4", "5", "7", "0", "1", "2", "6"])
    expect(page.locator("#changes")).to_have_text("In exact_match, the first is better on 1 sample and worse on 2.")
    expect(page.locator("article").first.locator(".outcome b")).to_have_text(["wrong", "right"])
    user.choose("Show", "First is worse")
    user.press(ids(page).last)
    page.reload()
    expect(ids(page)).to_have_text(["5"])
    assert fits(page)
    page.go_back()
    expect(ids(page)).to_have_text(["3", "5"])
    assert "-0.1429" in page.locator("tbody tr").first.inner_text()
    assert "-0.1429" in cli(*shlex.split(page.locator(".command pre").text_content())[1:]).stdout


@every_way
def test_scores_over_a_tag_have_intervals_and_lead_to_their_runs(visit, hand, width):
    steps = {1000: {0}, 50: {0, 1, 2, 3}, 200: {0, 1}}
    results = {step: sums(f"at-{step}", wrong, tags={"step": step, HOSTILE: HOSTILE}) for step, wrong in steps.items()}
    page = visit(static_site(), width)
    user = hand(page)
    user.press(page.get_by_role("link", name="Over a tag"))
    expect(page.locator(".legend span")).to_have_text(["● at-#"])
    expect(page.locator("figure .warning")).to_have_text("Samples are missing at step 50, 200, 1000.")
    dots = [
        each.evaluate("dot => [dot.cx.baseVal.value, dot.cy.baseVal.value]") for each in page.locator("circle").all()
    ]
    assert (dots[1][0] - dots[0][0]) / (dots[2][0] - dots[0][0]) == pytest.approx(150 / 950)
    bar, score = page.locator(".interval").first.get_attribute("d"), results[50].scores["exact_match"]
    low, high = map(float, re.split("[ V]", bar)[1:])
    assert (dots[0][1] - low) / (high - low) == pytest.approx((score.value - score.low) / (score.high - score.low))
    user.choose("Scores", "All scores")
    page.reload()
    expect(page.locator("figure")).to_have_count(2)
    assert fits(page)
    user.press(page.locator("svg a circle" if hand is Mouse else "svg a").nth(1))
    expect(page.locator("h1")).to_have_text("at-200 on sums")
    page.go_back()
    expect(page.locator("figure")).to_have_count(2)


def test_a_tag_gets_a_line_for_each_training_run_and_a_chart_for_each_setting(visit):
    for rate, step, limit in [(1, 1, None), (1, 2, None), (2, 1, None), (2, 2, None), (1, 3, 4)]:
        sums("live", {step}, tags={"step": step, "epoch": step / 2, "rate": rate}, limit=limit)
    page = visit(static_site())
    page.get_by_role("link", name="Over a tag").click()
    expect(page.locator("figure").first.locator(".legend span")).to_have_text(["● live, rate=1", "● live, rate=2"])
    expect(page.locator("figure").last).to_contain_text("first 4")


def test_a_model_with_other_options_gets_another_line(visit):
    for step, variant in itertools.product([1, 2], [{}, {"window": 999}]):
        edit(
            sums("m", (), tags={"step": step}), lambda stored, variant=variant: stored["model"].update(variant=variant)
        )
    page = visit(static_site())
    page.get_by_role("link", name="Over a tag").click()
    expect(page.locator(".legend span")).to_have_text(["● m", "● m,window=999"])


@pytest.mark.parametrize("width", WIDTHS)
def test_a_choice_sample_shows_the_choice_that_its_score_counts(visit, width):
    file = choice_task(rows=[{"q": HOSTILE, "options": ["a", HOSTILE], "gold": 1}])
    harness.run(file, Scripted(lambda request: -2.0 if request.text == "a" else -3.0))
    page = opened_run(visit, width)
    expect(page.locator(".choices li")).to_have_text(["achosen-2", f"{HOSTILE}true-3"])
    expect(page.locator(".outcome b")).to_have_text("wrong")
    page.get_by_label("Score", exact=True).select_option("accuracy_norm")
    expect(page.locator(".choices li")).to_have_text(["a-2", f"{HOSTILE}chosentrue-3"])
    expect(page.locator(".outcome b")).to_have_text("right")
    assert fits(page)


def test_a_choice_by_letter_is_shown_too(visit):
    harness.run(choice_task(answer_by="letter"), Chatting(lambda request: "The answer is B"))
    expect(opened_run(visit).locator(".choices li")).to_have_text(["onetrue", "threechosen"])


@pytest.mark.parametrize("width", WIDTHS)
def test_a_conversation_shows_its_turns_calls_and_draws(visit, width):
    def answer(request):
        if len(request.prompt.messages()) == 2:
            return f"Earlier {HOSTILE}"
        return Generation(f"<think>Hm {HOSTILE}</think>", tool_calls=[{"name": "f", "arguments": {"x": HOSTILE}}])

    keys = {"prompt": None, "system": f"Be brief {HOSTILE}", "turns": [f"One {HOSTILE}", f"Two {HOSTILE}"]}
    keys |= {"tools": [{"name": "f", "description": HOSTILE}], "generation": {"samples": 2, "temperature": 1}}
    harness.run(task(**keys), Chatting(answer), limit=1)
    page = opened_run(visit, width)
    shown = [f"One {HOSTILE}", "Paris", f"Earlier {HOSTILE}", f"Two {HOSTILE}", f'f({{"x":"{HOSTILE}"}})']
    expect(page.locator("article pre:visible")).to_have_text(shown)
    page.get_by_text("1 more draw").click()
    expect(page.locator("article pre:visible")).to_have_text(shown + shown[2:])
    assert fits(page)


def test_a_failed_test_is_shown_with_its_message(visit):
    keys = {"program": "{{ output }}", "tests": f"assert f() == 1, {HOSTILE!r}", "metrics": ["pass_at_k"]}
    harness.run(task(**keys), Scripted(lambda request: "def f(): return 2"), limit=1, allow=["uncontained-code"])
    expect(opened_run(visit).locator("article pre:visible").last).to_contain_text(f"AssertionError: {HOSTILE}")


def test_search_covers_a_samples_own_text_and_not_its_shots(visit):
    sums("m", wrong=())
    page = opened_run(visit)
    for text, count in {"zebras": 0, "down <": 1, "plus 3?": 1, "alert(1)": 8, ".*": 0}.items():
        page.get_by_label("Search samples").fill(text)
        expect(page.locator("#count")).to_have_text(f"{count} of 8 samples")


def test_a_site_without_texts_holds_none_and_replaces_one_that_did(visit):
    sums("m", wrong={1})
    with pytest.raises(harness.PartialRunError):
        harness.rescore("results/m/sums", ["chrf", harness.metric(lambda sample: float(sample.prompt))])
    deleted = sums("deleted", wrong={2})
    write("site/CNAME", "kept")
    static_site()
    shutil.rmtree(deleted.path.parent)
    page = opened_run(visit, 1280, "--no-texts")
    everything = "".join(path.read_text() for path in Path("site").rglob("*.*"))
    assert [word for word in ("plus 3", "zebras", "Musing", "the reason", "down <") if word in everything] == []
    assert Path("site/CNAME").exists()
    page.get_by_label("Show", exact=True).select_option("wrong")
    expect(ids(page)).to_have_text(["1", "6"])


def test_a_result_without_its_samples_file_still_shows_each_samples_score(visit):
    run("published", [1, 0, 1, None]).path.with_name("samples.jsonl").unlink()
    expect(opened_run(visit).locator(".outcome b")).to_have_text(["right", "wrong", "right", "missing"])


def test_an_edited_samples_file_and_an_unknown_run_are_explained(visit):
    run("edited", marks(3, 5)).path.with_name("samples.jsonl").write_text("{}")
    page = visit(static_site())
    page.get_by_role("link", name="Runs").click()
    page.locator("tbody a").click()
    expect(page.locator(".warning")).to_contain_text("has changed since the run wrote it")
    page.goto(page.url + "0")
    expect(page.locator(".warning")).to_contain_text("no such run")


@pytest.mark.parametrize(
    ("keys", "row", "question"),
    [
        (
            {"instruction": "Solve.\n\n"},
            {"q": "One\n\nTwo paragraphs of a question"},
            "One\n\nTwo paragraphs of a question",
        ),
        ({"prompt": "{{ q }}\n\n{{ p }}"}, {"q": "Why?", "p": "A hint of some length"}, "Why?"),
        ({"prompt": "Q: {{ q }}\n\nA:"}, {"q": "Why?"}, "Q: Why?\n\nA:"),
        ({"prompt": "{{ p }}\n\n{{ q }}"}, {"p": "A passage of some length", "q": "?" * 99}, "A passage"),
    ],
)
def test_the_question_is_told_from_its_shots(keys, row, question):
    shots = jsonl("shots.jsonl", [{"p": "Text", "q": f"Shot\n\n{n}", "capital": "yes"} for n in range(2)])
    file = task(
        rows=[row | {"capital": "yes"}], **{"prompt": "{{ q }}", "fewshot": {"count": 2, "dataset": shots}} | keys
    )
    (result,) = harness.run(file, Scripted())
    (record,), converter = result.samples(), PageSamples(result)
    sample = converter.convert(record)
    assert sample["question"].startswith(question)
    assert "".join(converter.paragraphs[n] for n in sample["shots"]) + sample["question"] == record["prompt"]


def test_someone_elses_page_is_not_replaced():
    run("m", marks(1, 2))
    done = cli("view", "results", "--output", Path(write("site/index.html", "mine")).parent)
    assert (done.exit_code, Path("site/index.html").read_text()) == (2, "mine")


def fetched(port, path, host="localhost"):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers={"Host": host})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_the_server_gives_only_the_site_and_finds_new_results(serve_site):
    result = run("first-model", marks(1, 2))
    server = serve_site("results")
    assert server.server_address[0] == "127.0.0.1"
    assert [fetched(server.server_port, path)[0] for path in (f"/{result.path}", "/../quiz.yaml")] == [404, 404]
    assert fetched(server.server_port, "/", host="example.org")[0] == 403
    run("second-model", marks(2, 2))
    assert "second-model" in fetched(server.server_port, "/")[1]
    assert "Choose another with --port" in cli("view", "--port", server.server_port).stderr


def test_the_command_serves_until_it_is_interrupted():
    run("my-model", marks(1, 2))
    with start("view", "--port", "0") as process:
        port = re.search(r"http://127.0.0.1:(\d+)/", process.stdout.readline())[1]
        assert "my-model" in fetched(int(port), "/")[1]
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
