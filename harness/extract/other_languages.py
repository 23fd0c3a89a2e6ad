"""The code in a reply, where the task's `language` is not Python."""

import re
from collections.abc import Collection, Sequence

from harness.extract.brace_program import MAX_CHARACTERS
from harness.extract.braces import Part, defined, parts
from harness.extract.code import COUNTEREXAMPLE, CodeContext, fenced_by_tags
from harness.extract.fences import Piece, pieces
from harness.extract.json_value import is_json, json_value
from harness.extract.sql import query

_SENTENCE = re.compile(r"(?:\*\*|#+ |\d+\. |- )|[^\s/*#][^;{}]*\s[^;{}]*[:.!]\**\s*$|[A-Z]\w*[:.!]\s*$")
_IMPORT = re.compile(r"\s*(?:import [\w.* ]+;|#include\s*<|using )")
_NO_IMPLEMENTATION = re.compile(r"[^{]*+\{[\s.]*+\}|[^={]*+=\s*+require\(")
_MOST_BLOCKS = 50


def code(reply: str, context: CodeContext) -> str:
    """Return the last version of the solution, or the whole reply if it is a base model's plain continuation."""
    if context.language == "json" and is_json(reply):
        return reply
    lead, *rest = pieces(fenced_by_tags(reply))
    blocks = _blocks([lead, *rest], context.labels)
    if context.language == "json":
        return json_value(blocks, reply)
    if context.language == "sql":
        return query(blocks, lead.text if rest else reply, is_chat=context.is_chat)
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
        marks = [bool(_implemented(block) & wanted) for block in split]
    else:
        marks = [bool(re.search(r"\bmain\s*\(|\bstdin\b|readFileSync", block)) for block in blocks]
    main = max(range(len(blocks)), key=lambda n: (marks[n], n if marks[n] else len(blocks[n])))
    if not (context.tests and marks[main]):
        return blocks[main]
    # A later block's imports are those of a test or an example.
    imports = {part.code.strip(): part for block in split[:main] for part in block if _IMPORT.match(part.code)}
    missing = set(re.findall(r"\w+", blocks[main])) - _implemented(split[main]) - defined(split[main])
    helpers = {part.name: part for block in split for part in block if part.is_whole and part.name in missing}
    return "".join(part.text + "\n" for part in (*imports.values(), *helpers.values())) + blocks[main]


def _implemented(block: list[Part]) -> set[str]:
    """Return what a block defines, with the methods of its classes. An empty body or a `require` does not count."""
    classes = [part for part in block if "{" in part.code and re.match(r"[^({]*\b(?:class|struct)\b", part.code)]
    members = [member for part in classes for member in parts(part.opened()[1])]
    return defined([part for part in (*block, *members) if not _NO_IMPLEMENTATION.match(part.code)])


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
