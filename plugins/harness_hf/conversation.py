"""Makes the messages and tools that a chat template takes from a prompt. Nothing here imports transformers."""

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness import InputError, Prompt
from harness_hf.calls import as_arguments
from harness_hf.options import HFOptions
from harness_hf.template import Message, Tool, system_turn

TOOLS_NEED_CHAT = "tools need a chat template. Add chat=true to the model, or give chat_template=FILE."
NO_OPEN_TURN = "an encoder-decoder cannot continue an assistant turn. End the task's messages with a user turn."
TOOLS_REMEDY = "Add tools_in_system=true to put tools in the system turn, or give chat_template=FILE."
SYSTEM_REMEDY = "Put that text in a user turn, or give chat_template=FILE."
NO_SYSTEM_FOR_TOOLS = "tools_in_system=true needs a template that prints the system turn. Give chat_template=FILE."

# This text is part of the prompts, so a change to it needs a new `HFModel.version`.
_TOOLS_TEXT = (
    "You can call the functions below. Each line is the JSON schema of one.\n{schemas}\n\n"
    "To call a function, reply in this form, once for each call:\n"
    '<tool_call>\n{{"name": "the function\'s name", "arguments": {{"a parameter": "its value"}}}}\n</tool_call>\n'
    "If no function is suitable, reply in plain words."
)


def template_inputs(prompt: Prompt, options: HFOptions) -> tuple[list[Message], list[Tool]]:
    """Return a prompt's messages and tools as transformers' ``apply_chat_template`` takes them."""
    functions = prompt.functions()
    if functions and options.tools_in_system:
        listing = _TOOLS_TEXT.format(schemas="\n".join(map(_json, functions)))
        prompt = dataclasses.replace(prompt, system="\n\n".join(filter(None, [prompt.system, listing])))
    messages = [_normalized(turn) for turn in prompt.messages(options.system)]
    if options.system == "" and not prompt.system:
        # An empty system turn switches off the one that some templates add by themselves.
        messages = system_turn("") + messages
    return (_with_calls_as_text(messages), []) if options.tools_in_system else (messages, wrapped_tools(prompt))


def wrapped_tools(prompt: Prompt) -> list[Tool]:
    """Return a prompt's functions in OpenAI's wrapper, which chat templates expect."""
    return [{"type": "function", "function": function} for function in prompt.functions()]


def uses_tools(prompt: Prompt) -> bool:
    """Return whether a prompt offers tools, or holds an earlier call."""
    return bool(prompt.tools) or any(turn.get("tool_calls") for turn in _turns(prompt))


def _turns(prompt: Prompt) -> list[Message]:
    return list(json.loads(prompt.conversation or "[]"))


def _normalized(turn: Mapping[str, Any]) -> Message:
    """Return an OpenAI-style turn as templates expect it, with text as its content and mappings as arguments."""
    message = {key: value for key, value in turn.items() if value is not None and key != "tool_calls"}
    message["content"] = _content(turn)
    if calls := turn.get("tool_calls"):
        message["tool_calls"] = [
            call | {"function": call["function"] | {"arguments": as_arguments(call["function"].get("arguments"))}}
            for call in calls
        ]
    return message


def _content(turn: Mapping[str, Any]) -> str:
    content = turn.get("content") or ""
    if isinstance(content, str):
        return content
    if not isinstance(content, list) or not all(isinstance(part, dict) and "text" in part for part in content):
        raise InputError(f"the content of a {turn['role']} turn is not text, and the hf adapter reads nothing else.")
    return "".join(part["text"] for part in content)


def _with_calls_as_text(messages: Sequence[Message]) -> list[Message]:
    """Write earlier calls into the assistant's text, and their results into one user turn."""
    written: list[Message] = []
    follows_result = False
    for message in messages:
        is_result = message["role"] == "tool"
        if is_result:
            message = {"role": "user", "content": f"<tool_response>\n{message['content']}\n</tool_response>"}
        elif "tool_calls" in message:
            calls = [{key: call["function"][key] for key in ("name", "arguments")} for call in message["tool_calls"]]
            blocks = [f"<tool_call>\n{_json(call)}\n</tool_call>" for call in calls]
            message = {"role": message["role"], "content": "\n".join(filter(None, [message["content"], *blocks]))}
        # Many templates insist that the user and the assistant take turns.
        if follows_result and message["role"] == "user":
            written[-1]["content"] += "\n" + message["content"]
        else:
            written.append(message)
        follows_result = is_result
    return written


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


class Tracer:
    """Puts a unique tag on each part of a prompt, so that a trial rendering shows which ones a template drops."""

    def __init__(self, prompt: Prompt, options: HFOptions) -> None:
        self._problems: dict[str, str] = {}
        system_problem = f"the system turn. {SYSTEM_REMEDY}"
        tools_problem = f"the tools. {NO_SYSTEM_FOR_TOOLS if options.tools_in_system else TOOLS_REMEDY}"
        functions = [self._renamed(function, tools_problem) for function in prompt.functions()]
        self.prompt = dataclasses.replace(
            prompt,
            system=prompt.system and prompt.system + self._tag(system_problem),
            conversation=prompt.conversation and _json([self._tagged(turn) for turn in _turns(prompt)]),
            tools=prompt.tools and _json(functions),
        )
        """This is the prompt to render."""

    def check(self, rendered: str) -> None:
        """Raise ``InputError`` if any part is absent from the rendered prompt."""
        rendered = rendered.lower()
        for tag, problem in self._problems.items():
            if tag not in rendered:
                raise InputError(f"the chat template drops {problem}")

    def _tag(self, problem: str) -> str:
        tag = f"0trace{len(self._problems)}x"
        self._problems[tag] = problem
        return tag

    def _renamed(self, function: Mapping[str, Any], problem: str) -> dict[str, Any]:
        return {**function, "name": function["name"] + self._tag(problem)}

    def _tagged(self, turn: Message) -> Message:
        if calls := turn.get("tool_calls"):
            # Llama 3 and Mistral never write text beside a call, so their templates may rightly leave it out.
            problem = f"an earlier tool call. {TOOLS_REMEDY}"
            return turn | {"tool_calls": [c | {"function": self._renamed(c["function"], problem)} for c in calls]}
        remedy = {"tool": TOOLS_REMEDY, "system": SYSTEM_REMEDY}.get(turn["role"], "Give chat_template=FILE.")
        return turn | {"content": _content(turn) + self._tag(f"a turn with the role {turn['role']!r}. {remedy}")}


def shorter_prompts(prompt: Prompt) -> Iterator[Prompt]:
    """Yield the prompt without its first shot or exchange, then without two, until only the question is left.

    An exchange runs from one user turn to the next, so a call keeps its result. System turns and tools stay.
    """
    for count in range(1, len(prompt.shots) + 1):
        yield dataclasses.replace(prompt, shots=prompt.shots[count:])
    turns = _turns(prompt)
    for start in [index for index, turn in enumerate(turns) if turn["role"] == "user"][1:]:
        kept = [turn for turn in turns[:start] if turn["role"] == "system"] + turns[start:]
        yield dataclasses.replace(prompt, conversation=_json(kept))


def with_question(prompt: Prompt, text: str) -> Prompt:
    """Return the prompt with another text in place of its own, or in each user turn of its conversation."""
    turns = [turn | {"content": text} if turn["role"] == "user" else turn for turn in _turns(prompt)]
    return dataclasses.replace(prompt, text=text, conversation=prompt.conversation and _json(turns))
