"""What `compare` prints: two runs in detail, or a line for each of several tasks."""

import dataclasses
from typing import Any

import click

from harness.analysis.compare import compare
from harness.analysis.gate import Gate, gate, gate_of
from harness.analysis.sides import side
from harness.report.checks import comparison_text
from harness.report.gate import change_line, gate_table, verdict_line
from harness.result.write import json_text


def print_comparison(settings: dict[str, Any], top: int, margin: float | None, *, is_gate: bool, as_json: bool) -> Gate:
    if is_gate or margin is not None or not all(side(settings[name]).is_one_run for name in ("first", "second")):
        judged = gate(**settings, margin=margin or 0)
        text = "\n\n".join([gate_table(judged), *([verdict_line(judged)] if is_gate else [])])
        click.echo(json_text(dataclasses.asdict(judged)) if as_json else text)
        return judged
    comparison = compare(**settings, top=top)
    judged = gate_of([comparison], 0)
    if as_json:
        paths: dict[str, Any] = {"first": str(comparison.first.path), "second": str(comparison.second.path)}
        fields = dataclasses.asdict(dataclasses.replace(comparison, **paths))
        click.echo(json_text(fields | {"detectable": judged.tasks[0].detectable}))
    else:
        click.echo(comparison_text(comparison, change_line(judged.tasks[0])))
    return judged
