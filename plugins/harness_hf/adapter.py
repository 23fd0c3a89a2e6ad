"""Implements the `hf` adapter, which imports torch only when an answer is not in the cache."""

import contextlib
import functools
import logging
import os
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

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
    RunError,
    Tokenized,
    TokenizeRequest,
)
from harness_hf.conversation import NO_OPEN_TURN, TOOLS_NEED_CHAT
from harness_hf.corrections import adapter_corrections, corrections, may_decode_in_16_bits
from harness_hf.options import HFOptions
from harness_hf.preview import (
    CONTEXT_LENGTH_KEYS,
    Preview,
    named_template,
    preview_files,
    preview_objects,
    read_settings,
    stored_template,
)
from harness_hf.snapshot import Snapshot
from harness_hf.source import Source, find_files, find_model, hashed

if TYPE_CHECKING:
    from harness_hf.runtime import Runtime

_log = logging.getLogger("harness.hf")
Batch = TypeVar("Batch")


class HFModel(Model):
    adapter = "hf"
    version = 2
    libraries = ("torch", "transformers", "tokenizers")
    supports = ("tools", "open_turn")
    options: HFOptions
    _objects: tuple[Any, Any] | None = None
    _source: Source
    _tokenizer_source: Source | None = None
    _snapshots: Sequence[Snapshot] = ()
    _versions: Sequence[str] = ()
    _is_fully_loaded = False
    """The model was loaded when its files were last found unchanged."""

    @classmethod
    def from_object(cls, model: Any, tokenizer: Any, *, name: str | None = None, **options: Any) -> Self:
        """Wrap a model in memory, which is used where it is and left as it was. Each run hashes its weights."""
        from harness_hf.loading import usable_tokenizer

        if fixed := options.keys() & {"revision", "tokenizer", "dtype", "device", "device_map"}:
            raise InputError(f"a model in memory takes no {min(fixed)!r}: set that when you load it.")
        try:
            instance = cls(name or model.config.name_or_path or type(model).__name__, HFOptions(**options))
        except ValidationError as error:
            raise InputError(str(error)) from None
        instance._objects = model, usable_tokenizer(tokenizer)
        return instance

    def identify(self, resources: Resources) -> Identity:
        versions = self._find_versions(resources)
        if self._objects or versions != self._versions:
            self.close()
        self._versions = versions
        with self._unchanged():
            preview, decodes_in_16_bits = self._preview()
            warnings, window = self._unused_template_warnings(), self._stated_window()
        if self.options.is_chat:
            self.options = _drop_ignored_options(self.options, preview, self.name)
        options = self.options
        key = {
            "files": versions,
            "options": options.model_dump(exclude_defaults=True, exclude={"revision", *options.neutral}),
            "template": self._template,
            "libraries": [version(name) for name in self.libraries],
            "accelerator": _accelerator_hint(),
        }
        of_adapter = adapter_corrections(self._objects[0] if self._objects else self._source)
        if corrected := corrections(preview, options, decodes_in_16_bits) + of_adapter:
            key["corrections"] = corrected
        if not self._objects and find_spec("mistral_common") and self._tokenizer_files.file("tekken.json"):
            key["tokenizer"] = "tekken.json"  # transformers then prefers it to tokenizer.json, which can differ.
        pinned = {} if self._objects or not self._source.commit else {"revision": self._source.commit}
        revision = "+".join(versions) or None
        return Identity(
            key,
            revision,
            self._prompt_format(),
            pinned,
            thinking=options.thinking,
            warnings=warnings,
            tool_format="tools in system" if options.tools_in_system else "",
            window=window,
        )

    def cache_version(self, *, is_sampled: bool) -> int:
        """Version 2 changed only which draw a seed gives. A subclass's version says what it changed."""
        return self.version if is_sampled or type(self) is not HFModel else 1

    def check_capability(self, capability: str) -> None:
        if capability == "open_turn" and self._is_encoder_decoder():
            raise InputError(NO_OPEN_TURN)
        if capability == "tools":
            if not self.options.is_chat:
                raise InputError(TOOLS_NEED_CHAT)
            preview, _ = self._preview()
            preview.check_tools(self.options, self._template or self._model_template("tool_use"))

    def _config(self) -> Mapping[str, Any]:
        return vars(self._objects[0].config) if self._objects else read_settings(self._source.weights, "config.json")

    def _is_encoder_decoder(self) -> bool:
        return bool(
            self._objects[0].config.is_encoder_decoder if self._objects else self._config().get("is_encoder_decoder")
        )

    def _stated_window(self) -> int | None:
        """Return the context length that the options or the configuration state. An encoder's is the prompt's alone."""
        config = self._config()
        if text_config := config.get("text_config"):
            config = text_config if isinstance(text_config, Mapping) else vars(text_config)
        stated = (size for key in CONTEXT_LENGTH_KEYS if isinstance(size := config.get(key), int) and size > 0)
        return None if self._is_encoder_decoder() else self.options.window or next(stated, None)

    def _model_template(self, name: str = "default") -> str | None:
        """Return a chat template that came with the model, without loading its tokenizer."""
        if self._objects:
            return named_template(self._objects[1].chat_template, name)
        return stored_template(self._tokenizer_files, name)

    @property
    def _tokenizer_files(self) -> Source:
        return self._tokenizer_source or self._source.tokenizer

    def _unused_template_warnings(self) -> tuple[str, ...]:
        if self.options.is_chat or "chat" in self.options.model_fields_set or not self._model_template():
            return ()
        return (
            f"{self.name} has a chat template but runs without it: add chat=true to use it, or chat=false to say "
            "that this is intended.",
        )

    def _find_versions(self, resources: Resources) -> list[str]:
        if self._objects:
            from harness_hf.loading import hash_objects

            return [] if getattr(resources, "is_live", False) else [hash_objects(*self._objects)]
        self._source = find_model(self.name, self.options.revision, resources)
        if self.options.tokenizer:
            required_files = ("tokenizer_config.json", "tokenizer.json")
            self._tokenizer_source, _ = find_files(self.options.tokenizer, None, resources, required_files)
        sources = [source for source in (self._source, self._source.base, self._tokenizer_source) if source]
        self._snapshots = [source.snapshot for source in sources if source.snapshot]
        return [source.version for source in sources]

    def _preview(self) -> tuple[Preview, bool]:
        """Return what is known of the model without loading it, and whether it may decode in 16 bits."""
        if self._objects:
            model, tokenizer = self._objects
            decodes = model.can_generate() and not model.config.is_encoder_decoder
            return preview_objects(model, tokenizer, self._template), decodes and model.dtype.itemsize < 4
        weights = self._source.weights
        preview = preview_files(weights, self._tokenizer_files, self._template, self.options.is_chat)
        return preview, may_decode_in_16_bits(weights, self.options, _may_have_accelerator())

    def _prompt_format(self) -> str:
        options = self.options
        parts = {
            "system prompt": options.system,
            "template": self._template or None,
            "template arguments": options.template_args or None,
        }
        signed = [f"{name} {hashed(value)[:12]}" for name, value in parts.items() if value is not None]
        return ", ".join(["chat", *signed]) if options.is_chat else "plain"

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
        with self._unchanged():
            return self._runtime.describe()

    def file(self, name: str) -> Path | None:
        for snapshot in self._snapshots:
            snapshot.check()
        return None if self._objects else self._source.file(name)

    def preview(self, requests: Sequence[GenerationRequest | LikelihoodRequest]) -> Iterator[tuple[str, int | None]]:
        with self._unchanged():
            yield from self._runtime.preview(requests)

    def generate(self, requests: Sequence[GenerationRequest]) -> Iterable[Mapping[int, Generation]]:
        return self._checked(lambda: self._runtime.generate(requests))

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> Iterable[Mapping[int, Likelihood]]:
        return self._checked(lambda: self._runtime.loglikelihood(requests))

    def distributions(self, requests: Sequence[LikelihoodRequest]) -> Iterable[Distributions]:
        return self._checked(lambda: self._runtime.distributions(requests))

    def tokenize(self, requests: Sequence[TokenizeRequest]) -> Sequence[Tokenized]:
        with self._unchanged():
            return self._runtime.tokenize(requests)

    def embeddings(self, texts: Sequence[tuple[int, ...]], layers: Sequence[int]) -> Iterable[Mapping[int, Any]]:
        return self._checked(lambda: self._runtime.embeddings(texts, layers))

    def _checked(self, start: Callable[[], Iterable[Batch]]) -> Iterator[Batch]:
        """Yield each batch only if the files were still those that were identified when it was finished."""
        with self._unchanged():
            for batch in start():
                self._check_files()
                yield batch

    @contextlib.contextmanager
    def _unchanged(self) -> Iterator[None]:
        """Check the files before and after, also on an error, which a half-written file would explain."""
        self._check_files()
        try:
            yield
        except Exception:
            self._check_files()
            raise
        self._check_files()

    def _check_files(self) -> None:
        was_fully_loaded = self._is_fully_loaded
        try:
            for snapshot in self._snapshots:
                snapshot.check(may_vanish=was_fully_loaded)
        except RunError:
            self.close()
            raise
        self._is_fully_loaded = "_runtime" in vars(self) and self._runtime.is_loaded

    def close(self) -> None:
        self.__dict__.pop("_runtime", None)
        self._is_fully_loaded = False


