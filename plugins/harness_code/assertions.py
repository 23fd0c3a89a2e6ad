"""Finds what a task's tests assert, as far as their syntax shows it."""

import ast
import builtins
import warnings

_FAILING_CALLS = ("fail", "exit", "quit")


def parse(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code)


def end_in_a_comparison(tests: str) -> bool:
    """Return whether the last line is `assert f(...) == VALUE`, which no stub passes, and nothing can bypass it."""
    before, _, last = tests.rstrip().rpartition("\n")
    if not last.startswith("assert ") or "exit" in before.lower() or "quit" in before:
        return False
    try:
        match parse(last).body:
            case [ast.Assert(ast.Compare(ast.Call(ast.Name(name)), [ast.Eq()], [expected]))]:
                setup = "\n".join(line for line in before.split("\n") if not line.startswith("assert "))
                is_the_tests_own = name in setup or "import *" in setup or name in vars(builtins)
                return not is_the_tests_own and ast.literal_eval(expected) is not None
    except (SyntaxError, ValueError, TypeError):
        pass
    return False


def falsified(tests: str) -> str:
    """Return the tests with every check made to fail. What still passes them has met no check that counts."""
    return ast.unparse(_Falsifier().visit(parse(tests)))


class _Falsifier(ast.NodeTransformer):
    def visit_Assert(self, node: ast.AST) -> ast.AST:
        return ast.Assert(ast.Constant(False))

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        return self.visit_Assert(node) if _called(node).startswith("assert") else node

    def visit_If(self, node: ast.If) -> ast.AST:
        if any(map(_fails, node.body)):
            node.test = ast.Constant(True)
        elif any(map(_fails, node.orelse)):
            node.test = ast.Constant(False)
        return self.generic_visit(node)


def _fails(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Raise) or _called(statement) in _FAILING_CALLS


def _called(statement: ast.stmt) -> str:
    """Return the last part of the name that the statement calls, if it is a call."""
    match statement:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name
    return ""
