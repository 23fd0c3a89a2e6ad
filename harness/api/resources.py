"""The services that the harness offers to plugins. The harness implements these protocols; plugins only call them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from harness.api.language import Language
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
        """The model card that ``train`` wrote for these weights. It is empty for any other model."""

    def is_chat(self, kind: str) -> bool:
        """Return whether the prompts of a task of this kind go through a chat template."""

    def check_capability(self, capability: str) -> None:
        """Raise ``InputError`` if the model lacks a method such as ``loglikelihood``, or ``tools`` or ``open_turn``."""

    def describe(self) -> Mapping[str, Any]: ...

    def file(self, name: str) -> Path | None: ...

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generation]: ...

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> list[Likelihood]: ...

    def distributions(self, requests: Sequence[LikelihoodRequest]) -> Iterable[Distributions]: ...

    def tokenize(self, requests: Sequence[TokenizeRequest]) -> Sequence[Tokenized]: ...

    def embeddings(self, texts: Sequence[tuple[int, ...]], layers: Sequence[int]) -> list[Any]:
        """Return the hidden states for the ids of each text, as a float32 array of [layer, token, feature].

        Do not change the arrays.

        One pass gives all the layers that anyone has asked for so far. So call this in ``Metric.check`` too,
        with no texts, and metrics that read different layers of one model encode each text once.
        """


class Resources(Protocol):
    @property
    def is_from_file(self) -> bool:
        """Whether the options come from a task or result file, which may be a stranger's, and not from the user."""

    @property
    def is_live(self) -> bool:
        """Whether an ``Evaluator`` asks. It keeps no answer between runs, so an adapter need not hash its weights."""

    def model(self, ref: ModelRef | None, *, needs: str, defaults: Mapping[str, Any] | None = None) -> ModelClient:
        """Return a model that has the capability ``needs``.

        The model is shared with all who name it. A ``ref`` of None stands for the model under test.

        This loads no weights. Call it in ``Metric.check`` too, so that a mismatch is found before the run.
        ``defaults`` are for those options that the adapter has and ``ref`` does not set.
        """

    def cached(
        self, name: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]]
    ) -> list[Any]:
        """Return the JSON value for each key, computing only those that the cache lacks under ``name``.

        ``compute`` gets the distinct missing keys and yields batches of ``{index in that list: value}``.
        A value of None is not stored.
        """

    def spread(
        self, compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]], items: list[Key]
    ) -> Iterable[Mapping[int, Any]]:
        """Run ``compute(items)``, in parts on the workers if the run has any. Both must then survive pickling."""

    def remembered(self, key: object, value: Any) -> Any:
        """Store a JSON value in the cache and return it. Given None, return the last value stored, if there is one."""

    def outputs(self, ref: ModelRef, samples: Sequence[Sample]) -> list[str | None]:
        """Return another system's output for each of the task's samples, or None where it has none.

        ``ref`` is a model, a file of outputs or a stored result. With no samples, as in ``Metric.check``, it is
        only checked.
        """

    def data_file(self, file: str | Mapping[str, str]) -> Path:
        """Find a file as a task's data is found. It is a path, or ``{url, sha256, path}`` for one to download."""

    def data_folder(self, name: str) -> Path:
        """Return the folder of this name under ``HARNESS_DATA``, or a place for it if it does not exist yet."""

    def file_digest(self, path: Path) -> str:
        """Return a file's SHA-256, which is cached until the file changes."""

    def language(self, name: str) -> Language:
        """Return the installed language that a sample's ``language`` names."""

    def allows(self, permission: str) -> bool:
        """Return whether the user passed ``--allow PERMISSION``. No file can grant one."""
