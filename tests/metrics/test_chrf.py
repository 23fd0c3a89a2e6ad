import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

from support.corpora import corpora, streams
from support.scoring import column, each, result


@given(corpora, st.integers(1, 6), st.integers(0, 2), st.integers(1, 3), st.booleans(), st.booleans())
def test_equal_to_sacrebleu(corpus, char_order, word_order, beta, lowercase, whitespace):
    outputs, references = corpus
    options = {"char_order": char_order, "word_order": word_order, "lowercase": lowercase, "whitespace": whitespace}
    official = sacrebleu.CHRF(beta=beta, **options)
    expected = official.corpus_score(outputs, streams(references))
    found = result("chrf", outputs, references, beta=beta, **options).scores["chrf"]
    assert found.value == pytest.approx(expected.score, abs=1e-9)
    assert str(official.get_signature()) in found.signature


@given(corpora, st.sampled_from([0, 2]))
def test_sentence_level_equals_sacrebleus(corpus, word_order):
    expected = [sacrebleu.sentence_chrf(*sample, word_order=word_order).score for sample in zip(*corpus, strict=True)]
    assert column(each("chrf", *corpus, sentence=True, word_order=word_order), "chrf") == pytest.approx(expected)
    assert result("chrf", *corpus, sentence=True, word_order=word_order).scores["chrf"].value == pytest.approx(
        sum(expected) / len(expected)
    )
