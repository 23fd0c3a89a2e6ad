"""The HTML pages in headless Chromium, with the network off."""

import json
import re
import shlex

import pytest
from playwright.sync_api import expect

import harness
from support.browser import HOSTILE, WIDTHS, fits, is_in_sight, tab_to
from support.command import cli
from support.fakes import Scripted
from support.files import choice_task, jsonl, write
from support.runs import error, marks, run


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
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("status")).to_have_text("Copied")
    assert shlex.split(page.evaluate("navigator.clipboard.readText()")) == [program, *arguments]


def test_plots_and_the_matrix_show_the_numbers(visit, board):
    page = visit(board)
    first, second, third = (page.locator(".average .plot line:not(.track)").nth(n).bounding_box() for n in range(3))
    assert first["x"] > second["x"] + second["width"] > third["x"] + third["width"] > second["x"]
    assert page.locator(".matrix tbody td").all_text_contents() == ["", "▲", "▲", "▼", "", "·", "▼", "·", ""]
    page.locator(".matrix td.wins").first.click()
    expect(page.locator(".pair")).to_contain_text("alpha against =1+1: +0.4000 in the average, p = ")


def test_the_matrix_is_read_by_keyboard(visit, board):
    page = visit(board)
    tab_to(page, page.locator(".matrix button").first)
    for key in ("ArrowDown", "ArrowLeft", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator(".pair")).to_have_text(
        re.compile(r"=1\+1 against alpha: -0\.4000 in the average, p = .*, worse")
    )
    page.keyboard.press("ArrowRight")
    expect(page.locator(".pair")).to_contain_text(f"=1+1 against {HOSTILE}: +0.0200 in the average")
    expect(page.locator(".pair")).to_contain_text("cannot tell")


def test_filtering_keeps_the_rows_that_the_matrix_numbers(visit, board):
    page = visit(board)
    page.get_by_label("Filter systems").fill("alpha")
    assert (systems(page), page.locator(".matrix tbody tr:visible").count()) == (["alpha"], 3)


def test_back_and_reload_restore_the_controls_and_the_list_together(visit, board):
    page = visit(board)
    page.get_by_label("Filter systems").fill("AL")
    page.get_by_role("button", name="loss").click()
    page.get_by_label("Ranked only").check()
    page.goto("about:blank")
    for step in (page.go_back, page.reload):
        step()
        expect(page.get_by_label("Filter systems")).to_have_value("AL")
        assert systems(page) == [HOSTILE, "alpha"]
    page.go_back()
    expect(page.get_by_label("Ranked only")).not_to_be_checked()
    assert systems(page) == [HOSTILE, "alpha", "partial"]


def test_a_narrow_screen_shows_every_score_without_scrolling_sideways(visit, board):
    page = visit(board, width=390)
    for value in page.locator(".board .value").all():
        value.scroll_into_view_if_needed()
        assert is_in_sight(value)
    assert fits(page)
    assert page.locator(".scroll").first.evaluate("box => box.scrollWidth == box.clientWidth")


def test_a_runs_samples_can_be_browsed(visit):
    result = run(HOSTILE, [1] * 70 + [HOSTILE, None], group="{{ 'odd' if n % 2 else 'even' }}")
    assert cli("show", result.path, "--export", "run.html").exit_code == 0
    page = visit("run.html", width=360)
    assert page.title() == f"{HOSTILE} on quiz"
    expect(page.locator("article")).to_have_count(50)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("article")).to_have_count(72)
    page.get_by_label("Order").select_option("lowest")
    expect(page.locator("article").first).to_contain_text(HOSTILE)
    page.get_by_label("Group").select_option("odd")
    page.get_by_label("Search samples").fill("question 7")
    expect(page.locator("#count")).to_have_text("2 of 72 samples")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_choices_show_their_log_likelihoods(visit):
    (result,) = harness.run(choice_task(), Scripted(lambda request: 1.0 - len(request.text)))
    cli("show", result.path, "--export", "run.html")
    assert visit("run.html").locator(".choices li").all_text_contents() == ["onechosentrue-2", "three-4"]


def agreement_page(is_pairs):
    rows = [{"a": "x" * n + HOSTILE, "b": "x" * 4, "n": n, "odd": n % 2} for n in range(1, 13)]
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
    metrics = [word for n in range(15) for word in ("--metric", f"column:column=n,as=copy{n}")]
    cli("meta", write("set.yaml", json.dumps(spec)), *metrics, "--output", "meta.html")
    return "meta.html"


@pytest.mark.parametrize(("is_pairs", "width"), [(False, 390), (True, 1280)])
def test_the_agreement_page_brings_the_selected_figures_plot_into_sight(visit, is_pairs, width):
    page = visit(agreement_page(is_pairs), width=width)
    assert not is_in_sight(page.locator(".scatter"))
    page.locator("tr", has_text="copy0").get_by_role("button").last.click()
    expect(page.locator("figcaption")).to_contain_text(f"copy0 and {HOSTILE}: 12 points")
    expect(page.locator(".scatter")).to_be_in_viewport(ratio=0.99)
    assert (page.locator(".outputs circle").count(), page.locator(".mean").count()) == (12, 0 if is_pairs else 3)
    assert fits(page)


@pytest.mark.parametrize("width", WIDTHS)
def test_a_point_leads_to_its_text_by_mouse_and_by_keyboard(visit, width):
    page = visit(agreement_page(False), width=width)
    page.locator(".outputs circle").nth(4).click(force=True)
    expect(page.locator(".point pre")).to_have_text("x" * 5 + HOSTILE)
    page.keyboard.press("ArrowRight")
    page.reload()
    expect(page.locator(".point pre")).to_have_text("x" * 6 + HOSTILE)
    tab_to(page, page.locator("table button").first)
    for key in ("Enter", "End"):
        page.keyboard.press(key)
    expect(page.locator(".point pre")).to_have_text("x" * 12 + HOSTILE)
    assert fits(page)
