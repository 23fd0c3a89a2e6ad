"""What a server says of its model, and the request that it needs for the task alone to decide the sampling."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from harness import GenerationRequest, Prompt
from harness_openai.options import ServerOptions

_MOST_STOPS = 4
# These servers cut or penalise tokens unless told not to. Others refuse fields that they do not know.
_LLAMA_CPP = {"top_k": 0, "min_p": 0, "repeat_penalty": 1}
_UNFILTERED: dict[str, dict[str, int]] = {
    "llamacpp": _LLAMA_CPP,
    "me": _LLAMA_CPP,  # llama-cpp-python
    "vllm": {"top_k": -1, "min_p": 0, "repetition_penalty": 1},
}
_OLLAMA = "library"


def lasting_facts(listing: Any, name: str) -> dict[str, Any]:
    """The part of the reply to `/models` that describes this model, and stays the same until its weights change."""
    entries = listing["data"]
    # llama.cpp serves its one model under any name.
    named = [each for each in entries if each["id"] in (name, f"{name}:latest")] or (
        entries if len(entries) == 1 else []
    )
    if not named:
        return {}
    if named[0].get("owned_by") == "llamacpp" and named[0].get("meta", {}) is None:
        raise ValueError("it is still loading, and will say more")
    # Ollama's `created` is when the weights were pulled. Most servers give the time of the reply.
    keys = ("id", "owned_by", "root", "meta", "max_model_len", *["created"] * (named[0].get("owned_by") == _OLLAMA))
    return {key: named[0][key] for key in keys if named[0].get(key) is not None}


@dataclass(frozen=True)
class Dialect:
    name: str
    options: ServerOptions
    facts: Mapping[str, Any]
    is_openai: bool

    @property
    def path(self) -> str:
        return "chat/completions" if self.options.chat else "completions"

    @property
    def cuts_prompts(self) -> bool:
        """Ollama shortens a prompt that is too long, and does not say so."""
        return self.facts.get("owned_by") == _OLLAMA

    def generation(self, request: GenerationRequest) -> dict[str, Any]:
        limit = "max_completion_tokens" if self.is_openai and self.options.chat else "max_tokens"
        fields = {
            **self._prompt(request.prompt),
            **_UNFILTERED.get(self.facts.get("owned_by", ""), {}),
            limit: request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "seed": request.seed % 2**31,
            "stop": list(request.stop[:_MOST_STOPS]) or None,
        }
        return self._body(fields | ({"top_k": request.top_k} if request.top_k else {}))

    def first_token(self, prompt: Prompt) -> dict[str, Any]:
        """Asks for the likeliest first tokens of a chat's reply."""
        return self.generation(GenerationRequest(prompt, max_tokens=1)) | {"logprobs": True, "top_logprobs": 20}

    def echo(self, text: str) -> dict[str, Any]:
        """No new token at all would be the cheaper request, but some servers take 0 for no limit."""
        fields = {"prompt": text, "echo": True, "logprobs": 1, "max_tokens": 1, "temperature": 0}
        return {"model": self.name, **_UNFILTERED.get(self.facts.get("owned_by", ""), {}), **fields}

    def _prompt(self, prompt: Prompt) -> dict[str, Any]:
        if not self.options.chat:
            return {"prompt": prompt.plain()}
        system = [] if self.options.system is None else [{"role": "system", "content": self.options.system}]
        return {"messages": system + prompt.messages()}

    def _body(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        body = {"model": self.name, **fields, **self.options.extra}
        return {key: value for key, value in body.items() if value is not None}
