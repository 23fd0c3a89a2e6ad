"""BFCL's rules for a reply's calls: each expected call is made once, in any order, and no other is."""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from harness_tools.values import OPTIONAL, argument_fault

Call = Mapping[str, Any]
ANY_CALL = "any"
"""The reference of a sample for which every call is right, and making none is wrong."""
_KINDS = ("function", "parameter", "type", "value")


class Fault(NamedTuple):
    kind: Literal["function", "parameter", "type", "value"]
    message: Callable[[], str]
    """It is worded only if it is shown. Most faults merely say that a call is not the one that is looked for."""


class ExpectedCall(NamedTuple):
    name: str
    allowed: Mapping[str, Sequence[Any]]
    """The allowed values of each parameter."""
    schema: Mapping[str, Any]
    """The `parameters` of the function that the model was offered."""

    def fault(self, call: Call) -> Fault | None:
        name, allowed, arguments = self.name, self.allowed, call["arguments"]
        if not _is_named(call["name"], name):
            return Fault("function", lambda: f"{name} was not called")
        if not isinstance(arguments, dict):
            return Fault("parameter", lambda: f"the arguments of {name} are not a JSON object: {_shown(arguments)}")
        properties, required = self.schema.get("properties") or {}, self.schema.get("required") or ()
        for key in (*required, *allowed):
            if key not in arguments and (key in required or OPTIONAL not in allowed[key]):
                return Fault("parameter", partial("{} lacks the parameter {}".format, name, key))
        for key in arguments:
            # A function that is offered with no properties leaves it to the reference to say which there are.
            if key not in allowed or (properties and key not in properties):
                return Fault("parameter", partial("{} should not be given the parameter {:.80}".format, name, key))
        for key, value in arguments.items():
            if kind := argument_fault(value, properties.get(key), allowed[key]):
                return Fault(kind, partial(self._wrong_argument, kind, key, value))
        return None

    def _wrong_argument(self, kind: str, key: str, value: object) -> str:
        allowed = _shown([each for each in self.allowed[key] if each != OPTIONAL])
        problem = "is of the wrong type" if kind == "type" else "is not an allowed value"
        return f"{self.name}: {key}={_shown(value)} {problem}. Allowed: {allowed}"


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
    schemas = {tool["name"]: tool.get("parameters") or {} for tool in tools}
    named = [
        (name if name in schemas else _offered(name, schemas), own) for each in listed for name, own in each.items()
    ]
    return [ExpectedCall(name, allowed, schemas[name]) for name, allowed in named]


def _is_a_call(given: object) -> bool:
    return isinstance(given, dict) and all(
        isinstance(own, dict) and {list}.issuperset(map(type, own.values())) for own in given.values()
    )


def _offered(name: str, offered: Collection[str]) -> str:
    """Return the function that a reference means by a name that is not quite its own."""
    # BFCL's first version numbers repeated calls, as `name_1` or `name 1`, and may leave out a name's module.
    for candidate in (name, re.sub(r"[_ ]\d+\Z", "", name)):
        namesakes = [each for each in offered if _is_named(each, candidate) or _is_named(candidate, each)]
        if len(found := namesakes or [each for each in offered if each.endswith(f".{candidate}")]) == 1:
            return found[0]
    raise ValueError(f"the reference calls {name!r:.80}, which is not among the sample's tools")


def _is_named(written: str, name: str) -> bool:
    """Servers allow no full stop in a function's name, and write an underscore for it."""
    return written in (name, name.replace(".", "_"))


def fault_of(calls: Sequence[Call], expected: Sequence[ExpectedCall] | None) -> Fault | None:
    """Return what is wrong with a reply's calls, or None if they are right."""
    if not expected:
        # BFCL takes a reply whose arguments it cannot read for one that makes no call.
        has_called = bool(calls) and all(isinstance(call["arguments"], dict) for call in calls)
        if expected is None:
            return None if has_called else Fault("function", lambda: "no function was called")
        return Fault("function", lambda: f"no call is right, and {_names(calls)} was called") if has_called else None
    if len(calls) != len(expected):
        wanted = ", ".join(each.name for each in expected)
        return Fault(
            "function", lambda: f"the calls are of {_names(calls) or 'no function'}, and should be of {wanted}"
        )
    unmatched = list(calls)
    for each in expected:
        faults = []
        for call in unmatched:
            if not (fault := each.fault(call)):
                break
            faults.append(fault)
        else:
            return max(faults, key=lambda fault: _KINDS.index(fault.kind))  # That of the closest call.
        del unmatched[len(faults)]
    return None


def _names(calls: Sequence[Call]) -> str:
    return ", ".join(str(call["name"]) for call in calls)[:200]


def _shown(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)[:200]
