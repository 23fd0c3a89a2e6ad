"""Each guide's commands print what it shows, in a folder that holds only the files that it shows."""

from pathlib import Path

import pytest

from support.guides import SERVER, lines_not_printed, steps, typed
from support.stub_server import refusal

ROOT = Path(__file__).parents[1]
GUIDES = [ROOT / "README.md", ROOT / "docs/cost.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
DOWNLOADS = {"model-card.md": "ifeval", "regression.md": "lambada", "reproducing.md": "lambada", "cost.md": "gsm8k"}


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_can_be_followed(page, data, serve):
    if page.name in DOWNLOADS:
        data(DOWNLOADS[page.name])
    stub, count = serve(lambda body, request: refusal(400)), 0
    for command, shown, status in steps(page):
        exit_status, output = typed(command.replace(SERVER, stub.url))
        assert (exit_status, lines_not_printed(shown, output)) == (status, []), f"$ {command}\n{output}"
        count += 1
    assert count


def test_another_number_or_order_is_noticed():
    assert lines_not_printed("a  1\n...\nb 2\n", "a 1\nmore\nb 2\n") == []
    assert lines_not_printed("a 1\n", "a 2\n") == ["a 1"]
    assert lines_not_printed("b\na\n", "a\nb\n") == ["a"]
