"""A language model as the judge of outputs."""

from harness import Record, hookimpl


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record("judge", "A model rates each output, or compares it with a baseline's", f"{__name__}.metric:Judge")]
