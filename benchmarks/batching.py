"""Our generation beside transformers' own continuous batching, on GSM8K with five fixed shots.

HARNESS_DATA=... python -m benchmarks.batching
"""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import transformers

from benchmarks.apart import apart, timed
from benchmarks.inference import sides
from benchmarks.inference.workloads import WORKLOADS, requests_of

WORK = dataclasses.replace(WORKLOADS["gsm8k"], samples=8, generation={"max_tokens": 48})


def continuous(requests: Sequence[Any]) -> sides.Timing:
    model, tokenizer = sides.load(WORK.model)
    settings = transformers.GenerationConfig(
        max_new_tokens=requests[0].max_tokens, do_sample=False, eos_token_id=tokenizer.eos_token_id
    )
    batching = transformers.ContinuousBatchingConfig(num_blocks=64, page_size=128, max_batch_tokens=1024)

    def work() -> list[str]:
        prompts = [tokenizer(each.prompt.plain()).input_ids for each in requests]
        return [
            tokenizer.decode(each.generated_tokens)
            for each in model.generate_batch(prompts, settings, batching).values()
        ]

    return sides.Timing(*timed(work))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        requests = requests_of(WORK, Path(folder))
    ours, theirs = apart(sides.ours, WORK.model, requests), apart(continuous, requests)
    # It takes no stop strings, so its texts may run on.
    same = sum(any(text.startswith(own) for text in theirs.answers) for own in ours.answers)
    print(f"harness {ours.seconds:.1f} s, generate_batch {theirs.seconds:.1f} s; {same} of {len(requests)} the same")


if __name__ == "__main__":
    main()
