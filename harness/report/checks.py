"""The text that `compare`, `verify` and `reproduce` print."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.analysis.compare import Comparison
from harness.analysis.verify import Verification
from harness.commands.reproduce import Reproduction
from harness.report.escapes import harmless
from harness.report.terminal import brief, interval, number, table
from harness.result.setting import setting
from harness.scoring.paired import Difference
from harness.stats.paired import LEVEL

_IDS_SHOWN = _PROBLEMS_SHOWN = 10
_SAMPLE_STEPS = {
    "data": "with another data row",
    "prompt": "with another prompt or reference",
    "score": "with another score",
    "absent": "no longer in the data",
    "new": "new in the data",
}


def comparison_text(found: Comparison, summary: str = "") -> str:
    runs = {"First: ": found.first, "Second:": found.second}
    heading = "\n".join(f"{side} {each.model.title} on {each.task.name} ({each.path})" for side, each in runs.items())
    heading += f"\nSetting: {words}" if (words := setting(found.first)) else ""
    heading += summary and f"\n{summary}"
    header = ["Score", "First", "Second", "Difference", "95% interval", "p", "n", "Better"]
    rows = [_difference_cells(name, each) for name, each in found.scores.items()]
    parts = [harmless(heading), table(header, rows, numeric=("First", "Second", "Difference", "p", "n"))]
    if found.left_out:
        parts.append(harmless("\n".join(f"{name} is not compared: {why}" for name, why in found.left_out.items())))
    if found.notes:
        parts.append(harmless("\n".join(f"Note: {note}" for note in found.notes)))
    if found.samples:
        parts += [harmless(f"The samples that differ most in {found.samples_by}:"), _samples_table(found.samples)]
    return "\n\n".join(parts)


def _difference_cells(name: str, found: Difference) -> list[str]:
    better = "first" if (found.difference > 0) == found.higher_is_better else "second"
    return [
        name + ("" if found.higher_is_better else " (lower is better)"),
        *map(number, (found.first, found.second, found.difference)),
        interval(found.low, found.high),
        f"{found.p_value:.4f}",
        str(found.n),
        better if found.p_value < LEVEL else "cannot tell",
    ]


def _samples_table(samples: Sequence[Mapping[str, Any]]) -> str:
    texts = {"first_outputs": "First's output", "second_outputs": "Second's output"}
    texts = {key: title for key, title in texts.items() if samples[0].get(key)}
    if not texts and samples[0].get("prompt"):
        texts = {"prompt": "Prompt"}

    def text(value: Any) -> str:
        return brief(str(value[0] if isinstance(value, list) else value), 60)

    rows = (
        [each["id"], number(each["first"]), number(each["second"]), *(text(each[key]) for key in texts)]
        for each in samples
    )
    return table(["Id", "First", "Second", *texts.values()], rows, numeric=("First", "Second"))


def verification_text(found: Verification) -> str:
    if found.ok:
        return harmless(f"verified {found.path}")
    lines = [f"FAILED {found.path}", *(f"  {problem}" for problem in found.problems[:_PROBLEMS_SHOWN])]
    more = len(found.problems) - _PROBLEMS_SHOWN
    return harmless("\n".join(lines + [f"  and {more} more"] * (more > 0)))


def reproduction_text(found: Reproduction) -> str:
    rows = (
        [name, number(old), number(new), "-" if old is None or new is None else f"{new - old:.2g}"]
        for name, (old, new) in found.scores.items()
    )
    header = ["Score", "Stored", "Now", "Difference"]
    lines = [f"Differs in {name.replace('_', ' ')}: {phrase}" for name, phrase in found.ingredients.items()]
    for step, ids in found.samples.items():
        more = f" and {len(ids) - _IDS_SHOWN} more" if len(ids) > _IDS_SHOWN else ""
        lines.append(f"Samples {_SAMPLE_STEPS[step]} ({len(ids)}): {', '.join(ids[:_IDS_SHOWN])}{more}")
    lines += [f"Note: {note}" for note in found.notes]
    if not (found.reproduced or found.ingredients or found.notes):
        lines.append("No recorded ingredient differs. Sampling, a server or the hardware can still move a score.")
    lines += [f"Saved {found.path}"] if found.path else []
    limit = f"tolerance {found.tolerance:g}, relative for scores over 1"
    lines.append(f"reproduced ({limit})" if found.reproduced else f"NOT reproduced ({limit})")
    return table(header, rows, numeric=header[1:]) + "\n\n" + harmless("\n".join(lines))
