"""An open last assistant turn, which servers call a prefill."""

import re

from harness import GenerationRequest, Prompt

# llama.cpp needs these only if it was started with --no-prefill-assistant. Ollama leaves it to the model's template.
_CONTINUE = {"continue_final_message": True, "add_generation_prompt": False}
FIELDS_BY_SERVER: dict[str | None, dict[str, bool]] = {
    "vllm": _CONTINUE,
    "sglang": _CONTINUE,
    "llamacpp": _CONTINUE,
    "ollama": {},
}
"""These kinds of server continue a last assistant turn, when the request has these fields."""
MAY_REPEAT = ("llamacpp", "ollama")
"""Some versions of these servers begin their reply with the prefill."""
PROBE_TEXT = "Here I count: one, two, three,"
PROBE = Prompt.from_messages([{"role": "user", "content": "Count."}, {"role": "assistant", "content": PROBE_TEXT}])


def without_prefill(reply: str, request: GenerationRequest) -> str:
    """Return what a reply adds to the open turn that it repeats."""
    prefill = str(request.prompt.messages()[-1].get("content") or "")
    # A server that parses the thinking out of a turn trims the space round it, and drops an empty block.
    for repeated in filter(None, [prefill, request.thinking.answer(prefill)]):
        if reply.startswith(repeated):
            return reply.removeprefix(repeated)
        pattern = "".join(r"\s*" + re.escape(character) for character in "".join(repeated.split()))
        if match := re.match(pattern, reply):
            return reply[match.end() :].removeprefix(repeated[len(repeated.rstrip()) :])
    return reply
