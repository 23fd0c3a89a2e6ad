"""Loads a model's configuration, tokenizer and weights. The weights load last, and only when they are used."""

import contextlib
import functools
import hashlib
import itertools
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import transformers

from harness import InputError
from harness_hf.options import HFOptions
from harness_hf.preview import stored_template
from harness_hf.source import Source, hashed

_HUB_KERNEL = re.compile(r'_implementation\w*": ("[^"]*|\{[^}]*)/')


class Loader:
    """Loads a transformers checkpoint as the `hf` adapter does, for a plugin that needs the torch module itself.

    ``location`` is a folder, or a name on the hub together with its ``commit``. A checkpoint that comes with Python
    code, lacks weights or has no tokenizer raises ``InputError``. A part is loaded each time that it is asked for.
    """

    def __init__(
        self, location: str, commit: str | None = None, *, device: str = "auto", trust_remote_code: bool = False
    ) -> None:
        self._source = Source(location, commit, version="")
        self._device_name = device
        self._trust_remote_code = trust_remote_code
        transformers.logging.disable_progress_bar()

    @property
    def device(self) -> torch.device:
        """The device for the weights. `auto` chooses an accelerator if there is one."""
        if self._device_name == "auto":
            return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        try:
            return torch.empty(0, device=self._device_name).device
        except (RuntimeError, AssertionError) as error:
            reason = str(error).splitlines()[0]
            raise InputError(f"the device {self._device_name!r} cannot be used: {reason}") from None

    @property
    def config(self) -> Any:
        """The model's transformers configuration."""
        # transformers would import a kernel that the configuration names from the hub.
        if _HUB_KERNEL.search(json.dumps(_read_json(self._source, "config.json"))) and not self._trust_remote_code:
            raise _needs_trust(self._source)
        return self._load(transformers.AutoConfig)

    @property
    def tokenizer(self) -> Any:
        """The tokenizer that is stored at the location."""
        tokenizer = usable_tokenizer(self._load(transformers.AutoTokenizer))
        # With no files to read, transformers makes a tokenizer of special tokens alone, and does not complain.
        if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
            raise InputError(f"{self._source.location} has no tokenizer. Name one with the option tokenizer=NAME.")
        tokenizer.chat_template = tokenizer.chat_template or stored_template(self._source)
        return tokenizer

    def load_model(self, dtype: str = "auto", *, auto_class: Any = None, device_map: str | None = None) -> Any:
        """Return a new copy of the model, in evaluation mode.

        It is a bare encoder, an encoder-decoder, a causal language model or a vision-language model, as the
        configuration says, unless ``auto_class`` is another of transformers' classes, such as ``AutoModelForMaskedLM``.
        """
        default_class = _model_class(self.config)
        # On a CPU the 16-bit types are slow as well as imprecise.
        dtype = "float32" if dtype == "auto" and self.device.type == "cpu" else dtype
        settings = {"dtype": dtype, "device_map": device_map or self.device, "output_loading_info": True}
        with _without_load_report():
            model, report = self._load(auto_class or default_class, **settings)
        # An encoder's pooler comes after the token vectors, and nothing here reads it.
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
            raise InputError(
                f"{self._source.location} has no weights for {missing[0]} ({len(missing)} in all), "
                "so its answers would be random. Name a language model's full checkpoint."
            )
        if not self._source.commit:
            _copy_mapped_weights(model)
        return model.eval()

    def _load(self, auto_class: Any, **settings: Any) -> Any:
        source, is_trusted = self._source, self._trust_remote_code
        try:
            return auto_class.from_pretrained(
                source.location, revision=source.commit, trust_remote_code=is_trusted, **settings
            )
        except ValueError as error:
            if "trust_remote_code" in str(error):
                raise _needs_trust(source) from None
            raise


