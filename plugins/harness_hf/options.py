"""Defines the options of the `hf` adapter, which docs/models.md describes."""

import json
from typing import Literal, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from harness import InputError, Options, Thinking

# transformers would take these for its own settings, and not pass them to the template.
_RESERVED_ARGS = {
    *("messages", "conversation", "conversations", "chat_template", "add_generation_prompt", "continue_final_message"),
    *("tokenize", "tokenizer_kwargs", "sanitize_control_tokens", "padding", "truncation", "max_length"),
    *("return_tensors", "return_dict", "return_assistant_tokens_mask", "strftime_now"),
}


class HFOptions(Options):
    user_only = frozenset({"trust_remote_code"})
    neutral = frozenset({"batch_tokens"})
    incidental = frozenset({"revision", "device", "device_map", "engine", "trust_remote_code"})

    revision: str | None = None
    tokenizer: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    device: str = "auto"
    device_map: str | None = None
    chat: bool = False
    chat_template: str | None = None
    system: str | None = None
    bos: bool | None = None
    window: int | None = Field(None, ge=2)
    engine: Literal["auto", "plain"] = "auto"
    batch_tokens: int | None = Field(None, ge=1)
    trust_remote_code: bool = False
    template_args: dict[str, JsonValue] = Field(default_factory=dict)
    thinking_markers: tuple[str, str] | None = None
    tools_in_system: bool = False

    @property
    def is_chat(self) -> bool:
        return self.chat or self.chat_template is not None

    @property
    def thinking(self) -> Thinking:
        return Thinking(self.thinking_markers)

    @field_validator("template_args", "thinking_markers", mode="before")
    @classmethod
    def _from_json(cls, value: object) -> object:
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError as error:
            raise ValueError(f"this is not JSON ({error})") from None

    @field_validator("template_args")
    @classmethod
    def _sorted_args(cls, value: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if reserved := value.keys() & _RESERVED_ARGS:
            raise ValueError(f"{min(reserved)!r} is not a variable that you can give to the template")
        return dict(sorted(value.items()))

    @field_validator("thinking_markers")
    @classmethod
    def _valid_markers(cls, markers: tuple[str, str] | None) -> tuple[str, str] | None:
        try:
            return Thinking(markers).markers
        except InputError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.system is not None and not self.is_chat:
            raise ValueError("a system prompt needs chat=true")
        if self.template_args and not self.is_chat:
            raise ValueError("template_args needs chat=true")
        if self.tools_in_system and not self.is_chat:
            raise ValueError("tools_in_system needs chat=true")
        if self.device_map and self.device != "auto":
            raise ValueError("give either device or device_map")
        return self
