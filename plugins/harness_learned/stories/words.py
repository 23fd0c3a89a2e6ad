"""Tags the words of a sentence with parts of speech, by a dictionary and, where that has several, the word before."""

import functools
import re
from dataclasses import dataclass

from harness_learned.english import STOP_WORDS

_WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_BEFORE_A_NOUN = re.compile(
    r"a|an|the|this|that|these|those|my|your|his|her|its|our|their|some|any|no|every|\w+'s"
    r"|of|in|on|at|for|with|from|by|about|into"
)
_BEFORE_AN_ADJECTIVE = re.compile(r"am|is|are|was|were|be|been|so|very|too|more|most|really|felt|became|got")
_BEFORE_A_PARTICIPLE = re.compile(r"has|have|had|having|am|is|are|was|were|be|been")
_TAGS = {
    "NOUN": ("NN", "NNS"),
    "VERB": ("VBD", "VBZ", "VB", "VBG", "VBN"),
    "ADJ": ("JJ", "JJR", "JJS"),
    "ADV": ("RB", "RBR", "RBS"),
}


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    lemma: str
    tag: str
    """This is a Penn Treebank tag, or empty for a word that the dictionary lacks."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_keyword(self) -> bool:
        return bool(self.tag) and self.text.lower() not in STOP_WORDS

    @property
    def may_be_past(self) -> bool:
        _, tags = _readings(self.text.lower()).get("VERB", ("", []))
        return bool({"VBD", "VBN"} & {*tags})

    def replaced(self, sentence: str, other: str) -> str:
        """Return the sentence with another word in this one's place, capitalised as this one is."""
        return sentence[: self.start] + (other.capitalize() if self.text.istitle() else other) + sentence[self.end :]


@functools.cache
def _readings(word: str) -> dict[str, tuple[str, list[str]]]:
    """Map each part of speech that the word may have to its lemma and possible tags."""
    import lemminflect

    readings = {}
    for part, (lemma, *_) in lemminflect.getAllLemmas(word).items():
        forms = lemminflect.getAllInflections(lemma, part)
        if tags := [tag for tag in _TAGS.get(part, ()) if word in forms.get(tag, ())]:
            readings[part] = lemma, tags
    return readings


def _read(word: str, before: str, previous_tag: str) -> tuple[str, str]:
    order = ("VERB", "ADJ", "NOUN", "ADV")
    if _BEFORE_AN_ADJECTIVE.fullmatch(before):
        order = ("ADJ", "VERB", "ADV", "NOUN")
    elif _BEFORE_A_NOUN.fullmatch(before) or previous_tag.startswith(("JJ", "VB")) or not before:
        order = ("ADJ", "NOUN", "ADV", "VERB")
    readings = _readings(word)
    lemma, tags = next((readings[part] for part in order if part in readings), (word, [""]))
    is_participle = _BEFORE_A_PARTICIPLE.fullmatch(before) and {"VBD", "VBN"} & {*tags}
    return lemma, "VBN" if is_participle else tags[0]


def words_in(sentence: str) -> list[Word]:
    words: list[Word] = []
    for match in _WORD.finditer(sentence):
        before, previous_tag = (words[-1].text.lower(), words[-1].tag) if words else ("", "")
        words.append(Word(match[0], match.start(), *_read(match[0].lower(), before, previous_tag)))
    return words


@functools.cache
def inflected(lemma: str, tag: str) -> str | None:
    import lemminflect

    return next(iter(lemminflect.getInflection(lemma, tag, inflect_oov=False)), None)
