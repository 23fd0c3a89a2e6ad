"""The values of a task's `language`."""

from harness.api.errors import InputError, suggest
from harness.api.language import Language
from harness.registry import registry

_WITHOUT_PLUGIN = {"python": ("py", "python3"), "sql": ("sqlite",), "json": ()}


def language_named(name: str) -> Language:
    language = registry().find("languages", name).load()
    if not isinstance(language, Language):
        raise InputError(f"the language {name!r} must be a harness.Language.")
    return language


def labels_of(name: str) -> tuple[str, ...]:
    """Return every name by which a fence may label the language."""
    return name, *(_WITHOUT_PLUGIN[name] if name in _WITHOUT_PLUGIN else language_named(name).labels)


def usual_name(given: str) -> str | None:
    """Return a language's own name for any of its labels, or None for Python, which is the default."""
    names, label = [*_WITHOUT_PLUGIN, *registry().names("languages")], given.strip().lower()
    name = label if label in names else next((each for each in names if label in labels_of(each)), None)
    if name is None:
        raise InputError(f"{given!r} is no known language. {suggest(given, names)}")
    return None if name == "python" else name
