"""Computing only what the cache lacks."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from harness.api.errors import RunError
from harness.digest import digest, digests, file_sha256
from harness.runtime.cache import Cache
from harness.runtime.usage import Ledger
from harness.runtime.vectors import VectorStore

Key = TypeVar("Key")


def progress(label: str, total: int, done: int = 0, *, shown: bool = True) -> "tqdm[Any]":
    """Return a progress bar for a terminal's standard error. Quick work never shows one."""
    return tqdm(desc=label, total=total, initial=done, delay=0.5, leave=False, disable=None if shown else True)


def names_in(space: object, keys: Iterable[object]) -> list[str]:
    """Return the names under which the cache holds these keys of a space, such as one model's requests."""
    prefix = digest(space)
    return digests((prefix, key) for key in keys)


class Memo:
    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        self.vectors = VectorStore(cache.path.parent if cache.path else None)
        self.counts: Counter[str] = Counter()
        self.usage = Ledger()

    def compute(
        self,
        names: Sequence[str],
        keys: Sequence[Key],
        compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]],
        *,
        label: str,
        keep: Callable[[Any], bool] = lambda value: True,
        is_sound: Callable[[Any], bool] = lambda value: True,
        anew: bool = False,
    ) -> list[Any]:
        """Return the value of each key, which the cache holds under its name. ``keep`` says which may be stored.

        A stored value that ``is_sound`` rejects is damaged. With ``anew``, the stored values are ignored and replaced.
        """
        distinct = dict(zip(names, keys, strict=True))
        values = {} if anew else self.cache.get(list(distinct), is_sound)
        absent = [name for name in distinct if name not in values]
        self.counts.update(reused=len(values), computed=len(absent))
        if absent:
            with progress(label, len(distinct), len(values)) as bar:
                for batch in compute([distinct[name] for name in absent]):
                    done = {absent[index]: value for index, value in batch.items()}
                    self.cache.put({name: value for name, value in done.items() if keep(value)}, label)
                    values |= done
                    bar.update(len(done))
        if len(values) < len(distinct):
            raise RunError(f"{label} left {len(distinct) - len(values)} of {len(absent)} requests unanswered.")
        return [values[name] for name in names]

    def forget(self) -> None:
        """Drop all that has been computed, since a model has changed. Only a cache in memory may be dropped."""
        assert self.cache.path is None
        self.cache.close()
        self.vectors.close()
        self.cache, self.vectors = Cache(None), VectorStore(None)

    def file_digest(self, path: Path) -> str:
        # A copy can carry an old modification time along, but not the time of the inode's last change.
        stat = path.stat()
        key = digest(["file", str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
        known = self.cache.get([key])
        if not known:
            self.cache.put(known := {key: file_sha256(path)})
        return str(known[key])
