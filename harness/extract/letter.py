"""The letter, from A to J, that a reply chooses."""

import collections
import re
from collections.abc import Sequence

from harness.extract.labels import ANSWER, ANSWER_IS, any_case, is_an_aside

_LATIN = r"A-Za-z0-9À-ɏ"
# "A" and "I" are also words. Before a word in lower case they count only if that is a connective.
_NO_WORD = r"(?![AI] (?!(?:is|because|since|and|or|but|not|which|as)\b)[a-z]|I['’]|I(?: and|,) II|E\. coli)"
# A letter with a subscript, or one that opens an equation or an abbreviation, is no choice.
_CAPITAL = rf"(?P<letter>[A-J])(?![{_LATIN}]|_[{_LATIN}{{]| ?= |\.[A-Za-z]\.)"
_LETTER = _NO_WORD + _CAPITAL
_MARKUP = r"""(?:[\s:：*_`"'“‘「$(（\[【{<>#]|\\[(\[]|\\(?:boxed|text|textbf|mathbf|mathrm)\b|-(?= )){0,24}+"""
_NOUN = rf"(?:(?:(?i:the |la |a )?(?i:option|choice|letter|opción|opção|letra)|选项|選項){_MARKUP})?"
_OPTION_IS = (
    rf"(?:{any_case('correct', 'best', 'right', 'final', 'closest', 'appropriate', 'accurate', 'likely')})"
    r"(?<!ncorrect)(?<!nappropriate)(?<!naccurate)(?<!nlikely)(?<!least likely) (?i:option|choice|one|letter)"
    r"(?: (?:is|(?:would|should|must) be)\b|[*_]{0,3}:)"
    r"|[Aa]ctually,? it(?:'s| is)|正确的?选项[是为：:]|[故应應]?[选選][择擇]?|\"(?:choice|option|letter)\":"
)
_BOX = r"\\boxed\b|\\fbox\b|<(?i:(?:final[_ ])?answer|choice|option|solution)>|<\|begin_of_box\|>"
_INTRODUCTION = rf"(?:{ANSWER_IS}|{_OPTION_IS}|{_BOX})"
# In the middle of a sentence a capital A is no article.
_STATED = re.compile(rf"{_INTRODUCTION}(?:(?<=[a-z]) (?=A )|{_MARKUP}{_NOUN}{_NO_WORD}){_CAPITAL}")
_STATED_IN_LOWER_CASE = re.compile(
    rf"""{_INTRODUCTION}{_MARKUP}{_NOUN}(?P<letter>[a-j])(?:[)\]]|[.*_`"'}}$]{{0,6}}(?:\n|</|\Z))"""
)
_PRAISED = re.compile(
    rf"(?P<letter>[A-J])(?<![{_LATIN}].)(?<!or .)[)\]*_`\"]{{0,4}}"
    r"(?: (?:is|would be) (?:the )?(?:most )?(?:correct|right|best)|(?<=\))[ *]{1,3}Correct|[.:][ *]{1,3}Correct)\b"
)
_INTRODUCED = re.compile(_INTRODUCTION)
_CHOOSING = re.compile(any_case("choose", "select", "pick", "go with", "corresponds to", "matches"))
_CHOSEN = re.compile(rf"(?:{_CHOOSING.pattern}){_MARKUP}{_NOUN}{_LETTER}")
_ANSWER = re.compile(ANSWER)
_NOT_RULED_OUT = r"(?![)\]*_`]{0,3} is (?:wrong|incorrect|false|not|a distractor))"
_NAMED = re.compile(rf"(?:{_ANSWER.pattern}){_MARKUP}{_NOUN}{_LETTER}{_NOT_RULED_OUT}")
_LEADING = re.compile(
    rf"""[\s(（\[*_`"]{{0,24}}(?P<letter>[A-J]){_NOT_RULED_OUT}(?:[)）\].:*_`"。]|[ \t]{{0,8}}(?:\n|\Z))"""
)
_LAST_LINE = re.compile(r"""[\s(\[*_`#$]{0,8}(?P<letter>[A-J])(?:[)\]*_`$.\s]{0,8}\Z|[).:][ *])""")
_BOLD = re.compile(r"\*\*(?:Option )?\(?(?P<letter>[A-J])(?:[).:]|\*\*)")
_ALONE = re.compile(rf"(?=[A-J])(?<![{_LATIN}Α-ω]){_NO_WORD}(?P<letter>[A-J])(?![{_LATIN}Α-ω])")
_OPTION = re.compile(rf"(?:[Oo]ption |(?:Hence|Thus|Therefore|So),? \(|[Ii]t is ){_LETTER}{_NOT_RULED_OUT}")
_LIST_ITEM = re.compile(r"^[ \t*(-]{0,8}(?:Option )?(?P<letter>[A-J])[).:]", re.MULTILINE)
_FULL_WIDTH = re.compile("[Ａ-Ｊ]")
_LIST_REACH = 1000
_LAST_WORDS = 80
_MOST_TRIED = 500
"""A reply that loops can hold any number of statements. Only the last so many are read."""


