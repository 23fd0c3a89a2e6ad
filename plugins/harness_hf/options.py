"""The options of the `hf` adapter. docs/models.md describes them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from harness import Options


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

    @property
    def is_chat(self) -> bool:
        return self.chat or self.chat_template is not None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.system is not None and not self.is_chat:
            raise ValueError("a system prompt needs chat=true")
        if self.device_map and self.device != "auto":
            raise ValueError("give either device or device_map")
        return self
