"""The `file` adapter. It lives in the core because it answers by a sample's id, not by its prompt."""

from harness.api.hooks import Record, hookimpl


@hookimpl
def harness_models() -> list[Record]:
    return [Record("file", "Outputs made elsewhere, by id or in order", "harness.runner.file_model:FileModel")]


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record("column", "A number that is already in the data", "harness.judging.column:Column")]
