"""The public surface as JSON data. At a release, `python tests/support/surface.py` prints the file that pins it."""

import inspect
import json
import re

import click
from pydantic import BaseModel

import harness
import harness_hf
from harness.api import hooks
from harness.api.options import options_type
from harness.cli import main
from harness.registry import KINDS, registry
from harness.spec import rated, schema


def _parameters(function):
    """Each parameter as `name`, `*name` if it is passed by keyword alone, and with `=default` if it has one."""
    marks = {"KEYWORD_ONLY": "*", "VAR_POSITIONAL": "...", "VAR_KEYWORD": "**"}
    return [
        marks.get(each.kind.name, "") + each.name + ("" if each.default is each.empty else f"={each.default!r}")
        for each in inspect.signature(function).parameters.values()
    ]


def _members(name, kind):
    """The attributes that the project's own classes define, and the parameters of those that can be called."""
    for base in reversed([each for each in kind.__mro__ if each.__module__.startswith("harness")]):
        for member in (*vars(base).get("__annotations__", ()), *vars(base)):
            is_constructor = member == "__init__" and not getattr(kind, "_is_protocol", False)
            if is_constructor or not (member.startswith("_") or member in dir(BaseModel)):
                value = getattr(kind, member, None)
                yield f"{name}.{member}", _parameters(value) if inspect.isroutine(value) else None


def _python_names():
    for module in (harness, harness_hf):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path, _parameters(value) if inspect.isfunction(value) else None
            yield from _members(path, value) if inspect.isclass(value) else ()
    yield from ((f"hook {name}", _parameters(hook)) for name, hook in vars(hooks).items() if re.match("harness_", name))


def _flags(path, command):
    yield path
    for parameter in command.params:
        for spelling in parameter.opts:
            yield f"{path} {spelling}"
            if isinstance(parameter.type, click.Choice):
                yield from (f"{path} {spelling} {choice}" for choice in parameter.type.choices)
    for name, inner in getattr(command, "commands", {}).items():
        yield from _flags(f"{path} {name}", inner)


def _plugin_names():
    for kind in KINDS:
        for entry in registry().entries(kind):
            yield (name := f"{kind} {entry.record.name}")
            if kind in ("metrics", "models", "recipes"):
                fields = options_type(entry.load()).model_fields
                yield from (f"{name} {field.alias or option}" for option, field in fields.items())


def _file_keys():
    for module in (schema, rated):
        for name, kind in vars(module).items():
            if inspect.isclass(kind) and issubclass(kind, schema.Spec) and kind.__module__ == module.__name__:
                yield from (f"key {name}.{key}" for key in kind.model_fields)


def surface():
    """Each public name, with its parameters if it can be called."""
    return dict(_python_names()) | dict.fromkeys([*_flags("harness", main), *_plugin_names(), *_file_keys()])


if __name__ == "__main__":
    print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(each)}" for name, each in surface().items()) + "\n}")
