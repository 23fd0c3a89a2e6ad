"""The `file` adapter, and the metrics `column` and `blend`. They are plugins, kept here to share the core's code."""

from harness.api.hooks import Record, hookimpl


@hookimpl
def harness_models() -> list[Record]:
    return [Record("file", "Outputs made elsewhere, by id or in order", f"{__name__}.file_model:FileModel")]


@hookimpl
def harness_metrics() -> list[Record]:
    return [
        Record("blend", "Other metrics' scores, weighted to agree with people", f"{__name__}.blend:BlendMetric"),
        Record("column", "A number that is already in the data", f"{__name__}.column:ColumnMetric"),
    ]
