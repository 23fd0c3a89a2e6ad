"""A story in the one form that the story metrics learn from and score."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Sequence

from harness import Sample
from harness_learned.english import attached, sentences

Story = Sequence[str]
"""Its sentences, in lower case."""

PASSAGE = 500
"""The most characters that a classifier reads at once: about two five-sentence stories."""
SHORTEST_ECHO = 20
"""In characters. Good stories repeat shorter sentences."""

_NAMES = {"male": "john", "female": "mary", "neutral": "alex"}
MASKED_NAME = re.compile(r"\[ ?(male|female|neutral) ?\]")
# Well-known writers sign with their own forum, which says who wrote a story and nothing of the story.
_MARKUP = re.compile(r"<\\?newline>|< ?br ?/? ?>|</s>|https? ?: ?//\S+|(?<![\w/])/?[ru]/\w+|[*_\u200b]+")
_RUN_OF_DOTS = re.compile(r" ?(?:…|\.(?: ?\.)+) ?")
_DASH = re.compile(r" ?(?:[—–]|--+) ?")
_SPLIT_WORD = re.compile(r"\b(?:can not|gon na|wan na|got ta)\b")
_QUOTE = re.compile(r"""( ?)(``|''|["“”])( ?)""")
_LOOSE_APOSTROPHE = re.compile(r"(?<!\w)'|'(?!\w)")
_TITLE = re.compile(r"(?i)(?:(?:#+ |\**title:).{1,100}\n|.{0,59}[^\W_][*_ \t]*\n[ \t]*\n)(?=\s*\S)")
_AFTER_A_STOP = re.compile(r"(?<=\d\. )[a-z]")


def story_of(text: str) -> list[str]:
    """The same whether the text was cased or not, and tokenised or not."""
    plain = _MARKUP.sub(" ", html.unescape(text).lower())
    plain = MASKED_NAME.sub(lambda found: _NAMES[found[1]], plain)
    plain = _DASH.sub(" - ", _RUN_OF_DOTS.sub("... ", plain))
    plain = _SPLIT_WORD.sub(lambda found: found[0].replace(" ", ""), " ".join(plain.split()))
    plain = attached(_LOOSE_APOSTROPHE.sub(" ", attached(_with_quotes_attached(plain))))
    # The splitter takes a stop before a small letter for an abbreviation's, if a number has it.
    found = sentences(_AFTER_A_STOP.sub(lambda letter: letter[0].upper(), plain))
    return [each.lower() for each in found if re.search(r"\w", each)]


def _with_quotes_attached(text: str) -> str:
    """By each mark's own shape or spacing. Pairing them fails, since a speech of several paragraphs is closed once."""
    is_open = False

    def placed(mark: re.Match[str]) -> str:
        nonlocal is_open
        before, own, after = mark.groups()
        opens = bool(before) or text[mark.start() - 1] in "([:" or not mark.start()
        closes = bool(after) or not text[mark.end() : mark.end() + 1].isalnum()
        is_open = own in ("``", "“") if own != '"' else opens if opens != closes else not is_open
        return ' "' if is_open else '" '

    return _QUOTE.sub(placed, text)


def untitled(text: str) -> str:
    """Less a marked heading, or a short first paragraph with no closing mark, which would run into the next."""
    text = "\n".join(text.strip().splitlines())
    title = _TITLE.match(text)
    return text[title.end() :] if title else text


def whole_story(sample: Sample) -> list[str]:
    """With the source that it continues, unless the output repeats that."""
    story, opening = story_of(untitled(sample.output)), " ".join(story_of(sample.source or ""))
    if not story or " ".join(story).startswith(opening):
        return story
    return story_of(f"{sample.source} {sample.output}")


def told_once(story: Story) -> list[str]:
    """Less the sentences that it has already said."""
    return list({each if len(each) >= SHORTEST_ECHO else place: each for place, each in enumerate(story)}.values())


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
