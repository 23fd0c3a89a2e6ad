"""The request that a server needs for the task alone to decide the sampling."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness import GenerationRequest, Prompt
from harness_openai import extra, prefill, tools
from harness_openai.options import ServerOptions
from harness_openai.refusals import TOKEN_LIMITS
from harness_openai.server import Server

_MOST_STOPS = 4


@dataclass
class Dialect:
    name: str
    options: ServerOptions
    server: Server
    is_ollama: bool
    """The list of models, or a reply, has shown that the server is Ollama."""
    _refused: dict[object, frozenset[str]] = field(default_factory=dict)

    @property
    def path(self) -> str:
        return "chat/completions" if self.options.chat else "completions"

    def refused(self, request: GenerationRequest) -> frozenset[str]:
        """Return the fields that the server is known to refuse in a request like this one."""
        return self._refused.get(_sampling(request), frozenset())

    def learn(self, request: GenerationRequest, refused: frozenset[str]) -> None:
        """Note that the server has answered once these fields were left out."""
        self._refused[_sampling(request)] = self.refused(request) | refused

    def generation(
        self, request: GenerationRequest, refused: Collection[str], more_fields: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Return a request's body. A refused token limit gets its other name, and other refused fields are left out."""
        limit, other_name = TOKEN_LIMITS[::-1] if self.server.is_openai and self.options.chat else TOKEN_LIMITS
        fields: dict[str, Any] = {
            **self.server.neutral_sampling,
            other_name if limit in refused else limit: request.max_tokens,
            "temperature": request.temperature,
            "stop": self.stops(request) or None,
            **more_fields,
        }
        if self.is_sampled(request):
            fields |= {"top_p": request.top_p, "seed": request.seed % extra.SEED_RANGE}
            fields |= {"top_k": request.top_k} if request.top_k else {}
        fields = {key: value for key, value in fields.items() if key not in refused or key == other_name}
        body = {"model": self.name, **self._prompt(request.prompt), **fields}
        body |= extra.for_draw(self.options.extra, request.seed)
        return {key: value for key, value in body.items() if value is not None}

    def is_sampled(self, request: GenerationRequest) -> bool:
        """Return whether a request is not greedy, so that its seed, top-p and top-k have an effect."""
        return bool(self.options.extra.get("temperature", request.temperature) != 0)

    def dropped_settings(self, request: GenerationRequest, refused: Collection[str]) -> tuple[str, ...]:
        """Return the task's settings that did not reach the model, where that changes what it is likely to write."""
        left_out = {*refused, *(key for key in ("top_p", "top_k") if self.options.extra.get(key, True) is None)}
        if self.is_ollama:
            left_out.add("top_k")  # It has no such field, and ignores it.
        has_effect = {
            "temperature": request.temperature != 1,
            "top_k": self.is_sampled(request) and request.top_k is not None,
            "top_p": self.is_sampled(request) and request.top_p != 1,
        }
        return tuple(setting for setting in has_effect if has_effect[setting] and setting in left_out)

    def echo(self, text: str) -> dict[str, Any]:
        """Return the body that asks for a text's log-probabilities. Some servers take 0 new tokens for no limit."""
        fields = {"prompt": text, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
        return {"model": self.name, **self.server.neutral_sampling, **fields}

    def stops(self, request: GenerationRequest) -> list[str]:
        """Return the stop strings to send. A server would apply them inside thinking too, and any chat may think."""
        thinking = request.thinking
        if self.options.chat or thinking.starts_open or thinking.opened_by(request.prompt.plain()):
            return []
        return list(request.stop[:_MOST_STOPS])

    def readable(self, prompt: Prompt) -> str:
        """Return the prompt's part of a request's body, laid out for a person."""
        body = self._prompt(prompt)
        parts = [f"[tools]\n{json.dumps(body['tools'], ensure_ascii=False)}"] if body.get("tools") else []
        for turn in body.get("messages", ()):
            calls = json.dumps(turn["tool_calls"], ensure_ascii=False) if turn.get("tool_calls") else ""
            parts.append("\n".join(filter(None, [f"[{turn['role']}]", turn.get("content"), calls])))
        return str(body.get("prompt", "\n".join(parts)))

    def _prompt(self, prompt: Prompt) -> dict[str, Any]:
        if not self.options.chat:
            return {"prompt": prompt.plain()}
        messages = tools.api_messages(prompt.messages(self.options.system), tools.api_names(prompt))
        if self.options.system == "" and not prompt.system:
            # An empty system turn displaces the chat template's default one.
            messages.insert(0, {"role": "system", "content": ""})
        continuation = prefill.FIELDS_BY_SERVER[self.server.kind] if prompt.has_open_turn else {}
        return {"messages": messages, "tools": tools.api_tools(prompt) or None, **continuation}


def _sampling(request: GenerationRequest) -> object:
    """Return the key under which refusals are kept, since a server may refuse one value and take another."""
    return request.temperature, request.top_p, request.top_k
