"""Registers the metrics that compare an encoder's vectors of an output with those of its references."""

from harness import Record, hookimpl

_METRICS = [
    ("bertscore", "Each token's closest match in the other text, by an encoder's vectors", "bertscore:BertScore"),
    ("cosine", "The cosine between sentence embeddings", "cosine:Cosine"),
    ("moverscore", "How little the output's word vectors must move to become the reference's", "moverscore:MoverScore"),
]


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record(name, summary, f"{__name__}.{target}") for name, summary, target in _METRICS]
