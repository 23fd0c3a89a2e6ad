"""The HTML pages in headless Chromium, with the network off."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import harness
from support.command import cli
from support.fakes import Scripted
from support.files import choice_task, jsonl, write
from support.runs import error, marks, run

HOSTILE = "</script><script>document.title='run'</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a file. Any request, script error, refusal by the page's policy or alert fails the test."""
    context, events = browser.new_context(offline=True), []

    def opened(name, width=1280):
        page, address = context.new_page(), Path(name).absolute().as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url == address or events.append(request.url))
        for kind in ("pageerror", "console", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert events == []


@pytest.fixture
def board():
    for name, right, wrong in [("alpha", 90, 30), ("=1+1", 50, 10), (HOSTILE, 48, 20)]:
        run(name, marks(right))
        run(name, range(wrong, wrong + 9), "loss", extra=error, score="error")
    run("partial", marks(99))
    assert cli("leaderboard", "results", "--output", "board.html").exit_code == 0
    return "board.html"


def systems(page):
    return page.locator(".board tbody tr:visible th").all_text_contents()


def test_names_stay_text(visit, board):
    page = visit(board)
    assert systems(page) == ["alpha", "=1+1", HOSTILE, "partial"]
    assert page.title() == "Leaderboard"
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert page.locator(".rank").all_text_contents() == ["1", "2–3", "2–3", "–"]


def test_sorting_starts_from_the_best_and_keeps_gaps_last(visit, board):
    page = visit(board)
    page.get_by_role("button", name="loss").click()
    assert systems(page) == ["=1+1", HOSTILE, "alpha", "partial"]
    page.get_by_role("button", name="loss").click()
    assert systems(page) == ["alpha", HOSTILE, "=1+1", "partial"]
    page.get_by_role("button", name="quiz").click()
    assert systems(page)[0] == "partial"


def test_filtering(visit, board):
    page = visit(board)
    page.get_by_label("Filter systems").fill("AL")
    assert systems(page) == ["alpha", HOSTILE, "partial"]
    page.get_by_label("Ranked only").check()
    assert systems(page) == ["alpha", HOSTILE]


def test_a_cell_gives_its_provenance_and_a_command_that_works(visit, board):
    page = visit(board)
    page.get_by_role("button", name="System").click()
    page.get_by_role("button", name="0.4800").click()
    expect(page.locator("dialog h2")).to_have_text(HOSTILE)
    expect(page.locator("dialog dl")).to_contain_text("metric:exact_match.v1")
    program, *arguments = shlex.split(page.locator("dialog pre").text_content())
    assert program == "harness"
    assert "0.4800   0.4800" in cli(*arguments).stdout


def test_plots_and_the_matrix_show_the_numbers(visit, board):
    page = visit(board)
    first, second, third = (page.locator(".average .plot line:not(.track)").nth(n).bounding_box() for n in range(3))
    assert first["x"] > second["x"] + second["width"] > third["x"] + third["width"] > second["x"]
    assert page.locator(".matrix tbody td").all_text_contents() == ["", "▲", "▲", "▼", "", "·", "▼", "·", ""]
    page.locator(".matrix td.wins").first.click()
    expect(page.locator(".pair")).to_contain_text("alpha against =1+1: p = ")


def test_a_narrow_screen_scrolls_the_table_and_not_the_page(visit, board):
    page = visit(board, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_runs_samples_can_be_browsed(visit):
    result = run(HOSTILE, [1] * 70 + [HOSTILE, None], group="{{ 'odd' if n % 2 else 'even' }}")
    assert cli("show", result.path, "--export", "run.html").exit_code == 0
    page = visit("run.html", width=360)
    assert page.title() == f"{HOSTILE} on quiz"
    expect(page.locator("article")).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("article")).to_have_count(72)
    page.get_by_label("Order").select_option("+exact_match")
    expect(page.locator("article").first).to_contain_text(HOSTILE)
    page.get_by_label("Group").select_option("odd")
    page.get_by_label("Search samples").fill("question 7")
    expect(page.locator("#count")).to_have_text("2 of 72 samples")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_choices_show_their_log_likelihoods(visit):
    (result,) = harness.run(choice_task(), Scripted(lambda request: 1.0 - len(request.text)))
    cli("show", result.path, "--export", "run.html")
    assert visit("run.html").locator("article pre").all_text_contents() == ["Pick", "✓ -2  one", "  -4  three"]


@pytest.mark.parametrize("is_pairs", [False, True])
def test_the_agreement_page_plots_the_figure_that_is_selected(visit, is_pairs):
    rows = [{"a": "x" * n, "b": "x" * 4, "n": n, "odd": n % 2} for n in range(1, 13)]
    spec = {
        "name": HOSTILE,
        "dataset": jsonl("rows.jsonl", rows),
        "human": {"size": "{{ odd }}", HOSTILE: "{{ 1 - odd }}"},
    }
    spec |= (
        {"kind": "preferences", "output": ["{{ a }}", "{{ b }}"]}
        if is_pairs
        else {"output": "{{ a }}", "system": "{{ n % 3 }}"}
    )
    cli("meta", write("set.yaml", json.dumps(spec)), "--metric", "column:column=n", "--output", "meta.html")
    page = visit("meta.html", width=360)
    page.locator("tr", has_text="length").get_by_role("button").last.click()
    expect(page.locator("figcaption")).to_contain_text(f"length and {HOSTILE}: 12 points")
    assert (page.locator(".outputs circle").count(), page.locator(".mean").count()) == (12, 0 if is_pairs else 3)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
