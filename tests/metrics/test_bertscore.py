import csv
from importlib.resources import files

import pytest
import transformers
from bert_score import BERTScorer
from bert_score.utils import lang2model, model2layers

import harness
from harness import InputError
from harness_embedding.bertscore import BertScoreOptions
from harness_embedding.published import BASELINES, LAYERS, published_name
from support import golden
from support.models import PROSE, hub_model, saved_encoder
from support.scoring import column, each, one, result

PARTS = {"P": "bertscore.precision", "R": "bertscore.recall", "F": "bertscore"}
DISTILBERT = "distilbert/distilbert-base-uncased"


@pytest.mark.parametrize("name", ["roberta-base", pytest.param("roberta-large", marks=pytest.mark.slow)])
def test_golden_values(name):
    model, cases = hub_model(f"FacebookAI/{name}"), golden.REFERENCE_CASES
    metrics = [f"bertscore:model={model},idf={idf},as={key}" for key, idf in [("no_idf", False), ("idf", True)]]
    found = harness.score(column(cases, "hypothesis"), column(cases, "references"), metrics=metrics)
    for case, sample in zip(cases, found.samples(), strict=True):
        for key, expected in case["bertscore"][name].items():
            scores = {part: sample["scores"][score.replace("bertscore", key)] for part, score in PARTS.items()}
            assert scores == pytest.approx({part: expected[part] for part in PARTS}, abs=1e-5), (case["id"], key)


@pytest.mark.parametrize(
    ("name", "layer", "options"),
    [(DISTILBERT, 5, {"idf": True, "rescale": True}), (DISTILBERT, 0, {}), ("google-t5/t5-small", 4, {})],
)
def test_equal_to_bert_score(name, layer, options):
    model = hub_model(name)
    # The package takes any text of two tokens for an empty one, though T5 adds only one marker to a word.
    cases = [case for case in golden.REFERENCE_CASES if "t5" not in name or " " in case["hypothesis"]]
    outputs = [*column(cases, "hypothesis"), " ".join(PROSE * 2)]
    references = [*column(cases, "references"), [PROSE[0]]]
    official = BERTScorer(
        name,
        layer,
        batch_size=1,
        idf=bool(options),
        idf_sents=[text for some in references for text in some] if options else None,
        nthreads=0,
        lang="en",
        rescale_with_baseline=bool(options),
        baseline_path=files("bert_score") / "rescale_baseline/en/distilbert-base-uncased.tsv",
        use_fast_tokenizer=True,
    )
    found = result("bertscore", outputs, references, model=model, layer=layer, **options)
    scores = [sample["scores"] for sample in found.samples()]
    for score, expected in zip(PARTS.values(), official.score(outputs, references, batch_size=1), strict=True):
        assert column(scores, score) == pytest.approx(expected.tolist(), abs=1e-5)
    assert found.counts["truncated"] == 1


def test_the_tables_are_the_packages():
    assert {name: model2layers[name] for name in LAYERS} == LAYERS
    for (lang, name), baseline in BASELINES.items():
        with (files("bert_score") / f"rescale_baseline/{lang}/{name}.tsv").open() as file:
            row = list(csv.DictReader(file))[LAYERS[name]]
        assert baseline == tuple(float(row[part]) for part in PARTS)
    for lang in ("en", "en-sci", "zh", "tr", "ko", "de"):
        assert published_name(BertScoreOptions(lang=lang).model) == lang2model[lang]


def test_an_empty_text_scores_0():
    found = each("bertscore", ["", " \n", "a cat"], ["a cat", "a cat", ""], model=saved_encoder(), layer=1)
    assert {value for scores in found for value in scores.values()} == {0}


def test_a_baseline_of_ones_own():
    texts, options = ("a cat", "the dog"), {"model": saved_encoder(), "layer": 1}
    plain, rescaled = one("bertscore", *texts, **options), one("bertscore", *texts, baseline=[0, 0.5, 0], **options)
    assert rescaled == pytest.approx(plain | {"bertscore.recall": 2 * plain["bertscore.recall"] - 1})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no best layer is published"),
        ({"layer": 1, "rescale": True}, "there is no baseline"),
        ({"layer": 1, "idf": True}, "with one, every word of it weighs 0"),
        ({"layer": 7}, "there is no layer 7: this model has 6"),
    ],
)
def test_what_cannot_be_scored_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        result("bertscore", ["a cat"], ["a dog"], model=saved_encoder(), **options)


def test_roberta_gets_its_space_whatever_the_tokenizer_says():
    name = "FacebookAI/roberta-base"
    model = hub_model(name)
    transformers.AutoTokenizer.from_pretrained(name, add_prefix_space=True).save_pretrained("spaced")
    spaced = {"name": model, "tokenizer": "spaced"}
    texts = "Bread won.", "Bread lost."
    assert one("bertscore", *texts, model=spaced) == pytest.approx(one("bertscore", *texts, model=model))


def test_several_references_can_be_averaged():
    metric, output, references = (
        f"bertscore:model={saved_encoder()},layer=2",
        PROSE[0][:60],
        [PROSE[1][:60], PROSE[2][:60]],
    )
    alone = [harness.score([output], [text], metrics=metric).scores["bertscore"].value for text in references]
    found = harness.score([output], [references], metrics=f"{metric},combine=average").scores["bertscore"].value
    assert found == pytest.approx(sum(alone) / 2, abs=1e-6)
    assert found < max(alone)
