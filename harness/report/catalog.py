"""The text that `list` prints."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from harness.report.escapes import harmless
from harness.report.terminal import table


def catalog_text(kind: str, items: Sequence[Mapping[str, Any]], pattern: str | None) -> str:
    """Return the table, and then the file or the options of the one item that the pattern names."""
    hidden = ("file", "plugin") if kind == "tasks" else ()
    columns = list(dict.fromkeys(key for item in items for key, value in item.items() if value and key not in hidden))
    rows = ([_cell(item.get(key)) for key in columns] for item in items)
    parts = [table([key.title() for key in columns], rows, numeric=("Size",))]
    named = next((item for item in items if len(items) == 1 or item["name"] == pattern), {})
    if "file" in named:
        parts.append(harmless(f"{named['name']} is the file {named['file']}, of the plugin {named['plugin']}."))
    elif named.get("options"):
        rows = (
            [name, own["type"], "required" if own["required"] else json.dumps(own["default"], ensure_ascii=False)]
            for name, own in named["options"].items()
        )
        parts.append(table([f"Option of {named['name']}", "Takes", "Default"], rows))
    elif not named and (more := next((key for key in ("file", "options") if any(key in e for e in items)), None)):
        parts.append(f"`harness list {kind} NAME` shows {'its file' if more == 'file' else 'what each option takes'}.")
    return "\n\n".join(parts)


def _cell(value: object) -> str:
    if isinstance(value, list | dict):
        return ", ".join(value)
    return f"{value:,}" if isinstance(value, int) else str(value or "")
