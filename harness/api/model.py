"""The interface of a model adapter."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from harness.api.options import Options, significant
from harness.api.requests import (
    Distributions,
    Generation,
    GenerationRequest,
    Likelihood,
    LikelihoodRequest,
    Tokenized,
    TokenizeRequest,
)
from harness.api.resources import Resources
from harness.api.sample import Sample
from harness.api.thinking import Thinking


@dataclass(frozen=True)
class Identity:
    """The facts that distinguish one model's answers from another's."""

    key: Mapping[str, Any]
    """Everything that can change an answer, as JSON-like data. The cache is keyed on it."""
    revision: str | None = None
    """A commit or a hash of the weights, for the result. Several, such as an adapter's and its base's, join with +."""
    prompt_format: str = "plain"
    """The format in which prompts are wrapped.

    It is part of the task's fingerprint, so runs compare only when it is equal.

    One that starts with ``chat`` selects a task's form for chat models.
    """
    pinned: Mapping[str, Any] = field(default_factory=dict)
    """Options that select this very revision again, for ``reproduce``."""
    plain_likelihoods: bool = False
    """Whether ``prompt_format`` applies to generation alone, so that likelihoods are scored after the plain prompt."""
    thinking: Thinking = field(default_factory=Thinking)
    """The way its replies mark their thinking. It is applied to cached replies too, so it need not be in ``key``."""
    warnings: Sequence[str] = ()
    """Sentences for the user, which are shown only if this is the model under test."""
    tool_format: str = ""
    """Words that join ``prompt_format`` in a task with tools, if they are not given in the model's own way."""
    window: int | None = None
    """The context length that a prompt and its reply share, if that is known without loading the model."""
    prices: tuple[float, float] | None = None
    """What a million input tokens and a million output tokens cost, if the user has said so."""


class Model:
    """A model adapter. Implement the capabilities that the model has, and load nothing until one is called.

    A capability is given every request that the cache lacks, so that it can order and batch them as it likes.
    It yields each finished batch as ``{index of the request: answer}``, which is stored at once.
    """

    adapter: ClassVar[str] = ""
    """The adapter's name in results when an instance is passed to ``run``. By default it is the class's name."""
    version: ClassVar[int] = 1
    """Raise it when a change alters the answers. That invalidates the cached ones."""
    libraries: ClassVar[Sequence[str]] = ()
    """The installed packages whose versions the result records."""
    spreads: ClassVar[bool] = True
    """Whether each of a run's workers makes its own copy.

    Set it to False for a server's client, which gains nothing.
    """
    flag_warnings: ClassVar[Mapping[str, str]] = {}
    """A mapping from a flag such as ``finish_refusal`` to the words that follow "3 of 10 samples" in the warning."""
    supports: ClassVar[Collection[str]] = ()
    """The optional parts of a ``Prompt`` that it honours, out of ``tools`` and ``open_turn``.

    Prompts that use any other of them are refused.
    """
    options: Options
    """Annotate this with your subclass of ``Options``."""

    def __init__(self, name: str, options: Options) -> None:
        self.name = name
        self.options = options

    def identify(self, resources: Resources) -> Identity:
        """Return the model's identity.

        Override this if the weights behind a name can change. It runs even when all answers are cached.
        """
        return Identity({"name": self.name, "options": significant(self.options)})

    def cache_version(self, *, is_sampled: bool) -> int:
        """Return the version under which sampled generations are cached, or all the other answers.

        Override this if a new ``version`` changed only one of the two, so that the cached answers of the other stay.
        """
        return self.version

    def check_capability(self, capability: str) -> None:
        """Raise ``InputError`` if this very model lacks what its adapter can do, and say why in a whole sentence.

        ``capability`` is ``loglikelihood`` or an item of ``supports``, and a task is about to need it.
        This runs after ``identify``, also for ``validate`` and when all answers are cached. It must load no weights.
        """

    def describe(self) -> Mapping[str, Any]:
        """Return facts to record in the result.

        ``window`` (the context length) and ``tokenizer`` also enter perplexity's signature.

        ``scripts`` lists the Unicode scripts that it knows, for a warning when a metric has it read another.
        """
        return {}

    def file(self, name: str) -> Path | None:
        """Return a file that is stored with the weights, such as the card that ``train`` writes, or None.

        ``identify`` runs first.
        """
        return None

    def preview(self, requests: Sequence[GenerationRequest | LikelihoodRequest]) -> Iterable[tuple[str, int | None]]:
        """Yield each request's text as the model would get it, and its number of tokens if that is known.

        This is for ``run --dry-run``, so it must neither ask the model nor load its weights.
        """
        for request in requests:
            scored = request.delimiter + request.text if isinstance(request, LikelihoodRequest) else ""
            yield request.prompt.plain() + scored, None

    def generate(self, requests: Sequence[GenerationRequest]) -> Iterable[Mapping[int, Generation]]:
        raise NotImplementedError

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> Iterable[Mapping[int, Likelihood]]:
        raise NotImplementedError

    def distributions(self, requests: Sequence[LikelihoodRequest]) -> Iterable[Distributions]:
        """Yield the next-token distributions, in the order of the requests and their tokens.

        Unlike other answers, these are too large to cache.
        """
        raise NotImplementedError

    def tokenize(self, requests: Sequence[TokenizeRequest]) -> Sequence[Tokenized]:
        """Tokenize the texts, in the order of the requests. A model that has ``embeddings`` must have this too."""
        raise NotImplementedError

    def embeddings(self, texts: Sequence[tuple[int, ...]], layers: Sequence[int]) -> Iterable[Mapping[int, Any]]:
        """Yield batches of hidden states: for the ids of each text, a NumPy array as [layer, token, feature].

        Layer 0 is the input of the first block, and -1 the output of the last.
        """
        raise NotImplementedError

    def stored_outputs(
        self, samples: Sequence[Sample], wanted: Sequence[str], stop: Sequence[str]
    ) -> Sequence[Sequence[Generation]]:
        """Implement this in place of ``generate`` if the outputs exist already, and are found by sample.

        ``samples`` are all of a task's, and ``wanted`` the ids of those that are run. Return the draws of each wanted
        one. Outputs that are not cut at the ``stop`` strings get another signature than a model's.
        """
        raise NotImplementedError

    def close(self) -> None:
        """Release memory and connections."""
