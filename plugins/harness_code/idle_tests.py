"""Finding tests that would give every program the same verdict."""

import ast
import warnings
from collections.abc import Iterator

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")
_RUNNERS = ("unittest.main", "pytest.main")
_LOOKUPS = {"globals", "locals", "vars", "dir"}


def fault(tests: str) -> str | None:
    """What is wrong with the tests, as the rest of a sentence about them."""
    if _ends_in_a_check(tests):
        return None
    try:
        module = _parse(tests)
    except (SyntaxError, ValueError) as error:
        return f"are not valid Python: {error}."
    executed = list(_executed(module))
    if any(isinstance(node, ast.Call) and ast.unparse(node.func) in _RUNNERS for node in executed):
        return "call a test runner, which would not find them. Use `assert`, or call each test."
    if not _checks_something(module, executed):
        return (
            "check nothing, so every program would pass. End them with a call such as `check(function)` "
            "or an `assert`, outside any `if __name__ == '__main__'`."
        )
    return None


def _ends_in_a_check(tests: str) -> bool:
    """The usual endings, known from the last statement alone: what precedes it can be megabytes of cases."""
    lines = tests.split("\n")
    start = next((place for place in reversed(range(len(lines))) if lines[place][:1].strip()), 0)
    try:
        executed = list(_executed(_parse("\n".join(lines[start:]))))
    except (SyntaxError, ValueError):
        return False
    called = {node.func.id for node in executed if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)}
    return any(isinstance(node, ast.Assert) for node in executed) or any(f"def {name}(" in tests for name in called)


def _parse(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code)


def _executed(module: ast.Module) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.If) and ast.unparse(node.test) in _MAIN_GUARDS:
            pending += node.orelse
        elif not isinstance(node, _DEFINITIONS):
            yield node
            pending += ast.iter_child_nodes(node)


def _checks_something(module: ast.Module, executed: list[ast.AST]) -> bool:
    if any(isinstance(node, ast.Assert | ast.Raise) for node in executed):
        return True
    defined = [node for node in module.body if isinstance(node, _DEFINITIONS)]
    used = {node.id for node in executed if isinstance(node, ast.Name)}
    if any("assert" in ast.unparse(node) for node in defined):
        calls = any(isinstance(node, ast.Call) for node in executed)
        return calls and not used.isdisjoint(_LOOKUPS | {node.name for node in defined})
    # Any other call may raise when the answer is wrong; a comparison that is dropped or printed does not.
    values = [node.value for node in executed if isinstance(node, ast.Expr)]
    return any(isinstance(value, ast.Call) and ast.unparse(value.func) != "print" for value in values)
