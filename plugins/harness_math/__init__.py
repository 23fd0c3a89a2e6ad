"""Grading of mathematical answers by their value."""

from harness import Record, hookimpl


@hookimpl
def harness_metrics() -> list[Record]:
    summary = "The final answer equals the reference as mathematics, by math-verify"
    return [Record("math_match", summary, f"{__name__}.metric:MathMatch")]
