"""Metrics that compare the words or characters of an output with its references."""

from harness import Record, hookimpl


@hookimpl
def harness_metrics() -> list[Record]:
    return [
        Record("bleu", "Word n-gram precision, equal to sacreBLEU's (0-100)", "harness_lexical.bleu:Bleu"),
        Record("exact_match", "The output is one of the references", "harness_lexical.match:exact_match"),
        Record(
            "numeric_match",
            "The output's last number is the reference's",
            "harness_lexical.match:NumericMatch",
        ),
    ]
