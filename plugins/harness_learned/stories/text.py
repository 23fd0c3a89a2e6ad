"""Puts a story into the one form that the story metrics learn from and score."""

import html
import math
import re
import textwrap
from collections.abc import Iterable, Sequence

from harness import Sample
from harness_learned.english import attached, sentences

Story = Sequence[str]
"""A story is a sequence of sentences, in lower case."""

WARNINGS = {
    "too_short": "are shorter than any that it learnt from, so their scores mean little",
    "no_words": "have no words, and get the lowest score",
}
"""What the user is told of the flags that the story metrics give."""
PASSAGE = 500
"""A classifier reads at most this many characters at once, which is about two five-sentence stories."""
SHORTEST_ECHO = 20
"""A repeated sentence counts only if it has this many characters, since good stories repeat shorter ones."""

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
    """Return a text's sentences, which are the same whether or not it was cased or tokenised."""
    plain = _MARKUP.sub(" ", html.unescape(text).lower())
    plain = MASKED_NAME.sub(lambda match: _NAMES[match[1]], plain)
    plain = _DASH.sub(" - ", _RUN_OF_DOTS.sub("... ", plain))
    plain = _SPLIT_WORD.sub(lambda match: match[0].replace(" ", ""), " ".join(plain.split()))
    plain = attached(_LOOSE_APOSTROPHE.sub(" ", attached(_with_quotes_attached(plain))))
    # The splitter takes a stop before a small letter for an abbreviation's, if a number has it.
    split = sentences(_AFTER_A_STOP.sub(lambda letter: letter[0].upper(), plain))
    return [sentence.lower() for sentence in split if re.search(r"\w", sentence)]


def _with_quotes_attached(text: str) -> str:
    """Attach each quotation mark to a word, by its own shape or spacing.

    Pairing the marks would fail, since a speech of several paragraphs is closed only once.
    """
    is_open = False

    def placed(mark: re.Match[str]) -> str:
        nonlocal is_open
        before, quote, after = mark.groups()
        opens = bool(before) or text[mark.start() - 1] in "([:" or not mark.start()
        closes = bool(after) or not text[mark.end() : mark.end() + 1].isalnum()
        is_open = quote in ("``", "“") if quote != '"' else opens if opens != closes else not is_open
        return ' "' if is_open else '" '

    return _QUOTE.sub(placed, text)


def untitled(text: str) -> str:
    """Remove a marked heading, or a short first paragraph with no closing mark, which would run into the next."""
    text = "\n".join(text.strip().splitlines())
    title = _TITLE.match(text)
    return text[title.end() :] if title else text


def whole_story(sample: Sample) -> list[str]:
    """Return the output's sentences after those of the source that it continues, unless it repeats that source."""
    story, opening = story_of(untitled(sample.output)), " ".join(story_of(sample.source or ""))
    if not story or " ".join(story).startswith(opening):
        return story
    return story_of(f"{sample.source} {sample.output}")


def told_once(story: Story) -> list[str]:
    """Return the story without the sentences that it has already said."""
    return list(
        {
            sentence if len(sentence) >= SHORTEST_ECHO else place: sentence for place, sentence in enumerate(story)
        }.values()
    )


def written(story: Iterable[str]) -> str:
    """Join the sentences and capitalise their starts and `I`, since the backbones were pretrained on cased text."""
    text = " ".join(re.sub(r"\w", lambda first: first[0].upper(), sentence, count=1) for sentence in story)
    return re.sub(r"\bi\b", "I", text)


def passages(story: Story, max_chars: int) -> list[list[str]]:
    """Split a story into runs of sentences of about equal length, none over ``max_chars``.

    A sentence is divided only if it is longer than that.
    """
    pieces = [piece for sentence in story for piece in textwrap.wrap(sentence, max_chars)]
    left = sum(len(piece) + 1 for piece in pieces)
    runs: list[list[str]] = []
    used = target = 0.0
    for piece in pieces:
        if not runs or used + len(piece) > max_chars or used + len(piece) / 2 > target:
            runs.append([])
            used, target = 0, left / math.ceil(left / (max_chars + 1))
        runs[-1].append(piece)
        used, left = used + len(piece) + 1, left - len(piece) - 1
    return runs
