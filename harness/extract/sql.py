"""The SQL query in a reply."""

import contextlib
import json
import re
from collections.abc import Iterator, Sequence

_WITH = r"WITH\s++(?:RECURSIVE\s++)?\w++\s*+(?:\([^()]{0,400}\)\s*+)?AS\s*+\("
_QUERY = re.compile(rf"(?i)\bSELECT\s|\b{_WITH}")
_BARE = re.compile(rf"(?i)(?:\s|--[^\n]*+)*+(?:SELECT\s(?!the\s)|{_WITH})")
_IN_CAPITALS = re.compile(rf"\b(?:(?:SELECT|INSERT|UPDATE|DELETE|DROP|ATTACH|CREATE)\s|{_WITH})")
_FROM = re.compile(r"(?i)\bFROM\b")
_CLAUSE = r"(?:FROM|WHERE|(?:[A-Z]+\ ){0,2}JOIN|GROUP\ BY|ORDER\ BY|HAVING|LIMIT|UNION|INTERSECT|EXCEPT)\b"
# A statement ends at a semicolon, at a sentence, or at a blank line after which it does not go on.
_STATEMENT = re.compile(
    rf"""(?: '[^']*+' | "[^"]*+" | --[^\n]*+ | \)\s{{1,200}}+(?=SELECT\b) | \n\s{{0,200}}+(?={_CLAUSE})
           | [^;\n] | \n(?![ \t\r]*+\n|(?:This|The|Here|It|Note|Explanation)\b) )*+;?""",
    re.VERBOSE,
)
_WRAPPERS = {"`": "`", "**": "**", '"': '"', "<sql>": "</sql>", "<SQL>": "</SQL>", "[SQL]": "[/SQL]"}
_MOST_STATEMENTS = 50
_LONGEST = 60_000


def query(blocks: Sequence[str], lead: str, *, is_chat: bool) -> str:
    """Return a reply's last query, or a base model's first. ``lead`` is the text before its first block."""
    fenced = list(filter(_BARE.match, blocks)) or list(filter(_QUERY.search, blocks))
    is_continuation = not is_chat and _BARE.match(lead)
    if fenced and not is_continuation:
        return _last_whole(fenced).strip()
    if not (found := list(_statements(_unwrapped(lead)))):
        return (blocks[-1] if blocks else lead).strip()
    return found[0] if is_continuation else _last_whole(found)


def _last_whole(queries: Sequence[str]) -> str:
    """An explanation may quote a fragment, such as `SELECT name`, after the query."""
    return next(filter(_FROM.search, reversed(queries)), queries[-1])


def _unwrapped(text: str) -> str:
    """Return the query that a reply of JSON holds, or else the text."""
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(text)
        texts = value.values() if isinstance(value, dict) else [value]
        return _last_whole([each for each in texts if isinstance(each, str) and _BARE.match(each)] or [text])
    return text


def _statements(text: str) -> Iterator[str]:
    """Yield the statements in prose. After the first, a `SELECT` in the middle of a sentence is only a word."""
    found = _BARE.match(text) or _IN_CAPITALS.search(text) or _QUERY.search(text)
    for number in range(_MOST_STATEMENTS):
        if not found:
            return
        before, rest = text[max(0, found.start() - 20) : found.start()], text[found.start() :][:_LONGEST]
        opening = next((each for each in _WRAPPERS if before.rstrip("\n").endswith(each)), "")
        statement = _STATEMENT.match(rest.partition(_WRAPPERS[opening])[0] if opening else rest.lstrip())
        assert statement
        if not number or before.removesuffix(opening).rstrip(" *").endswith(("\n", ":")):
            yield statement[0].strip()
        found = _IN_CAPITALS.search(text, found.start() + max(1, statement.end()))
