"""The options of the `openai` adapter. docs/servers.md describes them."""

import json
import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from harness import InputError, Options, Thinking


class ServerOptions(Options):
    user_only = frozenset({"api_key_env"})
    neutral = frozenset(
        {"api_key_env", "concurrency", "timeout", "retries", "requests_per_minute"}
        | {"input_price", "output_price", "budget", "token_budget"}
    )
    incidental = frozenset({"base_url", "revision"})

    base_url: str | None = None
    api_key_env: str | None = None
    revision: str | None = None
    chat: bool = True
    system: str | None = None
    extra: dict[str, Any] = Field(default_factory=dict)
    thinking_markers: tuple[str, str] | None = None
    thinking_open: bool = False
    window: int | None = Field(None, ge=2)
    concurrency: int = Field(8, ge=1, le=1024)
    timeout: float = Field(300, gt=0)
    retries: int = Field(8, ge=0)
    requests_per_minute: float | None = Field(None, gt=0)
    input_price: float | None = Field(None, ge=0)
    output_price: float | None = Field(None, ge=0)
    budget: float | None = Field(None, gt=0)
    token_budget: int | None = Field(None, gt=0)

    @property
    def prices(self) -> tuple[float, float] | None:
        return None if self.input_price is None or self.output_price is None else (self.input_price, self.output_price)

    @property
    def thinking(self) -> Thinking:
        return Thinking(self.thinking_markers, self.thinking_open)

    @field_validator("thinking_markers")
    @classmethod
    def _are_markers(cls, markers: tuple[str, str] | None) -> tuple[str, str] | None:
        try:
            return Thinking(markers).markers
        except InputError as error:
            raise ValueError(str(error)) from None

    @field_validator("api_key_env")
    @classmethod
    def _is_a_variable(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("give the name of an environment variable, in capitals, and not the key itself")
        return name

    @field_validator("extra", "thinking_markers", mode="before")
    @classmethod
    def _from_json(cls, given: object) -> object:
        return json.loads(given) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.system is not None and not self.chat:
            raise ValueError("a system prompt needs chat=true")
        if not self.prices and (self.input_price, self.output_price, self.budget) != (None, None, None):
            raise ValueError(
                "give both input_price and output_price, each for a million tokens. A token_budget needs neither"
            )
        if fixed := self.extra.keys() & {"model", "messages", "prompt", "n", "stream", "echo"}:
            raise ValueError(f"`extra` cannot set {min(fixed)!r}")
        return self
