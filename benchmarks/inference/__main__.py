"""The `hf` adapter beside its first release and lm-eval at its best batch size, in float32 on the CPU.

HARNESS_DATA=... python -m benchmarks.inference [--quick] [WORKLOAD...]

`--quick` gives lm-eval only the batch size that is usually its best.

The exit status is 1 if answers differ, a ratio is under its floor, the first release is quicker, or our peak memory is
above lm-eval's by more than one copy of the weights.
"""

import dataclasses
import logging
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.apart import apart
from benchmarks.commits import RELEASE, at_commit
from benchmarks.inference import sides
from benchmarks.inference.workloads import WORKLOADS, Workload, requests_of
from harness.digest import changed_fields

NOISE = 1.1
TOLERANCE = 1e-3


def best_of_lm_eval(work: Workload, requests: Sequence[Any]) -> tuple[int, sides.Timing]:
    first, *others = work.batch_sizes
    best = first, apart(sides.lm_eval, work.model, requests, first, 0)
    for size in others:
        found = apart(sides.lm_eval, work.model, requests, size, best[1].seconds)
        best = (size, found) if found and found.seconds < best[1].seconds else best
    return best


def agreement(work: Workload, ours: list[Any], theirs: list[Any]) -> tuple[bool, str]:
    pairs = list(zip(ours, theirs, strict=True))
    if work.generation.get("temperature"):
        return True, f"sampled: {sum(map(len, ours))} and {sum(map(len, theirs))} characters"
    if isinstance(ours[0], str):
        return ours == theirs, f"{sum(a == b for a, b in pairs)} of {len(pairs)} identical"
    gap = max(abs(a - b) for a, b in pairs)
    return gap <= TOLERANCE, f"within {gap:.0e}"


def compare(name: str, peak_flops: float, *, is_quick: bool) -> bool:
    work = WORKLOADS[name]
    work = dataclasses.replace(work, batch_sizes=work.batch_sizes[:1]) if is_quick else work
    with tempfile.TemporaryDirectory() as folder:
        requests = requests_of(work, Path(folder))
    ours = apart(sides.ours, work.model, requests)
    fields = [changed_fields(each) | {"prompt": changed_fields(each.prompt)} for each in requests]
    before = at_commit(RELEASE, sides.released, work.model, fields)
    size, theirs = best_of_lm_eval(work, requests)
    agrees, words = agreement(work, ours.answers, theirs.answers)
    if not agrees and isinstance(ours.answers[0], float):
        # lm-eval's float32 softmax errs to one side, which a whole document adds up.
        exact = apart(sides.lm_eval, work.model, requests, 1, 0, "float64")
        agrees, exact_words = agreement(work, ours.answers, exact.answers)
        words += f", and {exact_words} of its softmax in float64"
    ratio = theirs.seconds / ours.seconds
    is_fast = ratio >= work.floor and ours.seconds <= NOISE * before.seconds
    is_met = agrees and is_fast and ours.peak_mb <= theirs.peak_mb + ours.weights_mb
    print(
        f"{name:17}{work.samples:8}{ours.seconds:8.2f}s{before.seconds:8.2f}s{theirs.seconds:8.1f}s{size:6}"
        f"{ratio:7.1f}x{work.floor:6g}x"
        f"{ours.peak_mb:8.0f}{theirs.peak_mb:8.0f}{ours.flops / ours.seconds / peak_flops:7.0%}  {words}"
        + ("" if is_met else "  MISSED"),
        flush=True,
    )
    return is_met


def main() -> None:
    names = [name for name in sys.argv[1:] if name != "--quick"]
    if unknown := set(names) - WORKLOADS.keys():
        sys.exit(f"there is no workload {min(unknown)}. Known: {', '.join(WORKLOADS)}")
    logging.disable(logging.WARNING)
    peak_flops = apart(sides.peak_flops)
    print(f"matrix-product peak: {peak_flops / 1e9:.0f} GFLOPS")
    print(f"{'':17} samples  harness  {RELEASE}  lm-eval batch   ratio  floor  our MB its MB  of peak  answers")
    verdicts = [compare(name, peak_flops, is_quick="--quick" in sys.argv) for name in names or WORKLOADS]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
