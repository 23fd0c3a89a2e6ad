"""The words with which a reply states its answer, as parts of regular expressions.

Each alternative starts with a fixed character, which lets a search skip most of a long reply.
"""

import re

_ASIDE = re.compile(
    r"""(?ix)
    (?: \b(?:incorrect|wrong|false|tempting|(?:second|next)[- ]best)
      | \b(?:verify\w*|verification[ ]of|check\w*|confirm\w*|find\w*)[ ](?:the|this|our|my)(?:[ ]final)?
      | \b(?:students|people|some|many|might|may)[ ](?:\w+[ ])?(?:think|believe|assume|say)(?:[ ]that)?[ ]the
      | 错误的?|不正确的?
    )[ *_]*\Z"""
)
_CONDITION = re.compile(r"(?i)\b(?:if|had)\b[^.\n]*\Z")
_REACH = 120


def any_case(*words: str) -> str:
    """Return a pattern for the words in lower case, capitalised or in capitals."""
    return "|".join(form for word in words for form in dict.fromkeys((word, word.capitalize(), word.upper())))


ANSWER = any_case(
    *("answer", "antwort", "réponse", "respuesta", "resposta", "risposta", "antwoord", "odpowiedź", "ответ"),
    *("jawaban", "jibu", "cevap", "đáp án", "答案", "答", "答え", "正解", "解答", "回答", "정답", "답변", "답"),
    *("उत्तर", "উত্তর", "คำตอบ", "الإجابة", "الجواب"),
)
_ADJECTIVE = (
    r"(?: (?i:correcta|correta|corretta|correcte|finale?|choice|option|here|to (?:this|the|your) \w{1,12}"
    r"|الصحيحة|yang benar|đúng))?"
)
_IS = (
    r"[*_]{0,3} (?i:(?:is|(?:would|should|must|will|seems to|appears to|has to) be)(?: (?:therefore|thus|then|still"
    r"|clearly|indeed|actually|probably|most likely|likely))?|ist|lautet|est|es|é|è|adalah|ni|là|هو|هي)\b"
    r"|[选選]?[项項]?(?:[应應][该該]?)?[是为為选選]|は|[은는]|คือ"
)
ANSWER_IS = (
    rf"""(?:{ANSWER})(?<![a-z][aA]nswer){_ADJECTIVE}(?:{_IS}|[*_"' ]{{0,4}}[:：=】]|[*_]{{0,3}}[ \t]{{0,2}}\n)"""
)
"""The word "answer" in one of some languages, with the verb, colon or line break that makes it a statement."""
LABEL_END = r"(?:(?<=[a-z])—|[:：]|\s|(?<=[:：])\*{2,3}){0,12}"


def is_an_aside(text: str, start: int) -> bool:
    """Return whether the statement at a position is about a wrong answer, a check or a case that does not hold."""
    before = text[max(0, start - _REACH) : start]
    return bool(_ASIDE.search(before) or ("would be" in text[start : start + 24] and _CONDITION.search(before)))
