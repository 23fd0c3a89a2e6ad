"""A program written against a release keeps working. `releases/` pins each one's names, and is never regenerated."""

import json
from pathlib import Path

import pytest

from support.surface import surface

RELEASES = sorted((Path(__file__).parent / "releases").glob("*.json"))


def accepts_the_same_calls(released, today):
    """Every parameter keeps its name, default and position, and any new one is optional."""
    if released is None or today is None:
        return released is None
    positional = [each for each in released if not each.startswith("*")]
    added = [each for each in today if each not in released]
    return (
        today[: len(positional)] == positional
        and set(released) <= set(today)
        and all("=" in each or each.startswith(("**", "...")) for each in added)
    )


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
def test_a_release_keeps_its_names_and_parameters(release):
    released, today = json.loads(release.read_text()), surface()
    assert [name for name in released if name not in today] == []
    assert [name for name in released if not accepts_the_same_calls(released[name], today[name])] == []


@pytest.mark.parametrize(
    ("today", "is_kept"),
    [
        (["a", "b=1", "c=2", "*d=3", "*e=4"], True),
        (["a", "c=2", "b=1", "*d=3"], False),
        (["a", "b=2", "*d=3"], False),
        (["a", "b=1", "*d=3", "*e"], False),
        (["a", "b=1"], False),
        (None, False),
    ],
)
def test_a_break_is_noticed(today, is_kept):
    assert accepts_the_same_calls(["a", "b=1", "*d=3"], today) is is_kept
