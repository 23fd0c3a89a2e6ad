"""Measures functional correctness, by running generated programs in a sandbox."""

from harness import Record, hookimpl


@hookimpl
def harness_metrics() -> list[Record]:
    summary = "The chance that one of k generated programs passes the tests, run in a sandbox"
    return [Record("pass_at_k", summary, "harness_code.pass_at_k:PassAtK")]
