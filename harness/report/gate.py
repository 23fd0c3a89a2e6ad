"""The text that `compare` prints for several tasks, and for a gate."""

from harness.analysis.gate import Gate, TaskChange
from harness.report.escapes import harmless
from harness.report.terminal import interval, number, table

_NUMBERS = ("First", "Second", "Difference", "p", "Gained", "Lost", "Could see")


def gate_table(gate: Gate) -> str:
    header = ["Task", "Setting", "Score", *_NUMBERS[:3], "95% interval", *_NUMBERS[3:], "First is"]
    tested = sum(task.difference is not None for task in gate.tasks)
    notes = [f"{task.task}: {task.reason}." for task in gate.tasks if task.reason]
    notes += [
        f"{task.task} has fallen, but not clearly by more than the margin (p = {task.margin_p_value:.4f})."
        for task in gate.tasks
        if task.verdict == "tolerated"
    ]
    notes += [f"p is corrected for {tested} tasks."] if tested > 1 else []
    notes += ['"Could see" is the smallest loss that would be found four times in five.'] if tested else []
    return table(header, map(_cells, gate.tasks), numeric=_NUMBERS) + "\n\n" + harmless("\n".join(notes))


def _cells(task: TaskChange) -> list[str]:
    if (change := task.difference) is None:
        return [task.task, task.setting, task.score or "", *["-"] * 8, task.verdict]
    return [
        task.task,
        task.setting,
        f"{task.score}" + ("" if change.higher_is_better else " (lower is better)"),
        *map(number, (change.first, change.second, change.difference)),
        interval(change.low, change.high),
        f"{task.p_value:.4f}",
        *map(str, (task.gained, task.lost)),
        number(task.detectable),
        task.verdict,
    ]


def change_line(task: TaskChange) -> str:
    """Return what the gate adds to the comparison of two runs."""
    counts = f"In {task.score}, the first gained {task.gained} sample{'s' * (task.gained != 1)} and lost {task.lost}."
    seen = task.detectable and f" A loss of {number(task.detectable)} would be found four times in five."
    return harmless(counts + (seen or ""))


def verdict_line(gate: Gate) -> str:
    margin = f", beyond the margin of {gate.margin:g}" if gate.margin else ""
    if gate.passed:
        return f"PASSED: no task is significantly worse{margin}."
    return harmless("FAILED: " + "; ".join(f"{task.task} is {task.verdict}" for task in gate.tasks if task.fails) + ".")
