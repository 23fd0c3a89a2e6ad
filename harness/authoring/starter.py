"""`plugin new`: a package that works as it is, from the files in `starters/`."""

import keyword
import re
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from string import Template

from harness.api.errors import InputError
from harness.registry import KINDS, registry
from harness.result.write import check_writable

_TRY = {
    "metric": "harness score --outputs outputs.txt --references references.txt --metric {name}",
    "model": "harness run demo_arithmetic --model {name}:any",
    "reader": "harness list readers",
    "task": "harness run {name} --model hf:distilbert/distilgpt2",
}


def write_starter(name: str, kind: str, parent: Path) -> tuple[Path, str]:
    """Write a starter package, and return its folder and a command with which to try it."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name) or len(name) > 60:
        raise InputError(f"{name!r} cannot name a plugin. Use small letters, digits and underscores, as in my_metric.")
    if name in {*(each.name for each in registry().plugins), *(taken for k in KINDS for taken in registry().names(k))}:
        raise InputError(f"the name {name!r} is taken by an installed plugin. Choose another.")
    if (folder := parent / name).exists():
        raise InputError(f"{folder} exists already. Choose another name, or another place with --out.")
    check_writable(folder)
    word = name.replace("-", "_")
    # Unlike the folder's name, which Python would import first from beside it.
    package = f"{word}_plugin"
    function = f"{word}_" if keyword.iskeyword(word) or word in ("harness", "len", "set") else word
    values = {
        "name": name,
        "package": package,
        "function": function,
        "kind": kind,
        "version": version("metric-harness"),
    }
    for source in (
        file for part in ("common", kind) for file in (files("harness.authoring") / "starters" / part).iterdir()
    ):
        target = folder / source.name.removesuffix(".txt").replace("package--", f"{package}/").replace(
            "tests--", "tests/"
        )
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(source.read_text(encoding="utf-8")).substitute(values), encoding="utf-8")
    return folder, _TRY[kind].format(name=name)
