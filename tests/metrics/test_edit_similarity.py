import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import edit_distance

from harness import InputError
from support.scoring import one

texts = st.text("ab한é ", max_size=12).map(lambda text: f"x{text}x")


@given(texts, st.lists(texts, min_size=1, max_size=3), st.sampled_from([("character", list), ("word", str.split)]))
def test_equal_to_nltks_distance(output, references, chosen):
    unit, split = chosen
    own = split(output)
    expected = max(1 - edit_distance(own, other) / max(len(own), len(other)) for other in map(split, references))
    assert one("edit_similarity", output, references, unit=unit)["edit_similarity"] == pytest.approx(expected)


def test_an_empty_output_scores_0_even_against_an_empty_reference():
    assert one("edit_similarity", " ", "")["edit_similarity"] == 0


def test_long_texts():
    assert one("edit_similarity", "word " * 5000, "ward " * 5000)["edit_similarity"] == pytest.approx(0.8, abs=1e-4)
    with pytest.raises(InputError, match="100,001 characters; the limit is 100,000"):
        one("edit_similarity", "a" * 100_001, "a")
