"""Warnings about a task that is valid, but probably not what its author meant."""

import logging
import re
from collections.abc import Callable, Sequence

from harness.data.layouts import SOME, divided_share
from harness.data.rows import DataRow
from harness.spec.render import Item, RowView, Templates
from harness.spec.schema import Task

_log = logging.getLogger(__name__)
_MOST_REPEATED = 0.1
"""Published sets repeat a few rows, which narrows an interval by too little to matter."""


def lint_templates(templates: Templates, row: DataRow) -> None:
    """Other tools name a column bare, or in single braces. Here both are constant text."""
    for key, some in templates.by_key.items():
        for template in (each for each in some if not each.names):
            bare = [] if key == "choices" and len(some) > 1 and len(template.source) == 1 else [template.source]
            for name in (name for name in bare + re.findall(r"\{\s*(\w+)\s*\}", template.source) if name in row):
                _log.warning(
                    "%s: this is the same text for every row. For the column, write {{ %s }}.", template.place, name
                )


def warn_of_shots_from_the_test_set(task: str) -> None:
    _log.warning(
        "%s: the shots come from the test set itself. No sample is its own shot, but published figures usually draw "
        "them from a training set. To do that, name it as `fewshot.dataset`.",
        task,
    )


def lint_tools(templates: Templates, rows: Sequence[DataRow]) -> None:
    if templates.task.messages and not templates.task.tools and any(row.get("tools") for row in rows):
        _log.warning(
            "%s: the data has `tools`, which the model is not given. "
            "To give them, add `tools: \"{{ row.get('tools') }}\"`.",
            templates.by_key["messages"][0].place,
        )


def lint_group_temperatures(task: Task, place: str, views: Sequence[RowView]) -> None:
    named = task.generation.group_temperatures
    if named and (unknown := sorted(named.keys() - {view.text("group") for view in views})):
        _log.warning("%s: no sample is in the group %s.", place, " or ".join(map(repr, unknown)))


def lint_choices(templates: Templates, items: Sequence[Item]) -> None:
    if "choices" not in templates.by_key:
        return
    # With the share of samples that may pass unremarked: a stray space in published data is not the task's fault.
    checks: dict[str, tuple[Callable[[Item], bool], float]] = {
        "have a blank choice": (lambda item: not all(text.strip() for text in item.sample.choices), 0),
        "have a true choice that is repeated as a false one": (_is_ambiguous, 0),
        "have two spaces before a choice, since the delimiter adds one": (
            _is_doubly_spaced,
            1 if templates.task.answer_by else 0.01,
        ),
    }
    for words, (holds, share) in checks.items():
        found = [item.sample.id for item in items if holds(item)]
        if len(found) > share * len(items):
            place = templates.by_key["choices"][0].place
            _log.warning("%s: %d samples %s (the first is %r).", place, len(found), words, found[0])


def _is_ambiguous(item: Item) -> bool:
    choices, answers = item.sample.choices, item.sample.answers
    return any(text == choices[true] for true in answers for n, text in enumerate(choices) if n not in answers)


def _is_doubly_spaced(item: Item) -> bool:
    prompt = item.prompts[0]
    is_spaced = prompt.text.endswith(" ") or all(text.startswith(" ") for text in item.sample.choices)
    return prompt.delimiter == " " and is_spaced


def lint_repeats(place: str, items: Sequence[Item]) -> None:
    """Warn of repeated rows, which an interval would count as independent evidence."""
    questions = {
        (
            *((prompt.system, prompt.text, prompt.conversation, prompt.tools) for prompt in item.prompts),
            *(item.later_turns, item.sample.choices, item.sample.text, item.sample.references),
        )
        for item in items
    }
    if len(items) - len(questions) > _MOST_REPEATED * len(items):
        _log.warning(
            "%s: the %d samples hold only %d distinct questions, so the intervals are too narrow. Delete the repeated "
            'rows, or name what they share, as in `resample_by: "{{ question }}"`.',
            *(place, len(items), len(questions)),
        )


def lint_references(templates: Templates, items: Sequence[Item]) -> None:
    """Warn of references that are several texts with tabs between them."""
    if divided_share([text for item in items for text in item.sample.references]) > SOME:
        _log.warning(
            "%s: many references hold a tab or `|||`, and each is scored as one text. If that divides several, "
            "write `{{ column.split('\\t') }}`.",
            templates.by_key["references"][0].place,
        )
