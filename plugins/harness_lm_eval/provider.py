"""What the NAME of `lm-eval:NAME` stands for: a name in lm-eval's catalogue, or a user's own file or folder."""

import difflib
import logging
import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from harness import InputError, Resources, Task
from harness_lm_eval import catalogue
from harness_lm_eval.catalogue import Catalogue
from harness_lm_eval.evaluation import Evaluation
from harness_lm_eval.settings import Settings
from harness_lm_eval.task import LmEvalTask

_log = logging.getLogger("harness.lm_eval")
_PERMISSION = "uncontained-code"


class Provider:
    def __call__(self, name: str, overrides: Mapping[str, Any], resources: Resources) -> list[Task]:
        is_path = name.lower().endswith((".yaml", ".yml")) or Path(name).name != name or name in ("..", "~")
        try:
            settings = Settings.of(
                overrides, allows_code=resources.allows(_PERMISSION), is_from_file=resources.is_from_file
            )
            if resources.is_from_file and not settings.allows_code and (is_path or settings.metadata):
                raise InputError(
                    f"a suite or result names {'this path' if is_path else '`metadata` for it'}, by which lm-eval can "
                    f"be made to run any Python. If you trust it, pass --allow {_PERMISSION}."
                )
            known = catalogue.installed(resources)
            names, own = _in_path(Path(os.path.expanduser(name)), known) if is_path else ([name], {})  # noqa: PTH111
            if not is_path and name not in known:
                raise InputError(_unknown(name, known))
        except InputError as error:
            raise InputError(f"lm-eval:{name}: {error}") from None
        theirs, known = known, known | own
        needed = set(names).union(*(catalogue.names_within(known, each) for each in names))
        for each in sorted(needed & own.keys() & theirs.keys()):
            if own[each]["kind"] != "tag" and own[each] != theirs[each]:
                _log.warning(
                    "%s has the name of lm-eval's own %s, so tables cannot tell their results apart. Rename it.",
                    *(own[each]["path"], each),
                )
        evaluation = Evaluation(name, names, {each: known[each] for each in needed if each in known}, settings)
        return [LmEvalTask(evaluation, leaf, resources) for leaf in evaluation.leaves]

    def search(self, glob: str, resources: Resources) -> dict[str, str]:
        known = catalogue.installed(resources)
        return {name: catalogue.summary_of(known, name) for name in known if fnmatchcase(name.lower(), glob)}


provider = Provider()


def _unknown(name: str, known: Catalogue) -> str:
    if "," in name or set(name) & set("*?"):
        return "give each task as an argument of its own, such as `lm-eval:piqa lm-eval:arc_easy`, or name their group."
    if name and os.path.isdir(name):  # noqa: PTH112 - `Path.is_dir` raises on a long name.
        return f"lm-eval has no such task. For the folder of that name, write lm-eval:./{name}."
    by_lower = {each.lower(): each for each in known}
    close = [f"lm-eval:{by_lower[each]}" for each in difflib.get_close_matches(name.lower(), by_lower, 3, 0.75)]
    guess = f" Did you mean {' or '.join(close)}?" if close else ""
    return f"lm-eval has no such task, group or tag.{guess} `harness list tasks lm-eval:PATTERN` searches them."


def _in_path(path: Path, known: Catalogue) -> tuple[list[str], Catalogue]:
    """Return the names to run, and all that the user's files define."""
    path = path.absolute()
    if path.is_dir():
        own = catalogue.below(path, is_strict=True)
        groups = [name for name, entry in own.items() if entry["kind"] == "group"]
        grouped = set().union(*(catalogue.names_within(known | own, name) for name in groups))
        names = [name for name, entry in own.items() if entry["kind"] != "tag" and name not in grouped]
    else:
        own = catalogue.of_file(path)
        names = list(own)[:1]
        if names and own[names[0]]["kind"] == "group":
            own = catalogue.below(path.parent) | own
    if not names:
        raise InputError(
            f"{'no .yaml file there has' if path.is_dir() else 'it does not have'} the key `task` or `group`. "
            "A task file in the harness's own format is run without `lm-eval:`."
        )
    return names, own
