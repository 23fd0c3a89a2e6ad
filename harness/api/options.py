"""Typed options for metrics and model adapters."""

from collections.abc import Mapping
from typing import Any, ClassVar, TypeAlias, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_validator

ModelRef: TypeAlias = str | dict[str, Any]
"""A model as users name it: ``"ADAPTER:NAME[,key=value...]"``, or ``{"name": "ADAPTER:NAME", key: value}``."""


class Options(BaseModel):
    """Subclass this with one pydantic field per option. Unknown options are refused."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, protected_namespaces=()
    )

    user_only: ClassVar[frozenset[str]] = frozenset()
    """Options that grant trust. A task or result file, which may be a stranger's, cannot set them."""

    neutral: ClassVar[frozenset[str]] = frozenset()
    """Options that change no answer (parallelism, batch size), and so no cache key or signature."""

    incidental: ClassVar[frozenset[str]] = frozenset()
    """A model's options that say where or how it runs. Runs that differ only in these share a leaderboard's row."""

    @classmethod
    def inherited_options(cls, earlier: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return those of a task's or result's options for a metric that still hold when the user names it again.

        ``given`` are the user's own options, which win. By default nothing is inherited.
        """
        return {}

    @field_validator("*", mode="before")
    @classmethod
    def _one_item_is_a_list(cls, value: object, info: ValidationInfo) -> object:
        wants_many = get_origin(cls.model_fields[info.field_name or ""].annotation) in (list, tuple)
        return [value] if wants_many and isinstance(value, str | int | float) else value


def options_type(owner: type) -> type[Options]:
    """Return the class with which a metric or adapter annotates its ``options``."""
    declaring = next(base for base in owner.__mro__ if "options" in getattr(base, "__annotations__", {}))
    declared = declaring.__annotations__["options"]
    found: type[Options] = get_type_hints(declaring)["options"] if isinstance(declared, str) else declared
    return found


def significant(options: Options) -> dict[str, Any]:
    """Return the options that can change an answer, which are all but the ``neutral`` ones."""
    return options.model_dump(mode="json", exclude=set(options.neutral))
