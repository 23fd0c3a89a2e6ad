"""The letter that a reply chooses. It is from A to J, unless there are more than ten choices."""

import collections
import functools
import re
import string
from collections.abc import Sequence

from harness.extract.labels import ANSWER, ANSWER_IS, any_case, is_an_aside

_LATIN = r"A-Za-z0-9À-ɏ"
# "A" and "I" are also words. Before a word in lower case they count only if that is a connective.
_NO_WORD = r"(?![AI] (?!(?:is|because|since|and|or|but|not|which|as)\b)[a-z]|I['’]|I(?: and|,) II|E\. coli)"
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
_INTRODUCED = re.compile(_INTRODUCTION)
_CHOOSING = re.compile(any_case("choose", "select", "pick", "go with", "corresponds to", "matches"))
_ANSWER = re.compile(ANSWER)
_NOT_RULED_OUT = r"(?![)\]*_`]{0,3} is (?:wrong|incorrect|false|not|a distractor))"
_LIST_REACH = 1000
_LAST_WORDS = 80
_MAX_CANDIDATES = 500
"""A reply that loops can hold any number of statements. Only the last so many are read."""
_TO_FULL_WIDTH = ord("Ａ") - ord("A")


def letter(text: str, choices: int = 0) -> str | None:
    """Return the last letter that is stated as the answer, or else one that the reply singles out."""
    return _reader(string.ascii_uppercase[max(choices, 10) - 1]).letter(text)


class _Reader:
    """A parser for the choice letters from A to ``last``."""

    def __init__(self, last: str) -> None:
        # A letter with a subscript, or one that opens an equation or an abbreviation, is no choice.
        capital = rf"(?P<letter>[A-{last}])(?![{_LATIN}]|_[{_LATIN}{{]| ?= |\.[A-Za-z]\.)"
        choice = _NO_WORD + capital
        # In the middle of a sentence a capital A is no article.
        self._stated = re.compile(rf"{_INTRODUCTION}(?:(?<=[a-z]) (?=A )|{_MARKUP}{_NOUN}{_NO_WORD}){capital}")
        self._stated_in_lower_case = re.compile(
            rf"""{_INTRODUCTION}{_MARKUP}{_NOUN}(?P<letter>[a-{last.lower()}])(?:[)\]]|[.*_`"'}}$]{{0,6}}(?:\n|</|\Z))"""
        )
        self._called_correct = re.compile(
            rf"(?P<letter>[A-{last}])(?<![{_LATIN}].)(?<!or .)[)\]*_`\"]{{0,4}}"
            r"(?: (?:is|would be) (?:the )?(?:most )?(?:correct|right|best)"
            r"|(?<=\))[ *]{1,3}Correct|[.:][ *]{1,3}Correct)\b"
        )
        self._chosen = re.compile(rf"(?:{_CHOOSING.pattern}){_MARKUP}{_NOUN}{choice}")
        self._named = re.compile(rf"(?:{_ANSWER.pattern}){_MARKUP}{_NOUN}{choice}{_NOT_RULED_OUT}")
        self._leading = re.compile(
            rf"""[\s(（\[*_`"]{{0,24}}(?P<letter>[A-{last}]){_NOT_RULED_OUT}(?:[)）\].:*_`"。]|[ \t]{{0,8}}(?:\n|\Z))"""
        )
        self._last_line = re.compile(
            rf"""[\s(\[*_`#$]{{0,8}}(?P<letter>[A-{last}])(?:[)\]*_`$.\s]{{0,8}}\Z|[).:][ *])"""
        )
        self._bold = re.compile(rf"\*\*(?:Option )?\(?(?P<letter>[A-{last}])(?:[).:]|\*\*)")
        self._alone = re.compile(rf"(?=[A-{last}])(?<![{_LATIN}Α-ω]){_NO_WORD}(?P<letter>[A-{last}])(?![{_LATIN}Α-ω])")
        self._option = re.compile(rf"(?:[Oo]ption |(?:Hence|Thus|Therefore|So),? \(|[Ii]t is ){choice}{_NOT_RULED_OUT}")
        self._list_item = re.compile(rf"^[ \t*(-]{{0,8}}(?:Option )?(?P<letter>[A-{last}])[).:]", re.MULTILINE)
        self._full_width = re.compile(f"[Ａ-{chr(ord(last) + _TO_FULL_WIDTH)}]")

    def letter(self, text: str) -> str | None:
        text = self._full_width.sub(lambda found: chr(ord(found[0]) - _TO_FULL_WIDTH), text)
        places = _last_places(_INTRODUCED, text)
        places.sort(key=lambda place: is_an_aside(text, place))  # An aside counts only if nothing else is stated.
        stated = self._letter_at(places, self._stated, text) or self._letter_at(
            places, self._stated_in_lower_case, text
        )
        leading = None if stated else self._leading.match(text)
        if chosen := stated or (leading and not self._opens_a_list(leading) and leading["letter"]):
            return chosen
        for verb, pattern in ((_CHOOSING, self._chosen), (_ANSWER, self._named)):
            if chosen := self._letter_at(_last_places(verb, text), pattern, text):
                return chosen
        singled_out = _only(self._called_correct, text) or self._on_the_last_line(text) or _only(self._bold, text)
        rest = "" if singled_out else self._without_list(text)
        return singled_out or _only(self._alone, rest) or _only(self._option, rest[-_LAST_WORDS:])

    def _letter_at(self, places: Sequence[int], pattern: re.Pattern[str], text: str) -> str | None:
        matches = filter(None, (pattern.match(text, place) for place in places))
        return next((each["letter"].upper() for each in matches if not self._opens_a_list(each)), None)

    def _opens_a_list(self, found: re.Match[str]) -> bool:
        """Return whether the letter is the A with which a reply starts to restate or discuss every option."""
        text, place = found.string, found.start("letter")
        if found["letter"] != "A" or not self._list_item.match(text, text.rfind("\n", max(0, place - 20), place) + 1):
            return False
        following = self._list_item.search(text, place + 1, place + _LIST_REACH)
        return following is not None and following["letter"] == "B"

    def _on_the_last_line(self, text: str) -> str | None:
        """Return a letter that closes the reply on a line of its own, unless it is the last of the restated options."""
        before, _, line = text.rstrip().rpartition("\n")
        if not (before and (found := self._last_line.match(line))):
            return None
        items = self._list_item.findall(before[-_LIST_REACH:])
        ends_a_list = items and ord(items[-1]) + 1 == ord(found["letter"]) and found.end() < len(line)
        return None if ends_a_list else found["letter"]

    def _without_list(self, text: str) -> str:
        """Return what follows the restated options, if the reply restates them."""
        items = list(self._list_item.finditer(text))
        if [each["letter"] for each in items[:2]] != ["A", "B"]:
            return text
        return text[items[-1].end() :].partition("\n")[2]


_reader = functools.cache(_Reader)


def _last_places(pattern: re.Pattern[str], text: str) -> list[int]:
    """Return where the pattern's last matches start, from the very last back."""
    return [found.start() for found in reversed(collections.deque(pattern.finditer(text), maxlen=_MAX_CANDIDATES))]


def _only(pattern: re.Pattern[str], text: str) -> str | None:
    letters = set(pattern.findall(text))
    return letters.pop() if len(letters) == 1 else None
