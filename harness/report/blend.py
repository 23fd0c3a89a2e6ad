"""The tables of `meta --fit`."""

from harness.report.agreement import coefficient_text
from harness.report.escapes import harmless
from harness.report.terminal import table
from harness.result.blend import Blend, BlendAgreement

_TITLES = {
    "inputs": "The blend, cross-validated by input:",
    "set": "The blend fitted to the other sets alone:",
}
_ADVICE = {
    "no agreement": "The blend shows no agreement with people on {}. Do not use it for such outputs.",
    "no better": "The blend is no better than its best part on {}.",
    "worse": "The blend is worse than its best part on {}.",
}


def blend_text(blend: Blend) -> str:
    weights = (
        [part.score, *(f"{formula.weights[part.score]:+.3f}" for formula in blend.formulas.values())]
        for part in blend.parts
    )
    parts = [
        "Each part's weight, for one standard deviation of it:",
        table(["Part", *blend.formulas], weights, numeric=list(blend.formulas)),
    ]
    for held_out, title in _TITLES.items():
        if rows := [each for each in blend.agreement if each.held_out == held_out]:
            header = ["Set", "Figure", "n", "Blend", "Best part", "Length", "Difference", "p", "The blend is"]
            parts += [title, table(header, (_cells(each, blend) for each in rows), numeric=("n", "Length", "p"))]
    # Leaving a set out is the harder test, and comes last.
    last = [each for each in blend.agreement if each.held_out == blend.agreement[-1].held_out]
    for verdict, advice in _ADVICE.items():
        if names := [_name(each, blend) for each in last if each.verdict == verdict]:
            parts.append(harmless(advice.format(", ".join(names))))
    if names := [_name(each, blend) for each in last if each.beats_length is False and each.verdict != "no agreement"]:
        parts.append(harmless(f"The blend is no better than the length of the output on {', '.join(names)}."))
    return "\n\n".join(parts)


def _name(found: BlendAgreement, blend: Blend) -> str:
    return f"{found.set} {found.aspect}" if len({each.aspect for each in blend.agreement}) > 1 else found.set


def _cells(found: BlendAgreement, blend: Blend) -> list[str]:
    def plain(value: float | None) -> str:
        return "-" if value is None else f"{value:.4f}"

    return [
        _name(found, blend),
        found.coefficient + ("" if found.level == "pooled" else f" by {found.level}"),
        f"{found.n:,}",
        coefficient_text(found.blend),
        f"{plain(found.best.value)} {found.best_part}",
        plain(found.length.value),
        coefficient_text(found.difference),
        plain(found.p_value),
        "in no agreement" if found.verdict == "no agreement" else found.verdict,
    ]
