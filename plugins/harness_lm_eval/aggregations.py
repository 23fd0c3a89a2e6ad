"""Turns each document's value into a row, for the aggregations that are known by name.

A name is only a guess, so the rows are kept only if they give the very value that lm-eval's function gave.
"""

import hashlib
import math
import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple, TypedDict

from harness_lm_eval.forms import FROM_SUMS, SACREBLEU, VALUE, Row, sacrebleu_metric, value_of

Aggregate = Callable[[list[Any]], Any]
_TOLERANCE = 1e-6
"""Some tasks add in float32."""
_SHARES = re.compile(r"(.*_)?(acc|accuracy|exact_match|em|f1|mc[12])(_.*)?|pass(@|_at_)\d+|math_verify|pct_.*")
_BOUNDS = {
    **dict.fromkeys(("binary_f1", "macro_f1", "weighted_f1"), (0.0, 1.0)),
    **dict.fromkeys(("bleu", "chrf", "chrf++"), (0.0, 100.0)),
    "matthews": (-1.0, 1.0),
}


class Graded(TypedDict):
    """One score of one task."""

    form: str
    bounds: tuple[float, float] | None
    rows: list[Row]
    note: str
    """Why it has no rows of its own, if it has none."""


class RowForm(NamedTuple):
    form: str
    rows: Callable[[Sequence[Any], Aggregate], list[Row]]


def _each(form: str, row: Callable[[Any], Sequence[Any]]) -> RowForm:
    return RowForm(form, lambda items, _: [list(map(float, row(item))) for item in items])


def _label(label: Any) -> float:
    """Return a class's number, which is the same in every run."""
    return int(hashlib.sha256(ascii(label).encode()).hexdigest()[:12], 16) if isinstance(label, str) else float(label)


def _labels(form: str) -> RowForm:
    return _each(form, lambda pair: [_label(each) for each in pair])


def _brier(item: Any) -> Row:
    gold, probabilities = item
    return sum((share - (index == gold)) ** 2 for index, share in enumerate(probabilities)), 1


def _statistics(form: str) -> RowForm:
    def rows(items: Sequence[Any], _: Aggregate) -> list[Row]:
        references = [[each] if isinstance(each, str) else each for each, _ in items]
        hypotheses = [each if isinstance(each, str) else each[0] for _, each in items]
        # Like lm-eval, this keeps only as many references as every document has.
        streams = list(zip(*references, strict=False))
        return list(sacrebleu_metric(form)._extract_corpus_statistics(hypotheses, streams))

    return RowForm(form, rows)


_RATIO = _each("mean", lambda pair: pair)
_MEAN_OF_OWN_SCORES = RowForm("mean", lambda items, aggregate: [(float(aggregate([each])), 1) for each in items])
_KNOWN = {
    "mean": _each("mean", lambda value: (value, 1)),
    "nanmean": _each("mean", lambda value: (0, 0) if math.isnan(value) else (value, 1)),
    "median": _each("median", lambda value: (value,)),
    "perplexity": _each("perplexity", lambda value: (value, 1)),
    "weighted_perplexity": _each("perplexity", lambda pair: pair),
    "bits_per_byte": _each("bits_per_byte", lambda pair: pair),
    "brier_score": _each("mean", _brier),
    "f1_score": _each("binary_f1", lambda pair: (pair[0] == pair[1] == 1, pair[0] == 1, pair[1] == 1)),
    "matthews_corrcoef": _labels("matthews"),
    **{form.replace("+", "p"): _statistics(form) for form in SACREBLEU},
    "weighted_f1_score": _labels("weighted_f1"),
    **dict.fromkeys(("macro_f1_score", "macro_f1", "multi_f1"), _labels("macro_f1")),
    "micro_f1_score": _each("mean", lambda pair: (pair[0] == pair[1], 1)),
    "agg_inst_level_acc": _each("mean", lambda verdicts: (sum(verdicts), len(verdicts))),
    **dict.fromkeys(("acc_ambig_agg", "acc_disambig_agg"), _RATIO),
    # These names are too common to mean anything outside their own folders.
    "ruler/aggregate_metrics": _each("mean", lambda value: (0, 0) if value == -1 else (value, 1)),
    "afriqa/f1": _MEAN_OF_OWN_SCORES,
    "masakhapos/acc_score": _MEAN_OF_OWN_SCORES,
}


def row_form(name: str, file: str = "") -> RowForm | None:
    """Return the form of the aggregation function of this name, which ``file`` defines."""
    keys = [f"{folder}/{name}" for folder in PurePath(file).parts]
    return next((_KNOWN[key] for key in (*keys, name) if key in _KNOWN), None)


def graded(metric: str, aggregate: Aggregate, items: Sequence[Any], value: float) -> Graded | None:
    """Return the rows of a score, or None if no document counts towards it.

    ``items`` holds each document's value, or None where the task gave this metric none.
    """
    name = getattr(aggregate, "__name__", repr(aggregate))
    known = row_form(name, getattr(getattr(aggregate, "__code__", None), "co_filename", ""))
    note = f"its aggregation, {name}, has no form as rows"
    if known and (known.form in FROM_SUMS or all(each is not None for each in items)):
        note = f"the usual rows for an aggregation named {name} do not give its value"
        try:
            own = known.rows([each for each in items if each is not None], aggregate)
            if known.form == "mean" and not any(count for _, count in own):
                return None
            if math.isclose(value_of(known.form, own), value, rel_tol=_TOLERANCE, abs_tol=1e-9):
                remaining = iter(own)
                rows = [[0.0] * len(own[0]) if each is None else next(remaining) for each in items]
                return Graded(form=known.form, bounds=_bounds(metric, known.form, rows), rows=rows, note="")
        except (ArithmeticError, LookupError, TypeError, ValueError):
            pass  # Another function of the same name takes other values.
    return unknown(value, len(items), note)


def unknown(value: float, documents: int, note: str) -> Graded:
    return Graded(form=VALUE, bounds=None, rows=[(value, 1)] * documents, note=note)


def _bounds(metric: str, form: str, rows: Sequence[Row]) -> tuple[float, float] | None:
    """lm-eval declares no bounds. A familiar name has them, unless its task counts in per cent."""
    if metric == "brier_score" and all(0 <= row[0] <= 2 for row in rows):
        return 0.0, 2.0
    is_share = form == "mean" and _SHARES.fullmatch(metric) and all(0 <= part <= whole + 1e-9 for part, whole in rows)
    return (0.0, 1.0) if is_share else _BOUNDS.get(form)
