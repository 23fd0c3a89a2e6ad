"""What the harness lends to plugins. The harness implements these protocols; plugins only call them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from harness.api.options import ModelRef
from harness.api.requests import (
    Distributions,
    Generation,
    GenerationRequest,
    Likelihood,
    LikelihoodRequest,
    Tokenized,
    TokenizeRequest,
)
from harness.api.sample import Sample

Key = TypeVar("Key")


class ModelClient(Protocol):
    """A model behind the cache. Answers come in the order of the requests."""

    @property
    def signature(self) -> str:
        """The adapter, name, revision and options, for the signature of a score that depends on them."""

    @property
    def card(self) -> Mapping[str, Any]:
        """What ``train`` recorded of these weights; empty for any others."""

    def describe(self) -> Mapping[str, Any]: ...

    def file(self, name: str) -> Path | None: ...

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generation]: ...

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> list[Likelihood]: ...

    def distributions(self, requests: Sequence[LikelihoodRequest]) -> Iterable[Distributions]: ...

    def tokenize(self, requests: Sequence[TokenizeRequest]) -> Sequence[Tokenized]: ...

    def embeddings(self, texts: Sequence[tuple[int, ...]], layers: Sequence[int]) -> list[Any]:
        """For the ids of each tokenized text, a float32 array as [layer, token, feature]. Do not change it.

        One pass gives all the layers that anyone has asked for so far. So call this in ``Metric.check`` too,
        with no texts, and metrics that read different layers of one model encode each text once.
        """


class Resources(Protocol):
    @property
    def is_from_file(self) -> bool:
        """Whether the options come from a task or result file, which may be a stranger's, and not from the user."""

    def model(self, ref: ModelRef | None, *, needs: str, defaults: Mapping[str, Any] | None = None) -> ModelClient:
        """A model that has the capability ``needs``, shared with all who name it; None is the one under test.

        This loads no weights. Call it in ``Metric.check`` too, so that a mismatch is found before the run.
        ``defaults`` are for those options that the adapter has and ``ref`` does not set.
        """

    def cached(
        self, name: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]]
    ) -> list[Any]:
        """The JSON value for each key, computing only those that the cache lacks under ``name``.

        ``compute`` gets the distinct missing keys and yields batches of ``{index in that list: value}``.
        A value of None is not stored.
        """

    def spread(
        self, compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]], items: list[Key]
    ) -> Iterable[Mapping[int, Any]]:
        """``compute(items)``, in parts on the workers if the run has any. Both must then survive pickling."""

    def remembered(self, key: object, value: Any) -> Any:
        """Stores a JSON value in the cache and returns it. For None, returns the last one stored, if there is any."""

    def outputs(self, ref: ModelRef, samples: Sequence[Sample]) -> list[str | None]:
        """Another system's output for each of the task's samples; None where it has none.

        ``ref`` is a model, a file of outputs or a stored result. With no samples, as in ``Metric.check``, it is
        only checked.
        """

    def file_digest(self, path: Path) -> str:
        """A file's SHA-256, remembered until the file changes."""

    def allows(self, permission: str) -> bool:
        """Whether the user passed ``--allow PERMISSION``. No file can grant one."""
