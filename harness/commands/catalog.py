"""`list`: what is installed, and what a task provider offers."""

from fnmatch import fnmatchcase
from typing import Any

from harness.api.errors import PLUGIN_FAILURES, InputError, explain, suggest
from harness.registry import KINDS, Entry, registry

Item = dict[str, Any]


def catalog(kind: str, pattern: str | None = None) -> list[Item]:
    """List the installed ``plugins``, or the installed things of one kind.

    Those are ``tasks``, ``providers``, ``sets``, ``metrics``, ``models``, ``languages``, ``readers``, ``recipes`` and
    ``perturbations``. Every item has a ``name`` and an ``error``, which is None unless the item cannot be used.
    A task also has its ``kind``, ``size``, ``needs`` and ``file``, and a metric or model adapter its ``options``.
    ``pattern`` is a part of a name, or a whole one with the wildcards ``*`` and ``?``, in any letter case. For tasks,
    ``PREFIX:PATTERN`` searches those of a provider.
    """
    prefix, colon, rest = (pattern or "").partition(":")
    if kind == "tasks" and (colon or prefix in registry().names("providers")):
        return _provided(prefix, _as_glob(rest))
    glob = _as_glob(pattern or "")
    if kind == "plugins":
        return [dict(vars(plugin)) for plugin in registry().plugins if fnmatchcase(plugin.name.lower(), glob)]
    if kind not in KINDS:
        raise InputError(f"cannot list {kind!r}. {suggest(kind, [*KINDS, 'plugins'])}")
    return [_item(kind, entry) for entry in registry().entries(kind) if fnmatchcase(entry.record.name.lower(), glob)]


def _as_glob(pattern: str) -> str:
    return pattern.lower() if set(pattern) & set("*?[") else f"*{pattern.lower()}*"


def _item(kind: str, entry: Entry) -> Item:
    facts, error = {}, registry().clash(kind, entry.record.name)
    if kind in ("tasks", "metrics", "models") and not error:
        from harness.commands.descriptions import option_facts, task_facts

        try:
            facts = task_facts(entry) if kind == "tasks" else option_facts(entry)
        except PLUGIN_FAILURES as failure:
            error = explain(failure)
    return {
        "name": entry.record.name,
        "summary": entry.record.summary,
        **facts,
        "plugin": entry.plugin.name,
        "error": error,
    }


def _provided(prefix: str, glob: str) -> list[Item]:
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
