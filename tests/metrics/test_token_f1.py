import pytest
from hypothesis import given
from hypothesis import strategies as st
from lm_eval.tasks.mlqa.utils import f1_score

from support.scoring import one

_PIECES = st.sampled_from(["The ", "a ", "an ", "cat ", "Cat", "cats ", "1,000 ", "U.S. ", "it's ", "-", " ", "$"])
answers = st.lists(_PIECES, max_size=6).map(lambda pieces: "".join(pieces) + " end")


@given(answers, st.lists(answers, min_size=1, max_size=3))
def test_equal_to_mlqas_form_of_squads_script(output, references):
    expected = max(f1_score(output, reference, "en") for reference in references)
    assert one("token_f1", output, references)["token_f1"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("output", "reference", "expected"),
    [
        ("서울시가 버스를 늘린다.", "서울시가 버스를 늘린다", 1),
        ("मैं स्कूल जाता हूँ।", "मैं स्कूल जाता हूँ", 1),
        ("北京大学", "北京。", 2 / 3),
        ("A", "a", 1),
        ("The", "A", 0),
        ("", "the", 0),
        ("", "", 0),
    ],
)
def test_beyond_squad(output, reference, expected):
    assert one("token_f1", output, reference)["token_f1"] == pytest.approx(expected)
