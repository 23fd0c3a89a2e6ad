"""The run's overrides as lm-eval takes them, and its generation settings as the harness takes them."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictInt, TypeAdapter, ValidationError

from harness import GenerationRequest, InputError, Prompt

RULES = "lm-eval"
RULES_WITH_TOP_P = "lm-eval,top_p"
"""A `top_p` of 1 is otherwise taken as not given, so that the checkpoint's own applies."""
_Count = Annotated[StrictInt, Field(ge=0)]
_KEYS: dict[str, Any] = {
    "answer_by": Literal["likelihood", "letter"],
    "system": str,
    "fewshot.count": _Count,
    "fewshot.seed": _Count,
    "fewshot.multiturn": StrictBool,
    "generation.max_tokens": Annotated[StrictInt, Field(ge=1)],
    "generation.stop": list[str] | str,
    "generation.temperature": Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)],
    "generation.top_p": Annotated[float, Field(gt=0, le=1, strict=True)],
    "generation.top_k": _Count,
    "generation.seed": _Count,
    "generation.num_beams": Literal[1],
}
_THEIR_NAMES = {"max_tokens": "max_gen_toks", "stop": "until"}
_OUR_NAMES = {"num_fewshot": "fewshot.count", "system_instruction": "system", "do_sample": "generation.temperature"}
_OUR_NAMES |= {theirs: f"generation.{ours}" for ours, theirs in _THEIR_NAMES.items()}
_TOKEN_LIMITS = ("max_gen_toks", "max_new_tokens", "max_tokens", "max_completion_tokens")
"""lm-eval takes the first of these that is given."""
_WITHOUT_EFFECT = {"num_beams": 1, "num_return_sequences": 1}
_USUAL_MAX_TOKENS = 256


@dataclass(frozen=True)
class Settings:
    """What the user changes. The defaults are lm-eval's."""

    shots: int | None = None
    shots_seed: int = 1234
    shots_as_turns: bool = True
    system: str | None = None
    generation: dict[str, Any] = field(default_factory=dict)
    """Changes to a task's `generation_kwargs`."""
    generation_seed: int = 0
    metadata: dict[str, Any] = field(default_factory=dict)
    is_by_letter: bool = False
    allows_code: bool = False
    data_folder: str | None = None
    """If a stranger may have named the task, the child starts in an empty folder, and reads only data from this."""

    @classmethod
    def of(cls, overrides: Mapping[str, Any], *, allows_code: bool, is_from_file: bool) -> Self:
        metadata = _section(overrides, "metadata")
        own = {"fewshot.count" if key == "fewshot" else key: value for key, value in overrides.items()}
        given = {key: _checked(key, value) for key, value in own.items() if not key.startswith("metadata.")}
        generation = {_THEIR_NAMES.get(key, key): value for key, value in _section(given, "generation").items()}
        if "temperature" in generation:
            generation["do_sample"] = generation["temperature"] > 0
        return cls(
            shots=given.get("fewshot.count"),
            shots_seed=given.get("fewshot.seed", cls.shots_seed),
            shots_as_turns=given.get("fewshot.multiturn", True),
            system=given.get("system"),
            generation_seed=generation.pop("seed", 0),
            generation=generation,
            metadata=metadata,
            is_by_letter=given.get("answer_by") == "letter",
            allows_code=allows_code,
            data_folder=str(Path.cwd()) if is_from_file and not allows_code else None,
        )


def _section(overrides: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key.partition(".")[2]: value for key, value in overrides.items() if key.startswith(f"{name}.")}


def _checked(key: str, value: object) -> Any:
    if key not in _KEYS:
        close = _OUR_NAMES.get(key.rpartition(".")[2]) or next(iter(difflib.get_close_matches(key, _KEYS, 1, 0.85)), "")
        remedy = f"Did you mean {close}?" if close else f"It takes {', '.join(_KEYS)} and metadata.NAME."
        raise InputError(f"{key} cannot be set in a task of lm-eval. {remedy}")
    try:
        return TypeAdapter(_KEYS[key]).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{key}: {error.errors()[0]['msg']}, not {value!r}.") from None


def generation_request(kwargs: Mapping[str, Any]) -> GenerationRequest:
    """Return a request, with no prompt yet, for a task's `generation_kwargs`. No setting is silently dropped."""
    known = {"until", "do_sample", "temperature", "top_p", "top_k", *_TOKEN_LIMITS}
    for key, value in kwargs.items():
        if key == "num_beams" and value != 1:
            raise InputError(
                f"it asks for beam search (num_beams: {value}), which no adapter does. To decode without it, and get "
                "other numbers than lm-eval's, pass --set generation.num_beams=1."
            )
        if key not in known and _WITHOUT_EFFECT.get(key, object()) != value:
            raise InputError(f"its generation setting `{key}` is not supported. Run a copy of the task without it.")
    until = kwargs.get("until") or []
    stops = [until] if isinstance(until, str) else until
    try:
        temperature = 0.0 if kwargs.get("do_sample") is False else float(kwargs.get("temperature", 0))
        limit = int(next((kwargs[key] for key in _TOKEN_LIMITS if kwargs.get(key) is not None), _USUAL_MAX_TOKENS))
        top_p, top_k = float(kwargs.get("top_p") or 1), kwargs.get("top_k")
        top_k = None if top_k is None else max(0, int(top_k))
        is_sound = limit > 0 and temperature >= 0 and 0 < top_p <= 1 and all(isinstance(each, str) for each in stops)
    except (TypeError, ValueError):
        is_sound = False
    if not is_sound:
        raise InputError(f"its generation settings hold a value of the wrong type or size: {dict(kwargs)}.")
    if kwargs.get("do_sample") and not temperature:
        raise InputError("it has `do_sample: true` and no temperature. Pass --set generation.temperature=T.")
    sampling = (temperature, top_p, top_k) if temperature else (0.0, 1.0, None)
    rules = RULES_WITH_TOP_P if temperature and kwargs.get("top_p") == 1 else RULES
    return GenerationRequest(Prompt(), limit, tuple(filter(None, stops)), *sampling, rules=rules)
