"""The code in a reply. A base model's plain continuation stays as it is, as the official graders run it."""

import ast
import functools
import keyword
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.extract.fences import PYTHON, Piece, pieces
from harness.extract.solution import assembled, defined
from harness.extract.statements import Statement, is_python, starts_indented, statements

_MAX_CHARACTERS = 60_000
"""The most characters of Python that are parsed in one reply. Code past this limit is taken as it stands."""
_NOT_CODE = frozenset(
    {"bash", "sh", "shell", "zsh", "console", "cmd", "text", "txt", "plaintext", "output", "markdown", "md", "pycon"}
)
_PROSE = re.compile(
    rf"""
    (?!(?:{"|".join(keyword.kwlist)}|match|case)\b)
    (?![\w.]+(?:,\ ?[\w.]+)*(?::[^=]+?)?\ ?[-+*/|&]?=)   # an assignment
    (?: \*\*|[-*>]\ |\d+[.)]\ |`|[^\x00-\x7f]|---
      | [^\W\d][\w'’-]*(?:[,:!.]?\ +[\w`*"'$]|[:!.]\s*$) )
    """,
    re.VERBOSE,
)
_DEFINITION = re.compile(r"(?m)^(?:async def|def|class) ")
COUNTEREXAMPLE = re.compile(
    r"(?i)(?:\A|[.!\n])(?![^.!\n]*\b(?:fix|correct|improv|updat|revis))[^.!\n]*"
    r"\b(?:common (?:mistake|error|bug)|(?:original|buggy|incorrect|wrong|broken) (?:code|version|implementation))"
    r"[^.!\n]*:[*\s]*\Z"
)
# Some models, such as Code Llama, put tags round their code in place of a fence.
_TAGS: tuple[tuple[str, str], ...] = (
    ("[PYTHON]", "[/PYTHON]"),
    ("[BEGIN]", "[DONE]"),
    ("\\begin{code}", "\\end{code}"),
)
_TAGS += tuple((f"<{name}>", f"</{name}>") for name in ("code", "answer", "solution"))
_FUTURE_IMPORT = re.compile(r"(?m)^from __future__ import [\w, ]+(?:#.*)?(?:\r?\n|\Z)")


@dataclass(frozen=True)
class CodeContext:
    """The facts from the task and the model about the code that a reply should hold."""

    tests: str = ""
    entry_point: str | None = None
    continues_prompt: bool = False
    """Whether the task's program puts the start of a function before the output."""
    is_chat: bool = False
    """Whether the reply is a chat turn, and so is known not to be a plain continuation."""
    language: str | None = None
    """The task's language, or None for Python."""
    labels: Collection[str] = ()
    """The names that a fence may give that language."""


class _Block(NamedTuple):
    text: str
    statements: list[Statement]


def code(reply: str, context: CodeContext) -> str:
    """Return the solution in a reply, or its last block in another language, or else the whole reply."""
    if not context.is_chat and _is_plain_continuation(reply, context):
        return reply
    lead, *rest = pieces(fenced_by_tags(reply))
    is_body = bool(re.match(r"\s*?^(?: {2}|\t)", lead.text, re.MULTILINE)) and not _is_prose(lead.text.lstrip()[:200])
    if is_body and not context.is_chat:
        return lead.text if rest else reply
    blocks = _parsed([lead, *rest])
    is_whole = _defines(blocks) or (not context.tests and any(map(_is_a_script, blocks)))
    if not (rest or context.is_chat) and (len(blocks) < len(_runs_of_code(reply)) or not is_whole):
        return reply  # Code that is broken, or was cut short, is not mended.
    tested = _tested_names(context.tests) | {context.entry_point or ""}
    main = _main_block(blocks, tested, context)
    if main is None:
        return _without_python(lead, rest)
    if _is_unindented_body(blocks[main]) and context.continues_prompt:
        return textwrap.indent(blocks[main].text, "    ")
    kept = assembled([each.statements for each in blocks], main, tested)
    return blocks[main].text if kept == blocks[main].statements else "".join(each.text for each in kept)


def with_future_imports_first(program: str, output: str) -> str:
    """Move the output's `from __future__` imports to the top of the program, the only place where Python takes them."""
    imports = _FUTURE_IMPORT.findall(output) if "__future__" in output else []
    if not imports or starts_indented(output) or program == output:
        return program
    return "".join(line.rstrip() + "\n" for line in imports) + _FUTURE_IMPORT.sub("", program)


def ends_in_a_function(code: str) -> bool:
    """Return whether the last line of some code is a function's signature, or a part of its body."""
    last = code.rstrip().rpartition("\n")[2]
    return last[:1].isspace() or last.endswith(":")


def _is_plain_continuation(reply: str, context: CodeContext) -> bool:
    """Return whether the whole reply is Python, and does not start again the function that the prompt began."""
    if len(reply) > _MAX_CHARACTERS or not is_python(reply):
        return False
    restarts = context.continues_prompt and not starts_indented(reply) and not reply.startswith("\n")
    return not (restarts and defined(statements(reply) or []))


@functools.lru_cache(maxsize=1)
def _tested_names(tests: str) -> frozenset[str]:
    """Return the words of the tests, less the functions that they define. Parsing large tests would take too long."""
    return frozenset(re.findall(r"[A-Za-z_]\w*", tests)) - set(re.findall(r"(?m)^def (\w+)", tests))


