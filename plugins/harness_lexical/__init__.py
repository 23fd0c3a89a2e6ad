"""Registers the metrics that compare the words or characters of an output with its references."""

from harness import Record, hookimpl

_METRICS = [
    ("bleu", "Word n-gram precision, equal to sacreBLEU's (0-100)", "bleu:Bleu"),
    ("chrf", "Character n-gram F-score, and chrF++, equal to sacreBLEU's (0-100)", "chrf:Chrf"),
    ("edit_similarity", "One less the share of characters or words that must be edited", "edits:EditSimilarity"),
    ("exact_match", "The output is one of the references", "match:ExactMatch"),
    ("numeric_match", "The output's last number is the reference's", "match:NumericMatch"),
    ("rouge", "Shared n-grams, subsequences and skip-bigrams: ROUGE-N, -L, -W and -S", "rouge.metric:Rouge"),
    ("token_f1", "F1 of the shared words, as in SQuAD", "token_f1:TokenF1"),
]


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record(name, summary, f"{__name__}.{target}") for name, summary, target in _METRICS]
