"""Warnings about the samples that a run has flagged, or could not measure."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from harness.api.metric import Measurement
from harness.result.caveats import UNFINISHED_REMEDY
from harness.result.schema import Result
from harness.runner.predict import Answered

_log = logging.getLogger(__name__)
_WARNINGS = {
    "failed": "have an answer that failed, and is left out",
    "truncated": "had a text shortened to fit a model's window",
    "finish_length": "reached `max_tokens` before a stop",
    "finish_refusal": "were refused by the model, and the refusal is scored",
    "finish_no_content": "got a reply with no content every time, and count as empty",
    "unfinished_thinking": f"ended inside their thinking, and count as empty. {UNFINISHED_REMEDY}",
    "scored_thinking": (
        "hold a model's thinking, which is scored with the rest. To leave it out, run a task with `--model file:FILE`"
    ),
    "tied_choices": "have different choices that tie as the likeliest. The first of them counts as the model's answer",
    "empty_output": "have an empty output",
    "empty_reference": "have an empty reference",
    "decomposed_text": "have decomposed characters (not Unicode NFC), which some metrics take for other text",
    "not_extracted": "hold no answer that `extract` can find, and count as empty",
}
_METRIC_WARNINGS = {
    "too_short": "are shorter than any that it learnt from, so their scores mean little",
    "no_words": "have no words, and get the lowest score",
    "tied": "have choices that tie, of which the first counts as the model's answer",
}


def warn_of_flags(result: Result, answered: Sequence[Answered], measured: Sequence[Sequence[Measurement]]) -> None:
    """``measured`` holds the measurements of each of the result's metrics."""
    name, total = result.task.name, len(answered)
    for flag, count in result.counts.items():
        if count and flag != "samples":
            cause = _commonest(each.error for each in answered) if flag == "failed" else ""
            words = _WARNINGS.get(flag, f"are marked {flag}")
            _log.warning("%s: %d of %d samples %s%s", name, count, total, words, cause)
    for metric, measurements in zip(result.metrics, measured, strict=True):
        if missing := max((result.scores[score].missing for score in metric.scores), default=0):
            cause = _commonest((each.details or {}).get("error") for each in measurements if each.row is None)
            _log.warning("%s: %s leaves out %d of %d samples as missing%s", name, metric.label, missing, total, cause)
        for flag, words in _METRIC_WARNINGS.items():
            if count := metric.flags.get(flag, 0):
                _log.warning("%s: %s: %d of %d samples %s", name, metric.label, count, total, words)


def _commonest(errors: Iterable[object]) -> str:
    """Return a sentence that quotes the commonest error, to follow a warning."""
    counted = Counter(str(error) for error in errors if error).most_common(1)
    return f". The commonest error: {counted[0][0]}" if counted else ""