def _drop_ignored_options(options: HFOptions, preview: Preview, name: str) -> HFOptions:
    """Warn of what the chat template ignores, and return the options less a system prompt that it always drops."""
    for argument in options.template_args:
        if preview.template and argument not in preview.template:
            _log.warning("the chat template of %s has no variable %r, so template_args cannot set it.", name, argument)
    dropped = [] if options.system is None else preview.probe(options).drops_system()
    if any(dropped):
        _log.warning(
            "the chat template of %s drops the system prompt%s. Put the text in the task's `instruction`, or give "
            "chat_template=FILE.",
            name,
            ", so the run has none"
            if all(dropped)
            else " from prompts " + ("without shots" if dropped[0] else "with shots"),
        )
    return options.model_copy(update={"system": None}) if dropped and all(dropped) else options


def _accelerator_hint() -> list[object]:
    """Return what tells apart machines on which `auto` would choose another device and dtype, without torch."""
    has_gpu = any(Path(device).exists() for device in ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg"))
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return [platform.system(), platform.machine(), has_gpu and not hidden]


def _may_have_accelerator() -> bool:
    """Return False only where `auto` is sure to choose the CPU. Only Linux shows its GPUs as files."""
    system, _, has_gpu = _accelerator_hint()
    build = version("torch").partition("+")[2]
    return build != "cpu" and bool(has_gpu or system != "Linux" or build == "xpu")
