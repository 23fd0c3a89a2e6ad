"""Text that stays text in a terminal, in Markdown and in LaTeX."""

import re

_MARKUP = re.compile(r"[\\`*\[\]|~$#!@:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "#$%&_{}"}
    | {char: f"{{{char}}}" for char in "[*"}  # At the start of a row, they would belong to the `\\` before it.
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "†": r"\dag{}", "‡": r"\ddag{}"}
)


def harmless(text: str) -> str:
    """Escape unprintable characters. Names and outputs may hold escape codes, which a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def one_line(text: str) -> str:
    return harmless(text).replace("\n", "\\n")


def for_markdown(text: str) -> str:
    """Escape a text for Markdown, which would otherwise read markup, HTML, links and mentions in a name."""
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)


def for_latex(text: str) -> str:
    return one_line(text).translate(_LATEX)
