"""BLEU and chrF of every WMT22 system at hand, against the scores that the organisers made with sacreBLEU."""

import csv

import pytest
import sacrebleu

import harness

TOKENIZERS = {"de": "13a", "zh": "zh", "ja": "char"}


def lines(path):
    return path.read_text().removesuffix("\n").split("\n")


@pytest.mark.parametrize(
    ("language", "streams", "count"),
    [
        ("de", "AB", 9),
        ("zh", "A", 4),
        ("ja", "A", 4),
        *(pytest.param(*each, marks=pytest.mark.slow) for each in [("de", "A", 9), ("zh", "AB", 4)]),
    ],
)
def test_every_system_gets_its_official_scores(data, language, streams, count):
    folder, stem = data("wmt22"), f"generaltest2022.en-{language}"
    with (folder / "automatic-scores.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        official = {(row["system"], row["metric"]): row["score"] for row in rows if row["pair"] == f"en-{language}"}
    systems = sorted(folder.glob(f"{stem}.hyp.*"))
    references = [folder / f"{stem}.ref.{stream}.{language}" for stream in streams]
    results = harness.score_systems(systems, references, metrics=[f"bleu:tokenize={TOKENIZERS[language]}", "chrf"])
    assert len(results) == count
    for path, result in zip(systems, results, strict=True):
        for metric, found in result.scores.items():
            expected = official[path.name.split(".")[3], f"{metric}-{'A' if streams == 'A' else 'all'}"]
            if (language, streams, metric) == ("zh", "AB", "chrf"):
                # Here sacreBLEU itself differs from the table, in the fourth decimal.
                expected = sacrebleu.corpus_chrf(lines(path), list(map(lines, references))).score
            assert found.value == pytest.approx(float(expected), abs=1e-9), (path.name, metric)


@pytest.mark.parametrize(("language", "tokenize"), [("de", "intl"), ("ja", "ja-mecab")])
def test_other_tokenizers_and_chrf_plus_plus_equal_sacrebleus(data, language, tokenize):
    stem = f"wmt22/generaltest2022.en-{language}"
    outputs, references = (lines(data(f"{stem}.{part}.{language}"))[:400] for part in ("hyp.Online-B", "ref.A"))
    scores = harness.score(outputs, references, metrics=[f"bleu:tokenize={tokenize}", "chrf:word_order=2"]).scores
    for name, official in [("bleu", sacrebleu.BLEU(tokenize=tokenize)), ("chrf", sacrebleu.CHRF(word_order=2))]:
        assert scores[name].value == pytest.approx(official.corpus_score(outputs, [references]).score, abs=1e-9)
        assert str(official.get_signature()) in scores[name].signature
