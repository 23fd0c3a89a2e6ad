import itertools
import random
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

import harness
from harness import InputError
from support import golden
from support.corpora import corpora
from support.models import PROSE
from support.perl_rouge import perl_rouge
from support.scoring import column, each, one, result

GOOGLE = ["rouge1", "rouge2", "rouge3", "rougeL", "rougeLsum"]
EVERY = ["1", "2", "L", "Lsum", "W", "S", "SU", "S4", "SU4"]
PARTS = {"P": ".precision", "R": ".recall", "F": ""}


def from_google(outputs, references, stem, variants=GOOGLE):
    scorer = RougeScorer(variants, use_stemmer=stem)
    found = (scorer.score_multi(some, output) for output, some in zip(outputs, references, strict=True))
    return [
        {name + part: value for name in scores for part, value in zip(PARTS.values(), scores[name], strict=True)}
        for scores in found
    ]


def from_perl(variants):
    names = {name: "rouge" + re.sub(r"\*|-1\.2", "", name) for name in variants}
    return {names[name] + PARTS[part]: value for name in variants for part, value in (variants[name] or {}).items()}


def random_corpus(words, count):
    """Several lines and references, with so few words that ties between subsequences are common."""
    draw = random.Random(0)

    def text():
        return "\n".join(" ".join(draw.choices(words, k=draw.randint(2, 9))) for _ in range(draw.randint(1, 3)))

    return [text() for _ in range(count)], [[text() for _ in range(draw.randint(1, 3))] for _ in range(count)]


@given(corpora, st.booleans())
def test_the_google_convention_equals_rouge_score(corpus, stem):
    found = each("rouge", *corpus, variants=GOOGLE, convention="google", stem=stem)
    assert found == [pytest.approx(scores) for scores in from_google(*corpus, stem)]


@pytest.mark.parametrize("stem", [False, True])
def test_the_default_equals_rouge_score_on_ascii(stem):
    corpus = random_corpus(["a", "B", "dying", "die", "runs", "running", "3.5", "it's", "x_y", "--"], 300)
    found = each("rouge", *corpus, variants=GOOGLE, stem=stem)
    assert found == [pytest.approx(scores) for scores in from_google(*corpus, stem)]


@pytest.mark.slow
def test_xsum_equals_rouge_score(data):
    files = [data(f"xsum_brio/xsum.test.{name}.tokenized") for name in ("ours.out", "reference")]
    outputs, references = (path.read_text().removesuffix("\n").split("\n") for path in files)
    variants = ["rouge1", "rouge2", "rougeL"]
    expected = from_google(outputs, [[text] for text in references], True, variants)
    found = harness.score(*files, metrics="rouge:variants=[1,2,L],stem=true,convention=google")
    assert len(expected) == 11_334
    assert [sample["scores"] for sample in found.samples()] == [pytest.approx(scores) for scores in expected]
    assert [round(100 * found.scores[name].value, 2) for name in variants] == [48.83, 25.52, 40.28]


@pytest.mark.parametrize(
    ("mode", "options"), [("average", {}), ("best", {"combine": "best"}), ("average_stemmed", {"stem": True})]
)
def test_golden_values(mode, options):
    found = golden.scored(golden.REFERENCE_CASES, "rouge", variants=EVERY, convention="perl", **options)
    for case, scores in zip(golden.REFERENCE_CASES, found, strict=True):
        expected = from_perl(case["rouge_1_5_5"][mode])
        assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-9), case["id"]


@pytest.mark.parametrize(("mode", "combine"), [("A", "average"), ("B", "best")])
@pytest.mark.parametrize(
    ("flags", "variants"),
    [("-n 3 -w 1.2 -2 2 -U", ["1", "2", "3", "L", "W", "S2", "SU2"]), ("-x -2 -1 -U", ["S", "SU"])],
)
def test_the_perl_convention_equals_the_script(flags, variants, mode, combine):
    corpus = random_corpus(["a", "b", "C", "d-e", "f.", "é7"], 200)
    expected = map(from_perl, perl_rouge(*corpus, f"{flags} -f {mode}"))
    found = each("rouge", *corpus, variants=variants, convention="perl", combine=combine)
    assert found == [pytest.approx(scores, abs=1e-9) for scores in expected]


def test_perl_stems_equal_the_scripts():
    endings = ["", "s", "ed", "ing", "ly", "al", "ation", "mental", "ement", "ently", "ibly", "ology", "ional", "y"]
    stems = sorted(set(re.findall(r"[a-z]{3,}", " ".join(PROSE))))[:150]
    outputs = [" ".join(stem + ending for ending in endings[::2]) for stem in stems]
    references = [[" ".join(stem + ending for ending in endings[1::2])] for stem in stems]
    expected = map(from_perl, perl_rouge(outputs, references, "-x -n 1 -m"))
    found = each("rouge", outputs, references, variants=[1], convention="perl", stem=True)
    assert found == [pytest.approx(scores, abs=1e-9) for scores in expected]


