"""Finds what a task's tests assert, as far as their syntax shows it."""

import ast
import builtins
import re
import warnings

_FAILING_CALLS = ("fail", "exit", "quit")
_BYPASS = re.compile(r"(?i)exit|quit|yield")
_LONGEST_PARSED = 20_000


def parse(code: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(code)


def end_in_a_comparison(tests: str) -> bool:
    """Return whether the last line is `assert f(...) == VALUE`, which no stub passes, and nothing can bypass it."""
    before, _, last = tests.rstrip().rpartition("\n")
    if not last.startswith("assert ") or "exit" in before.lower() or "quit" in before:
        return False
    try:
        if len(statements := parse(last).body) == 1 and (name := _compared_function(statements[0])):
            setup = "\n".join(line for line in before.split("\n") if not line.startswith("assert "))
            return _is_the_programs(name, setup)
    except (SyntaxError, ValueError, TypeError):
        pass
    return False


def call_a_check_that_compares(tests: str) -> bool:
    """Return whether they have HumanEval's form: `check(f)`, which cannot bypass `assert candidate(...) == VALUE`."""
    if len(tests) > _LONGEST_PARSED or _BYPASS.search(tests):
        return False
    try:
        match parse(tests).body:
            case [
                *setup,
                ast.FunctionDef("check", ast.arguments(args=[ast.arg(candidate)]), body, []),
                ast.Expr(ast.Call(ast.Name("check"), [ast.Name(name)])),
            ]:
                first = next((each for each in body if not _is_trivially_true(each)), None)
                is_the_programs = name != "check" and _is_the_programs(name, "\n".join(map(ast.unparse, setup)))
                return is_the_programs and _compared_function(first) == candidate
    except (SyntaxError, ValueError, TypeError):
        pass
    return False


def _is_the_programs(name: str, setup: str) -> bool:
    """Return whether a name can come only from the program, and not from the tests' set-up or from Python."""
    return not (name in setup or "import *" in setup or name in vars(builtins))


def _is_trivially_true(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assert) and isinstance(statement.test, ast.Constant) and bool(statement.test.value)


def _compared_function(statement: ast.stmt | None) -> str | None:
    """Return the f of `assert f(...) == VALUE`. A VALUE that is no literal raises `ValueError`."""
    match statement:
        case ast.Assert(ast.Compare(ast.Call(ast.Name(name)), [ast.Eq()], [expected])):
            return None if ast.literal_eval(expected) is None else name
    return None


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
