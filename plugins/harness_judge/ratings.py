"""The scores of a judge that rates replies, and a sample's row from its verdicts."""

import math
from collections.abc import Sequence
from statistics import fmean

from harness import Measurement, Sample, Score
from harness_judge.asking import Verdict
from harness_judge.language import penalized
from harness_judge.options import JudgeOptions


def rating_scores(name: str, options: JudgeOptions) -> list[Score]:
    """Return the mean over the turns, then each turn's own, then each label's share or the penalized mean."""
    labels = options.labels or {}
    bounds = (min(labels.values()), max(labels.values())) if labels else options.bounds
    return [
        Score(name, bounds=bounds),
        *(Score(f"{name}.turn_{turn}", bounds=bounds) for turn in options.turns if len(options.turns) > 1),
        *(Score(f"{name}.{'_'.join(label.split())}", bounds=(0, 1), is_diagnostic=True) for label in labels),
        *([Score(f"{name}.penalized", bounds=(min(bounds[0], 1), bounds[1]))] if options.language else []),
    ]


def rating_of_turns(options: JudgeOptions, judged: Sequence[tuple[Sample, Verdict]]) -> Measurement:
    """Return a sample's row in the order of ``rating_scores``. It has none unless every turn has a verdict."""
    verdicts = [verdict for _, verdict in judged]
    details = dict(verdicts[0].details) if len(judged) == 1 else {"turns": [each.details for each in verdicts]}
    ratings = [rating for each in verdicts if (rating := _rating(options, each)) is not None]
    if len(ratings) < len(judged):
        failed = next(each for each in verdicts if _rating(options, each) is None)
        cause = {key: value for key, value in failed.details.items() if key == "error"}
        return Measurement(None, details | cause, [failed.flag or "no_verdict"])
    row = [fmean(ratings), *(ratings if len(ratings) > 1 else ())]
    row += [fmean(each.probabilities.get(label, 0) for each in verdicts) for label in options.labels or ()]
    if options.language:
        pairs = zip(ratings, (reply for reply, _ in judged), strict=True)
        is_exempt = judged[0][0].id in options.language_exempt
        row.append(fmean(own if is_exempt else penalized(own, reply.output, options.language) for own, reply in pairs))
    return Measurement((*row, 1), details)


def _rating(options: JudgeOptions, verdict: Verdict) -> float | None:
    if not verdict.probabilities:
        return None
    if options.labels:
        return math.fsum(options.labels[label] * share for label, share in verdict.probabilities.items())
    low, high = options.bounds
    shares = {label.removesuffix(f"/{high}"): share for label, share in verdict.probabilities.items()}
    if not all(label.replace(".", "").isdigit() and low <= float(label) <= high for label in shares):
        return None
    return math.fsum(float(label) * share for label, share in shares.items())
