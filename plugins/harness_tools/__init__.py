"""Grading of a model's function calls."""

from harness import Record, hookimpl


@hookimpl
def harness_metrics() -> list[Record]:
    summary = "The reply calls the right functions with the right arguments, by BFCL's rules"
    return [Record("tool_calls", summary, f"{__name__}.metric:ToolCalls")]
