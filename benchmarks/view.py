"""How soon Chromium shows a run of five-shot MMLU, from `harness view` and from its static copy.

    HARNESS_DATA=... python -m benchmarks.view

The model's answers are invented. The exit status is 1 if a page takes over two seconds to open.
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import harness
from benchmarks.engine.overhead import mmlu
from harness.report.run_page import run_id

MOST_SECONDS, REPEATS = 2, 5


def seconds(browser: Any, address: str) -> tuple[float, float]:
    """Return the times until the first sample shows in a new tab, and then until a search has found its samples."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(address)
    page.locator("article").first.wait_for()
    opened = time.perf_counter()
    page.get_by_label("Search samples").fill("photosynthesis")
    page.locator("mark").first.wait_for()
    searched = time.perf_counter()
    page.close()
    return opened - start, searched - opened


def main() -> None:
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder, view = Path(name), [sys.executable, "-m", "harness", "view", name]
        mmlu(folder)
        result = harness.load_result(folder / "instant/mmlu")
        megabytes = result.path.with_name("samples.jsonl").stat().st_size / 1e6
        print(f"{result.counts['samples']:,} samples in {megabytes:.0f} MB")
        subprocess.run([*view, "--output", folder / "site"], check=True, capture_output=True)
        browser, slowest = playwright.chromium.launch(executable_path=shutil.which("chromium")), 0.0
        start = time.perf_counter()
        with subprocess.Popen([*view, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
            served = re.search(r"http\S+", server.stdout.readline())[0]
            print(f"The server starts in {time.perf_counter() - start:.2f} s")
            for kind, site in {"Served": served, "Static": (folder / "site/index.html").as_uri()}.items():
                times = [seconds(browser, f"{site}#view=run&run={run_id(result)}") for _ in range(REPEATS)]
                opening, search = map(statistics.median, zip(*times, strict=True))
                print(f"{kind}: the run opens in {opening:.2f} s, and a search takes {search:.2f} s")
                slowest = max(slowest, opening)
            server.terminate()
    sys.exit(slowest > MOST_SECONDS)


if __name__ == "__main__":
    main()
