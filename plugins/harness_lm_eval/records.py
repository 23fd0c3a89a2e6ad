"""Turns lm-eval's groups, documents and results into messages for the parent. It runs in the child process."""

import dataclasses
import functools
import hashlib
import json
import math
import numbers
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from lm_eval.api.metrics import mean

from harness_lm_eval import aggregations
from harness_lm_eval.messages import Average, Document, Grades, Group, Request, Score, score_name
from harness_lm_eval.sources import source_hash

_UNSIGNED = {
    *("task", "task_alias", "tag", "metadata", "num_fewshot", "generation_kwargs"),
    *("dataset_path", "dataset_name", "dataset_kwargs"),
}
"""These keys of a task are signed in another way, or decide nothing. The documents stand for the data's path."""


def group_of(group: Any) -> Group:
    averages = [
        Average(metric=each.metric, filters=each.filter_list, is_by_size=bool(each.weight_by_size))
        for each in group.aggregate_metric_list or ()
    ]
    return Group(name=group.name, tasks=[task.task_name for task in group.get_all_tasks()], averages=averages)


def document_of(task: Any, number: int, instances: Sequence[Any]) -> Document:
    doc = instances[0].doc
    choices = list(map(str, task.doc_to_choice(doc))) if task.config.doc_to_choice is not None else []
    target = task.doc_to_text(doc) if getattr(task, "multiple_input", 0) else task.doc_to_target(doc)
    requests = [Request(type=each.request_type, arguments=each.args, repeats=each.repeats) for each in instances]
    return Document(id=number, doc=doc, requests=requests, target=target, choices=choices)


def grades_of(
    task: Any, results: Mapping[str, Any], logged: Sequence[Mapping[str, Any]], warnings: list[str]
) -> Grades:
    by_filter = defaultdict(list)
    for sample in logged:
        by_filter[sample["filter"]].append(sample)
    scores, left_out, declared = [], [], list(task.aggregation())
    for filter_name, samples in by_filter.items():
        given = dict.fromkeys(metric for sample in samples for metric in sample["metrics"])
        for metric in sorted(given, key=lambda each: declared.index(each) if each in declared else len(declared)):
            aggregate, value = task.aggregation().get(metric, mean), results[f"{metric},{filter_name}"]
            items = [sample[metric] if metric in sample["metrics"] else None for sample in samples]
            is_lower_better = task.higher_is_better().get(metric) is False
            for name, graded in _rows(metric, aggregate, items, value).items():
                if graded:
                    scores.append(
                        Score(metric=name, filter=filter_name, higher_is_better=not is_lower_better, **graded)
                    )
                else:
                    left_out.append((name, filter_name))
                    warnings.append(f"{score_name(name, filter_name)} is left out: lm-eval gives {value!r:.80} for it")
    answers = {name: [sample["filtered_resps"] for sample in samples] for name, samples in by_filter.items()}
    return Grades(scores=scores, left_out=left_out, answers=answers, size=results["sample_len"], warnings=warnings)


def _rows(metric: str, aggregate: Any, items: list[Any], value: Any) -> dict[str, aggregations.Graded | None]:
    """Return a metric's scores. Most have one, and an aggregation that gives a mapping has one for each key."""

    def is_score(number: Any) -> bool:
        return isinstance(number, numbers.Real) and math.isfinite(number)

    if isinstance(value, Mapping):
        note = "its aggregation gives several values"
        return {
            f"{metric}.{key}": aggregations.unknown(float(each), len(items), note) if is_score(each) else None
            for key, each in value.items()
        }
    is_placeholder = getattr(aggregate, "__name__", "") == "bypass_agg"
    if is_placeholder or not is_score(value):
        return {metric: None}
    return {metric: aggregations.graded(metric, aggregate, items, float(value))}


def definition_hash(task: Any) -> str:
    """Return a hash of how a task asks and marks. It covers the source files of its functions."""

    def signed(value: Any) -> Any:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return signed(vars(value))
        if isinstance(value, Mapping):
            return {str(key): signed(each) for key, each in value.items() if each is not None}
        if isinstance(value, list | tuple):
            return list(map(signed, value))
        if isinstance(value, functools.partial):
            return signed([value.func, value.args, value.keywords])
        if callable(value):
            return [getattr(value, "__qualname__", type(value).__name__), source_hash(value)]
        return value if value is None or isinstance(value, str | int | float) else type(value).__name__

    config = {key: value for key, value in vars(task.config).items() if key not in _UNSIGNED}
    return hashlib.sha256(json.dumps(signed([type(task), config]), sort_keys=True).encode()).hexdigest()
