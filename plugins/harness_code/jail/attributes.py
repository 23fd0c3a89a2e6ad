"""Restores the error for changing the attributes of a file that does not exist.

The filter reports success for any such change. `Path.touch` would conclude that its file exists, and create none.
"""

import functools
import os
from collections.abc import Callable
from typing import Any


def install() -> None:
    vars(os).update({name: _on_existing_files(getattr(os, name)) for name in ("utime", "chmod", "chown")})


def _on_existing_files(change: Callable[..., None]) -> Callable[..., None]:
    stat = os.stat

    @functools.wraps(change)
    def checked(path: Any, *arguments: Any, **keywords: Any) -> None:
        stat(path, **{name: keywords[name] for name in ("dir_fd", "follow_symlinks") if name in keywords})
        change(path, *arguments, **keywords)

    return checked
