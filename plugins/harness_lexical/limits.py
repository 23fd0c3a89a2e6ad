"""Refuses texts on which a comparison of every position with every other would take too long."""

from collections.abc import Callable, Iterable, Sized

from harness import InputError, Sample


def refuse_long(samples: Iterable[Sample], split: Callable[[str], Sized], limit: int, unit: str, remedy: str) -> None:
    for sample in samples:
        for text in (*sample.outputs, *sample.references):
            if len(text) > limit and (size := len(split(text))) > limit:
                raise InputError(
                    f"sample {sample.id!r} has a text of {size:,} {unit}; the limit is {limit:,}. {remedy}"
                )
