"""Defines the inputs and outputs of StoryER's head, and the prompt of its decoder."""

import math
from typing import Any

from harness_learned.stories.text import Story, passages, written

ASPECTS = {
    "opening": "opening/beginning",
    "middle": "middle/twist/flow",
    "ending": "ending",
    "character": "character shaping",
    "scene": "scene description",
    "heartwarming": "heartwarming/touch",
    "sad": "sad/crying/tear",
    "horror": "horror/scary",
    "funny": "funny/hilarious/laugh",
    "novelty": "novel/idea",
}
"""Maps our name for each aspect to the paper's, in the paper's order."""
PREFERENCE = 0
RATINGS = slice(1, 1 + len(ASPECTS))
CONFIDENCES = slice(RATINGS.stop, RATINGS.stop + len(ASPECTS))
LOWEST_RATING, HIGHEST_RATING = 1, 5
COMMENT_TOKENS = 64
_USUAL_TOKENS = 512
_EXCERPT = 600


def length_feature(tokens: int) -> float:
    """Return the head's last input.

    It is flat outside the lengths that readers voted on, so padding a story gains little.
    """
    return min(max(math.log2(tokens / _USUAL_TOKENS), -1), 1)


def rating_of(share: Any) -> Any:
    return LOWEST_RATING + (HIGHEST_RATING - LOWEST_RATING) * share


def share_of(rating: float) -> float:
    return (rating - LOWEST_RATING) / (HIGHEST_RATING - LOWEST_RATING)


def comment_prompt(aspect: str, story: Story) -> str:
    """Return the decoder's prompt.

    It has only the first and last passage of a long story, since each of the ten comments reads the story anew.
    """
    first, *others = map(written, passages(story, _EXCERPT))
    return f"{ASPECTS[aspect]} <sep> {' ... '.join([first, *others[-1:]])}"
