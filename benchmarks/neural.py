"""BERTScore beside bert-score, and BARTScore's faithfulness beside scoring each pair by itself, on SummEval.

    HARNESS_DATA=... python -m benchmarks.neural

Each side is timed from texts to scores, loading its model included. The exit status is 1 if scores differ or a
ratio is under its floor.
"""

import functools
import logging
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import bert_score
import torch
import transformers

import harness
from benchmarks import data
from benchmarks.apart import apart, timed

ROBERTA, LAYER, BART = "FacebookAI/roberta-large", 17, "facebook/bart-large-cnn"
TOLERANCE = 1e-4
Systems = list[list[str]]


def ours(metric: str, score: str, systems: Systems, **texts: Any) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        results = harness.score_systems(systems, metrics=metric, out=folder, cache=False, **texts)
        return [sample["scores"][score] for result in results for sample in result.samples()]


def with_bert_score(batch_size: int, systems: Systems, references: list[str]) -> list[float]:
    """One call for all systems, in which it too encodes each text once."""
    scorer = bert_score.BERTScorer(ROBERTA, LAYER)
    # Under transformers 5 the package loses the space that it means to put before each text.
    scorer._tokenizer = transformers.AutoTokenizer.from_pretrained(ROBERTA, add_prefix_space=True)
    outputs = [text for system in systems for text in system]
    return scorer.score(outputs, references * len(systems), batch_size=batch_size)[2].tolist()


@torch.no_grad()
def pair_by_pair(systems: Systems, sources: list[str]) -> list[float]:
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(BART)
    encode = functools.partial(
        transformers.AutoTokenizer.from_pretrained(BART).encode, truncation=True, max_length=1024, return_tensors="pt"
    )
    pairs = (pair for system in systems for pair in zip(sources, system, strict=True))
    return [-model(encode(source), labels=encode(output)).loss.item() for source, output in pairs]


def compare(label: str, floor: float, own: Callable[[], Any], *peers: Callable[[], Any]) -> bool:
    seconds, peak_mb, scores = apart(timed, own)
    their_seconds, their_mb, expected = min(apart(timed, peer) for peer in peers)
    gap, ratio = max(abs(a - b) for a, b in zip(scores, expected, strict=True)), their_seconds / seconds
    is_met = gap <= TOLERANCE and ratio >= floor
    print(
        f"{label:22}{len(scores):6}{seconds:8.1f}s{their_seconds:7.1f}s{ratio:7.1f}x{floor:6g}x{peak_mb:8.0f}"
        f"{their_mb:8.0f}  within {gap:.0e}{'' if is_met else '  MISSED'}",
        flush=True,
    )
    return is_met


def texts(count: int) -> tuple[Systems, list[str], list[str]]:
    """All 16 systems' summaries of the first articles, their references, and the articles."""
    articles = data.summeval()[:count]
    systems = [[each["sys_summs"][name]["sys_summ"] for each in articles] for name in articles[0]["sys_summs"]]
    return systems, [each["ref_summ"] for each in articles], [each["src"] for each in articles]


def main() -> None:
    logging.disable(logging.WARNING)
    transformers.logging.disable_progress_bar()
    print(f"{'':22} pairs  harness    peer   ratio  floor  our MB  its MB  scores", flush=True)
    partial = functools.partial
    systems, references, _ = texts(12)
    own = partial(ours, "bertscore", "bertscore", systems, references=references)
    verdicts = [compare("BERTScore", 1, own, *(partial(with_bert_score, n, systems, references) for n in (64, 8)))]
    systems, _, sources = texts(4)
    own = partial(ours, "bartscore", "bartscore.faithfulness", systems, sources=sources)
    verdicts.append(compare("BARTScore faithfulness", 3, own, partial(pair_by_pair, systems, sources)))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