def test_the_papers_examples():
    reference = "A B C D E F G"
    weighted = each("rouge", ["A B C D H I K", "A H B K C I D"], [reference] * 2, variants=["W"], weight=2)
    assert column(weighted, "rougeW") == pytest.approx([0.571, 0.286], abs=1e-3)
    outputs = ["police kill the gunman", "the gunman kill police", "the gunman police killed"]
    found = each("rouge", outputs, ["police killed the gunman"] * 3, variants=["L", "S"])
    assert column(found, "rougeL") == [0.75, 0.5, 0.5]
    assert column(found, "rougeS") == pytest.approx([1 / 2, 1 / 6, 1 / 3])
    union = one("rouge", "w1 w2 w6 w7 w8\nw1 w3 w8 w9 w5", "w1 w2 w3 w4 w5", variants=["Lsum"])
    assert union["rougeLsum.recall"] == 0.8


def weighted_length(first, second, weight):
    """The paper's table, a cell at a time."""
    cells = dict.fromkeys(itertools.product(range(-1, len(first)), range(-1, len(second))), (0, 0))
    for i, j in itertools.product(range(len(first)), range(len(second))):
        length, run = cells[i - 1, j - 1]
        longer = length + (run + 1) ** weight - run**weight, run + 1
        cells[i, j] = longer if first[i] == second[j] else (max(cells[i - 1, j][0], cells[i, j - 1][0]), 0)
    return cells[len(first) - 1, len(second) - 1][0]


def skip_units(words, gap):
    pairs = itertools.combinations(enumerate(words), 2)
    return Counter([(a, b) for (i, a), (j, b) in pairs if j - i - 1 <= gap] + list(words))


@given(st.lists(st.tuples(*[st.text("abc", min_size=1, max_size=14)] * 2), min_size=1, max_size=6), st.integers(0, 4))
def test_w_and_su_follow_their_definitions(pairs, gap):
    outputs, references = ([" ".join(pair[side]) for pair in pairs] for side in (0, 1))
    found = each("rouge", outputs, references, variants=["W", f"SU{gap}"])
    for (output, reference), scores in zip(pairs, found, strict=True):
        length = weighted_length(reference, output, 1.2) ** (1 / 1.2)
        assert scores["rougeW.recall"] == pytest.approx(length / len(reference))
        own, other = skip_units(output, gap), skip_units(reference, gap)
        assert scores[f"rougeSU{gap}.precision"] == pytest.approx((own & other).total() / own.total())


@pytest.mark.parametrize(
    "text", ["서울시가 심야 버스 노선을 늘린다.", "मैं हर दिन स्कूल जाता हूँ", "今天天气很好", "Zoë aß Crêpes", "ฉันไปโรงเรียน"]
)
def test_identical_texts_score_1_in_every_script(text):
    assert list(one("rouge", text, text, variants=EVERY).values()) == pytest.approx([1] * 3 * len(EVERY))


def test_other_scripts_score_as_their_words_would_in_ascii():
    found = one("rouge", "किताब मेज़ पर है 天气 Straße", "किताब घर पर है 天空 STRASSE", variants=EVERY)
    assert found == one("rouge", "a b c d e f g", "a x c d e y g", variants=EVERY)


def test_an_empty_text_scores_0():
    for convention in ("unicode", "perl"):
        found = each("rouge", ["", "a b", "..."], ["a b", "", "..."], variants=EVERY, convention=convention)
        assert {value for scores in found for value in scores.values()} == {0}


def test_variants_can_be_spelt_as_in_papers():
    found = result("rouge", ["a"], ["a"], variants=["ROUGE-2", "rougeLsum", "su*", "SU4", 2])
    assert [name for name in found.scores if "." not in name] == ["rouge2", "rougeLsum", "rougeSU", "rougeSU4"]
    with pytest.raises(InputError, match="no variant 'X'"):
        result("rouge", ["a"], ["a"], variants=["X"])
    with pytest.raises(InputError, match="no ROUGE-W"):
        result("rouge", ["a"], ["a"], variants=["W"], convention="google")


def test_a_pair_of_5000_words():
    words = [f"w{n}" for n in range(5000)]
    output = "\n".join(" ".join(words[start : start + 25]) for start in range(0, 5000, 25))
    found = one("rouge", output, output.replace("0 ", "x "), variants=EVERY)
    assert found["rougeL"] == found["rougeLsum"] == found["rouge1"] == pytest.approx(0.9)
    assert found["rougeS"] == pytest.approx(4500 * 4499 / (5000 * 4999))
    assert found["rougeW"] == pytest.approx((500 * 9**1.2) ** (1 / 1.2) / 5000)


def test_texts_past_the_limits_are_refused():
    with pytest.raises(InputError, match="10,001 words; the limit is 10,000"):
        result("rouge", ["a " * 10_001], ["a"])
    with pytest.raises(InputError, match="1,001 lines; the limit is 1,000"):
        result("rouge", ["a"], ["a\n" * 1001])
    assert one("rouge", "a " * 20_000, "a " * 20_000, variants=[1, 2])["rouge2"] == 1
