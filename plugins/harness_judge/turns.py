"""One reply of a conversation, as a sample of its own."""

import dataclasses

from harness import Prompt, Sample


def replies_in(sample: Sample) -> int:
    """Return how many replies a sample has. Before the model has run, that is not known."""
    return len(_reply_places(sample)) or 1


def at_turn(sample: Sample, turn: int | None) -> Sample:
    """Return the sample as it was after a reply, counted from 1, or after the last. Its prompt is all before that."""
    places = _reply_places(sample)
    if not places:
        return sample
    place, transcript = places[turn - 1 if turn else -1], sample.transcripts[0]
    return dataclasses.replace(
        sample,
        prompt=Prompt.from_messages(transcript[:place]).plain(),
        outputs=sample.outputs if place == places[-1] else (transcript[place]["content"],),
        transcripts=(transcript[: place + 1],),
        references=sample.references if place == places[-1] else (),
    )


def _reply_places(sample: Sample) -> list[int]:
    transcript = sample.transcripts[0] if sample.transcripts else ()
    return [place for place, turn in enumerate(transcript) if turn["role"] == "assistant"]