class InMemory:
    """Holds a model and a tokenizer that the user has loaded."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer, self.config = model, tokenizer, model.config

    def settings(self, name: str) -> Any:
        return None


class OnDisk:
    """Holds a model from a folder or the hub, with its PEFT adapter if it has one."""

    def __init__(self, source: Source, tokenizer: Source | None, options: HFOptions) -> None:
        self._source = source
        self._options = options
        self._loader = self._loader_for(source.weights)
        self.config = self._loader.config
        self.tokenizer = self._loader_for(tokenizer or source.tokenizer).tokenizer

    def _loader_for(self, source: Source) -> Loader:
        options = self._options
        return Loader(
            source.location, source.commit, device=options.device, trust_remote_code=options.trust_remote_code
        )

    def settings(self, name: str) -> Any:
        """Return the contents of a JSON file beside the weights, or None."""
        return _read_json(self._source.weights, name)

    @functools.cached_property
    def model(self) -> Any:
        source, options = self._source, self._options
        auto_class = transformers.AutoModelForImageTextToText if source.adapts_a_language_model_within() else None
        model = self._loader.load_model(options.dtype, auto_class=auto_class, device_map=options.device_map)
        if source.base:
            model = _with_adapter(model, source)
            if source.snapshot:
                _copy_mapped_weights(model)
        return model.eval()


def _with_adapter(model: Any, source: Source) -> Any:
    from peft import PeftModel

    try:
        with warnings.catch_warnings():
            # PEFT would go on with those layers as they were initialised, which for LoRA is the base model.
            warnings.filterwarnings("error", "Found missing adapter keys", UserWarning)
            return PeftModel.from_pretrained(model, source.location, revision=source.commit)
    except UserWarning as warning:
        raise InputError(
            f"the adapter {source.location} does not fit the {type(model).__name__} that its base model loads as. "
            f"Check `base_model_name_or_path`, or merge it into the model that it was trained on. PEFT said: "
            f"{warning!s:.200}"
        ) from None


def _read_json(source: Source, name: str) -> Any:
    path = source.file(name)
    return json.loads(path.read_bytes()) if path else None


def _copy_mapped_weights(model: Any) -> None:
    """Copy weights that are mapped from a file. Overwriting it would change them, or kill the process with SIGBUS."""
    for tensor in itertools.chain(model.parameters(), model.buffers()):
        is_unmodified = type(tensor) in (torch.nn.Parameter, torch.Tensor) and tensor.is_cpu
        if is_unmodified and not tensor.untyped_storage().resizable():
            tensor.data = tensor.data.clone()


def _needs_trust(source: Source) -> InputError:
    return InputError(f"{source.location} comes with its own Python code. If you trust it, add trust_remote_code=true.")


def is_encoder(config: Any) -> bool:
    """Return whether this is an encoder, such as BERT. Loaded as a causal model, its tokens would see their future."""
    decodes = config.is_encoder_decoder or getattr(config, "is_decoder", False)
    return type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not decodes


def _model_class(config: Any) -> Any:
    if is_encoder(config):
        return transformers.AutoModel
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    is_causal = type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
    if not is_causal and type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def usable_tokenizer(tokenizer: Any) -> Any:
    """Return the tokenizer, or for one of mistral-common's an ordinary one with the same tokens.

    mistral-common reads a special token's name as plain text, so it could not read a rendered chat prompt.
    """
    if type(tokenizer).__name__ != "MistralCommonBackend":
        return tokenizer
    from transformers.integrations.mistral.tokenizer import convert_tekken_tokenizer

    path = Path(tokenizer._tokenizer_path)
    if path.suffix != ".json":
        raise InputError(f"{path} is in mistral-common's own format. Load the tokenizer with mistral_format=False.")
    return convert_tekken_tokenizer(str(path))


@contextlib.contextmanager
def _without_load_report() -> Iterator[None]:
    """Silence transformers' table of unused weights. Only missing ones matter, and those are an error."""
    saved = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(saved)


def hash_objects(model: Any, tokenizer: Any) -> str:
    """Hash all that decides a model's answers, since training changes an object without changing its name."""
    weights = hashlib.sha256()
    for name, tensor in model.state_dict().items():
        weights.update(f"{name} {tensor.dtype} {tensor.shape} {tensor.device.type}".encode())
        weights.update(tensor.detach().reshape(-1).cpu().view(torch.uint8).numpy())
    backend = getattr(tokenizer, "backend_tokenizer", None)
    adapters = [
        (getattr(layer, "active_adapters", None), layer.disable_adapters, getattr(layer, "scaling", None))
        for layer in model.modules()
        if isinstance(getattr(layer, "disable_adapters", None), bool)
    ]
    return hashed(
        [
            weights.hexdigest(),
            model.config.to_json_string(),
            getattr(getattr(model, "generation_config", None), "eos_token_id", None),
            backend.to_str() if backend else tokenizer.get_vocab(),
            [tokenizer.chat_template, tokenizer.special_tokens_map],
            adapters,
            *_sampling_settings(model),
        ]
    )


def _sampling_settings(model: Any) -> list[dict[str, float]]:
    """Return the checkpoint's settings that lm-eval's tasks inherit, if it has any. Other models keep their hash."""
    config, usual = getattr(model, "generation_config", None), {"repetition_penalty": 1, "top_k": 50, "top_p": 1}
    changed = {key: value for key in usual if (value := getattr(config, key, None)) not in (None, usual[key])}
    return [changed] if changed else []
