"""Splits English text into sentences and words."""

import functools
import re
from typing import Any

_PRONOUNS = (
    "i me my myself we our ours ourselves you your yours yourself yourselves he him his himself she her hers "
    "herself it its itself they them their theirs themselves this that these those what which who whom"
)
_QUANTIFIERS = "a an the all any both each few more most no other own same some such"
_AUXILIARIES = "am are be been being is was were do does did doing had has have having can should will"
_PREPOSITIONS = (
    "about above after against at before below between by down during for from in into of off on out over through "
    "to under until up with"
)
_CONNECTIVES = "and as because but if nor or so than while how when where why"
_ADVERBS = "again further here just not now once only then there too very"
_NEGATED = "aren couldn didn doesn don hadn hasn haven isn mightn mustn needn shan shouldn wasn weren won wouldn"
_CONTRACTED = "ain d ll m ma o re s t ve y it's she's should've that'll you'd you'll you're you've"
STOP_WORDS = frozenset(
    " ".join(
        [_PRONOUNS, _QUANTIFIERS, _AUXILIARIES, _PREPOSITIONS, _CONNECTIVES, _ADVERBS, _NEGATED, _CONTRACTED]
    ).split()
    + [f"{stem}'t" for stem in _NEGATED.split()]
)
"""These are the 179 words that NLTK's English list had when CTC was published."""

_ABBREVIATIONS = (
    "mr mrs ms dr prof st jr sr gen gov sen rep lt col maj sgt capt rev mt ft ave inc co corp ltd bros vs "
    "jan feb aug sep sept oct nov dec ariz calif colo conn fla mich minn okla tenn"
)
_INNER_STOP = re.compile(r"(?i)(?:\b(?:[a-z]\.){2,}|\bno\.(?= \d))")
_STRAIGHT = str.maketrans("‘’‚`“”„", "''''\"\"\"")
_CLITIC = re.compile(r"(?i)(?<=\w) ?' ?(?=(?:s|t|d|m|ll|re|ve)\b)")
_SPACED = re.compile(r"(?i) (?=[.,;:!?%)\]]+(?:[ '\"]|$)|n't\b)|(?<=[(\[$£€]) ")
_QUOTED = re.compile(r'" ?([^"]*?) ?"')


@functools.cache
def _punkt() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    # NLTK's trained English model is a download of its own, from a host that many machines cannot reach.
    known = PunktParameters()
    known.abbrev_types = set(_ABBREVIATIONS.split())
    return PunktSentenceTokenizer(known)


def sentences(text: str) -> list[str]:
    """Split a text into sentences. The full stop of a known abbreviation, of `U.N.` or of `No. 1` never ends one."""
    hidden = _INNER_STOP.sub(lambda match: match[0].replace(".", "_"), text)
    return [text[start:end] for start, end in _punkt().span_tokenize(hidden)]


def attached(text: str) -> str:
    """Return the text with straight quotes, single spaces, and all other punctuation where people type it."""
    spaced = " ".join(text.translate(_STRAIGHT).replace("''", '"').split())
    return _SPACED.sub("", _CLITIC.sub("'", spaced))


def natural(text: str) -> str:
    """Detokenise a text, so that it is as people type it whether or not it was tokenised."""
    return _QUOTED.sub(r'"\1"', attached(text))


def has_words(text: str | None) -> bool:
    """Return whether a text has any words. A trained aligner would find a lone full stop well supported."""
    return any(map(str.isalnum, text or ""))


def bare(word: str) -> str:
    """Return the word in lower case, without the punctuation round it."""
    return re.sub(r"^\W+|\W+$", "", word.lower())


def content_words(text: str) -> list[str]:
    return [word for word in map(bare, text.split()) if word and word not in STOP_WORDS]
