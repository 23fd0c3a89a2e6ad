"""What the recipes learn from."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

import harness
from harness import Sample
from harness_learned import damage
from harness_learned.ctc.examples import labels, masked_spans, text_rank
from harness_learned.english import STOP_WORDS, natural, sentences
from harness_learned.training.documents import documents
from harness_learned.training.figures import auc
from harness_learned.unieval.examples import Summaries, drawn
from support import training
from support.files import write
from support.models import PROSE


def sources(name):
    return {item.sample.source for item in harness.read_corpus(name).items}


@pytest.mark.parametrize("name", [pytest.param("wmt19_kk_en", marks=pytest.mark.slow), "wmt21_ted_en_de"])
def test_a_sets_parts_share_no_source(data, name):
    data("wmt19_darr"), data("wmt21_ted_mqm")
    whole, taught, held = (sources(name + part) for part in ("", ":training", ":held_out"))
    assert (taught | held, taught & held) == (whole, set())
    assert 0.15 < len(held) / len(whole) < 0.25


def test_the_news_leaves_out_the_articles_that_are_reported_on(data):
    data("realsumm"), data("summeval"), data("qags")
    corpus = [harness.read_corpus("realsumm")]
    # The data's own notes say that SummEval and REALSumm share two.
    assert len(documents(corpus, ["summeval"])) == 98
    assert len(documents(corpus, ["summeval", "qags_cnndm", "qags_xsum"])) == 97


def test_a_copy_in_another_case_and_spacing_is_left_out():
    write("all.txt", "\n\n".join(PROSE))
    write("judged.txt", PROSE[0].upper().replace(",", " ,"))
    assert [each.source for each in documents([harness.read_corpus("all.txt")], ["judged.txt"])] == PROSE[1:]


def test_a_table_is_read_as_score_reads_it():
    write("d.csv", "\ufeffMy data\n\nSource;Reference\nA b.;c\n;\nD e.;\n")
    found = [(item.sample.source, item.sample.references) for item in harness.read_corpus("d.csv").items]
    assert found == [("A b.", ("c",)), ("D e.", ())]


def test_tokenised_text_becomes_what_was_typed():
    typed = "\"No,\" Ann's dog didn't say (twice), for $5."
    assert natural("`` No , '' Ann 's dog did n't say ( twice ) , for $ 5 .") == typed
    assert natural("“No,”  Ann’s dog didn’t say (twice), for $5.") == typed
    assert sentences("Dr. Ito left at 5 p.m. on Monday. He came back.") == [
        "Dr. Ito left at 5 p.m. on Monday.",
        "He came back.",
    ]
    assert len(sentences("The U.K. met its No. 1 rival on Jan. 5 in Reno, Calif. and won. No. It lost.")) == 3
    assert len(STOP_WORDS) == 179


@pytest.mark.parametrize(
    ("filled", "unsupported"),
    [
        ("The red ferry left on Friday.", ["Friday."]),
        ("The old blue ferry left on Monday.", ["old", "blue"]),
        ("the red ferry left on a Monday.", []),
        ("The red boat left on Friday.", None),
    ],
)
def test_only_new_words_of_a_filling_are_unsupported(filled, unsupported):
    found = labels(["The", "red", "ferry", "left", "on", "Monday."], [range(1, 2), range(5, 6)], filled)
    assert (found and [word for word, is_new in found if is_new]) == unsupported


@given(st.sampled_from(PROSE), st.integers())
def test_masks_are_apart_and_hold_content(text, seed):
    words = text.split()
    spans = masked_spans(words, random.Random(seed))
    assert all(a.stop < b.start for a, b in itertools.pairwise(spans))
    assert all({word.lower().strip(".,") for word in words[each.start : each.stop]} - STOP_WORDS for each in spans)


def test_text_rank_puts_the_linking_sentence_first():
    assert text_rank(["Cats sleep.", "Rain fell.", "Cats chase dogs in rain.", "Dogs bark."])[0] == 2


def test_edits_change_one_thing():
    rng = random.Random(0)
    assert damage.swapped("Hot tea, not shot.", {"hot": ["cold"]}, rng) == "Cold tea, not shot."
    assert damage.renumbered("No numbers.", rng) is None
    assert {len(each) for _ in range(20) if (each := damage.renumbered("In 2019.", rng))} == {8}
    assert damage.names_in(["We met Ann. Rain fell on Ann and May in may.", "ann ann ann"]) == ["ann"]


def test_each_dimension_spoils_its_own_quality():
    rng, given = random.Random(0), [Sample(source=text) for text in training.documents()]
    makers = Summaries(given, {}, rng)
    for each in drawn(makers.coherence, given, 20, rng):
        assert sum(part not in each.shown["source"] for part in sentences(each.good)) == 0
        assert sum(part not in each.shown["source"] for part in sentences(each.bad)) == 1
    for each in drawn(makers.consistency, given, 20, rng):
        assert (each.good in each.shown["source"], each.bad in each.shown["source"]) == (True, False)
    for each in drawn(makers.fluency, given, 20, rng):
        assert set(each.bad.split()) <= set(each.good.split())
    for each in drawn(makers.relevance, given, 20, rng):
        (own,) = (document.source for document in given if each.shown["reference"] in document.source)
        assert [sentences(text)[0] in own for text in (each.good, each.bad)] == [True, False]


@given(*[st.lists(st.integers(0, 5), min_size=1, max_size=20)] * 2)
def test_auc_is_scipys(good, bad):
    assert auc(good, bad) == pytest.approx(mannwhitneyu(good, bad).statistic / len(good) / len(bad))
