"""A JSON Schema as a validator that fetches nothing, and whose patterns have a limit on time."""

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

import jsonschema
import jsonschema_specifications  # type: ignore[import-untyped]
import referencing
import referencing.exceptions
import referencing.jsonschema
from jsonschema.protocols import Validator

from harness import InputError
from harness_structured import patterns

_KNOWN: Any = jsonschema_specifications.REGISTRY
"""The drafts' own schemas. A registry with no way to retrieve others refuses every remote reference."""
_NOTES = {"$schema", "$id", "$comment", "title", "description"}


def _pattern(validator: Validator, pattern: str, instance: Any, schema: Any) -> Iterator[jsonschema.ValidationError]:
    if isinstance(instance, str) and not patterns.compiled(pattern).search(instance, timeout=patterns.SECONDS):
        yield jsonschema.ValidationError(f"{instance!r} does not match {pattern!r}")


@functools.lru_cache(maxsize=256)
def validator_for(text: str) -> Validator:
    """Return the validator of a schema that is given as JSON. Its draft is that of `$schema`, or else 2020-12."""
    try:
        schema = json.loads(text)
        if not isinstance(schema, dict | bool):
            raise InputError(f"a schema is a JSON object, not {text:.80}.")
        is_named = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
        draft: Any = jsonschema.validators.validator_for(schema if is_named else {}, jsonschema.Draft202012Validator)
        draft.check_schema(schema, format_checker=None)
        if isinstance(schema, dict) and (unknown := schema.keys() - _NOTES) and not unknown & draft.VALIDATORS.keys():
            raise InputError(
                f"the schema has no keyword that checks anything, only {sorted(unknown)!r:.80}, so any JSON passes. "
                "If it is wrapped, as in OpenAI's `response_format`, give the inner `schema`."
            )
        specification = referencing.jsonschema.specification_with(draft.META_SCHEMA["$schema"])
        root = specification.create_resource(schema)
        _check_parts(root, _KNOWN.resolver_with_root(root))
    except jsonschema.SchemaError as error:
        raise InputError(f"the schema is not valid at {error.json_path}: {error.message:.200}.") from None
    except ValueError as error:
        raise InputError(f"the schema is not JSON: {error}.") from None
    except RecursionError:
        raise InputError("the schema is nested too deeply.") from None
    limited = jsonschema.validators.extend(draft, {"pattern": _pattern})  # type: ignore[no-untyped-call]
    # With `$schema` in it, a reference to the root would switch back to the draft's own class.
    body = {key: value for key, value in schema.items() if key != "$schema"} if isinstance(schema, dict) else schema
    validator: Validator = limited(body, registry=_KNOWN)
    return validator


def _check_parts(resource: "referencing.Resource[Any]", resolver: Any) -> None:
    """Refuse now a reference or a pattern that would otherwise fail only on the outputs that reach it."""
    contents = resource.contents if isinstance(resource.contents, dict) else {}
    if isinstance(reference := contents.get("$ref"), str):
        try:
            resolver.lookup(reference)
        except referencing.exceptions.Unresolvable:
            raise InputError(
                f"the schema refers to {reference!r:.200}, which is not in it. Nothing is fetched: copy that schema "
                "into `$defs`."
            ) from None
    if isinstance(pattern := contents.get("pattern"), str):
        patterns.compiled(pattern)
    for key in contents.get("patternProperties", ()):
        try:
            re.compile(key)
        except re.error as error:
            raise InputError(
                f"{key!r:.80} in `patternProperties` is no regular expression of Python's: {error}."
            ) from None
    for part in resource.subresources():
        _check_parts(part, resolver.in_subresource(part))
