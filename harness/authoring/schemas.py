"""The generator of `harness/schemas`. Run `python -m harness.authoring.schemas`; a test fails when they are stale."""

import functools
import json
import operator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from harness.result.read import KINDS
from harness.spec.rated import RatedSpec
from harness.spec.schema import Suite, Task

FOLDER = Path(__file__).parents[1] / "schemas"


class _WithShortForms(GenerateJsonSchema):
    """A validator that runs before the type's own check accepts more than the type says."""

    def function_before_schema(self, schema: Any) -> dict[str, Any]:
        strict = super().function_before_schema(schema)
        others = {
            "_listed": strict.get("items"),
            "_numbered": {"type": "array"},
            "short_form": {"type": ["string", "integer"]},
        }
        other = others.get(schema["function"]["function"].__qualname__.partition(".")[0])
        return strict if other is None else {"anyOf": [strict, other]}


def schemas() -> dict[str, str]:
    kinds: dict[str, Any] = {
        "task": Task,
        "suite": Suite,
        "set": RatedSpec,
        "result": functools.reduce(operator.or_, KINDS.values()),
    }
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": json.dumps(
            header | TypeAdapter(kind).json_schema(schema_generator=_WithShortForms), indent=1
        )
        + "\n"
        for name, kind in kinds.items()
    }


if __name__ == "__main__":
    for name, text in schemas().items():
        (FOLDER / name).write_text(text)
