"""Runs the tasks of lm-evaluation-harness unchanged, as `lm-eval:NAME`.

lm-eval builds the prompts, filters the replies and scores them, in a child process. The harness answers the requests,
and keeps each document's values as rows. Only the child imports lm-eval, in `bridge.py`, `records.py` and
`environment.py`.
"""

from harness import Record, hookimpl


@hookimpl
def harness_providers() -> list[Record]:
    summary = "A task, group or tag of lm-evaluation-harness, or a file or folder in its format"
    return [Record("lm-eval", summary, f"{__name__}.provider:provider")]


@hookimpl
def harness_metrics() -> list[Record]:
    return [
        Record("lm_eval", "A score of an `lm-eval:` task, from sums", f"{__name__}.metrics:FromSums"),
        Record("lm_eval_rows", "The same, for a score that does not add up", f"{__name__}.metrics:FromRows"),
    ]
