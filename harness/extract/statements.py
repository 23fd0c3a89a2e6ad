"""A piece of Python as its top-level statements, each with the names that it binds and reads."""

import ast
import re
import warnings
from dataclasses import dataclass
from typing import Self

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_MAX_STATEMENTS = 1000
"""Code with more top-level statements than this is a reply that loops, and not a solution."""
_HEADER = "def _():\n"
_READS_INPUT = frozenset({"input", "stdin", "argv"})
_DEMONSTRATES = frozenset({"print", "pprint", "exit", "quit", "doctest", "unittest", "pytest", "timeit", "__name__"})
_OPENS_STDIN = re.compile(r"\b(?:open|os\.read)\((?:0\b|./dev/stdin)")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


@dataclass(frozen=True, eq=False)
class Statement:
    text: str
    """Its lines, with the comments and blank lines before them."""
    node: ast.stmt
    binds: frozenset[str]
    """The global names that it sets or changes."""
    reads: frozenset[str]
    is_body: bool = False
    """Whether it is the indented rest of a function that the prompt began."""

    @classmethod
    def of(cls, text: str, node: ast.stmt) -> Self:
        names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
        reads = {each.id for each in names if isinstance(each.ctx, ast.Load)}
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            local = {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
            local |= {each.id for each in names if isinstance(each.ctx, ast.Store)}
            reads -= local - {name for each in ast.walk(node) if isinstance(each, ast.Global) for name in each.names}
        reads |= {each.attr for each in ast.walk(node) if isinstance(each, ast.Attribute)} & _READS_INPUT
        reads |= {"stdin"} if _OPENS_STDIN.search(text) else set()
        return cls(text, node, frozenset(_bound(node)), frozenset(reads))

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _DEFINITIONS)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_stub(self) -> bool:
        """Whether it is a function that does nothing, such as a signature quoted from the prompt."""
        return isinstance(self.node, ast.FunctionDef) and all(map(_does_nothing, self.node.body))

    @property
    def changes(self) -> set[str]:
        """The global names whose objects a function changes when it is called."""
        inner = {name for statement in getattr(self.node, "body", ()) for name in _bound(statement)}
        return inner & self.reads | {n for e in ast.walk(self.node) if isinstance(e, ast.Global) for n in e.names}

    @property
    def reads_input(self) -> bool:
        return bool(self.reads & _READS_INPUT)

    @property
    def shows_or_checks(self) -> bool:
        """Whether it prints, asserts or starts a test runner."""
        return bool(self.reads & _DEMONSTRATES) or any(isinstance(each, ast.Assert) for each in ast.walk(self.node))


def is_python(code: str) -> bool:
    """Return whether `statements` would give any list. This is several times as quick."""
    return _nodes(_HEADER + code if starts_indented(code) else code) is not None


def _nodes(source: str) -> list[ast.stmt] | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return nodes if len(nodes) <= _MAX_STATEMENTS else None


def statements(code: str) -> list[Statement] | None:
    """Return the top-level statements of some code, or None if it is not Python. The code may start indented."""
    is_body = starts_indented(code)
    source = _HEADER + code if is_body else code
    if (nodes := _nodes(source)) is None:
        return None
    lines, start = _LINE.findall(source), int(is_body)
    found: list[Statement] = []
    for node, following in zip(nodes, [*nodes[1:], None], strict=True) if nodes else ():
        end = node.end_lineno or node.lineno
        shares_a_line = node.lineno <= start or (following is not None and following.lineno == end)
        is_first_body = is_body and not found
        text = ast.unparse(node) if shares_a_line and not is_first_body else "".join(lines[start:end])
        statement = Statement.of(text if text.endswith("\n") else text + "\n", node)
        found.append(
            Statement(statement.text, node, frozenset(), statement.reads, True) if is_first_body else statement
        )
        start = end
    return found


def starts_indented(code: str) -> bool:
    """Return whether the first line that is neither blank nor a comment is indented."""
    return bool(re.match(r"(?:[ \t\r]*+(?:#[^\n]*+)?\n)*+[ \t]+\S", code))


def _does_nothing(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.Return):
        return node.value is None or (isinstance(node.value, ast.Constant) and node.value.value is None)
    return isinstance(node, ast.Pass)


def _bound(node: ast.stmt) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    names = set()
    for each in ast.walk(node):
        if isinstance(each, ast.alias):
            names.add(each.asname or each.name.partition(".")[0])
        elif isinstance(each, _DEFINITIONS):
            names.add(each.name)
        elif isinstance(each, ast.Name | ast.Subscript | ast.Attribute) and isinstance(each.ctx, ast.Store):
            names.add(_root(each))
        elif isinstance(each, ast.Expr) and isinstance(each.value, ast.Call):
            # A method that is called for its effect, as in `table.append(1)`, changes its object.
            names.add(_root(each.value.func) if isinstance(each.value.func, ast.Attribute) else "")
    return names - {""}


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
