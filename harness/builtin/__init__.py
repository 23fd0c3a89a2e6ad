"""The `file` adapter and the `column` metric. They are plugins, and live here to share the core's readers of files."""

from harness.api.hooks import Record, hookimpl


@hookimpl
def harness_models() -> list[Record]:
    return [Record("file", "Outputs made elsewhere, by id or in order", f"{__name__}.file_model:FileModel")]


@hookimpl
def harness_metrics() -> list[Record]:
    return [Record("column", "A number that is already in the data", f"{__name__}.column:ColumnMetric")]
