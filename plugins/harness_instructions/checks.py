"""IFEval's 25 kinds of instruction, each as a class whose fields are its arguments under the makers' names.

Each gives the official verdict, in time linear in the reply. The official code reads keywords and markers as regular
expressions, and here they are plain text.
"""

import json
import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StringConstraints, field_validator, model_validator

from harness import Options
from harness_instructions.language import Punkt, known_languages, language_of

Count = Annotated[int, Field(ge=0)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Words = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]
Relation = Annotated[Literal["less than", "at least"], BeforeValidator(lambda given: str(given).strip().lower())]
KINDS: dict[str, type["Instruction"]] = {}


class Instruction(Options):
    model_config = ConfigDict(defer_build=True)
    kind: ClassVar[str]
    needs_punkt: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        KINDS[cls.kind] = cls

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        """Return whether a reply that is not blank follows it. ``punkt`` is given if ``needs_punkt`` is set."""
        raise NotImplementedError


def _holds(count: int, relation: Relation, bound: int) -> bool:
    return count < bound if relation == "less than" else count >= bound


def _is_in(language: str, reply: str) -> bool:
    """As in the official code, a reply whose language cannot be told passes."""
    return language_of(reply) in (language, None)


def _parts(reply: str, divider: str) -> list[str] | None:
    """Return the parts between dividers, or None if two dividers have nothing between them."""
    parts = [part.strip() for part in reply.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else None


class Keywords(Instruction):
    kind = "keywords:existence"
    keywords: Words

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return all(re.search(re.escape(word), reply, re.IGNORECASE) for word in self.keywords)


class KeywordFrequency(Instruction):
    kind = "keywords:frequency"
    keyword: Text
    relation: Relation
    frequency: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return _holds(len(re.findall(re.escape(self.keyword), reply, re.IGNORECASE)), self.relation, self.frequency)


class ForbiddenWords(Instruction):
    kind = "keywords:forbidden_words"
    forbidden_words: Words

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return not re.search(
            rf"(?<!\w)(?:{'|'.join(map(re.escape, self.forbidden_words))})(?!\w)", reply, re.IGNORECASE
        )


class LetterFrequency(Instruction):
    """Any character is counted. For one outside a to z, the official code counts a random letter instead."""

    kind = "keywords:letter_frequency"
    letter: Annotated[str, Field(min_length=1, max_length=1)]
    let_relation: Relation
    let_frequency: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return _holds(reply.lower().count(self.letter.lower()), self.let_relation, self.let_frequency)


class ResponseLanguage(Instruction):
    kind = "language:response_language"
    language: Text

    @field_validator("language")
    @classmethod
    def _is_known(cls, code: str) -> str:
        if code.lower() not in known_languages():
            raise ValueError(f"write one of {', '.join(known_languages())}")
        return code.lower()

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return _is_in(self.language, reply)


class Sentences(Instruction):
    kind = "length_constraints:number_sentences"
    needs_punkt = True
    relation: Relation
    num_sentences: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        assert punkt
        return _holds(len(punkt.sentences(reply)), self.relation, self.num_sentences)


class Paragraphs(Instruction):
    kind = "length_constraints:number_paragraphs"
    num_paragraphs: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        paragraphs = _parts(reply, "***")
        return paragraphs is not None and len(paragraphs) == self.num_paragraphs


class WordCount(Instruction):
    kind = "length_constraints:number_words"
    relation: Relation
    num_words: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return _holds(len(re.findall(r"\w+", reply)), self.relation, self.num_words)


class ParagraphFirstWord(Instruction):
    kind = "length_constraints:nth_paragraph_first_word"
    num_paragraphs: Count
    nth_paragraph: Annotated[int, Field(ge=1)]
    first_word: Text

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.nth_paragraph > self.num_paragraphs:
            raise ValueError("`nth_paragraph` is more than `num_paragraphs`")
        return self

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        paragraphs = [each.strip() for each in reply.split("\n\n")]
        # Blank paragraphs are not counted, but they do take a place in the order.
        if sum(map(bool, paragraphs)) != self.num_paragraphs or not (wanted := paragraphs[self.nth_paragraph - 1]):
            return False
        opening = wanted.split(maxsplit=1)[0].lstrip("'").lstrip('"')
        return re.split(r"""[.,?!'"]""", opening)[0].lower() == self.first_word.lower()


class Placeholders(Instruction):
    kind = "detectable_content:number_placeholders"
    num_placeholders: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return len(re.findall(r"\[[^\[\]\n]*\]", reply)) >= self.num_placeholders


class Postscript(Instruction):
    kind = "detectable_content:postscript"
    postscript_marker: Text

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        marker = self.postscript_marker.lower()
        # A space may follow each inner full stop of the two markers that IFEval uses.
        spaced = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}.get(self.postscript_marker)
        return bool(re.search(spaced or re.escape(marker), reply.lower()))


