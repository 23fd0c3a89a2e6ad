"""How stories are read, spoilt and kept apart from the rated ones."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import harness
from harness import Sample
from harness_learned.manplts.filtering import filtered
from harness_learned.manplts.plots import Manipulator, plot_of, plot_text
from harness_learned.stories import damage
from harness_learned.stories.corpus import OverlapFilter, text_of
from harness_learned.stories.text import passages, story_of, told_once, untitled, whole_story, written
from harness_learned.training.data import corpus_named
from harness_learned.training.linear import ranker
from harness_learned.training.overlap import EvaluationTexts
from harness_learned.union import slips
from harness_learned.union.negatives import KINDS, Negatives, drawn_kinds
from support.files import write

STORY = story_of(
    "Ann wanted a dog. She saved her money. The shop was open. She bought a small puppy. It slept all day."
)
OTHER = story_of("Raj wanted a boat. He saved his wages. He bought some wood. He painted the hull. It floated well.")
ANTONYMS = {"open": ["closed"], "small": ["large"], "buy": ["sell"]}


def test_every_way_to_write_a_story_gives_one_form():
    expected = "John left in 1990. He said, \"I cannot - I won't... Go.\" Mary's dog was gonna cry!"
    forms = [
        "John left in 1990.\n\nHe said, “I cannot—I won’t… go.”  Mary’s dog was *gonna* cry! r/JohnWrites",
        "[MALE] left in 1990 . he said , `` i can not -- i wo n't ... go . '' </s> [FEMALE] 's dog was gon na cry !",
        expected.upper().replace(". ", ".<br><br>", 1) + " <\\newline> &#x200B;",
    ]
    assert [written(story_of(each)) for each in forms] == [expected] * 3


def test_a_speech_that_is_never_closed_does_not_turn_later_quotes_round():
    text = '"Wait here.\n\n"I will be back." She said "no" and left.'
    assert story_of(text) == story_of(text.replace('"W', "“W").replace('"I', "“I").replace('."', ".”"))
    assert story_of(text)[-1] == 'she said "no" and left.'


@pytest.mark.parametrize("title", ["The Dog\n\n", "\n# The Dog!\n", "**The Dog**\r\n\r\n", 'Title: "The Dog"\n'])
def test_a_title_is_not_a_part_of_the_story(title):
    assert whole_story(Sample(outputs=(title + "Ann ran.\n\nShe won.",))) == ["ann ran.", "she won."]


@pytest.mark.parametrize(
    "text", ["Ann ran.\n\nShe won.", "Ann ran\nand won.", "# Ann ran", "ran " * 20 + "far\n\nand won"]
)
def test_nothing_else_is_taken_for_a_title(text):
    assert untitled(text) == text


def test_only_long_sentences_are_told_once():
    long = "ann ran to the market."
    assert told_once([long, "no.", long, "no."]) == [long, "no.", "no."]


def test_a_source_is_the_start_of_its_story():
    def read(source, output):
        return whole_story(Sample(source=source, outputs=(output,)))

    assert read("It rained.", "We left.") == read("It rained.", "it rained . we left .") == ["it rained.", "we left."]
    assert read("Once a king", " was ill.") == ["once a king was ill."]
    assert read("It rained.", " ... ") == []


@given(st.lists(st.text("ab c", min_size=1, max_size=150).filter(str.strip), max_size=30), st.integers(20, 200))
def test_passages_lose_nothing_and_fit(story, most):
    found = [" ".join(each) for each in passages(story, most)]
    assert all(0 < len(each) <= most for each in found)
    assert "".join(found).replace(" ", "") == "".join(story).replace(" ", "")


def test_passages_are_even():
    assert [len(each) for each in passages(["x" * 49] * 11, 500)] in ([6, 5], [5, 6])


@pytest.mark.parametrize(
    ("sentence", "full", "short"),
    [
        ("She went home.", "She did not go home.", "She didn't go home."),
        ("He walks the dog.", "He does not walk the dog.", "He doesn't walk the dog."),
        ("They like the walks.", "They do not like the walks.", "They don't like the walks."),
        ("The walks were long.", "The walks were not long.", "The walks weren't long."),
        ("We will see.", "We will not see.", "We won't see."),
        ("She had broken it.", "She had not broken it.", "She had not broken it."),
        ("Won't you stay?", "Will you stay?", "Will you stay?"),
        ("he ca n't swim .", "he can swim .", "he can swim ."),
        ("She never swam.", "She swam.", "She swam."),
        ("Oh, Zorro!", "Oh, Zorro!", "Oh, Zorro!"),
    ],
)
def test_negation_follows_the_papers_rules(sentence, full, short):
    assert [damage.opposite(sentence, each) for each in (False, True)] == [full, short]


@given(st.integers())
def test_each_kind_of_damage_is_what_it_says(seed):
    rng, substitutes = random.Random(seed), damage.Substitutes([STORY, OTHER], ANTONYMS)
    assert max(Counter(damage.repeated_sentence(STORY, rng)).values()) == 3
    assert re.search(r"\b(\w+(?: \w+){0,3}) \1\b", " ".join(damage.repeated_words(STORY, rng)))
    assert sorted(reordered := damage.reordered(STORY, rng)) == sorted(STORY)
    assert reordered != STORY
    assert set() < set(substitutes.sentences(STORY, rng)) - set(STORY) <= set(OTHER)
    words = zip(" ".join(STORY).split(), " ".join(substitutes.words(STORY, rng)).split(), strict=True)
    swaps = {old: new for old, new in words if old != new}
    assert len(swaps) <= 1
    assert all(swaps.get(old, new) == new for old, new in {"bought": "sold", "small": "large"}.items())
    negative = Negatives([STORY, OTHER], ANTONYMS).made(STORY, drawn_kinds(rng), rng)
    assert (negative[0], len(negative)) == (STORY[0], len(STORY))


def new_sentences(change, story):
    """Those that a change ever writes, each with its place."""
    return {
        each for seed in range(200) for each in {*enumerate(change(story, random.Random(seed)))} - {*enumerate(story)}
    }


def test_a_slip_repeats_or_denies_an_earlier_sentence_in_other_words():
    assert new_sentences(slips.said_again, STORY[:3]) == {
        (1, "she wanted a dog."),
        (2, "she wanted a dog."),
        (2, "ann saved her money."),
    }
    assert new_sentences(slips.contradicted, STORY[:2]) == {
        (1, "she did not want a dog."),
        (1, "she didn't want a dog."),
    }
    unnamed = story_of("The shop was open. He went in. He left.")
    assert {sentence for _, sentence in new_sentences(slips.said_again, unnamed)} == set(unnamed[:2])


def test_a_slip_borrows_from_a_story_on_the_same_topic_in_the_same_person():
    near = story_of("Beth's puppy was ill. She called the vet. It was late. Beth paid. She slept.")
    far = story_of("Cara had a kite. She flew it. It tore. She cried. She went home.")
    neighbours = slips.Neighbours([STORY, OTHER, near, far])
    assert new_sentences(neighbours.sentences, STORY) == {
        (1, "she called the vet."),
        (2, "it was late."),
        (3, "ann paid."),
        (4, "she slept."),
    }
    assert not new_sentences(neighbours.sentences, far)


def test_kinds_are_drawn_by_the_papers_weights():
    rng = random.Random(0)
    drawn = [drawn_kinds(rng) for _ in range(5000)]
    assert all(len(set(each)) == len(each) for each in drawn)
    counts, firsts = Counter(map(len, drawn)), Counter(each[0] for each in drawn)
    assert [counts[n] / 5000 for n in (1, 2, 3, 4)] == pytest.approx([0.5, 0.2, 0.2, 0.1], abs=0.02)
    assert [firsts[kind] / 5000 for kind in KINDS] == pytest.approx([0.1, 0.3, 0.4, 0.2], abs=0.02)


def test_a_plot_is_the_best_phrases_in_order():
    story = ["the old red boat, a rope and an oar sank in deep water.", "it was gone."]
    assert plot_text(plot_of(story)) == "old red boat, oar sank, deep water # gone"


def test_each_manipulation_of_a_plot():
    manipulator = Manipulator([plot_of(STORY), plot_of(OTHER)], {"small": ["large"]})

    def outcomes(name, start):
        found = set()
        for seed in range(80):
            getattr(manipulator, name)(plot := plot_of(STORY[:4]), start, random.Random(seed))
            assert plot[:start] == plot_of(STORY)[:start]
            found.add(plot_text(plot[3:]))
        return found

    assert plot_text(plot_of(STORY)[3:4]) == "bought, small puppy"
    assert outcomes("contradict", 3) == {"bought, large, small puppy"}
    # In these stories saving comes before buying, and sleeping and painting after it.
    assert outcomes("misorder", 3) == {
        "bought, saved, small puppy",
        "slept, bought, small puppy",
        "painted, bought, small puppy",
    }
    assert "bought, bought, small puppy" in outcomes("repeat", 3)
    assert "painted, hull" in outcomes("substitute", 3)


def test_the_ranker_is_scikit_learns():
    leads = np.random.default_rng(0).normal(0.2, 1, (200, 5))
    peer = LogisticRegression(C=1 / (0.1 * 400), fit_intercept=False).fit([*leads, *-leads], [1] * 200 + [0] * 200)
    assert ranker(leads, 0.1) == pytest.approx(peer.coef_[0], abs=0.01)


def test_filtering_trades_easy_negatives_for_hard_ones():
    """The first feature gives away three of each story's six negatives."""
    generator = np.random.default_rng(0)
    vectors = [generator.normal(size=(7, 4)) - np.outer([0, 0, 0, 0, 4, 4, 4], [1, 0, 0, 0]) for _ in range(300)]
    found = filtered(vectors, 3, 25, random.Random(0))
    easy = [np.mean(np.array(each) > 3) for each in (found.first, found.last)]
    assert easy[1] < 0.35 < 0.45 < easy[0]
    assert np.mean(found.accuracies[-5:]) < found.accuracies[0] - 0.1
    assert all(len(set(each) - {0}) == 3 for each in found.last)


def test_an_opening_matches_with_any_name_and_spacing():
    judged = EvaluationTexts([write("judged.txt", "[MALE]'s dog wasn't well . it died .\nThe sun rose. Birds sang.\n")])
    texts = ["Tobias 's dog was n't well. He wept.", "the sun rose . we left .", "His cat wasn't well.", "The sun set."]
    assert [judged.shares_opening(each) for each in texts] == [True, True, False, False]


@pytest.mark.slow
def test_the_overlaps_that_the_datas_notes_count_are_found(data):
    data("rocstories"), data("union"), data("openmeva"), data("manplts")
    prompts = {item.sample.source for item in harness.read_corpus("openmeva_roc").items}
    judged = EvaluationTexts([write("prompts.txt", "\n".join(prompts))])
    negatives = corpus_named("manplts_negatives").items
    assert sum(judged.shares_opening(each.sample.output) for each in negatives if each.human["overall"]) >= 102
    corpus = corpus_named("roc_train")
    texts = [text_of(item.sample) for item in corpus.items]
    assert 38 + 7 + 5 <= len(texts) - len(OverlapFilter([corpus], []).kept(corpus, texts, lambda text: [text])) < 200
