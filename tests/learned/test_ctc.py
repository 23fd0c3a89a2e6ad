import statistics

import pytest

import harness
from harness import InputError
from harness_learned.ctc.recipe import CtcRecipe
from harness_learned.english import STOP_WORDS
from support import golden
from support.files import jsonl
from support.models import PROSE, hub_model, saved_encoder
from support.scoring import each, result
from support.training import recipe, train

ASPECTS = ["consistency", "relevance", "preservation"]


def sample(aspects, **texts):
    metric = {"name": "ctc", "model": saved_encoder(), "layer": 3, "aspects": aspects}
    return next(harness.score(jsonl("texts.jsonl", [texts]), metrics=metric).samples())


def test_golden_values():
    cases, model = golden.LEARNED_CASES, hub_model("FacebookAI/roberta-base")
    for case, scores in zip(cases, golden.scored(cases, "ctc", model=model, aspects=ASPECTS), strict=True):
        expected = {f"ctc.{name}": value for name, value in case["ctc_roberta_base"].items()}
        assert scores == pytest.approx(expected, abs=1e-4), case["id"]


def test_the_dialogue_aspects_sum_all_but_stop_words():
    reply, fact, history = "the ferry and the cat", " a ferry ", "hello "
    found = sample(["engagingness", "groundedness"], output=reply, context=fact, source=history)
    for aspect, support in {"groundedness": fact, "engagingness": "a ferry\n\n\nhello"}.items():
        tokens = sample(["consistency"], output=reply, source=support)["details"]["ctc"]["source"]
        counted = [score for token, score in tokens if token not in STOP_WORDS]
        assert len(counted) < len(tokens)
        assert found["scores"][f"ctc.{aspect}"] == pytest.approx(sum(counted), abs=1e-3)


def test_relevance_averages_the_references():
    texts = {"output": PROSE[0][:40], "source": PROSE[0]}
    alone = [sample(["relevance"], references=[text], **texts)["scores"]["ctc.relevance"] for text in PROSE[1:3]]
    both = sample(["relevance"], references=PROSE[1:3], **texts)["scores"]["ctc.relevance"]
    assert both == pytest.approx(statistics.fmean(alone), abs=1e-5)


def test_a_copy_is_perfect_an_empty_output_is_worst_and_a_cut_is_flagged():
    assert sample(["preservation"], output=PROSE[0], source=PROSE[0])["scores"] == pytest.approx(
        {"ctc.preservation": 1}
    )
    for output in (" ", "."):
        assert set(sample(ASPECTS, output=output, source="a .", reference="b")["scores"].values()) == {0}
    assert sample([], output="a", source=PROSE[0] * 20)["metric_flags"] == {"ctc": ["truncated"]}


@pytest.mark.parametrize("aligner", ["discriminative", "regression"])
def test_scoring_computes_what_training_did(serve, monkeypatch, aligner):
    seen, logits = [], CtcRecipe._logits

    def watched(self, network, batch):
        found = logits(self, network, batch)
        seen.append((network.tokenizer.decode(batch[0].pair.ids), found[0].sigmoid().mean().item()))
        return found

    monkeypatch.setattr(CtcRecipe, "_logits", watched)
    train(out="m", **recipe(f"ctc.{aligner}", serve))
    text, expected = seen[-1]
    output, source = text.removeprefix("<s>").removesuffix("</s>").split("</s><s>")
    (scores,) = each("ctc", [output.upper()], sources=[source.replace(".", " .")], aligner=aligner, model="hf:m")
    assert scores["ctc.consistency"] == pytest.approx(expected, abs=2e-3)
    other = {"discriminative": "regression", "regression": "discriminative"}[aligner]
    with pytest.raises(InputError, match=f"harness train ctc:aligner={other}"):
        result("ctc", ["a"], sources=["b"], aligner=other, model="hf:m")


def test_the_shipped_aligners_find_what_was_made_up():
    hub_model("FacebookAI/roberta-base")
    source = golden.LEARNED_CASES[0]["source"]
    outputs = ["The library reopened on Monday after a flood.", "The library reopened on Friday after a fire."]
    scored = result("ctc", outputs, sources=[source] * 2, aligner="discriminative")
    assert (
        "weights:locally-trained|model:hf:harness_weights:ctc_discriminative@"
        in scored.scores["ctc.consistency"].signature
    )
    words = list(scored.samples())[1]["details"]["ctc"]["source"]
    assert {word for word, _ in sorted(words, key=lambda pair: pair[1])[:2]} == {"friday", "fire."}
    faithful, invented = each("ctc", outputs, sources=[source] * 2, aligner="regression")
    assert faithful["ctc.consistency"] > invented["ctc.consistency"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aligner": "discriminative"}, "was not trained for this"),
        ({}, "Choose one with layer=N"),
        ({"layer": 1, "aspects": "groundedness"}, "context"),
        ({"layer": 1, "aspects": "relevance"}, "needs references"),
        ({"layer": 1}, "sample '1' has no source"),
    ],
)
def test_refusals(options, message):
    sources = ["a", " " if "no source" in message else "b"]
    with pytest.raises(InputError, match=message):
        result("ctc", ["a", "b"], sources=sources, model=saved_encoder(), **options)
