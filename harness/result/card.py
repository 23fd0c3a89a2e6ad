"""The card that a recipe stores with its weights."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.api.errors import InputError


class _Corpus(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    name: str
    files: list[dict[str, str]] = []


class _Card(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)

    trained_on: list[str] = []
    corpora: list[_Corpus] = []
    held_out: dict[str, dict[str, float | None]] = {}


def read_card(path: Path) -> dict[str, Any]:
    try:
        return _Card.model_validate_json(path.read_bytes()).model_dump()
    except ValidationError as error:
        first = error.errors()[0]
        place = ": ".join(map(str, (path, *first["loc"])))
        raise InputError(f"{place}: {first['msg']}. Restore the card that `harness train` wrote.") from None
