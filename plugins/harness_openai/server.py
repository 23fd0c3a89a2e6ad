"""Which kind of server this is, and what its list of models says of the weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

_GATEWAYS_VARIANTS = ("free", "beta", "nitro", "floor", "online", "extended", "exacto", "thinking")
OLLAMA_FINGERPRINT = "fp_ollama"
OLLAMA_NEEDS_CHAT = (
    "Ollama applies the model's chat template to plain completions too, so chat=false would sign a chat run as a "
    "plain one. Leave chat=true, or use llama.cpp's server, vLLM or the `hf` adapter for plain prompts."
)
# These servers cut or penalise tokens unless told not to. Others refuse fields that they do not know.
_NO_PENALTIES = {"presence_penalty": 0, "frequency_penalty": 0}
_LLAMA_CPP = {"top_p": 1, "top_k": 0, "min_p": 0, "repeat_penalty": 1}
_VLLM = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1, **_NO_PENALTIES}
_NEUTRAL_SAMPLING = {
    "llamacpp": _LLAMA_CPP,
    "me": _LLAMA_CPP,  # llama-cpp-python
    "vllm": _VLLM,
    "sglang": _VLLM,
    "ollama": _NO_PENALTIES,
}


@dataclass(frozen=True)
class Server:
    facts: Mapping[str, Any]
    """This is the model's entry in the list, as ``stable_facts`` gives it."""
    is_openai: bool

    @property
    def kind(self) -> str | None:
        return "ollama" if _is_ollama_entry(self.facts) else self.facts.get("owned_by")

    @property
    def slot_length(self) -> int | None:
        """Return the context length that llama.cpp gives each request. It ends a reply there, and refuses none."""
        meta = self.facts.get("meta")
        length = meta.get("n_ctx") if isinstance(meta, Mapping) else None
        return length if isinstance(length, int) else None

    @property
    def neutral_sampling(self) -> Mapping[str, int]:
        """Return the fields that turn off the server's own defaults for sampling, and the checkpoint's."""
        return _NEUTRAL_SAMPLING.get(self.kind or "", {})


def listed_entry(listing: Any, name: str) -> dict[str, Any]:
    """Return the model's entry in the reply to `/models`, or an empty one."""
    entries = listing["data"]
    named = [entry for entry in entries if _is_named(entry, name)]
    # llama.cpp serves its one model under any name.
    entry = dict(named[0] if named else entries[0] if len(entries) == 1 else {})
    if entry.get("owned_by") == "llamacpp" and entry.get("meta", {}) is None:
        raise ValueError("it is still loading, and will say more")
    return entry


def stable_facts(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the part of a model's entry that stays the same until its weights change."""
    keys = ["id", "owned_by", "root", "meta", "max_model_len"]
    if _is_ollama_entry(entry):
        keys.append("created")  # Ollama gives the time when it got the weights. Most servers give that of the reply.
    return {key: entry[key] for key in keys if entry.get(key) is not None}


def _is_named(entry: Mapping[str, Any], name: str) -> bool:
    if _is_ollama_entry(entry):
        return entry["id"].lower() in (name.lower(), f"{name.lower()}:latest")
    return entry["id"] in (name, f"{name}:latest")


def _is_ollama_entry(entry: Mapping[str, Any]) -> bool:
    """Ollama lists a model as `[[host/]namespace/]name:tag`, and gives the namespace as its owner."""
    *path, name = str(entry.get("id")).split("/")
    # Gateways end a name in a variant, such as `:free`, and may give its maker as the owner.
    has_a_tag = ":" in name and name.rpartition(":")[2] not in _GATEWAYS_VARIANTS
    return entry.get("owned_by") == "library" or (has_a_tag and path[-1:] == [entry.get("owned_by")])
