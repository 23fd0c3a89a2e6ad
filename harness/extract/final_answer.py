"""Extracting the answer that a reply boxes or states, or failing that its last number."""

import collections
import re

from harness.api.numbers import last_number, numbers_in, without_units
from harness.extract.labels import ANSWER_IS, LABEL_END, is_an_aside

_LONGEST_ANSWER = 400
_MAX_CANDIDATES = 50
"""A reply that loops can hold any number of boxes or statements. Only the last so many are read."""
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{|<\|begin_of_box\|>|<answer>")
_BRACE = re.compile(r"(?<!\\)[{}]")
_STATEMENT = re.compile(rf"(?P<hashes>####)[ \t]{{0,4}}(?=[-−$\d])(?!\d{{1,2}}[.)] \S)|(?:{ANSWER_IS}){LABEL_END}")
_FINAL = re.compile(r"(?i)(?:final|\bcorrect|最终|最終|최종)\W{0,3}\Z")
_SENTENCE_END = re.compile(r"\n|[.!?](?=[\s*]|\Z)|[。；（]|;\s|,? (?:because|since|which|as)\b|[ ]\((?=[A-Za-z]{2})")
_LEAD_IN = re.compile(r"""(?:[\s*_`"'$€£¥₩₹≈~({\[]|\\[$(\[]|\\(?:text|math)\w*|about|approximately|exactly)*""")
_WRAPPER = re.compile(r"\\(?:text|textbf|mathbf|mathrm)\{([^{}]*)\}")
_JOINER = re.compile(r" ?(?:[-+*×,]|or|\\times) ?")
_LIST_MARKER = re.compile(r"\d{1,2}[.)] +\S")
_LATER_NUMBER = re.compile(r"(?>.{0,400}?(?:\n|[.!?]\s|。))\D{0,2000}\d")
"""A number in a later sentence."""
_STRUCK_OUT = re.compile(r"~~[^~\n]*~~")
_EQUALS = re.compile(r"=|≈|\\approx")


def final_answer(text: str) -> str | None:
    """Return the final answer: a number as ``last_number`` spells it, and anything else as the reply wrote it."""
    boxed, statements = box_and_statements(text)
    final = list(filter(_is_final, statements))
    for statement in final if boxed else final + statements:
        if not _introduces_reasoning(statement) and (number := _stated_number(_clause(text, statement.end()))):
            return number
    if boxed:
        return _boxed_number(boxed) or _unwrapped(boxed)
    for statement in final[:1] or statements[:1]:
        # "To find the answer: add them up" is no statement of it, as the numbers that follow show.
        clause = _clause(text, statement.end())
        if last_number(text[statement.end() + len(clause) :]) is None and _is_an_answer(clause, statement, text):
            return _unwrapped(clause) or None
    return last_number(text)


def box_and_statements(text: str) -> tuple[str, list[re.Match[str]]]:
    """Return the content of the last box, and the statements of an answer that follow it, the last one first."""
    boxed, box_end = _last_box(text)
    last_statements = reversed(collections.deque(_STATEMENT.finditer(text, box_end), _MAX_CANDIDATES))
    return boxed, [each for each in last_statements if not is_an_aside(text, each.start())]


def _is_final(statement: re.Match[str]) -> bool:
    return bool(
        statement["hashes"] or _FINAL.search(statement.string, max(0, statement.start() - 12), statement.start())
    )


def _introduces_reasoning(statement: re.Match[str]) -> bool:
    """Return whether a label such as "Answer:" stands before the whole working, and not before its result."""
    text, clause = statement.string, without_units(_clause(statement.string, statement.end()))
    is_on_a_new_line = "\n" in statement[0]
    if not (is_on_a_new_line or ":" in statement[0] or "：" in statement[0]):
        return False
    if is_on_a_new_line and _LIST_MARKER.match(text, statement.end()):
        return True
    if not (numbers := list(numbers_in(clause))) or not _LATER_NUMBER.match(text, statement.end()):
        return False
    if _EQUALS.search(clause):
        return is_on_a_new_line
    is_bold = any(clause.count("**", 0, each.start) % 2 for each in numbers)
    return not (is_bold or _is_final(statement) or _LEAD_IN.fullmatch(clause, 0, numbers[0].start))


def _is_an_answer(clause: str, statement: re.Match[str], text: str) -> bool:
    """Return whether words with no number in them are the answer, and not a remark such as "this answer is right"."""
    is_label = ":" in statement[0] or _is_final(statement)
    return bool(clause.strip()) and bool(is_label or re.search(r"\d", clause) or not re.search(r"\d", text))


def _last_box(text: str) -> tuple[str, int]:
    """Return the content of the last box that is closed and not empty, and the position after it."""
    for box in list(_BOX.finditer(text))[-_MAX_CANDIDATES:][::-1]:
        rest = text[box.end() : box.end() + _LONGEST_ANSWER]
        end = _closing_brace(rest) if box[0].endswith("{") else max(rest.find("</answer>"), rest.find("<|end_of_box|>"))
        if end > 0 and rest[:end].strip(" .\n"):
            return rest[:end].strip(), box.end() + end
    return "", 0


def _closing_brace(text: str) -> int:
    depth = 1
    for brace in _BRACE.finditer(text):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return -1


def _boxed_number(content: str) -> str | None:
    """Return the number that a box holds alone, or with words and units, or as the right side of an equation."""
    numbers = list(numbers_in(without_units("{" + _EQUALS.split(content)[-1])))
    return numbers[0].value if len(numbers) == 1 else None


def _clause(text: str, start: int) -> str:
    """Return the rest of the sentence that begins at a position."""
    rest = text[start : start + _LONGEST_ANSWER]
    end = _SENTENCE_END.search(rest)
    return rest[: end.start()] if end else rest


def _stated_number(clause: str) -> str | None:
    """Return the number that opens the clause or follows its last equals sign, else a bold one, else its last."""
    clause = without_units(_EQUALS.split(_STRUCK_OUT.sub("", clause))[-1])
    if not (numbers := list(numbers_in(clause))):
        return None
    if _LEAD_IN.fullmatch(clause, 0, numbers[0].start):
        is_a_term = len(numbers) > 1 and _JOINER.fullmatch(clause, numbers[0].end, numbers[1].start)
        return None if is_a_term else numbers[0].value
    bold = [each for each in numbers if clause.count("**", 0, each.start) % 2]
    money = [each for each in numbers if clause[: each.start].endswith(tuple("$€£¥₩₹"))]
    return (bold or money or numbers)[-1].value


def _unwrapped(answer: str) -> str:
    """Return an answer without the emphasis and the delimiters of mathematics round it."""
    answer = re.sub(r"\A\\[(\[]|\\[)\]]\Z", "", answer.strip(' \n*`"$')).strip()
    return whole[1].strip() if (whole := _WRAPPER.fullmatch(answer)) else answer
