"""A hash of the Python files that a task's functions come from, so that editing one changes the task's signature."""

import ast
import functools
import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def source_hash(function: Any) -> str | None:
    """Cover the function's file, and the task files that it imports. Libraries count by their versions instead."""
    file = _file_of(getattr(function, "__module__", ""))
    return _hash_with_imports(file) if file else None


def _file_of(module: str) -> Path | None:
    name = getattr(sys.modules.get(module), "__file__", None)
    file = Path(name).resolve() if name and name.endswith(".py") else None
    return file if file and _is_task_code(file) else None


def _is_task_code(file: Path) -> bool:
    package = Path(str(sys.modules["lm_eval"].__file__)).resolve().parent
    if file.is_relative_to(package):
        return file.parent.is_relative_to(package / "tasks") and file.parent != package / "tasks"
    is_library = {"site-packages", "dist-packages"} & set(file.parts) or file.is_relative_to(Path(ast.__file__).parent)
    return not is_library


@functools.cache
def _hash_with_imports(file: Path) -> str:
    found, pending = {file}, [file]
    while pending:
        new = set(_imported_by(pending.pop())) - found
        found |= new
        pending += new
    hashes = sorted(hashlib.sha256(each.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for each in found)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def _imported_by(file: Path) -> Iterator[Path]:
    """Yield the files of its imports. One inside a function may not have run yet, so its folder is searched too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names = [node.module or "", *(f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for name in filter(None, names):
            beside = file.parent / f"{name.replace('.', '/')}.py"
            yield from filter(None, [beside if beside.is_file() else _file_of(name)])
