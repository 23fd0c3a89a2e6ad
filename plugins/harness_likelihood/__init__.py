"""Registers the metrics that read a model's probabilities, and offers the same as functions of distributions."""

from typing import TYPE_CHECKING

from harness import Record, hookimpl

if TYPE_CHECKING:
    from harness_likelihood.information import cross_entropy, entropy, kl_divergence, perplexity

__all__ = ["cross_entropy", "entropy", "kl_divergence", "perplexity"]

_METRICS = [
    ("accuracy", "The likeliest choice, or the greedy text, is right", "accuracy:Accuracy"),
    ("bartscore", "How likely BART finds the output given a source or reference, and back", "bartscore:BartScore"),
    ("entropy", "How unsure a model is of each next token", "next_token:Entropy"),
    ("gptscore", "How likely a model finds the output when it is asked for some quality", "gptscore:GptScore"),
    ("kl_divergence", "How far a model's next-token distributions are from another's", "next_token:KLDivergence"),
    ("macro_f1", "The mean F1 over the classes of a choice task", "macro_f1:MacroF1"),
    ("perplexity", "Cross entropy, perplexity, and bits per character and byte", "perplexities:Perplexity"),
    ("t5score", "As BARTScore, by a T5 that was trained on paraphrases and human rankings", "t5score:T5Score"),
]


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record(name, summary, f"{__name__}.{target}") for name, summary, target in _METRICS]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from harness_likelihood import information

        return getattr(information, name)
