"""Detecting whether a change in the rules for thinking and stop strings affects a stored result.

Those rules apply to every `generate` task, so they are in no signature. A result stores their version instead.
"""

import re

from harness.api.thinking import Thinking
from harness.result.schema import SAMPLES, Result


def reading_differences(one: Result, other: Result) -> dict[str, str]:
    """Name the rules if the results have different versions of them, and those read some stored output differently."""
    versions = [each.task.reply_rules_version for each in (one, other)]
    if versions[0] == versions[1] or any(each.task.kind != "generate" or not each.task.spec for each in (one, other)):
        return {}
    older, newer = sorted((one, other), key=lambda each: each.task.reply_rules_version)
    # Without the older outputs, those of the same model show what the first rules would have met.
    is_same_model = (older.model.name, older.model.revision) == (newer.model.name, newer.model.revision)
    if not (ids := _read_differently(older) or (_read_differently(newer) if is_same_model else [])):
        return {}
    return {
        "reply_rules": (
            f"version {versions[0]} against {versions[1]} of the rules for thinking and stop strings, which read the "
            f"outputs of {len(ids)} samples differently, such as {ids[0]!r}; run {older.path} again"
        )
    }


def _read_differently(result: Result) -> list[str]:
    if not result.path.with_name(SAMPLES).exists():
        return []
    stops = (result.task.spec or {}).get("generation", {}).get("stop")
    is_stopped_chat = bool(stops) and result.model.is_chat
    is_old = result.task.reply_rules_version == 1

    def differs(output: str) -> bool:
        answer = Thinking().answer(output)
        if is_stopped_chat and (not output.strip() if is_old else answer != output or output.startswith(tuple(stops))):
            return True  # A stop string ended it, or would have, before the answer began.
        return answer != _answer_by_version_1(output)

    return [record["id"] for record in result.samples() if any(differs(e) for e in record["outputs"] if e is not None)]


def _answer_by_version_1(output: str) -> str | None:
    if closing := re.search(r"</think>\s*", output):
        return output[closing.end() :]
    return None if output.lstrip().startswith("<think>") else output
