"""A story in the one form that the story metrics learn from and score."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Sequence

from harness import Sample
from harness_learned.english import natural, sentences

Story = Sequence[str]
"""Its sentences, in lower case."""

PASSAGE = 500
"""The most characters that a classifier reads at once: about two five-sentence stories."""

_NAMES = {"[male]": "john", "[female]": "mary", "[neutral]": "alex"}
_MASKED_NAME = re.compile(r"\[ ?(male|female|neutral) ?\]")
# Well-known writers sign with their own forum, which says who wrote a story and nothing of the story.
_MARKUP = re.compile(r"<\\?newline>|< ?br ?/? ?>|</s>|https? ?: ?//\S+|(?<![\w/])/?[ru]/\w+|[*_\u200b]+")
_RUN_OF_DOTS = re.compile(r" ?(?:…|\.(?: ?\.)+) ?")
_DASH = re.compile(r" ?(?:[—–]|--+) ?")
_SPLIT_WORD = re.compile(r"\b(?:can not|gon na|wan na|got ta)\b")
_AFTER_A_STOP = re.compile(r"(?<=\d\. )[a-z]")


def story_of(text: str) -> list[str]:
    """The same whether the text was cased or not, and tokenised or not."""
    plain = _MARKUP.sub(" ", html.unescape(text).lower())
    plain = _MASKED_NAME.sub(lambda found: _NAMES[f"[{found[1]}]"], plain)
    plain = _DASH.sub(" - ", _RUN_OF_DOTS.sub("... ", plain))
    plain = natural(_SPLIT_WORD.sub(lambda found: found[0].replace(" ", ""), " ".join(plain.split())))
    # The splitter takes a stop before a small letter for an abbreviation's, if a number has it.
    found = sentences(_AFTER_A_STOP.sub(lambda letter: letter[0].upper(), plain))
    return [each.lower() for each in found if re.search(r"\w", each)]


def whole_story(sample: Sample) -> list[str]:
    """With the source that it continues, unless the output repeats that."""
    story = story_of(sample.output)
    if not story or " ".join(story).startswith(" ".join(story_of(sample.source or ""))):
        return story
    return story_of(f"{sample.source} {sample.output}")


def written(story: Iterable[str]) -> str:
    """With the capitals that any text has, since the backbones were pretrained on cased text."""
    text = " ".join(re.sub(r"\w", lambda first: first[0].upper(), each, count=1) for each in story)
    return re.sub(r"\bi\b", "I", text)


def passages(story: Story, most: int) -> list[list[str]]:
    """Runs of sentences of about equal length, none over ``most`` characters. Only a longer sentence is divided."""
    pieces = [piece for each in story for piece in textwrap.wrap(each, most)]
    left = sum(len(each) + 1 for each in pieces)
    found: list[list[str]] = []
    used = aim = 0.0
    for piece in pieces:
        if not found or used + len(piece) > most or used + len(piece) / 2 > aim:
            found.append([])
            used, aim = 0, left / math.ceil(left / (most + 1))
        found[-1].append(piece)
        used, left = used + len(piece) + 1, left - len(piece) - 1
    return found