def fenced_by_tags(reply: str) -> str:
    """Return a reply that has no fence with one in place of the tags round its code, if it has such tags."""
    for opening, closing in () if "```" in reply else _TAGS:
        before, found, rest = reply.partition(opening)
        opens_a_line = not before.strip() or before.endswith(("\n", ": "))
        if found and closing in rest and opens_a_line and not (_DEFINITION.search(before) or starts_indented(before)):
            code, _, after = rest.partition(closing)
            return f"{before}\n```\n{code.strip(chr(10))}\n```\n{after}"
    return reply


def _is_prose(line: str) -> bool:
    return bool(_PROSE.match(line))


def _runs_of_code(text: str) -> list[str]:
    """Split text that has no fence at its lines of prose."""
    runs: list[list[str]] = [[]]
    in_string = False
    for line in text[:_MAX_CHARACTERS].split("\n"):
        if not in_string and _is_prose(line[:200]):
            runs.append([])
        else:
            runs[-1].append(line)
            in_string ^= bool((line.count('"""') + line.count("'''")) % 2)
    joined = ("\n".join(run).strip("\n") + "\n" for run in runs)
    return [run for run in joined if run.strip() and not _is_prose(run.lstrip()[:200])]


def _may_be_python(piece: Piece) -> bool:
    return piece.language == "" or bool(PYTHON.fullmatch(piece.language or ""))


def _candidates(parts: Sequence[Piece]) -> Iterator[Piece]:
    """Yield the pieces that may be Python. Text outside the fences counts only if no block defines anything."""
    fenced = [each for each in parts if _may_be_python(each)]
    reads_prose = not any(_DEFINITION.search(each.text) for each in fenced)
    for number, piece in enumerate(parts):
        if _may_be_python(piece):
            is_a_counterexample = piece is not fenced[0] and COUNTEREXAMPLE.search(parts[number - 1].text[-200:])
            yield from () if is_a_counterexample else [piece]
        elif piece.language in ("markdown", "md"):
            yield from filter(_may_be_python, pieces(piece.text))
        elif piece.language is None and (reads_prose or number == 0):
            runs = _runs_of_code(piece.text)
            is_code = len(parts) == 1 or any(_DEFINITION.search(run) or starts_indented(run) for run in runs)
            yield from (Piece(run, None) for run in runs if is_code)


def _parsed(parts: Sequence[Piece]) -> list[_Block]:
    """Return the distinct pieces that are Python, in the order of their last appearance."""
    blocks: list[_Block] = []
    room = _MAX_CHARACTERS
    for piece in dict.fromkeys(reversed(list(_candidates(parts)))):
        text = _dedented(piece.text)
        if len(text) <= room and (parsed := statements(text)):
            blocks.append(_Block(text, parsed))
        room -= len(text) if len(text) <= room else 0
    return blocks[::-1]


def _dedented(text: str) -> str:
    """Dedent a block that holds only whole definitions and imports. Any other indented block is a function's body."""
    if not starts_indented(text) or len(text) > _MAX_CHARACTERS:
        return text
    flush = textwrap.dedent(text)
    return flush if _DEFINITION.search(flush) and not re.search(r"(?m)^return\b", flush) else text


def _defines(blocks: Sequence[_Block]) -> bool:
    return any(defined(each.statements) or each.statements[0].is_body for each in blocks)


def _is_a_script(block: _Block) -> bool:
    """Return whether it both reads and prints, as a whole program does and a quoted line of one does not."""
    return any(each.reads_input for each in block.statements) and bool(re.search(r"\b(?:print|write)\b", block.text))


def _is_unindented_body(block: _Block) -> bool:
    return any(isinstance(each.node, ast.Return) for each in block.statements)


def _main_block(blocks: Sequence[_Block], tested: Collection[str], context: CodeContext) -> int | None:
    """Return the number of the block that holds the last version of the solution."""
    names = [defined(each.statements) for each in blocks]
    first_names = next(filter(None, names), set())

    def is_body(block: _Block) -> bool:
        is_indented = block.statements[0].is_body and re.search(r"\b(?:return|yield)\b", block.text)
        return bool(is_indented or _is_unindented_body(block))

    by_preference = (
        [context.entry_point in own for own in names],
        [any(name in tested for name in own) for own in names],
        [context.continues_prompt and is_body(each) for each in blocks],
        [_is_a_script(each) and not context.tests for each in blocks],
        [any(statement.reads_input for statement in each.statements) and not context.tests for each in blocks],
        [bool(own & first_names) for own in names],
        [is_body(each) for each in blocks],
    )
    return next((len(marks) - 1 - marks[::-1].index(True) for marks in by_preference if any(marks)), None)


def _without_python(lead: Piece, rest: Sequence[Piece]) -> str:
    """Return the likeliest block of a reply in which no Python defines anything, or else its text."""
    fenced = [each for each in rest if each.language is not None and each.text.strip()]
    python = [each for each in fenced if PYTHON.fullmatch(each.language or "")]
    broken = [each for each in fenced if _may_be_python(each) and _DEFINITION.search(each.text)]
    if _DEFINITION.search(lead.text) and not broken:
        return lead.text
    others = [each for each in fenced if each.language and each.language not in _NOT_CODE]
    same_language = [each for each in others if each.language == others[0].language]
    unlabelled = [each for each in fenced if not each.language]
    return next(iter(broken[-1:] or python[-1:] or same_language[-1:] or unlabelled or fenced), lead).text
