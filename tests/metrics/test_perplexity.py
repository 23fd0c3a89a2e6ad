import math

import pytest

import harness
from harness import Likelihood
from support.fakes import Scripted
from support.files import text_task


def scores(file, **settings):
    """Of a model that gives each character one token and the probability 1/4."""
    model = Scripted(lambda request: Likelihood((-math.log(4),) * len(request.text)))
    return harness.run(file, model, **settings)[0].scores


def test_a_worked_example():
    found = {name: score.value for name, score in scores(text_task(["ab cd", "한글"])).items()}
    assert found == pytest.approx(
        {
            "perplexity": 4,
            "cross_entropy": math.log(4),
            "word_perplexity": 4 ** (7 / 3),
            "bits_per_character": 2,
            "bits_per_byte": 14 / 11,
        }
    )
    assert scores(text_task(["ab"]), metrics="perplexity:unit=bits")["cross_entropy"].value == pytest.approx(2)


def test_words_and_bytes_are_counted_on_the_original_text():
    found = scores(text_task([{"text": "a-b", "raw": "a @-@ b"}], original_text="{{ raw }}"))
    assert (found["word_perplexity"].value, found["bits_per_byte"].value) == pytest.approx((4, 6 / 7))


def test_a_continuation_has_an_example_perplexity_and_no_empty_word():
    found = scores(text_task([" ab", " cdef"], prompt="Next:"))
    assert (found["example_perplexity"].value, found["word_perplexity"].value) == pytest.approx((256, 256))


def test_signatures_state_the_unit_window_and_stride():
    found = scores(text_task(["ab cd"]))
    assert "per:word|window:none|stride:rolling" in found["word_perplexity"].signature
    assert "per:token|tokenizer:" in found["perplexity"].signature
    assert not any(score.higher_is_better for score in found.values())


def test_an_overflow_in_one_score_leaves_the_others():
    found = scores(text_task(["中" * 1000]))
    assert found["word_perplexity"].value is None
    assert found["bits_per_character"].value == pytest.approx(2)
