"""Korean in every metric, and a warning where a tokeniser or model does not suit the script."""

import json
import unicodedata

import pytest
import sacrebleu
from scipy.stats import spearmanr

import harness
from support.models import hub_model
from support.scoring import column, each, result

KOREAN, UNRELATED = "서울시가 심야 버스 노선을 크게 늘린다.", "어제 저녁에는 김치찌개를 끓여 먹었어요."
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"


@pytest.mark.parametrize(
    ("metric", "options", "model"),
    [
        *((name, {}, None) for name in ("chrf", "rouge", "token_f1", "edit_similarity", "exact_match")),
        ("bleu", {"tokenize": "ko-mecab"}, None),
        ("bertscore", {"lang": "ko"}, MULTILINGUAL_BERT),
        ("moverscore", {"lang": "ko"}, MULTILINGUAL_BERT),
        ("cosine", {"lang": "ko"}, "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    ],
)
def test_an_identical_korean_sentence_outscores_an_unrelated_one(metric, options, model, caplog):
    if model:
        hub_model(model)
    same, other = each(metric, [KOREAN, UNRELATED], [KOREAN, KOREAN], **options)
    assert all(same[name] > other[name] for name in same)
    assert "suit" not in caplog.text


@pytest.mark.parametrize(
    ("metric", "model"), [("bartscore", "facebook/bart-large-cnn"), ("gptscore", "distilbert/distilgpt2")]
)
def test_english_models_tell_korean_sentences_apart_and_warn(metric, model, caplog):
    same, other = each(metric, [KOREAN, UNRELATED], [KOREAN, KOREAN], model=hub_model(model))
    assert same[metric] > other[metric]
    assert "does not suit these texts" in caplog.text


def test_korean_bleu_equals_sacrebleus():
    output = "서울시는 심야 버스의 노선을 늘렸다."
    expected = sacrebleu.corpus_bleu([output], [[KOREAN]], tokenize="ko-mecab").score
    assert result("bleu", [output], [KOREAN], tokenize="ko-mecab").scores["bleu"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "text", "warning"),
    [
        ("bleu", KOREAN, "tokenize=ko-mecab or char"),
        ("bleu", "今天天气很好", "tokenize=zh or char"),
        ("bleu:tokenize=zh", "今日はいい天気ですね", "tokenize=ja-mecab or char"),
        ("chrf:word_order=2", "今天天气很好", "Drop word_order"),
        ("rouge:convention=google", KOREAN, "drops 100% of the references' letters"),
        ("rouge:convention=perl", "Zoë aß", "drops 40%"),
    ],
)
def test_a_tokeniser_that_does_not_suit_the_script_is_warned_of(metric, text, warning, caplog):
    harness.score(["plain words"], ["plain words"], metrics=metric)
    assert not caplog.text
    harness.score([text], [text], metrics=metric)
    assert warning in caplog.text


def test_an_english_encoder_is_warned_of_even_from_the_cache(caplog):
    hub_model("distilbert/distilbert-base-uncased")
    harness.score(["Zoë's café"], ["The café"], metrics="moverscore")
    assert not caplog.text
    for _ in range(2):
        harness.score([KOREAN], [KOREAN], metrics="moverscore")
    assert caplog.text.count("Set the metric's option `lang` or `model`") == 2


@pytest.mark.parametrize("metric", ["rouge", "token_f1", "edit_similarity", "exact_match"])
def test_decomposed_hangul_gives_the_clean_result(metric):
    output = "서울시가 심야 버스를 늘린다."
    found = each(metric, [unicodedata.normalize("NFD", text) for text in (output, KOREAN)], [KOREAN] * 2)
    assert found == each(metric, [output, KOREAN], [KOREAN] * 2)


@pytest.mark.slow
def test_klue_sts_correlates_with_people(data):
    hub_model(MULTILINGUAL_BERT)
    rows = json.loads(data("klue/klue-sts-v1.1_dev.json").read_text())
    found = harness.score(
        column(rows, "sentence1"), column(rows, "sentence2"), metrics=["rouge", "chrf", "bertscore:lang=ko"]
    )
    labels, scores = [row["labels"]["real-label"] for row in rows], column(found.samples(), "scores")
    documented = {"rouge1": 0.03, "rouge2": 0.06, "rougeL": 0.04, "chrf": 0.16, "bertscore": 0.34}
    correlations = {name: spearmanr(column(scores, name), labels).statistic for name in documented}
    assert correlations == pytest.approx(documented, abs=0.005)
