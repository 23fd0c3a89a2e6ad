"""Checks of whether a reply follows instructions that a program can verify."""

from harness import Record, hookimpl


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record("ifeval", "A reply follows IFEval's verifiable instructions", f"{__name__}.metric:IfEval")]
