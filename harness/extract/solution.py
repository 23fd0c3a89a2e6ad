"""One solution from a reply's blocks of Python: the last version, with what it needs and with no demonstration."""

import ast
from collections.abc import Collection, Iterable, Sequence

from harness.extract.statements import Statement

Block = Sequence[Statement]


def defined(block: Block) -> set[str]:
    """Return the functions and classes that a block really defines, by `def`, `class` or `lambda`."""
    return {
        name
        for each in block
        if (each.is_definition and not each.is_stub) or isinstance(getattr(each.node, "value", None), ast.Lambda)
        for name in each.binds
    }


def assembled(blocks: Sequence[Block], main: int, tested: Collection[str]) -> list[Statement]:
    """Return the main block's statements, between those of the other blocks that it needs.

    ``tested`` holds the names that the tests use. If the blocks define none of them, the code is a whole program,
    which may read its input and print, and nothing is taken for a demonstration.
    """
    everything = [statement for block in blocks for statement in block]
    entries = {name for block in blocks for name in defined(block) if name in tested}
    if entries or any(each.is_body for each in blocks[main]):
        demonstration = _demonstration(everything, entries, tested)
        blocks = [[each for each in block if each not in demonstration] for block in blocks]
    own = list(blocks[main])
    bound = {name for each in own if not each.is_stub for name in each.binds}
    # A later block may correct one function of the main block.
    corrections = [
        each for block in blocks[main + 1 :] for each in block if each.is_definition and defined([each]) & bound
    ]
    wanted = entries.union(*(each.reads for each in own + corrections))
    borrowed = _providers([block for number, block in enumerate(blocks) if number != main], wanted, bound)
    first = [each for each in everything if each in borrowed and each not in corrections]
    own = [each for each in own if not (each.is_stub and any(each.binds & other.binds for other in first))]
    # A body must follow the prompt directly. It finds the names that are bound after it when it is called.
    return own + first + corrections if own and own[0].is_body else first + own + corrections


def _providers(blocks: Sequence[Block], wanted: set[str], bound: set[str]) -> set[Statement]:
    """Return the statements that bind the wanted names, and those that these read, from the last block to do so."""
    latest: dict[str, list[Statement]] = {}
    for block in blocks:
        own: dict[str, list[Statement]] = {}
        for statement in (each for each in block if not each.is_stub):
            for name in statement.binds:
                own.setdefault(name, []).append(statement)
        latest |= own
    found: set[Statement] = set()
    pending, seen = [*wanted, "*"], set(bound)
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            found.update(latest.get(name, ()))
            pending += [read for each in latest.get(name, ()) for read in each.reads]
    return found


def _demonstration(statements: Sequence[Statement], entries: set[str], tested: Collection[str]) -> set[Statement]:
    """Return the statements that only try the solution out: they read input, print, assert, or call it."""
    definitions = [each for each in statements if each.is_definition]
    needed = _reachable(entries.union(*(each.reads for each in statements if each.is_body)), definitions)
    # Calling one of these tries the solution out, even through a `main` or a test of the model's own.
    trials = set(entries)
    for each in definitions:
        is_set_up = each.binds & needed or each.changes & needed
        if not is_set_up and (each.reads & trials or each.reads_input or each.shows_or_checks):
            trials |= each.binds
    found, dropped_names = set(), set[str]()
    for each in statements:
        if each.is_definition and not (each.reads & {"unittest", "pytest"} and not each.binds & needed):
            continue
        if each.is_body or (each.is_import and "pytest" not in each.binds):
            continue
        is_trial = each.is_import or each.shows_or_checks or each.reads & trials
        is_needed = each.binds & needed or (each.binds & {*tested} and not each.shows_or_checks and _is_alias(each))
        if each.reads_input or each.reads & dropped_names or (is_trial and not is_needed):
            found.add(each)
            dropped_names |= each.binds - needed
    return found


def _is_alias(statement: Statement) -> bool:
    """Return whether it gives a function another name, or makes an object of a class, with no arguments."""
    value = getattr(statement.node, "value", None)
    is_plain_call = isinstance(value, ast.Call) and not value.args and isinstance(value.func, ast.Name)
    return isinstance(statement.node, ast.Assign) and (is_plain_call or isinstance(value, ast.Name | ast.Attribute))


def _reachable(names: Iterable[str], definitions: Sequence[Statement]) -> set[str]:
    reads: dict[str, set[str]] = {}
    for each in definitions:
        for name in each.binds:
            reads.setdefault(name, set()).update(each.reads)
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += reads.get(name, ())
    return found
