"""Computes StoryER's held-out figures, with a baseline that ignores the story for ratings and for comments."""

import dataclasses
import statistics
from collections import Counter
from collections.abc import Sequence

from harness_learned.storyer import outputs
from harness_learned.storyer.examples import Comment, Preference
from harness_learned.storyer.outputs import ASPECTS
from harness_learned.storyer.reader import Reader
from harness_learned.training.figures import pearson
from harness_learned.training.loop import Figures

_LIKELIEST = 3


def margins(reader: Reader, pairs: Sequence[Preference]) -> list[float]:
    """Return how far each preferred story's score is above the other's."""
    stories = dict.fromkeys(text for pair in pairs for text in pair.stories)
    scores = {text: reader.logits(text)[outputs.PREFERENCE].sigmoid().item() for text in stories}
    return [scores[pair.better] - scores[pair.worse] for pair in pairs]


def of_preferences(reader: Reader, pairs: Sequence[Preference]) -> Figures:
    return {
        "pair_accuracy": statistics.fmean(margin > 0 for margin in margins(reader, pairs)),
        "pair_accuracy_by_length": statistics.fmean(
            reader.size(pair.better) > reader.size(pair.worse) for pair in pairs
        ),
    }


def of_ratings(reader: Reader, test: Sequence[Comment], train: Sequence[Comment]) -> Figures:
    logits = {text: reader.logits(text) for text in dict.fromkeys(comment.story for comment in test)}
    shares = [logits[comment.story][outputs.RATINGS][comment.aspect].sigmoid().item() for comment in test]
    predicted = list(map(outputs.rating_of, shares))
    actual, mean = [comment.rating for comment in test], statistics.fmean(comment.rating for comment in train)
    likeliest = {text: values[outputs.CONFIDENCES].topk(_LIKELIEST).indices.tolist() for text, values in logits.items()}
    commonest = dict(Counter(comment.aspect for comment in train).most_common(_LIKELIEST))
    return {
        "rating_pearson": pearson(predicted, actual),
        "rating_error": statistics.fmean(abs(a - b) for a, b in zip(predicted, actual, strict=True)),
        "rating_error_by_mean": statistics.fmean(abs(mean - rating) for rating in actual),
        "aspect_in_top_3": statistics.fmean(comment.aspect in likeliest[comment.story] for comment in test),
        "aspect_in_top_3_by_frequency": statistics.fmean(comment.aspect in commonest for comment in test),
    }


def of_comments(reader: Reader, test: Sequence[Comment]) -> Figures:
    stories = list(dict.fromkeys(comment.story for comment in test))
    other = dict(zip(stories, [*stories[1:], stories[0]], strict=True))
    forms = {
        "comment_nats": test,
        "comment_nats_wrong_aspect": [
            dataclasses.replace(comment, aspect=(comment.aspect + 2) % len(ASPECTS)) for comment in test
        ],
        "comment_nats_wrong_story": [dataclasses.replace(comment, story=other[comment.story]) for comment in test],
    }
    return {
        name: statistics.fmean(reader.comment_nats([comment]).item() for comment in comments)
        for name, comments in forms.items()
    }
