"""Finding a pinned file in the data folder, or downloading it."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from harness.api.errors import DataError, RunError
from harness.digest import file_sha256
from harness.folders import cache_folder, data_folder, nearest_existing, replace_file

_log = logging.getLogger(__name__)
FIRST_WAIT, _LONGEST_WAIT = 0.5, 120
_RETRIES = 6
UNPACKED = "_unpacked"
"""The folder of the data in which readers keep what they unpack."""


def public_url(url: str) -> str:
    """Return a URL without the parts that may hold a credential."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def fetch(url: str, sha256: str, name: str | None) -> Path:
    """Return a local file with this hash, and download it if there is none.

    ``name`` is its place in the data folder, as ``<set>/<file>``.
    """
    relative = Path(name or f"{sha256[:12]}/{PurePosixPath(unquote(urlsplit(url).path)).name or 'data'}")
    if found := find_pinned(relative, sha256):
        return found
    target = data_folder() / relative
    if target.exists():
        _log.warning("%s does not have the pinned hash; it is left alone and the file is downloaded", target)
    if target.exists() or not _is_writable(target.parent):
        target = _fallback_folder() / relative
    download(url, sha256, target)
    return target


def find_pinned(relative: Path, sha256: str) -> Path | None:
    """Return the local file with this hash, or None if there is none yet."""
    return next((path for path in _candidates(relative) if path.is_file() and file_sha256(path) == sha256), None)


def store(relative: Path, text: str) -> Path:
    """Put a file that has no pinned hash where ``find_stored`` looks."""
    target = data_folder() / relative
    target = target if _is_writable(target.parent) else _fallback_folder() / relative
    try:
        replace_file(target, text)
    except OSError as error:
        raise RunError(f"cannot write {target}: {error.strerror}. Set HARNESS_DATA to another folder.") from None
    return target


def find_stored(relative: Path) -> Path | None:
    """Return the file that ``store`` wrote, or None. If both folders have a copy, the newer one is returned."""
    copies = [path for folder in (data_folder(), _fallback_folder()) if (path := folder / relative).is_file()]
    return max(copies, key=lambda path: path.stat().st_mtime, default=None)


def named_folder(name: str) -> Path:
    """Return a folder of the data that exists, or else the place in which it can be made."""
    own, fallback = data_folder() / name, _fallback_folder() / name
    return own if own.is_dir() or (_is_writable(own) and not fallback.is_dir()) else fallback


def _fallback_folder() -> Path:
    return cache_folder() / "downloads"


def _candidates(relative: Path) -> Iterator[Path]:
    yield data_folder() / relative
    yield _fallback_folder() / relative
    yield data_folder() / relative.name
    # The hash is the file's identity, so a copy under another set or name serves as well.
    similar = [path for path in data_folder().glob("*/*") if path.suffixes[-1:] == relative.suffixes[-1:]]
    yield from sorted(similar, key=lambda path: path.name != relative.name)


def _is_writable(folder: Path) -> bool:
    existing = nearest_existing(folder)
    # Root passes `os.access` whatever the mode, but a folder without write bits is meant to stay as it is.
    return os.access(existing, os.W_OK) and bool(existing.stat().st_mode & 0o222)


def _download_with_retries(url: str, output: str, *_: object) -> None:
    """Download a file, retrying after a 429, a server error or a broken connection, as `Retry-After` asks."""
    import requests
    from urllib3.util import Retry

    retry = Retry(
        total=_RETRIES,
        connect=1,  # With no network at all, the remedy is worth more than the wait.
        status_forcelist=(408, 429, 500, 502, 503, 504),
        backoff_factor=FIRST_WAIT,
        retry_after_max=_LONGEST_WAIT,
        raise_on_status=False,
    )
    with requests.Session() as session:
        session.mount(url, requests.adapters.HTTPAdapter(max_retries=retry))
        for attempts_left in reversed(range(_RETRIES)):
            with session.get(url, stream=True, timeout=30) as response, Path(output).open("wb") as file:
                response.raise_for_status()
                try:
                    file.writelines(response.iter_content(2**16))
                    return
                except requests.RequestException:  # It broke off in the body, which `Retry` does not cover.
                    if not attempts_left:
                        raise


def download(url: str, sha256: str, target: Path) -> None:
    import pooch

    shown = public_url(url)
    _log.info("downloading %s", shown)
    pooch.get_logger().setLevel(logging.ERROR)  # It would print the whole URL.
    try:
        pooch.retrieve(
            url, f"sha256:{sha256}", fname=target.name, path=target.parent, downloader=_download_with_retries
        )
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP {status}" if status else error.strerror or type(error).__name__
        raise RunError(
            f"cannot download {shown} ({reason}). Put the file in a folder under {data_folder()}, "
            "or set HARNESS_DATA to a folder that has it."
        ) from None
    except ValueError as error:
        raise DataError(f"{shown} does not serve the pinned file: {error}") from None
