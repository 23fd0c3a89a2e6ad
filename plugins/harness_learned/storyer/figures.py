"""StoryER's held-out figures. Each of ratings and comments stands beside what needs no story at all."""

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


def leads(reader: Reader, pairs: Sequence[Preference]) -> list[float]:
    """Of each preferred story's score over the other's."""
    stories = dict.fromkeys(text for each in pairs for text in each.stories)
    scores = {text: reader.logits(text)[outputs.PREFERENCE].sigmoid().item() for text in stories}
    return [scores[each.better] - scores[each.worse] for each in pairs]


def of_preferences(reader: Reader, pairs: Sequence[Preference]) -> Figures:
    return {
        "pair_accuracy": statistics.fmean(lead > 0 for lead in leads(reader, pairs)),
        "pair_accuracy_by_length": statistics.fmean(reader.size(e.better) > reader.size(e.worse) for e in pairs),
    }


def of_ratings(reader: Reader, unseen: Sequence[Comment], taught: Sequence[Comment]) -> Figures:
    logits = {text: reader.logits(text) for text in dict.fromkeys(each.story for each in unseen)}
    shares = [logits[each.story][outputs.RATINGS][each.aspect].sigmoid().item() for each in unseen]
    guessed = list(map(outputs.rating_of, shares))
    given, mean = [each.rating for each in unseen], statistics.fmean(each.rating for each in taught)
    likeliest = {text: own[outputs.CONFIDENCES].topk(_LIKELIEST).indices.tolist() for text, own in logits.items()}
    commonest = dict(Counter(each.aspect for each in taught).most_common(_LIKELIEST))
    return {
        "rating_pearson": pearson(guessed, given),
        "rating_error": statistics.fmean(abs(a - b) for a, b in zip(guessed, given, strict=True)),
        "rating_error_by_mean": statistics.fmean(abs(mean - each) for each in given),
        "aspect_in_top_3": statistics.fmean(each.aspect in likeliest[each.story] for each in unseen),
        "aspect_in_top_3_by_frequency": statistics.fmean(each.aspect in commonest for each in unseen),
    }


def of_comments(reader: Reader, unseen: Sequence[Comment]) -> Figures:
    stories = list(dict.fromkeys(each.story for each in unseen))
    other = dict(zip(stories, [*stories[1:], stories[0]], strict=True))
    forms = {
        "comment_nats": unseen,
        "comment_nats_wrong_aspect": [dataclasses.replace(e, aspect=(e.aspect + 2) % len(ASPECTS)) for e in unseen],
        "comment_nats_wrong_story": [dataclasses.replace(e, story=other[e.story]) for e in unseen],
    }
    return {name: statistics.fmean(reader.comment_nats([e]).item() for e in own) for name, own in forms.items()}
