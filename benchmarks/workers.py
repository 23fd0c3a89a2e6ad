"""Two one-thread workers beside one, and what the driver spends on a sample.

HARNESS_DATA=... python -m benchmarks.workers
"""

import os
import tempfile
import time

import harness

MODEL = "hf:distilbert/distilgpt2"
TASK = "lambada"
SAMPLES = 2000
FEW = 50


def measured(model: str, workers: int, limit: int) -> tuple[float, float, dict[str, float | None]]:
    """Seconds, the driver's share of them in CPU time, and the scores. The scheduler runs in the driver."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HARNESS_CACHE"] = folder
        start, spent = time.perf_counter(), time.process_time()
        (result,) = harness.run(TASK, model, workers=workers, limit=limit, out=folder)
        return time.perf_counter() - start, time.process_time() - spent, {k: v.value for k, v in result.scores.items()}


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    measured(MODEL, 2, FEW)  # Downloads and imports.
    start, fixed, _ = measured(MODEL, 2, FEW)
    (one, _, expected), (two, driver, found) = (measured(MODEL, workers, SAMPLES) for workers in (1, 2))
    gap = max(abs(found[name] / value - 1) for name, value in expected.items())
    assert gap < 1e-5, (found, expected)
    print(f"{SAMPLES} samples: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} times; scores {gap:.0e} apart")
    print(f"{FEW} samples: {start:.1f} s, and {fixed:.1f} s of the driver's CPU")
    print(f"the driver: {1000 * (driver - fixed) / (SAMPLES - FEW):.2f} ms of CPU a sample")


if __name__ == "__main__":
    main()
