import contextlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

from support.skips import is_listed

pytest.register_assert_rewrite("support.code_tasks", "support.lm_eval_peer")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Resolved now, because every test runs in a folder of its own.
_DATA = Path(os.environ["HARNESS_DATA"]).resolve() if os.environ.get("HARNESS_DATA") else None


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="fail on a skip that support/skips.py does not list")


def _fail_if_unlisted(report, config):
    if report.skipped and config.getoption("--strict-skips") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[-1]
        if not is_listed(reason, _DATA):
            report.outcome, report.longrepr = "failed", f"{reason}, which tests/support/skips.py does not allow."
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _fail_if_unlisted((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_unlisted((yield), collector.config)


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HARNESS_DATA", str(tmp_path / "data"))
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def serve(monkeypatch):
    """`serve(answer)` starts a stub server for the rest of the test."""
    from support.stub_server import serving

    monkeypatch.setattr("harness_openai.connection.FIRST_WAIT", 0.001)
    with contextlib.ExitStack() as stack:
        yield lambda answer: stack.enter_context(serving(answer))


@pytest.fixture
def data(_own_folders, monkeypatch):
    """`data("set/file")` is that file of the real data; the test is skipped without it."""

    def find(name):
        if _DATA is None or not (_DATA / name).exists():
            pytest.skip(f"needs {name} under HARNESS_DATA")
        monkeypatch.setenv("HARNESS_DATA", str(_DATA))
        return _DATA / name

    return find
