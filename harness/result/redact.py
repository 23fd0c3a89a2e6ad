"""Keeping credentials out of results and messages, and nothing else out of them.

An option is a secret if it is declared as pydantic's `SecretStr`, if its name can only mean a credential, or if its
name may mean one and its value looks like one. Any other option can change a score, so it must stay in the signature.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr

from harness.data.fetch import public_url

_DECLARED = str(SecretStr("a secret"))
_SECRET_NAME = re.compile(
    r"(?i)(?:^|[_.-])(?:(?:api|access|auth|bearer|hf|hub|private|refresh|secret|session|subscription|anthropic|aws|azure"
    r"|cohere|gemini|gh|github|google|groq|mistral|openai|server|service|wandb)[_-]?(?:key|token)"
    r"|jwt|pwd|secret|password|passwd|authorization|credentials?)$"
)
_AMBIGUOUS_NAME = re.compile(r"(?i)(?:^|[_.-])(?:key|token|sig|signature|code|auth)$")
_BARE_NAME = re.compile(r"(?i)key|token")
_CREDENTIAL = re.compile(r"(?:sk-|hf_|gsk_|ghp_|xai-|AIza|Bearer )\S+|(?=.*[\dA-Z])(?=.*[a-z])[\w+/=%.~-]{20,}")
_URL = re.compile(r"[a-z]+://[^\s,]+")
_OPTION = re.compile(r",\s*([\w.-]+)\s*=([^,]*)")
_MODEL = re.compile(r"[\w.-]+:[^\s/]|[\w.-]+:/(?!/)|[^\s,]+,[\w.-]+=")
"""The start of a model's name with its options, as opposed to a sentence."""


def without_secrets(value: Any, *, is_model: bool = False) -> Any:
    """Return options as a result may hold them. Among a model's, a bare `key` or `token` is a secret too."""
    if isinstance(value, Mapping):
        return {
            key: without_secrets(item, is_model=is_model)
            for key, item in value.items()
            if not _is_secret(str(key), item, is_model)
        }
    if isinstance(value, list):
        return [without_secrets(item, is_model=is_model) for item in value]
    if not isinstance(value, str):
        return value
    if _MODEL.match(value):
        value = _without_secret_options(value)
    return _URL.sub(lambda url: _without_credentials(url[0]), value)


def message_without_secrets(message: str) -> str:
    """Return an error's message with no URL's query at all, since nothing is compared by it."""
    return _URL.sub(lambda url: public_url(url[0]), _without_secret_options(message))


def _without_secret_options(text: str) -> str:
    return _OPTION.sub(lambda option: "" if _is_secret(option[1], option[2], True) else option[0], text)


def _is_secret(name: str, value: object, is_bare_name_enough: bool) -> bool:
    if not isinstance(value, str):
        return False
    return bool(
        value == _DECLARED
        or _SECRET_NAME.search(name)
        or (is_bare_name_enough and _BARE_NAME.fullmatch(name))
        or (_AMBIGUOUS_NAME.search(name) and _CREDENTIAL.fullmatch(value.strip()))
    )


def _without_credentials(url: str) -> str:
    try:
        parts = urlsplit(url)
    except ValueError:
        return url
    fields = parts.query.split("&")
    kept = [field for field in fields if not _is_secret(*field.partition("=")[::2], True)]
    if kept == fields and "@" not in parts.netloc:
        return url
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="&".join(kept)).geturl()
