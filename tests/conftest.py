import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Resolved now, because every test runs in a folder of its own.
_DATA = Path(os.environ["HARNESS_DATA"]).resolve() if os.environ.get("HARNESS_DATA") else None


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HARNESS_DATA", str(tmp_path / "data"))


@pytest.fixture
def data(_own_folders, monkeypatch):
    """`data("set/file")` is that file of the real data; the test is skipped without it."""

    def find(name):
        if _DATA is None or not (_DATA / name).exists():
            pytest.skip(f"needs {name} under HARNESS_DATA")
        monkeypatch.setenv("HARNESS_DATA", str(_DATA))
        return _DATA / name

    return find
