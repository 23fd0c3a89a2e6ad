"""Checks that an output has the form that was asked for: JSON under a schema, or a text that matches a pattern."""

from harness import Record, hookimpl


@hookimpl
def harness_metrics() -> list[Record]:
    return [
        Record("json_schema", "The output is JSON that a schema accepts", f"{__name__}.json_schema:JsonSchema"),
        Record("regex_match", "The output matches a regular expression", f"{__name__}.regex_match:RegexMatch"),
    ]
