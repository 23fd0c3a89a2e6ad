"""BFCL's rules for a reply's calls: each expected call is made once, in any order, and no other is."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from harness_tools.values import OPTIONAL, argument_fault

Call = Mapping[str, Any]
ANY_CALL = "any"
"""The reference of a sample for which every call is right, and making none is wrong."""
_KINDS = ("function", "parameter", "type", "value")


@dataclass(frozen=True)
class Fault:
    kind: Literal["function", "parameter", "type", "value"]
    message: str


@dataclass(frozen=True)
class ExpectedCall:
    name: str
    allowed: Mapping[str, Sequence[Any]]
    """The allowed values of each parameter."""
    schema: Mapping[str, Any]
    """The `parameters` of the function that the model was offered."""

    def fault(self, call: Call) -> Fault | None:
        name, arguments = self.name, call["arguments"]
        if not _is_named(call["name"], name):
            return Fault("function", f"{name} was not called")
        if not isinstance(arguments, Mapping):
            return Fault("parameter", f"the arguments of {name} are not a JSON object: {_shown(arguments)}")
        properties = self.schema.get("properties") or {}
        needed = [
            *(self.schema.get("required") or ()),
            *(key for key, own in self.allowed.items() if OPTIONAL not in own),
        ]
        if absent := [key for key in needed if key not in arguments]:
            return Fault("parameter", f"{name} lacks the parameter {absent[0]}")
        # A function that is offered with no properties leaves it to the reference to say which there are.
        if extra := [key for key in arguments if key not in self.allowed or (properties and key not in properties)]:
            return Fault("parameter", f"{name} should not be given the parameter {extra[0]:.80}")
        for key, value in arguments.items():
            if kind := argument_fault(value, properties.get(key), self.allowed[key]):
                allowed = _shown([each for each in self.allowed[key] if each != OPTIONAL])
                problem = "is of the wrong type" if kind == "type" else "is not an allowed value"
                return Fault(kind, f"{name}: {key}={_shown(value)} {problem}. Allowed: {allowed}")
        return None


def expected_calls(reference: str, tools: Sequence[Mapping[str, Any]]) -> list[ExpectedCall] | None:
    """Read a reference, or return None if any call is right. A fault in it raises ``ValueError``."""
    if reference.strip(' \n"').lower() == ANY_CALL:
        return None
    try:
        listed = json.loads(reference)
    except (ValueError, RecursionError):
        listed = None
    listed = [listed] if isinstance(listed, dict) else listed
    if not (isinstance(listed, list) and all(map(_is_a_call, listed))):
        raise ValueError(
            'a reference is JSON text such as [{"weather": {"city": ["Lima"]}}], with a list of the allowed values of '
            f"each parameter; not {reference!r:.80}. For a column that holds a list, write `{{{{ column | tojson }}}}`"
        )
    return [_expected(name, allowed, tools) for each in listed for name, allowed in each.items()]


def _is_a_call(given: object) -> bool:
    return isinstance(given, dict) and all(
        isinstance(own, dict) and all(isinstance(values, list) for values in own.values()) for own in given.values()
    )


def _expected(name: str, allowed: Mapping[str, Sequence[Any]], tools: Sequence[Mapping[str, Any]]) -> ExpectedCall:
    schemas = {tool["name"]: tool.get("parameters") or {} for tool in tools}
    # BFCL's first version numbers repeated calls, as `name_1` or `name 1`, and may leave out a name's module.
    for candidate in (name, re.sub(r"[_ ]\d+\Z", "", name)):
        namesakes = [each for each in schemas if _is_named(each, candidate) or _is_named(candidate, each)]
        found = (
            [candidate] if candidate in schemas else namesakes or [e for e in schemas if e.endswith(f".{candidate}")]
        )
        if len(found) == 1:
            return ExpectedCall(found[0], allowed, schemas[found[0]])
    raise ValueError(f"the reference calls {name!r:.80}, which is not among the sample's tools")


def _is_named(written: str, name: str) -> bool:
    """Servers allow no full stop in a function's name, and write an underscore for it."""
    return written in (name, name.replace(".", "_"))


def fault_of(calls: Sequence[Call], expected: Sequence[ExpectedCall] | None) -> Fault | None:
    """Return what is wrong with a reply's calls, or None if they are right."""
    if not expected:
        # BFCL takes a reply whose arguments it cannot read for one that makes no call.
        has_called = bool(calls) and all(isinstance(call["arguments"], Mapping) for call in calls)
        if expected is None:
            return None if has_called else Fault("function", "no function was called")
        return Fault("function", f"no call is right, and {_names(calls)} was called") if has_called else None
    if len(calls) != len(expected):
        wanted = ", ".join(each.name for each in expected)
        return Fault("function", f"the calls are of {_names(calls) or 'no function'}, and should be of {wanted}")
    unmatched = list(calls)
    for each in expected:
        faults = [each.fault(call) for call in unmatched]
        if None not in faults:
            return max(filter(None, faults), key=lambda fault: _KINDS.index(fault.kind))  # That of the closest call.
        del unmatched[faults.index(None)]
    return None


def _names(calls: Sequence[Call]) -> str:
    return ", ".join(str(call["name"]) for call in calls)[:200]


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:200]
