"""BLEU, chrF and ROUGE beside the official packages and the Rust ones.

    HARNESS_DATA=... python -m benchmarks.lexical

"Score" goes from texts to the corpus's value. "With interval" adds 1,000 resamples on both sides, and on ours each
sample's scores and the result files. Imports are not timed. The exit status is 1 if values differ or the floor is
missed.
"""

import functools
import math
import statistics
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import bleuscore
import fast_rouge
import numpy as np
import sacrebleu
from rouge_score import rouge_scorer, scoring

import harness
from benchmarks import data
from benchmarks.apart import apart, timed
from harness_lexical.bleu import Bleu, BleuOptions
from harness_lexical.chrf import Chrf, ChrfOptions
from harness_lexical.rouge.metric import Rouge, RougeOptions

FLOOR, ROUNDS = 3, 5
VARIANTS = ["rouge1", "rouge2", "rougeL"]
KINDS = {"bleu": (Bleu, BleuOptions), "chrf": (Chrf, ChrfOptions), "rouge": (Rouge, RougeOptions)}
Side = Callable[[list[str], list[str]], float]


def ours(name: str, options: dict[str, Any], whole: bool, outputs: list[str], references: list[str]) -> float:
    score = "rougeL" if name == "rouge" else name
    if whole:
        with tempfile.TemporaryDirectory() as folder:
            found = harness.score(outputs, references, metrics={"name": name, **options}, out=folder, cache=False)
        return found.scores[score].value
    kind, settings = KINDS[name]
    metric = kind(name, settings(**options), None)
    pairs = zip(outputs, references, strict=True)
    samples = [harness.Sample(outputs=(output,), references=(text,)) for output, text in pairs]
    starts = range(0, len(samples), metric.batch_size)
    rows = [row for start in starts for row in metric.measure(samples[start : start + metric.batch_size])]
    return metric.summarize(np.sum(rows, axis=0).tolist())[score]


def with_sacrebleu(kind: Callable[[], Any], whole: bool, outputs: list[str], references: list[str]) -> float:
    return kind().corpus_score(outputs, [references], n_bootstrap=1000 if whole else 1).score


def with_rouge_score(stem: bool, whole: bool, outputs: list[str], references: list[str]) -> float:
    found = list(map(rouge_scorer.RougeScorer(VARIANTS, stem).score, references, outputs))
    if whole:
        aggregator = scoring.BootstrapAggregator()
        for scores in found:
            aggregator.add_scores(scores)
        aggregator.aggregate()
    return statistics.fmean(scores["rougeL"].fmeasure for scores in found)


def with_bleuscore(outputs: list[str], references: list[str]) -> float:
    return 100 * bleuscore.compute([[text] for text in references], outputs, ref_len_method="closest")["bleu"]


def with_rouge_rust(outputs: list[str], references: list[str]) -> float:
    return statistics.fmean(fast_rouge.score_batch_flat(references, outputs).rougeL_fmeasure)


def compare(
    label: str, texts: tuple[list[str], list[str]], name: str, options: dict[str, Any], official: Any, rust: Side | None
) -> bool:
    ours(name, options, True, ["Import", "everything"], ["before", "the fork"])
    own = functools.partial(ours, name, options)
    sides = [functools.partial(side, whole) for whole in (False, True) for side in (own, official)]
    sides += [rust] if rust else []
    rounds = [[apart(timed, functools.partial(side, *texts)) for side in sides] for _ in range(ROUNDS)]
    seconds = [statistics.median(each[number][0] for each in rounds) for number in range(len(sides))]
    values = [value for _, _, value in rounds[0]]
    is_met = all(math.isclose(values[0], value) for value in values[:4]) and seconds[1] / seconds[0] >= FLOOR
    cells = [f"{a:8.3f}s{b:8.2f}s{b / a:7.1f}x" for a, b in (seconds[:2], seconds[2:4])]
    fastest = f"{seconds[4]:8.3f}s{values[4]:9.4f}" if rust else ""
    print(f"{label:20}{len(texts[0]):7}{values[0]:9.4f}{''.join(cells)}{fastest}{'' if is_met else '  MISSED'}")
    return is_met


def main() -> None:
    wmt22, xsum, partial = data.wmt22(), data.xsum(), functools.partial
    plain = {"variants": VARIANTS, "convention": "google"}
    rows = [
        ("BLEU", wmt22, "bleu", {}, partial(with_sacrebleu, sacrebleu.BLEU), with_bleuscore),
        ("chrF", wmt22, "chrf", {}, partial(with_sacrebleu, sacrebleu.CHRF), None),
        ("chrF++", wmt22, "chrf", {"word_order": 2}, partial(with_sacrebleu, partial(sacrebleu.CHRF, 6, 2)), None),
        ("ROUGE-1, -2, -L", xsum, "rouge", plain, partial(with_rouge_score, False), with_rouge_rust),
        ("the same, stemmed", xsum, "rouge", plain | {"stem": True}, partial(with_rouge_score, True), None),
    ]
    print(f"{'':36}{'score':^26}{'with interval':^26}{'Rust':^18}")
    print(f"{'':20}  pairs    value{'  harness official   ratio' * 2}     time    value")
    verdicts = [compare(*row) for row in rows]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
