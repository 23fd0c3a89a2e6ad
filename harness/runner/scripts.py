"""A warning for a metric whose model hardly knows the script that the texts are in."""

import logging
from collections.abc import Collection, Sequence

import regex

from harness.api.metric import Metric
from harness.api.sample import Sample
from harness.runtime.metrics import BoundMetric

_log = logging.getLogger(__name__)
_CHARACTERS_READ = 4000
_SHARE_OF_LETTERS = 0.3
"""A text is in an unknown script when more of its letters are. A quoted name or a formula stays below it."""
_SHARE_OF_TEXTS = 0.05
_PLURALS = {
    "outputs": "outputs",
    "text": "texts",
    "references": "references",
    "source": "sources",
    "context": "contexts",
}


def warn_of_unknown_script(bound: BoundMetric, samples: Sequence[Sample]) -> None:
    """Warn once for each of the metric's models. Each field is judged alone, or long English ones would hide it."""
    for client in bound.models.named:
        if not (scripts := client.describe().get("scripts")):
            continue
        counts, example = [], ""
        for field in _fields_read(bound.metric):
            texts = [text[:_CHARACTERS_READ] for sample in samples for text in _texts(sample, field) if text]
            unknown = _unknown_letters(texts, scripts)
            if unknown and len(unknown) >= _SHARE_OF_TEXTS * len(texts):
                counts.append(f"{len(unknown)} of {len(texts)} {_PLURALS[field]}")
                example = example or unknown[0][:3]
        if counts:
            _log.warning(
                "%s: %s does not suit these texts. It has few tokens for the script, as in %r, of %s. "
                "Set the metric's option %s.",
                *(bound.label, client.label, example, " and ".join(counts)),
                "`lang` or `model`" if hasattr(bound.metric.options, "lang") else "`model`",
            )


def _fields_read(metric: Metric) -> list[str]:
    """Return the fields that the metric needs, and its `optional_fields`, which it reads where a sample has them."""
    read = {"outputs", "text", *metric.needs("generate"), *metric.optional_fields}
    return [field for field in _PLURALS if field in read]


def _texts(sample: Sample, field: str) -> Sequence[str]:
    value = getattr(sample, field) or ()
    return (value,) if isinstance(value, str) else value


def _unknown_letters(texts: Sequence[str], scripts: Collection[str]) -> list[str]:
    """Return the letters in other scripts, for each text that has too many of them."""
    known = "".join(rf"\p{{scx={name}}}" for name in (*scripts, "Common"))
    found = []
    for text in texts:
        if "Latin" not in scripts or not text.isascii():
            unknown = "".join(regex.findall(rf"[^\P{{L}}{known}]+", text))
            if unknown and len(unknown) > _SHARE_OF_LETTERS * sum(map(str.isalpha, text)):
                found.append(unknown)
    return found
