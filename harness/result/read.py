"""Opening a stored result."""

import json
import os
from pathlib import Path

from pydantic import ValidationError

from harness.api.errors import InputError, NewerFormatError, explain
from harness.data.text import read_text
from harness.result.kinds import ArenaResult, MetaResult, ShardResult, StressResult
from harness.result.schema import RESULT, SCHEMA_VERSION, SUITE, Result
from harness.result.search import one_run
from harness.result.suite import SuiteSummary

KINDS: dict[str, type[Result]] = {
    "run": Result,
    "shard": ShardResult,
    "meta": MetaResult,
    "stress": StressResult,
    "arena": ArenaResult,
}


def load_result(path: str | os.PathLike[str]) -> Result:
    """Open a `result.json`, or the folder that holds it. A task's folder stands for its newest run."""
    run = one_run(Path(path)) or Path(path)
    file = run / RESULT if run.is_dir() else run
    if file.name == SUITE or (not file.exists() and file.with_name(SUITE).exists()):
        raise InputError(f"{path} is a suite's summary. Name one of the results that it lists, each of one task.")
    if not file.exists():
        below = sorted(Path(path).glob(f"*/{RESULT}")) or sorted(Path(path).glob(f"*/*/{RESULT}"))
        hint = f"Name one run, such as {below[-1].parent}." if below else "Name the folder that a run wrote."
        raise InputError(f"there is no {file}. {hint}")
    try:
        data = json.loads(read_text(file))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not a result file, for it is not valid JSON: {error}") from None
    _check_version(data, file)
    try:
        result = KINDS.get(str(data.get("kind")) if isinstance(data, dict) else "", Result).model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"{file}: not a whole result file: {key}: {first['msg']}.") from None
    result._path = file
    return result


def load_run(given: Result | str | os.PathLike[str], command: str) -> Result:
    """Load the result of a plain run, for a command that takes neither a shard nor a result of `meta` or `arena`."""
    result = given if isinstance(given, Result) else load_result(given)
    if isinstance(result, ShardResult):
        raise InputError(f"{result.path} is one shard of a run, which `{command}` does not take. `merge` them first.")
    if type(result) is not Result:
        made_by = "meta --stress" if isinstance(result, StressResult) else result.kind
        raise InputError(
            f"{result.path} is a result of `{made_by}`, which `{command}` does not take. Name one of `run` or `score`, "
            f"or run `{made_by}` again: what is in the cache is not computed twice."
        )
    return result


def load_suite(path: Path) -> tuple[SuiteSummary, list[Result]] | None:
    """Return a suite's summary and its tasks' results, or None if the path is neither a `suite.json` nor its folder."""
    file = path / SUITE if path.is_dir() else path
    if file.name != SUITE or not file.exists():
        return None
    summary = load_summary(file)
    return summary, [load_result(os.path.normpath(file.parent / member.result)) for member in summary.tasks]


def load_summary(file: Path) -> SuiteSummary:
    try:
        data = json.loads(read_text(file))
        _check_version(data, file)
        return SuiteSummary.model_validate(data)
    except ValueError as error:
        reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else explain(error)
        raise InputError(f"{file}: not a suite's summary in its results folder: {reason}") from None


def _check_version(data: object, file: Path) -> None:
    version = data.get("schema_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > SCHEMA_VERSION:
        raise NewerFormatError(
            f"{file}: has schema version {version}, but this release reads up to {SCHEMA_VERSION}. "
            "Upgrade metric-harness."
        )
