"""Reads what the syntax of a task's tests says about their `test_` functions and `Test` classes."""

import ast
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef

_PYTEST_FIXTURES = {"capfd", "caplog", "capsys", "monkeypatch", "recwarn", "request", "subtests", "tmp_path", "tmpdir"}
_LOOKUPS = {"globals", "locals", "vars", "dir", "getattr", "getmembers"}


class Outline:
    def __init__(self, tree: ast.Module) -> None:
        nodes = list(ast.walk(tree))
        self._used = {node.id for node in nodes if isinstance(node, ast.Name)}
        self._used |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        imported = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
        imported += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        self.uses_pytest = "pytest" in imported
        self._fixtures = _PYTEST_FIXTURES | {n.name for n in nodes if isinstance(n, Function) and n.decorator_list}
        self._fixtures |= {n.value for n in nodes if isinstance(n, ast.Constant) and self.uses_pytest}  # type: ignore[misc]
        self.names: set[str] = set()
        """Holds the qualified names of the tests that can be run."""
        self.without_arguments: list[tuple[Function, bool]] = []
        """Lists each test that needs no argument, and whether it is a method."""
        self.unreachable: list[str] = []
        """Lists the `test_` functions that nothing calls and that no runner could."""
        for node in _definitions(tree):
            if isinstance(node, Function):
                self._add(node, None)
            else:
                for method in _definitions(node):
                    if isinstance(method, Function):
                        self._add(method, node)

    def _add(self, function: Function, owner: ast.ClassDef | None) -> None:
        if not function.name.startswith("test"):
            return
        name = f"{owner.name}.{function.name}" if owner else function.name
        is_method = bool(owner) and "staticmethod" not in map(ast.unparse, function.decorator_list)
        required = set(_required(function.args)[is_method:])
        yields = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in _own_nodes(function))
        if not required and not yields:
            self.names.add(name)
            self.without_arguments.append((function, is_method))
        elif function.name in self._used:
            return  # It is a helper.
        elif function.decorator_list or (owner and owner.decorator_list):
            self.names.add(name)
        elif required <= self._fixtures and not yields:
            self.names.add(name)
            self.uses_pytest = True
        elif function.name.startswith("test_") and self._used.isdisjoint(_LOOKUPS):
            self.unreachable.append(name)


def _definitions(scope: ast.AST) -> Iterator[Function | ast.ClassDef]:
    return (node for node in _own_nodes(scope) if isinstance(node, Function | ast.ClassDef))


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Yield the nodes of a module, class or function, but none from inside a definition that it holds."""
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, Function | ast.ClassDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)


def _required(parameters: ast.arguments) -> list[str]:
    positional = [*parameters.posonlyargs, *parameters.args]
    keywords = zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True)
    required = positional[: len(positional) - len(parameters.defaults)]
    return [parameter.arg for parameter in (*required, *(keyword for keyword, default in keywords if default is None))]


def track_calls(function: Function, is_method: bool, tracker: str) -> None:
    """Put the function's body under `with TRACKER(name, self)`, which unlike a decorator leaves its signature alone."""
    positional = [*function.args.posonlyargs, *function.args.args]
    instance = positional[0].arg if is_method and positional else None
    (block,) = ast.parse(f"with {tracker}({function.name!r}, {instance}): pass").body
    for node in ast.walk(block):
        ast.copy_location(node, function.body[0])
    assert isinstance(block, ast.With)
    block.body, function.body = function.body, [block]