def letter(text: str) -> str | None:
    """Return the last letter that is stated as the answer, or else one that the reply singles out."""
    text = _FULL_WIDTH.sub(lambda found: chr(ord(found[0]) - ord("Ａ") + ord("A")), text)
    places = _last_places(_INTRODUCED, text)
    places.sort(key=lambda place: is_an_aside(text, place))  # An aside counts only if nothing else is stated.
    stated = _letter_at(places, _STATED, text) or _letter_at(places, _STATED_IN_LOWER_CASE, text)
    leading = None if stated else _LEADING.match(text)
    if chosen := stated or (leading and not _opens_a_list(leading) and leading["letter"]):
        return chosen
    for verb, pattern in ((_CHOOSING, _CHOSEN), (_ANSWER, _NAMED)):
        if chosen := _letter_at(_last_places(verb, text), pattern, text):
            return chosen
    singled_out = _only(_PRAISED, text) or _on_the_last_line(text) or _only(_BOLD, text)
    rest = "" if singled_out else _without_list(text)
    return singled_out or _only(_ALONE, rest) or _only(_OPTION, rest[-_LAST_WORDS:])


def _last_places(pattern: re.Pattern[str], text: str) -> list[int]:
    """Return where the pattern's last matches start, from the very last back."""
    return [found.start() for found in reversed(collections.deque(pattern.finditer(text), maxlen=_MOST_TRIED))]


def _letter_at(places: Sequence[int], pattern: re.Pattern[str], text: str) -> str | None:
    matches = filter(None, (pattern.match(text, place) for place in places))
    return next((each["letter"].upper() for each in matches if not _opens_a_list(each)), None)


def _opens_a_list(found: re.Match[str]) -> bool:
    """Return whether the letter is the A with which a reply starts to restate or discuss every option."""
    text, place = found.string, found.start("letter")
    if found["letter"] != "A" or not _LIST_ITEM.match(text, text.rfind("\n", max(0, place - 20), place) + 1):
        return False
    following = _LIST_ITEM.search(text, place + 1, place + _LIST_REACH)
    return following is not None and following["letter"] == "B"


def _on_the_last_line(text: str) -> str | None:
    """Return a letter that closes the reply on a line of its own, unless it is the last of the restated options."""
    before, _, line = text.rstrip().rpartition("\n")
    if not (before and (found := _LAST_LINE.match(line))):
        return None
    items = _LIST_ITEM.findall(before[-_LIST_REACH:])
    ends_a_list = items and ord(items[-1]) + 1 == ord(found["letter"]) and found.end() < len(line)
    return None if ends_a_list else found["letter"]


def _without_list(text: str) -> str:
    """Return what follows the restated options, if the reply restates them."""
    items = list(_LIST_ITEM.finditer(text))
    if [each["letter"] for each in items[:2]] != ["A", "B"]:
        return text
    return text[items[-1].end() :].partition("\n")[2]


def _only(pattern: re.Pattern[str], text: str) -> str | None:
    letters = set(pattern.findall(text))
    return letters.pop() if len(letters) == 1 else None
