"""The caveats that must be shown wherever a result's score is."""

from harness.result.schema import Result

UNFINISHED_REMEDY = "Raise `generation.max_tokens`, as --max-tokens does"


def missing(result: Result, score: str) -> int:
    """Return how many samples the score leaves out."""
    return estimate.missing if (estimate := result.scores.get(score)) else 0


def unfinished(result: Result) -> int:
    """Return how many samples have a reply that ended inside its thinking, and so was scored as empty."""
    return result.counts.get("unfinished_thinking", 0)


def unfinished_note(result: Result) -> str | None:
    if not unfinished(result):
        return None
    return (
        f"{unfinished(result)} of {result.counts['samples']} samples ended inside their thinking, and count as empty. "
        + UNFINISHED_REMEDY
    )
