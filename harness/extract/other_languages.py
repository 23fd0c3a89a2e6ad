"""The code in a reply, where the task's `language` is not Python."""

import json
import re
from collections.abc import Collection, Sequence

from harness.extract.brace_program import MAX_CHARACTERS
from harness.extract.braces import Part, defined, joined, parts
from harness.extract.code import COUNTEREXAMPLE, CodeContext, fenced_by_tags
from harness.extract.fences import Piece, pieces

_SENTENCE = re.compile(r"(?:\*\*|#+ |\d+\. |- )|[^\s/*#][^;{}]*\s[^;{}]*[:.!]\**\s*$|[A-Z]\w*[:.!]\s*$")
_WITH = r"WITH\s++(?:RECURSIVE\s++)?\w++\s*+(?:\([^()]{0,400}\)\s*+)?AS\s*+\("
_QUERY = re.compile(rf"(?i)\bSELECT\s|\b{_WITH}")
_STATEMENT = re.compile(rf"(?i)(?:\s|--[^\n]*+)*+(?:SELECT\s|{_WITH})")
_STATEMENT_IN_CAPITALS = re.compile(rf"\b(?:(?:SELECT|INSERT|UPDATE|DELETE|DROP|ATTACH|CREATE)\s|{_WITH})")
_WHOLE_QUERY = re.compile(
    r"""(?: '[^']*+' | "[^"]*+" | --[^\n]*+ | \n\s*+\n(?=\s*+(?:SELECT|FROM|WHERE|[A-Z]*\ ?JOIN|[A-Z]+\ BY|UNION)\b)
          | [^;\n] | \n(?![ \t\r]*+\n|(?:This|The|Here|It|Note|Explanation)\b) )*+;?""",
    re.VERBOSE,
)
_MOST_BLOCKS = 50


def code(reply: str, context: CodeContext) -> str:
    """Return the last version of the solution, or the whole reply if it is a base model's plain continuation."""
    if context.language == "json" and _is_json(reply):
        return reply
    lead, *rest = pieces(fenced_by_tags(reply))
    blocks = _blocks([lead, *rest], context.labels)
    if context.language == "json":
        return _json(blocks, reply)
    if context.language == "sql":
        return _sql(blocks, lead.text if rest else reply, context.is_chat)
    is_continuation = context.continues_prompt and not context.is_chat and re.match(r"\s*?^[ \t}]", lead.text, re.M)
    if not blocks or (is_continuation and lead.text.strip()):
        return _without_prose(lead.text if rest else reply)
    return _solution(blocks, context)


def _blocks(reply: Sequence[Piece], labels: Collection[str]) -> list[str]:
    """Return the blocks in this language, or else those with no label, or else any. A counterexample is left out."""
    fenced = [number for number, piece in enumerate(reply) if piece.language is not None and piece.text.strip()]
    labelled = [number for number in fenced if reply[number].language in labels]
    chosen = (labelled or [number for number in fenced if not reply[number].language] or fenced)[-_MOST_BLOCKS:]
    return [reply[n].text for n in chosen if n == chosen[0] or not COUNTEREXAMPLE.search(reply[n - 1].text[-200:])]


def _solution(blocks: Sequence[str], context: CodeContext) -> str:
    """Return the last block that defines what the tests use, after what it needs from the others."""
    if sum(map(len, blocks)) > MAX_CHARACTERS:
        return blocks[-1]
    split = list(map(parts, blocks))
    if context.tests:
        wanted = set(re.findall(r"\b(\w+)\s*\(", context.tests)) - defined(parts(context.tests)) - {"main"}
        marks = [bool(_names_within(block) & wanted) for block in split]
    else:
        marks = [bool(re.search(r"\bmain\s*\(|\bstdin\b|readFileSync", block)) for block in blocks]
    main = max(range(len(blocks)), key=lambda n: (marks[n], n if marks[n] else len(blocks[n])))
    if not context.tests:
        return blocks[main]
    own, words = defined(split[main]), set(re.findall(r"\w+", blocks[main]))
    others = [part for number, block in enumerate(split) if number != main for part in block if not part.open_braces]
    imports = {part.code.strip(): part for part in others if re.match(r"\s*(?:import |#include|using )", part.code)}
    helpers = {part.name: part for part in others if part.name in words - own - _names_within(split[main])}
    borrowed = [Part(part.text + "\n", part.code) for part in (*imports.values(), *helpers.values())]
    return joined(borrowed) + blocks[main] if marks[main] else blocks[main]


def _names_within(block: list[Part]) -> set[str]:
    """Return what a block defines, with the methods of its classes."""
    classes = [part for part in block if "{" in part.code and re.match(r"[^({]*\b(?:class|struct)\b", part.code)]
    return defined(block).union(*(defined(parts(part.opened()[1])) for part in classes))


def _without_prose(text: str) -> str:
    """Drop the sentences before some code, and all from the first paragraph of prose outside its braces."""
    lines = text.splitlines(keepends=True)
    is_prose = [bool(_SENTENCE.match(line[:400])) for line in lines]
    first = next((number for number, line in enumerate(lines) if line.strip() and not is_prose[number]), 0)
    start = first if any(is_prose[:first]) else 0
    paragraphs = [n for n in range(start + 1, len(lines)) if is_prose[n] and not lines[n - 1].strip()]
    for end in paragraphs[:_MOST_BLOCKS] if len(text) <= MAX_CHARACTERS else ():
        if parts("".join(lines[start:end]))[-1].open_braces <= 0:
            return "".join(lines[start:end])
    return "".join(lines[start:])


def _sql(blocks: Sequence[str], lead: str, is_chat: bool) -> str:
    queries = list(filter(_STATEMENT.match, blocks)) or list(filter(_QUERY.search, blocks))
    is_continuation = not is_chat and re.match(r"\s*SELECT\b", lead)
    if queries and not is_continuation:
        return queries[-1].strip()
    # Capitals tell a query from a sentence such as "Select the names".
    opening = None if lead.lstrip().startswith("Select the ") else _STATEMENT.match(lead)
    found = opening or _STATEMENT_IN_CAPITALS.search(lead) or _QUERY.search(lead)
    if not found:
        return (blocks[-1] if blocks else lead).strip()
    text = lead[found.start() :]
    whole = _WHOLE_QUERY.match(text.partition("`")[0] if lead[: found.start()].endswith("`") else text)
    assert whole
    return whole[0].strip()


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _json(blocks: Sequence[str], reply: str) -> str:
    """Return the last block, or else the longest value in the prose. No part of a broken value is taken."""
    if blocks:
        return blocks[-1].strip()
    values, depth, start = [], 0, 0
    for match in re.finditer(r'"(?:\\.|[^"\\\n])*+"|[\[\]{}]', reply):
        if match[0] in "[{":
            start, depth = start if depth else match.start(), depth + 1
        elif match[0] in "]}" and depth:
            depth -= 1
            values += [] if depth else [reply[start : match.end()]]
    values += [reply[start:]] if depth else []
    return max(reversed(values), key=len, default=reply).strip()
