"""One metric on some texts."""

import harness


def result(metric, outputs, references=None, sources=None, **options):
    return harness.score(outputs, references, sources=sources, metrics={"name": metric, **options}, cache=False)


def each(metric, outputs, references=None, sources=None, **options):
    """Each sample's scores."""
    return [sample["scores"] for sample in result(metric, outputs, references, sources, **options).samples()]


def one(metric, output, reference, **options):
    return each(metric, [output], [reference], **options)[0]


def column(scores, name):
    return [found[name] for found in scores]
