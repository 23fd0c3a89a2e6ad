"""Whether two queries gave the same answer, by the rules of Spider's test-suite grader (Zhong et al., 2020)."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

Table = Sequence[Sequence[Hashable]]

_QUOTED = r"""'[^']*+'? | "[^"]*+"? | `[^`]*+`? | \[[^\]]*+\]? | --[^\n]*+ | /\*.*?(?:\*/|\Z)"""
_DISTINCT = re.compile(rf"({_QUOTED} | \bDISTINCT\s++FROM\b) | \bDISTINCT\b", re.IGNORECASE | re.VERBOSE | re.DOTALL)
_ORDER_BY = re.compile(rf"{_QUOTED} | (\bORDER\s++BY\b)", re.IGNORECASE | re.VERBOSE | re.DOTALL)


def without_distinct(query: str) -> str:
    return _DISTINCT.sub(lambda match: match[1] or "", query)


def is_ordered(query: str) -> bool:
    """Return whether the rows' order counts, which it does if the query has `ORDER BY` anywhere."""
    return any(_ORDER_BY.findall(query))


def difference(actual: Table, expected: Table, *, is_ordered: bool) -> str | None:
    """Say how two results differ. Rows are a bag unless they are ordered, and columns may come in any order."""
    if len(actual) != len(expected):
        return f"it gives {'more' if len(actual) > len(expected) else len(actual)} rows, and not {len(expected)}"
    if not expected:
        return None
    if len(actual[0]) != len(expected[0]):
        return f"it gives {len(actual[0])} columns, and not {len(expected[0])}"
    ours, theirs = Counter(zip(*actual, strict=True)), list(zip(*expected, strict=True))
    if ours == Counter(theirs):
        return None
    # This cheap test spares the search nearly all of its worst cases, which take factorial time.
    bags = [(_bags(table), _bags(zip(*table, strict=True))) for table in (actual, expected)]
    if bags[0] != bags[1] or not _can_be_arranged(ours, theirs):
        return "its rows have other values"
    return "its rows are in another order" if is_ordered else None


def _bags(lines: Iterable[Sequence[Hashable]]) -> Counter[frozenset[tuple[Hashable, int]]]:
    """Return some rows or columns with no order, either among them or within each."""
    return Counter(frozenset(Counter(line).items()) for line in lines)


def _can_be_arranged(unused: Counter[tuple[Hashable, ...]], wanted: Sequence[tuple[Hashable, ...]]) -> bool:
    """Search for an order of the columns that gives the wanted bag of rows, one column at a time."""
    # Each row so far is kept as a number, which equal beginnings share on both sides.
    start = [0] * len(wanted[0])
    pending = [(0, unused, start, start)]
    while pending:
        place, left, ours, theirs = pending.pop()
        if place == len(wanted):
            return True
        numbers: dict[tuple[int, Hashable], int] = {}
        goal = [numbers.setdefault(pair, len(numbers)) for pair in zip(theirs, wanted[place], strict=True)]
        counts = Counter(goal)
        for column in left:
            tried = [numbers.get(pair, -1) for pair in zip(ours, column, strict=True)]
            if Counter(tried) == counts:
                pending.append((place + 1, left - Counter([column]), tried, goal))
    return False
