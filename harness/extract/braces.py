"""The top-level parts of code in a language with braces, found without a parser."""

import itertools
import re
from typing import NamedTuple

_HIDDEN = re.compile(
    r"""
      (?P<comment> //[^\n]* | /\*(?s:.*?)(?:\*/|\Z) )
    | "{3}(?s:.*?)(?:"{3}|\Z) | "(?:\\.|[^"\\\n])*+"? | '(?:\\.|[^'\\\n]){0,400}+'
    | `(?:\\.|\$\{(?:[^`}]|`[^`]{0,400}+`){0,400}+\}|[^`\\])*+`?
    | (?:(?<=[(,=:!&|?])|(?<=return))\ *+/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n]){0,80}+\]|[^/\\\n\[]){1,200}+/
    """,
    re.VERBOSE,
)
_BOUNDARY = re.compile(
    r"(?m)^[ \t]*+\#(?:\\\n|[^\n])*+\n? | [{}()\[\];] | \n(?=(?:const|let|var|function|async|class)\ |console\.)",
    re.VERBOSE,
)
_GOES_ON = re.compile(r"\s*+(?:[;,.=]|(?:else|catch|finally)\b)")
_NAME = re.compile(
    r"""
      \b(?:class|struct|interface|enum|record|function\*?)\s++(\w+)
    | \b(?:const|let|var)\s++(\w+)\s*+=
    | [\w>\]*&]\s*+\b(?!(?:if|for|while|switch|catch)\b)(\w+)\s*+\((?=[^;{]*+\{)
    """,
    re.VERBOSE,
)
_LONGEST_HEADER = 600


class Part(NamedTuple):
    """A definition, statement or directive, with the comments before it."""

    text: str
    code: str
    """The same text, with its comments and strings blanked."""

    @property
    def open_braces(self) -> int:
        return self.code.count("{") - self.code.count("}")

    @property
    def is_whole(self) -> bool:
        return not self.open_braces and ("{" in self.code or "=" in self.code)

    @property
    def name(self) -> str | None:
        """The function, class or constant that it defines."""
        header = "".join(self.code.lstrip().partition("{")[:2])[:_LONGEST_HEADER]
        found = None if header.startswith("#") else _NAME.search(header)
        return found[found.lastindex or 0] if found and "(" not in header[: found.start()] else None

    def opened(self) -> tuple[str, str]:
        """Return the text up to and with its first brace, and the text after that."""
        end = self.code.index("{") + 1
        return self.text[:end], self.text[end:]


def _blanked(match: re.Match[str]) -> str:
    return (" " if match["comment"] else "'") * len(match[0])


def parts(text: str) -> list[Part]:
    """Split code into parts that add up to it. The last holds all from a bracket that lacks its partner."""
    code = _HIDDEN.sub(_blanked, text)
    ends, depth = [0], 0
    for match in _BOUNDARY.finditer(code):
        mark = match[0]
        depth += (mark in "{([") - (mark in "})]")
        if depth < 0:
            break
        is_end = mark not in "{([])" and not (mark == "}" and _GOES_ON.match(code, match.end()))
        if depth == 0 and is_end and not code[ends[-1] : match.end()].isspace():
            ends.append(match.end())
    ends += [len(text)] if ends[-1] < len(text) else []
    return [Part(text[start:end], code[start:end]) for start, end in itertools.pairwise(ends)]


def defined(code: list[Part]) -> set[str]:
    return {name for part in code if part.is_whole and (name := part.name)}


def joined(code: list[Part]) -> str:
    return "".join(part.text for part in code)
