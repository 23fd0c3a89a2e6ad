"""BFCL's rules for one argument: its type, and then its value among those that are allowed."""

from collections.abc import Sequence
from typing import Any, Literal

OPTIONAL = ""
"""Among a parameter's allowed values, this says that it may be left out."""
# BFCL's names for types, and JSON Schema's. BFCL offers a parameter of any type as a string.
_TYPES: dict[str, type] = {
    "string": str,
    "any": str,
    "integer": int,
    "float": float,
    "number": float,
    "boolean": bool,
    "array": list,
    "tuple": list,
    "dict": dict,
    "object": dict,
}
_IGNORED_IN_TEXT = str.maketrans("'", '"', " ,./-_*^")


def argument_fault(value: Any, schema: object, allowed: Sequence[Any]) -> Literal["type", "value"] | None:
    """Return what is wrong with an argument, given its parameter's schema and the values that are allowed."""
    stated = _declared(schema)
    declared = stated or type(value)
    if type(value) is declared and declared not in (list, dict) and value in allowed:
        return None
    item_type = _declared(schema.get("items")) if isinstance(schema, dict) and declared is list else None
    if declared is float and type(value) is int and abs(value) < 1e308:
        value = float(value)
    # A reference of another type than the schema's stands for a variable's name, and must be matched exactly.
    is_variable = _type_of(allowed) not in (None, declared) and stated is not None
    if type(value) is not declared:
        is_right = value in allowed
        return "type" if type(value) is not _type_of(allowed) else None if is_right else "value"
    if item_type and isinstance(value, list) and not any(_has_items_of(value, item_type, each) for each in allowed):
        return "type"
    return None if (value in allowed if is_variable else _is_allowed(value, item_type, allowed)) else "value"


def _declared(schema: object) -> type | None:
    """Return the one type that a schema names, or None if it names none or several."""
    return _TYPES.get(str(schema.get("type"))) if isinstance(schema, dict) else None


def _type_of(allowed: Sequence[Any]) -> type | None:
    return next((type(each) for each in allowed if each != OPTIONAL), None)


def _has_items_of(items: list[Any], declared: type, reference: Any) -> bool:
    """Return whether each item has the declared type or the reference's. Within a list an integer is not a float."""
    return not isinstance(reference, list) or {type(item) for item in items} <= {declared, _type_of(reference)}


def _is_allowed(value: Any, item_type: type | None, allowed: Sequence[Any]) -> bool:
    if isinstance(value, dict):
        return any(_is_allowed_mapping(value, each) for each in allowed)
    if not isinstance(value, list):
        return _normalized(value) in map(_normalized, allowed)
    # A parameter that may be left out may also be an empty list.
    lists = [each or [] for each in allowed if isinstance(each, list) or each == OPTIONAL]
    if item_type is dict:
        return any(len(each) == len(value) and all(map(_is_allowed_mapping, value, each)) for each in lists)
    return any(list(map(_normalized, value)) == list(map(_normalized, each)) for each in lists)


def _is_allowed_mapping(value: Any, reference: Any) -> bool:
    """A mapping's reference lists the allowed values of each key, as a call's does. Deeper ones must be equal."""
    if not (isinstance(value, dict) and isinstance(reference, dict)) or value.keys() - reference.keys():
        return False
    choices = {key: each if isinstance(each, list) else [each] for key, each in reference.items()}
    return all(
        _normalized(value[key]) in map(_normalized, own) if key in value else OPTIONAL in own
        for key, own in choices.items()
    )


def _normalized(value: Any) -> Any:
    """Return a text without its case, its spaces and some punctuation, and any other value as it is."""
    return value.translate(_IGNORED_IN_TEXT).lower() if isinstance(value, str) else value
