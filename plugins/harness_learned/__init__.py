"""Metrics whose models are trained to evaluate, and the recipes that train them."""

from harness import Record, hookimpl

_METRICS = [
    ("ctc", "How far one text's words are supported by another: consistency, relevance and more", "ctc.metric:Ctc"),
    ("manplts", "Whether a story's plot is plausible, with no reference", "stories.plausibility:Manplts"),
    ("storyer", "How readers would like a story, with ratings and comments by aspect", "storyer.metric:StoryEr"),
    ("unieval", "A model's answers to yes-or-no questions about the output", "unieval.metric:UniEval"),
    ("union", "Whether a story reads as a person's, with no reference", "stories.plausibility:Union"),
]
_RECIPES = [
    ("ctc", "An aligner, from texts in which a model has rewritten some words", "ctc.recipe:CtcRecipe"),
    ("manplts", "On stories that a model writes from corrupted plots", "manplts.recipe:ManpltsRecipe"),
    ("storyer", "On readers' preferences, ratings and comments together", "storyer.recipe:StoryErRecipe"),
    ("t5score", "On paraphrases, then on outputs that people have ranked", "t5score.recipe:T5ScoreRecipe"),
    ("unieval", "One dimension after another, on good texts and damaged ones", "unieval.recipe:UniEvalRecipe"),
    ("union", "On good stories and corrupted ones", "union.recipe:UnionRecipe"),
]
_PERTURBATIONS = [
    ("repeated_words", "A few words are said twice", "RepeatedWords"),
    ("repeated_sentence", "One sentence takes the place of others", "RepeatedSentence"),
    ("swapped_words", "Key words give way to antonyms, or to others of their kind", "SwappedWords"),
    ("foreign_sentences", "Sentences come from another text", "ForeignSentences"),
    ("reordering", "Sentences change places", "Reordering"),
    ("negation", "Sentences are negated, or lose their negation", "Negation"),
    ("case", "Harmless: capitals go, or come if there are none", "Case"),
    ("punctuation", "Harmless: commas go", "Punctuation"),
    ("tokenisation", "Harmless: punctuation is set apart, or joined if it was", "Tokenisation"),
    ("contractions", "Harmless: `did not` and `didn't` change places", "Contractions"),
    ("typos", "Harmless: a word in fifty is mistyped", "Typos"),
]


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record(name, summary, f"{__name__}.{target}") for name, summary, target in _METRICS]


@hookimpl
def harness_recipes() -> list[Record]:
    return [Record(name, summary, f"{__name__}.{target}") for name, summary, target in _RECIPES]


@hookimpl
def harness_perturbations() -> list[Record]:
    module = f"{__name__}.stories.perturbations"
    return [Record(name, summary, f"{module}:{target}") for name, summary, target in _PERTURBATIONS]
