"""The time and memory of all the lexical metrics together, from files to a stored result, as the texts grow.

HARNESS_DATA=... python -m benchmarks.scale
"""

import itertools
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import harness
from benchmarks import data
from benchmarks.apart import apart, timed

METRICS = ["bleu", "chrf", "rouge", "token_f1", "edit_similarity", "exact_match"]
QUADRATIC = ["rouge:variants=[L,Lsum,W,S,SU]", "edit_similarity"]
MOST_MB, MOST_GROWTH = 1000, 12


def measure(label: str, sides: Iterable[Iterable[str]], metrics: list[str]) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("outputs.txt", "references.txt")]
        for file, texts in zip(files, sides, strict=True):
            with file.open("w") as opened:
                opened.writelines(text + "\n" for text in texts)
        out = Path(folder, "results")
        seconds, peak_mb, _ = apart(timed, lambda: harness.score(*files, metrics=metrics, out=out, cache=False).path)
    print(f"{label:26}{seconds:7.1f}s{peak_mb:7.0f} MB", flush=True)
    return seconds, peak_mb


def main() -> None:
    xsum = data.xsum()
    harness.catalog("metrics")
    found = []
    for count in (10_000, 100_000):
        # The number makes every pair distinct.
        sides = ((f"{text} {n}" for n, text in zip(range(count), itertools.cycle(side))) for side in xsum)
        found.append(measure(f"{count:,} pairs", sides, METRICS))
    (few_seconds, _), (seconds, peak_mb) = found
    print(f"ten times the pairs take {seconds / few_seconds:.1f} times as long")
    measure("one pair of 5,000 words", ([" ".join(" ".join(side).split()[:5000])] for side in xsum), QUADRATIC)
    sys.exit(peak_mb > MOST_MB or seconds / few_seconds > MOST_GROWTH)


if __name__ == "__main__":
    main()
