"""Metrics whose models are trained to evaluate, and the recipes that train them."""

from harness import Record, hookimpl

_METRICS = [
    ("ctc", "How far one text's words are supported by another: consistency, relevance and more", "ctc.metric:Ctc"),
    ("unieval", "A model's answers to yes-or-no questions about the output", "unieval.metric:UniEval"),
]
_RECIPES = [
    ("ctc", "An aligner, from texts in which a model has rewritten some words", "ctc.recipe:CtcRecipe"),
    ("t5score", "On paraphrases, then on outputs that people have ranked", "t5score.recipe:T5ScoreRecipe"),
    ("unieval", "One dimension after another, on good texts and damaged ones", "unieval.recipe:UniEvalRecipe"),
]


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record(name, summary, f"{__name__}.{target}") for name, summary, target in _METRICS]


@hookimpl
def harness_recipes() -> list[Record]:
    return [Record(name, summary, f"{__name__}.{target}") for name, summary, target in _RECIPES]