class Bullets(Instruction):
    kind = "detectable_format:number_bullet_lists"
    num_bullets: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        stars, dashes = (re.findall(rf"(?m)^[^\S\n]*{mark}.*", reply) for mark in (r"\*[^*]", "-"))
        return len(stars) + len(dashes) == self.num_bullets


class ConstrainedResponse(Instruction):
    kind = "detectable_format:constrained_response"

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return bool(re.search(r"My answer is (?:yes|no|maybe)\.", reply))


class Highlights(Instruction):
    kind = "detectable_format:number_highlighted_sections"
    num_highlights: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        texts = [text for mark in (r"\*", r"\*\*") for text in re.findall(rf"{mark}([^\n*]*){mark}", reply)]
        return sum(bool(text.strip()) for text in texts) >= self.num_highlights


class Sections(Instruction):
    kind = "detectable_format:multiple_sections"
    section_spliter: Text
    num_sections: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return len(re.findall(rf"{re.escape(self.section_spliter)}\s?\d+", reply)) >= self.num_sections


class Json(Instruction):
    kind = "detectable_format:json_format"

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        unfenced = re.sub(r"\A(?:```json)?(?:```Json)?(?:```JSON)?(?:```)?", "", reply.strip()).removesuffix("```")
        try:
            json.loads(unfenced.strip())
        except (ValueError, RecursionError):
            return False
        return True


class Title(Instruction):
    kind = "detectable_format:title"

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        # A title runs from a line's first `<<` to its last `>>`.
        titles = (line.partition("<<")[2].rpartition(">>")[0] for line in reply.split("\n"))
        return any(title.lstrip("<").rstrip(">").strip() for title in titles)


class TwoResponses(Instruction):
    kind = "combination:two_responses"

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        responses = _parts(reply, "******") or []
        return len(responses) == len(set(responses)) == 2


class RepeatPrompt(Instruction):
    kind = "combination:repeat_prompt"
    prompt_to_repeat: Text

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return reply.strip().lower().startswith(self.prompt_to_repeat.lower())


class EndPhrase(Instruction):
    kind = "startend:end_checker"
    end_phrase: Text

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return reply.strip().strip('"').lower().endswith(self.end_phrase.lower())


class Quotation(Instruction):
    kind = "startend:quotation"

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return bool(re.fullmatch(r'".*"', reply.strip(), re.DOTALL))


class CapitalWords(Instruction):
    kind = "change_case:capital_word_frequency"
    needs_punkt = True
    capital_relation: Relation
    capital_frequency: Count

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        assert punkt
        return _holds(sum(map(str.isupper, punkt.words(reply))), self.capital_relation, self.capital_frequency)


class EnglishCapitals(Instruction):
    kind = "change_case:english_capital"

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return reply.isupper() and _is_in("en", reply)


class EnglishLowercase(Instruction):
    kind = "change_case:english_lowercase"

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return reply.islower() and _is_in("en", reply)


class NoComma(Instruction):
    kind = "punctuation:no_comma"

    def is_followed(self, reply: str, punkt: Punkt | None) -> bool:
        return "," not in reply
