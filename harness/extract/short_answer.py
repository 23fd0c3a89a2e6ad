"""Extracting a stated answer of a few words: an option such as `(B)`, a verdict such as `yes`, a number or a list."""

import re

from harness.extract.final_answer import box_and_statements

_LONGEST_ANSWER = 400
_CONCLUSION = re.compile(r"(?i)\b(?:final|(?:so|thus|hence|therefore)\W{1,4}(?:the|my)(?: correct)?)[ *_]{1,4}\Z")
_CLAUSE_END = re.compile(r"\n|(?<!\b[A-Z])[.!](?=[\s*]+\S)")
_LATEX = re.compile(r"\\(?:text|textbf|mathbf|mathrm|texttt)\{([^{}]*)\}|\\[()\[\]]|\\(?=[{} ,;])")
_FENCE = re.compile(r"\s*```\w*\n")
_VERDICT = r"(?i:yes|no|true|false|(?:in)?valid)"
_OPTION = re.compile(r"\(([A-Z])\)")
_SEVERAL_OPTIONS = re.compile(r"\([A-Z]\)(?:[^()]* (?:or|and)|,|/)? ?\([A-Z]\)")
_LEADING_OPTION = re.compile(r"(?i:option |choice )?([A-Z])(?:[).:,](?: |\Z)| [-–—(]| because | since |\Z)")
# After a comma, two words are an explanation, and one is the next item of a list.
_EXPLANATION = r"(?:, [^,]* [^,]*(?:,|\Z)|[:;]| ?[–—]| - | \([A-Za-z]| because | since )"
_EXPLAINED = re.compile(rf"({_VERDICT}|-?\d+){_EXPLANATION}")
_COUNTED = re.compile(r"(-?\d+) (?!or\b|and\b|to\b)[a-z][a-z ]*\Z")
_NO_REMARK = re.compile(rf"\([A-Z]\)|{_VERDICT}|[^A-Za-z]+")


def short_answer(text: str) -> str | None:
    """Return the answer that a reply states last or boxes, or the reply itself if that is one short line.

    The answer is without emphasis, a final full stop, and the words that explain an option, a verdict or a count.
    """
    boxed, statements = box_and_statements(text)
    stated = [(answer, _is_a_conclusion(each)) for each in statements if (answer := _stated_after(each))]
    # Other words after "the answer is" may be a remark, as in "I hope this answer is helpful".
    sure = [answer for answer, is_a_conclusion in stated if is_a_conclusion or _NO_REMARK.fullmatch(answer)]
    if answers := sure or ([_bare(boxed)] if boxed else [answer for answer, _ in stated]):
        return answers[0] or None
    is_one_line = not statements and "\n" not in text.strip() and len(text) <= _LONGEST_ANSWER
    return (_bare(text, is_stated=False) or None) if is_one_line else None


def _is_a_conclusion(statement: re.Match[str]) -> bool:
    start = statement.start()
    return ":" in statement[0] or bool(_CONCLUSION.search(statement.string, max(0, start - 32), start))


def _stated_after(statement: re.Match[str]) -> str:
    rest = statement.string[statement.end() : statement.end() + _LONGEST_ANSWER]
    return _bare(_CLAUSE_END.split(rest[fence.end() :] if (fence := _FENCE.match(rest)) else rest, maxsplit=1)[0])


def _bare(answer: str, *, is_stated: bool = True) -> str:
    """Return an answer without its markup and its explanation."""
    answer = re.sub(r"[*`$]", "", _LATEX.sub(lambda found: found[1] or "", answer)).replace("−", "-")
    answer = answer.strip(' \n"“”').removesuffix(".").removesuffix("!").strip(' "“”')
    answer = quoted[1] if (quoted := re.fullmatch(r"['‘_]+(.+?)\.?['’_]+", answer)) else answer
    options = set(_OPTION.findall(answer))
    if _SEVERAL_OPTIONS.match(answer) or (options and re.match(r"(?i)(?:not|neither)\b", answer)):
        return answer
    if found := _OPTION.match(answer) or (not options and _LEADING_OPTION.match(answer)):
        return f"({found[1]})"
    if is_stated and len(options) == 1:
        return f"({options.pop()})"
    explained = _EXPLAINED.match(answer) or _COUNTED.match(answer)
    return explained[1] if explained else answer
