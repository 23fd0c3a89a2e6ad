"""Warnings about the samples that a run has flagged, or could not measure."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from harness.api.task import Prediction
from harness.result.caveats import UNFINISHED_REMEDY
from harness.result.schema import Result
from harness.runner.grade import MetricGrades

_log = logging.getLogger(__name__)
_WARNINGS = {
    "failed": "have an answer that failed, and is left out",
    "truncated": "had a text shortened to fit a model's window",
    "finish_length": "reached `max_tokens` before a stop",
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


def warn_of_flags(
    result: Result, predictions: Sequence[Prediction], metrics: Sequence[MetricGrades], of_model: Mapping[str, str]
) -> None:
    """``of_model`` holds the words for the flags that only the model's adapter knows."""
    name, total = result.task.name, len(predictions)
    for flag, count in result.counts.items():
        if count and flag != "samples":
            cause = _commonest(each.error for each in predictions) if flag == "failed" else ""
            words = _WARNINGS.get(flag) or of_model.get(flag, f"are marked {flag}")
            _log.warning("%s: %d of %d samples %s%s", name, count, total, words, cause)
    for grades in metrics:
        metric, measurements = grades.record, grades.measurements
        if missing := max((result.scores[score].missing for score in metric.scores), default=0):
            cause = _commonest((each.details or {}).get("error") for each in measurements if each.row is None)
            _log.warning("%s: %s leaves out %d of %d samples as missing%s", name, metric.label, missing, total, cause)
        for flag, words in grades.warnings.items():
            if count := metric.flags.get(flag, 0):
                _log.warning("%s: %s: %d of %d samples %s", name, metric.label, count, total, words)


def _commonest(errors: Iterable[object]) -> str:
    """Return a sentence that quotes the commonest error, to follow a warning."""
    counted = Counter(str(error) for error in errors if error).most_common(1)
    return f". The commonest error: {counted[0][0]}" if counted else ""
