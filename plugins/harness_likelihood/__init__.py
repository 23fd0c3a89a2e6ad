"""Metrics that read a model's log-likelihoods."""

from harness import Record, hookimpl


@hookimpl
def harness_metrics() -> list[Record]:
    return [
        Record(
            "accuracy",
            "The likeliest choice, or the greedy text, is right",
            "harness_likelihood.accuracy:Accuracy",
        ),
        Record(
            "perplexity",
            "Cross entropy, perplexity, and bits per character and byte",
            "harness_likelihood.perplexity:Perplexity",
        ),
    ]
