"""Keeping credentials out of results and messages."""

import re
from collections.abc import Mapping
from typing import Any

from harness.data.fetch import public_url

_SECRET_NAME = re.compile(r"(?i)(^|[_.-])(api_?key|key|token|secret|password|authorization)$")
_URL = re.compile(r"[a-z]+://[^\s,]+")


def without_secrets(value: Any) -> Any:
    """Options as a result may hold them: no credentials in URLs, nor under a name that suggests one."""
    if isinstance(value, Mapping):
        return {
            key: without_secrets(item)
            for key, item in value.items()
            if not (isinstance(item, str) and _SECRET_NAME.search(key))
        }
    if isinstance(value, list):
        return [without_secrets(item) for item in value]
    if isinstance(value, str):
        value = re.sub(r"(?i),\s*\w*(api_?key|token|secret|password)\s*=[^,]*", "", value)
        return _URL.sub(lambda url: public_url(url[0]), value)
    return value
