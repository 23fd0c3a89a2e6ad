"""A model's configuration, tokenizer and weights. The weights load last, and only when they are used."""

import contextlib
import functools
import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import torch
import transformers

from harness import InputError
from harness_hf.options import HFOptions
from harness_hf.source import Source, hashed

_HUB_KERNEL = re.compile(r'_implementation\w*": ("[^"]*|\{[^}]*)/')


class InMemory:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer, self.config = model, tokenizer, model.config

    def settings(self, name: str) -> Any:
        return None


class OnDisk:
    def __init__(self, source: Source, tokenizer: Source | None, options: HFOptions) -> None:
        self._source = source
        self._weights = source.weights
        self._options = options
        transformers.logging.disable_progress_bar()
        # transformers would import a kernel that the configuration names from the hub.
        if _HUB_KERNEL.search(json.dumps(self.settings("config.json"))) and not options.trust_remote_code:
            raise _needs_trust(self._weights)
        self.config = self._load(transformers.AutoConfig, self._weights)
        self.tokenizer = self._load(transformers.AutoTokenizer, tokenizer or source.tokenizer)
        # With no files to read, transformers makes a tokenizer of special tokens alone, and does not complain.
        if len(self.tokenizer) <= len(self.tokenizer.all_special_ids) + 1:
            raise InputError(f"{source.location} has no tokenizer. Name one with the option tokenizer=NAME.")

    def settings(self, name: str) -> Any:
        """A JSON file beside the weights, or None."""
        path = self._weights.file(name)
        return json.loads(path.read_bytes()) if path else None

    def _load(self, kind: Any, source: Source, **settings: Any) -> Any:
        trusted = self._options.trust_remote_code
        try:
            return kind.from_pretrained(source.location, revision=source.commit, trust_remote_code=trusted, **settings)
        except ValueError as error:
            if "trust_remote_code" in str(error):
                raise _needs_trust(source) from None
            raise

    @functools.cached_property
    def model(self) -> Any:
        options = self._options
        device = _device(options.device)
        # On a CPU the narrow types are slow as well as imprecise.
        dtype = "float32" if options.dtype == "auto" and device.type == "cpu" else options.dtype
        settings = {"dtype": dtype, "device_map": options.device_map or device, "output_loading_info": True}
        with _without_load_report():
            model, report = self._load(_model_class(self.config), self._weights, **settings)
        # An encoder's pooler comes after the token vectors, and nothing here reads it.
        if absent := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
            raise InputError(
                f"{self._weights.location} has no weights for {absent[0]} ({len(absent)} in all), "
                "so its answers would be random. Name a language model's full checkpoint."
            )
        if self._source.base:
            from peft import PeftModel

            model = PeftModel.from_pretrained(model, self._source.location, revision=self._source.commit)
        if self._weights.snapshot or self._source.snapshot:
            _copy_mapped_weights(model)
        return model.eval()


def _copy_mapped_weights(model: Any) -> None:
    """Copy weights that are mapped from a file. Overwriting it would change them, or kill the process with SIGBUS."""
    for tensor in itertools.chain(model.parameters(), model.buffers()):
        is_ordinary = type(tensor) in (torch.nn.Parameter, torch.Tensor) and tensor.is_cpu
        if is_ordinary and not tensor.untyped_storage().resizable():
            tensor.data = tensor.data.clone()


def _needs_trust(source: Source) -> InputError:
    return InputError(f"{source.location} comes with its own Python code. If you trust it, add trust_remote_code=true.")


def is_encoder(config: Any) -> bool:
    """transformers would load BERT as a causal model, and each token would then see its own future."""
    decodes = config.is_encoder_decoder or getattr(config, "is_decoder", False)
    return type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not decodes


def _model_class(config: Any) -> Any:
    if is_encoder(config):
        return transformers.AutoModel
    return transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM


@contextlib.contextmanager
def _without_load_report() -> Iterator[None]:
    """transformers prints a table of every unused weight. Only missing ones matter, and those are an error."""
    saved = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(saved)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"the device {name!r} cannot be used: {str(error).splitlines()[0]}") from None


def hash_objects(model: Any, tokenizer: Any) -> str:
    """Of all that decides a model's answers, since training changes an object without changing its name."""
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
        ]
    )
