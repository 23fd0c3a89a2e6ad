"""`list`: what is installed, and what a task provider offers."""

from fnmatch import fnmatchcase

from harness.api.errors import InputError, suggest
from harness.registry import KINDS, registry

Item = dict[str, str | None]


def catalog(kind: str, pattern: str | None = None) -> list[Item]:
    """List the installed ``plugins``, or the installed things of one kind.

    Those are ``tasks``, ``providers``, ``sets``, ``metrics``, ``models``, ``languages``, ``readers``, ``recipes`` and
    ``perturbations``. Every item has a ``name`` and an ``error``, which is None unless the item cannot be used.
    ``pattern`` is a part of a name, or a whole one with the wildcards ``*`` and ``?``, in any letter case. For tasks,
    ``PREFIX:PATTERN`` searches those of a provider.
    """
    prefix, colon, rest = (pattern or "").partition(":")
    if kind == "tasks" and (colon or prefix in registry().names("providers")):
        return _provided(prefix, _as_glob(rest))
    return [item for item in _installed(kind) if fnmatchcase(str(item["name"]).lower(), _as_glob(pattern or ""))]


def _as_glob(pattern: str) -> str:
    return pattern.lower() if set(pattern) & set("*?[") else f"*{pattern.lower()}*"


def _installed(kind: str) -> list[Item]:
    if kind == "plugins":
        return [dict(vars(plugin)) for plugin in registry().plugins]
    if kind not in KINDS:
        raise InputError(f"cannot list {kind!r}. {suggest(kind, [*KINDS, 'plugins'])}")
    return [
        {
            "name": entry.record.name,
            "summary": entry.record.summary,
            "plugin": entry.plugin.name,
            "error": registry().clash(kind, entry.record.name),
        }
        for entry in registry().entries(kind)
    ]


def _provided(prefix: str, glob: str) -> list[Item]:
    # These load pydantic and NumPy, which the other lists do without.
    from harness.runtime.resources import MetricResources
    from harness.runtime.session import Session
    from harness.spec.selector import Origin

    entry = registry().find("providers", prefix)
    if not (search := getattr(entry.load(), "search", None)):
        raise InputError(f"the provider {prefix!r} cannot list its tasks. Its documentation names them.")
    with Session(cache=True) as session:
        found = search(glob, MetricResources(session, Origin.user(prefix)))
    return [
        {"name": f"{prefix}:{name}", "summary": summary, "plugin": entry.plugin.name, "error": None}
        for name, summary in sorted(found.items())
    ]
