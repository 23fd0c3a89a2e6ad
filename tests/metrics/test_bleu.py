import string

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness_lexical.sacre_tokens import SacreTokenizer
from support.corpora import corpora, streams


def bleu(outputs, references, **options):
    return harness.score(outputs, references, metrics={"name": "bleu", **options}, cache=False)


@given(
    corpora,
    st.sampled_from(["13a", "13a", "intl", "zh", "char", "none"]),
    st.sampled_from(["exp", "floor", "add-k", "none"]),
    st.booleans(),
    st.integers(1, 4),
)
def test_equal_to_sacrebleu(corpus, tokenize, smooth, lowercase, order):
    outputs, references = corpus
    official = sacrebleu.BLEU(lowercase, tokenize=tokenize, smooth_method=smooth, max_ngram_order=order)
    expected = official.corpus_score(outputs, streams(references))
    result = bleu(outputs, references, tokenize=tokenize, smooth=smooth, lowercase=lowercase, order=order)
    details = result.metrics[0].details
    assert result.scores["bleu"].value == pytest.approx(expected.score, abs=1e-9)
    assert [details[f"precision_{n + 1}"] for n in range(order)] == pytest.approx(expected.precisions)
    assert (details["output_length"], details["reference_length"]) == (expected.sys_len, expected.ref_len)
    assert details["brevity_penalty"] == pytest.approx(expected.bp)
    assert str(official.get_signature()) in result.scores["bleu"].signature


@given(corpora)
def test_sentence_level_equals_sacrebleus(corpus):
    expected = [sacrebleu.sentence_bleu(*sample).score for sample in zip(*corpus, strict=True)]
    result = bleu(*corpus, sentence=True)
    assert [sample["scores"]["bleu"] for sample in result.samples()] == pytest.approx(expected)
    assert result.scores["bleu"].value == pytest.approx(sum(expected) / len(expected))


def test_a_blank_second_reference_does_not_cancel_the_brevity_penalty():
    outputs, long = ["a b c d"] * 2, "a b c d e f g h i j"
    padded = bleu(outputs, [[long, ""], [long, long]])
    assert padded.scores["bleu"].value == bleu(outputs, [long, long]).scores["bleu"].value < 25
    assert "nrefs:var" in padded.scores["bleu"].signature


def test_wmt22_online_b(data):
    outputs = data("wmt22/generaltest2022.en-de.hyp.Online-B.de")
    (result,) = harness.run("wmt22_en_de", f"file:{outputs}")
    assert round(result.scores["bleu"].value, 4) == 38.3685
    scored = harness.score(outputs, data("wmt22/generaltest2022.en-de.ref.A.de"), metrics="bleu")
    assert scored.scores["bleu"].value == result.scores["bleu"].value


@settings(max_examples=1000)
@given(st.text(string.punctuation + "aä7٣„ " * 4, max_size=10))
def test_the_short_cuts_of_13a_give_sacrebleus_tokens(text):
    assert SacreTokenizer("13a")(text) == sacrebleu.BLEU().tokenizer(text.rstrip()).split()
