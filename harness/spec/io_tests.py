"""A sample's `io_tests`, checked and turned into texts."""

import json
from collections.abc import Mapping
from typing import Any

from harness.api.errors import InputError
from harness.extract.json_value import is_json
from harness.spec.templates import as_text

EXAMPLE = "{input, output}"


def io_test(given: Mapping[str, Any], *, is_call: bool) -> dict[str, str]:
    """Return a test as two texts. For a call, each line of the input is an argument, and all are JSON."""
    keys = {str(key).lower(): key for key in given}
    if "input" not in keys or "output" not in keys:
        raise InputError(f"each test needs an `input` and an `output`, but one has the keys {list(given)!r:.80}.")
    arguments, expected = given[keys["input"]], given[keys["output"]]
    if is_call and isinstance(arguments, list):
        return {"input": "\n".join(map(json.dumps, arguments)), "output": json.dumps(expected)}
    test = {"input": as_text(arguments), "output": as_text(expected)}
    for text in (*filter(str.strip, test["input"].split("\n")), test["output"]) if is_call else ():
        if not is_json(text):
            raise InputError(
                f"with an `entry_point`, each line of a test's input is an argument as JSON, and so is its output; "
                f"{text!r:.80} is not JSON. For standard input and output, delete `entry_point`."
            )
    return test
