"""What `list` says of a task or a metric besides its summary. No data is read, and no model is asked."""

from collections.abc import Iterator
from typing import Any

from harness.api.options import options_type
from harness.data.rows import plain_data
from harness.registry import Entry, registry
from harness.runtime.metrics import ChosenMetric
from harness.spec.find import SuiteFile, find
from harness.spec.task import TaskFile


def task_facts(entry: Entry) -> dict[str, Any]:
    """Return a task's or suite's `kind`, its `size` in samples if its plugin gives that, its `needs` and its `file`."""
    found = find(entry.record.name)
    members = found.tasks if isinstance(found, SuiteFile) else [found]
    tasks = [each for each in members if isinstance(each, TaskFile)]
    sizes = [_size(each) for each in tasks if len(tasks) == len(members)]
    return {
        "kind": found.spec.kind if isinstance(found, TaskFile) else "suite",
        "size": entry.record.size or (sum(sizes) if sizes and all(sizes) else None),
        "needs": list(dict.fromkeys(need for task in tasks for need in _needs(task))),
        "file": str(entry.path()),
    }


def _size(task: TaskFile) -> int:
    is_installed = task.source in registry().names("tasks")
    return (registry().find("tasks", str(task.source)).record.size or 0) if is_installed else 0


def _needs(task: TaskFile) -> Iterator[str]:
    spec, dataset = task.spec, task.spec.dataset
    if spec.run_kind != "generate":
        yield "log-probabilities"
    if spec.tools:
        yield "tool calls"
    if spec.program or spec.database:
        yield "sandbox" + (f" with {spec.language}" if spec.program and spec.language not in (None, "python") else "")
    if dataset.path and not dataset.url and not (task.folder / dataset.path).exists():
        yield "data that you download"
    for selector in (each for each in task.metrics if not each.file):
        fields = options_type(ChosenMetric(selector).find_class()[0]).model_fields
        lacking = (name for name, field in fields.items() if field.is_required() and name not in selector.options)
        yield from (f"--metric {selector.name}:{name}=..." for name in lacking)


def option_facts(entry: Entry) -> dict[str, Any]:
    """Return the `options` of a metric or model adapter, each with its `default` unless it is `required`."""
    options = options_type(entry.load())
    schema, described = options.model_json_schema()["properties"], {}
    for name, field in options.model_fields.items():
        own: dict[str, Any] = {"type": _type(schema.get(field.alias or name, {})), "required": field.is_required()}
        default = None if field.is_required() else plain_data(field.get_default(call_default_factory=True))
        described[field.alias or name] = own | {"default": default}
    return {"options": described}


def _type(schema: dict[str, Any]) -> str:
    if "enum" in schema or "const" in schema:
        return " | ".join(map(str, schema.get("enum") or [schema["const"]]))
    kinds = [_type(each) for each in schema.get("anyOf", ()) if each.get("type") != "null"]
    words = {"string": "text", "boolean": "true | false", "array": "list", "object": "mapping"}
    return " | ".join(dict.fromkeys(kinds)) or words.get(kind := schema.get("type", ""), kind)
