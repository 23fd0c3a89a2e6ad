"""What surrounds lm-eval in the child process: its data folder, random state, warnings and errors."""

import contextlib
import logging
import random
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lm_eval
import numpy as np
from lm_eval.defaults import DEFAULT_OTHER_SEED

_PACKAGE = Path(lm_eval.__file__).resolve().parent


def read_data_from(folder: Path) -> None:
    """Have `datasets` find OWNER/NAME in this folder, as it would in the working one."""
    import datasets

    load = datasets.load_dataset

    def load_from_folder(path: str, *arguments: Any, **keywords: Any) -> Any:
        return load(str(folder / path) if "/" in path and (folder / path).is_dir() else path, *arguments, **keywords)

    datasets.load_dataset = load_from_folder


def seed_torch() -> None:
    """Seed torch once, as lm-eval does, but only if a task has imported it: that import takes seconds."""
    if (torch := sys.modules.get("torch")) and torch.initial_seed() != DEFAULT_OTHER_SEED:
        torch.manual_seed(DEFAULT_OTHER_SEED)


def random_state() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()


def restore_random_state(python_state: Any, numpy_state: Any) -> None:
    random.setstate(python_state)
    np.random.set_state(numpy_state)


@contextlib.contextmanager
def same_random_state() -> Iterator[None]:
    """Undo the draws of a call that lm-eval would not have made."""
    state = random_state()
    try:
        yield
    finally:
        restore_random_state(*state)


@contextlib.contextmanager
def warnings_logged() -> Iterator[list[str]]:
    """Collect the first line of each distinct warning about the documents, such as a label that is no choice."""
    lines: list[str] = []

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            line = record.getMessage().strip().partition("\n")[0].removesuffix(",Sample:")[:200]
            if f"lm-eval warns: {line}" not in lines and "No aggregation function" not in line:
                lines.append(f"lm-eval warns: {line}")

    logger, collector = logging.getLogger("lm_eval"), Collector(logging.WARNING)
    logger.addHandler(collector)
    try:
        yield lines
    finally:
        logger.removeHandler(collector)


def explain(error: BaseException, dataset: str | None = None) -> str:
    """Say which package or data a task lacks, or else where its own code failed."""
    said = f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"
    frames, cause = traceback.extract_tb(error.__traceback__), error
    while earlier := cause.__cause__ or cause.__context__:
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            break
        cause = earlier
    if isinstance(cause, ModuleNotFoundError) and cause.name:
        return f"it needs the Python package {cause.name.partition('.')[0]!r}. Install it, and run again. ({said})"
    if any(frame.name == "download" for frame in frames):
        return f"its data{f', {dataset},' if dataset else ''} cannot be loaded: {said}"
    own = [each for each in frames if "lm_eval/tasks/" in each.filename or "site-packages" not in each.filename]
    own = [each for each in own if Path(each.filename).parent not in (_PACKAGE / "tasks", Path(__file__).parent)]
    own = [each for each in own if each.filename.endswith(".py") and not each.filename.startswith(sys.base_prefix)]
    return f"lm-eval failed{f' at {own[-1].filename}:{own[-1].lineno}' if own else ''}: {said}"
