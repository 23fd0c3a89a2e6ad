"""Which server is asked, and whether it is given the user's key."""

import base64
import netrc
import os
import urllib.request
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

from harness import InputError, Resources
from harness_openai.options import ServerOptions

OPENAI = "https://api.openai.com/v1"
PERMISSION = "named-server"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Access:
    url: str
    key: str | None = field(repr=False)
    key_advice: str
    """This tells the user what to do if the server wants another key."""

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in _LOOPBACK

    def scrubbed(self, text: str) -> str:
        return text.replace(self.key, "[the key]") if self.key else text

    def headers(self) -> dict[str, str]:
        if self.key:
            return {"Authorization": f"Bearer {self.key}"}
        login = None if self.is_local else _netrc_login(self.url)
        return {"Authorization": f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"} if login else {}

    def proxy(self) -> str | None:
        """Return the proxy that the environment names for this server, if any.

        aiohttp can find it too, but then also applies a `default` entry of `.netrc`, which is meant for other sites.
        """
        parts = urlsplit(self.url)
        proxy = urllib.request.getproxies().get(parts.scheme)
        if not proxy or self.is_local or urllib.request.proxy_bypass(parts.netloc):
            return None
        proxy = proxy if "://" in proxy else f"http://{proxy}"
        login = None if "@" in proxy else _netrc_login(proxy)
        return proxy.replace("://", f"://{':'.join(quote(part, safe='') for part in login)}@", 1) if login else proxy


def _netrc_login(url: str) -> tuple[str, str] | None:
    """Return the user and password of the `.netrc` entry that names this very host."""
    try:
        entry = netrc.netrc(os.environ.get("NETRC")).hosts.get(urlsplit(url).hostname or "")
    except (OSError, ValueError, netrc.NetrcParseError):
        return None
    return (entry[0], entry[2]) if entry else None


def access_for(options: ServerOptions, resources: Resources) -> Access:
    usual = _checked(os.environ.get("OPENAI_BASE_URL") or OPENAI)
    url = _checked(options.base_url) if options.base_url else usual
    variable = options.api_key_env or "OPENAI_API_KEY"
    # A stranger's file could otherwise have the user's key, or any file that a task can read, sent to their server.
    if resources.is_from_file and url != usual and not resources.allows(PERMISSION):
        access = Access(url, None, f"A server that a file names gets no key without `--allow {PERMISSION}`.")
        if not access.is_local:
            raise InputError(f"a file names the server {url}. If you trust it, pass `--allow {PERMISSION}`.")
        return access
    key = os.environ.get(variable, "").strip() or None
    if not key and (options.api_key_env or url == OPENAI):
        raise InputError(f"{url} needs a key. Put it in the environment variable {variable}, or give a `base_url`.")
    return Access(url, key, f"Check the key in the environment variable {variable}.")


def _checked(url: str) -> str:
    """Return a valid base URL. An error never repeats the URL, which may hold a key."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError("`base_url` must start with http:// or https://, as in http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("`base_url` can hold no user, password or query. Keys come only from the environment.")
    return url.rstrip("/") + ("" if parts.path.strip("/") else "/v1")
