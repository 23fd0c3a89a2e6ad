"""Saying, once and before any task runs, that a suite's replies cannot fit the model's context length."""

import contextlib
import logging

from harness.api.errors import HarnessError, InputError
from harness.commands.plan import Plan
from harness.registry import registry
from harness.runner.job import Job

_log = logging.getLogger(__name__)
_ROOM_FOR_A_PROMPT = 4096


def check_windows(plan: Plan) -> None:
    """Refuse an installed suite, whose limits the user did not choose. A user's own runs as far as it can."""
    for suite in plan.suites:
        too_long = {job: window for job in suite.jobs if (window := _window(job)) and _max_tokens(job) >= window}
        if not too_long:
            continue
        first, window = min(too_long.items(), key=lambda item: item[1])
        assert first.model
        message = (
            f"{suite.spec.name}: {first.model.label} has a window of {window} tokens for a prompt and its reply, and "
            f"the suite allows replies of up to {max(map(_max_tokens, too_long))} "
            f"({', '.join(job.task.name for job in too_long)}). "
            f"Pass --max-tokens {max(window // 2, window - _ROOM_FOR_A_PROMPT)}, or give the model a longer window."
        )
        if suite.spec.name in registry().names("tasks"):
            raise InputError(message)
        _log.warning("%s", message)


def _max_tokens(job: Job) -> int:
    generation = job.task.spec().get("generation")
    return generation.get("max_tokens", 0) if isinstance(generation, dict) else 0


def _window(job: Job) -> int | None:
    # A model that cannot be identified fails when its task runs, and `validate` needs none.
    with contextlib.suppress(HarnessError):
        if job.model and _max_tokens(job):
            return job.model.identity.window
    return None
