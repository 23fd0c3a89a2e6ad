"""The `hf` adapter. It imports torch only when an answer is not in the cache."""

import functools
import os
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from harness import (
    Distributions,
    Generation,
    GenerationRequest,
    Identity,
    InputError,
    Likelihood,
    LikelihoodRequest,
    Model,
    Resources,
    Tokenized,
    TokenizeRequest,
)
from harness_hf.options import HFOptions
from harness_hf.source import Source, find_files, find_model, hashed

if TYPE_CHECKING:
    from harness_hf.runtime import Runtime


class HFModel(Model):
    adapter = "hf"
    libraries = ("torch", "transformers", "tokenizers")
    options: HFOptions
    _objects: tuple[Any, Any] | None = None
    _source: Source
    _tokenizer_source: Source | None = None

    @classmethod
    def from_object(cls, model: Any, tokenizer: Any, *, name: str | None = None, **options: Any) -> Self:
        """A model in memory, used where it is and left as it was. Its weights are hashed for each run."""
        if fixed := options.keys() & {"revision", "tokenizer", "dtype", "device", "device_map"}:
            raise InputError(f"a model in memory takes no {min(fixed)!r}: set that when you load it.")
        try:
            made = cls(name or model.config.name_or_path or type(model).__name__, HFOptions(**options))
        except ValidationError as error:
            raise InputError(str(error)) from None
        made._objects = model, tokenizer
        return made

    def identify(self, resources: Resources) -> Identity:
        options = self.options
        if self._objects:
            from harness_hf.loading import hash_objects

            self.close()
            versions = [hash_objects(*self._objects)]
        else:
            self._source = find_model(self.name, options.revision, resources)
            versions = self._source.versions
            if options.tokenizer:
                marks = ("tokenizer_config.json", "tokenizer.json")
                self._tokenizer_source, _ = find_files(options.tokenizer, None, resources, marks)
                versions.append(self._tokenizer_source.version)
        key = {
            "files": versions,
            "options": options.model_dump(exclude_defaults=True, exclude={"revision", *options.neutral}),
            "template": self._template,
            "libraries": [version(name) for name in self.libraries],
            "accelerator": _accelerator_hint(),
        }
        chat = "chat" + (f", system prompt {hashed(options.system)[:12]}" if options.system is not None else "")
        chat += f", template {hashed(self._template)[:12]}" if self._template else ""
        pinned = {} if self._objects or not self._source.commit else {"revision": self._source.commit}
        return Identity(key, "+".join(versions), chat if options.is_chat else "plain", pinned)

    @functools.cached_property
    def _template(self) -> str | None:
        if self.options.chat_template is None:
            return None
        try:
            return Path(self.options.chat_template).expanduser().read_text(encoding="utf-8")
        except OSError as error:
            raise InputError(f"chat_template must name a Jinja file: {error.strerror}.") from None

    @functools.cached_property
    def _runtime(self) -> "Runtime":
        from harness_hf import loading
        from harness_hf.runtime import Runtime

        if self._objects:
            return Runtime(loading.InMemory(*self._objects), self.options, self._template)
        return Runtime(loading.OnDisk(self._source, self._tokenizer_source, self.options), self.options, self._template)

    def describe(self) -> Mapping[str, Any]:
        return self._runtime.describe()

    def file(self, name: str) -> Path | None:
        return None if self._objects else self._source.file(name)

    def generate(self, requests: Sequence[GenerationRequest]) -> Iterable[Mapping[int, Generation]]:
        return self._runtime.generate(requests)

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> Iterable[Mapping[int, Likelihood]]:
        return self._runtime.loglikelihood(requests)

    def distributions(self, requests: Sequence[LikelihoodRequest]) -> Iterable[Distributions]:
        return self._runtime.distributions(requests)

    def tokenize(self, requests: Sequence[TokenizeRequest]) -> Sequence[Tokenized]:
        return self._runtime.tokenize(requests)

    def embeddings(self, texts: Sequence[tuple[int, ...]], layers: Sequence[int]) -> Iterable[Mapping[int, Any]]:
        return self._runtime.embeddings(texts, layers)

    def close(self) -> None:
        self.__dict__.pop("_runtime", None)


def _accelerator_hint() -> list[object]:
    """Tells apart machines on which `auto` would choose another device and dtype, without asking torch."""
    has_gpu = any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg"))
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return [platform.system(), platform.machine(), has_gpu and not hidden]
