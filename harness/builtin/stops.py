"""The rules for stop strings and thinking, applied to outputs that were made elsewhere."""

import logging
import re
from collections.abc import Iterator, Sequence

from harness.api.requests import Generation, GenerationRequest, Prompt
from harness.data.spool import mapped
from harness.runtime.replies import ReplyReader, starts_open

_log = logging.getLogger(__name__)
Outputs = Sequence[Sequence[Generation]]
_DEFINES = re.compile(r"(?m)^(?:async def|def|class) ")


def at_stops(outputs: Outputs, stop: Sequence[str], name: str, *, is_asked: bool) -> Outputs:
    """Return the outputs, cut at the stop strings if that is asked for, and say what that means for the score."""
    request = GenerationRequest(Prompt(), stop=tuple(stop))

    def cut(draw: Generation) -> Generation:
        return ReplyReader(draw.thinking, is_chat=False).cut(request, draw)

    pairs = ((draw, cut(draw)) for draws in (outputs if stop else ()) for draw in draws)
    are_programs = [_is_a_whole_program(whole, short) for whole, short in pairs if whole != short]
    programs = sum(are_programs)
    if is_asked and programs:
        _log.warning(
            "%s: %d outputs are whole programs, and the stop strings cut code out of them. Those strings are meant "
            "for a base model's continuation: run without the option `stop`.",
            *(name, programs),
        )
    elif are_programs and not is_asked:
        _log.warning(
            "%s: %d outputs hold one of the task's stop strings, and are scored whole, so the result does not "
            "compare with a model's. %s",
            *(
                name,
                len(are_programs),
                "That is right for whole programs." if programs else "Add stop=true to cut them.",
            ),
        )
    return [mapped(cut, draws) for draws in outputs] if is_asked else outputs


def _is_a_whole_program(whole: Generation, cut: Generation) -> bool:
    """Return whether an output is no indented continuation, and the cut takes a definition or a fence from it."""
    answer, kept = whole.answer or "", cut.answer or ""
    is_body = bool(re.match(r"\s*?^(?: {2}|\t)", answer, re.MULTILINE))
    removed = answer[len(kept) :]
    # A stop that is no statement, such as `[DONE]`, ends a whole program at the right place.
    return not is_body and removed.startswith("\n") and bool(_DEFINES.search(answer))


def warn_if_thinking_starts_open(draws: Sequence[Sequence[Generation]], name: str) -> None:
    """A file does not say which outputs were cut off, so the user must say that the thinking starts open."""

    def replies() -> Iterator[Generation]:
        return (draw for own in draws for draw in own if not draw.error)

    if starts_open(replies()) and (unmarked := sum(reply.answer == reply.text for reply in replies())):
        _log.warning(
            "%s: most outputs close thinking that they never opened, and %d do not. If those were cut off inside "
            "their thinking, it is being scored as their answer: add thinking_open=true.",
            *(name, unmarked),
        )
