"""Records which tests have started, and how they failed."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import solution

SKIPS = ("SkipTest", "Skipped", "XFailed")


class RunLog:
    def __init__(self) -> None:
        self.failures: list[BaseException] = []
        self.is_under_pytest = False
        self._started: set[tuple[str, type | None]] = set()

    def has_started(self, name: str, owner: type | None) -> bool:
        return (name, owner) in self._started

    def start(self, name: str, owner: type | None) -> None:
        self._started.add((name, owner))

    def add(self, error: BaseException) -> None:
        """Record an exception that ended a test. A test may skip itself, but the program may not skip it."""
        if type(error).__name__ not in SKIPS or solution.raised(error):
            self.failures.append(error)

    @contextmanager
    def tracked(self, name: str, instance: object) -> Iterator[None]:
        """Surround a test's body, so that it is not run twice, and so that a caller cannot hide its failure."""
        self.start(name, instance if instance is None or isinstance(instance, type) else type(instance))
        try:
            yield
        except Exception as error:
            # These two frameworks know which failures are expected, and report the others.
            if not (self.is_under_pytest or getattr(instance, "_outcome", None)):
                self.add(error)
            raise
