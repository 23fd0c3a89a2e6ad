"""Extracting a stated answer of a few words: an option such as `(B)`, a verdict such as `yes`, a number or a list."""

import re

from harness.extract.final_answer import box_and_statements

_LONGEST_ANSWER = 400
_CLAUSE_END = re.compile(r"\n|(?<!\b[A-Z])[.!](?=[\s*]+\S)")
_LATEX = re.compile(r"\\(?:text|textbf|mathbf|mathrm|texttt)\{([^{}]*)\}|\\[()\[\]]|\\(?=[{} ,;])")
_FENCE = re.compile(r"\s*```\w*\n")
_OPTION = re.compile(r"\(([A-Z])\)")
_LEADING_OPTION = re.compile(r"(?i:option |choice )?([A-Z])(?:[).:,](?: |\Z)| [-–—(]|\Z)")
_LEADING_VERDICT = re.compile(
    r"(?i)(yes|no|true|false|(?:in)?valid)(?:, [^,]* [^,]*(?:,|\Z)|[:;]| ?[–—]| [-(]| because | since )"
)
_COUNTED = re.compile(r"(-?\d+) (?!or\b|and\b|to\b)[a-z][a-z ]*\Z")


def short_answer(text: str) -> str | None:
    """Return the answer that a reply states last or boxes, or the reply itself if that is one short line.

    The answer is without emphasis, a final full stop, and the words that explain an option, a verdict or a count.
    """
    boxed, statements = box_and_statements(text)
    if statements:
        rest = text[statements[0].end() :][:_LONGEST_ANSWER]
        answer = _CLAUSE_END.split(rest[fence.end() :] if (fence := _FENCE.match(rest)) else rest, maxsplit=1)[0]
    else:
        answer = boxed or ("" if "\n" in text.strip() or len(text) > _LONGEST_ANSWER else text)
    return _without_explanation(_without_markup(answer), is_stated=bool(statements or boxed)) or None


def _without_markup(answer: str) -> str:
    answer = _LATEX.sub(lambda found: found[1] or "", answer).replace("−", "-")
    return re.sub(r"[*`$]", "", answer).strip(' \n"“”').removesuffix(".").strip(' "“”')


def _without_explanation(answer: str, *, is_stated: bool) -> str:
    options = set(_OPTION.findall(answer))
    if len(options) == 1 and (is_stated or _OPTION.match(answer)):
        return f"({options.pop()})"
    if not options and (leading := _LEADING_OPTION.match(answer)):
        return f"({leading[1]})"
    found = _LEADING_VERDICT.match(answer) or _COUNTED.match(answer)
    return found[1] if found else answer
