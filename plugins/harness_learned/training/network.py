"""Makes a backbone ready to train, and saves the files that it becomes."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from safetensors.torch import save
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.modeling_outputs import BaseModelOutput

from harness import InputError, ModelClient
from harness_hf import Loader
from harness_learned.models import HEAD_FILE
from harness_learned.training.options import TrainingOptions

Tokens = Sequence[int]
_IGNORED = -100
_FROZEN_SHARE = 1 / 3
"""This share of an encoder's blocks, the lowest, gets no gradient, which saves time and costs little."""


class Network(nn.Module):
    """Wraps an encoder, or an encoder-decoder if it ``writes``. A linear head with ``outputs`` lies on the encoder."""

    def __init__(
        self, options: TrainingOptions, backbone: ModelClient, outputs: int = 0, *, writes: bool = False
    ) -> None:
        super().__init__()
        name, commit = _located(options.backbone.removeprefix("hf:"), backbone)
        self._options, self._loader = options, Loader(name, commit, device=options.device)
        self.device = self._loader.device
        model = _loaded(self._loader, options, is_encoder=not writes)
        self.tokenizer: Any = self._loader.tokenizer
        torch.manual_seed(options.seed)
        self.config = model.config
        self.model: Any = model if options.full else _with_adapter(model, commit, options.rank)
        self.head = nn.Linear(model.config.hidden_size, outputs) if outputs else None
        self.to(self.device).eval()

    def learned(self) -> dict[str, nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    @contextlib.contextmanager
    def computing(self, *, is_training: bool) -> Iterator[None]:
        # Dropout is slow on a CPU, and a small adapter does not need it.
        self.train(is_training and self._options.full)
        autocast = torch.autocast(self.device.type, torch.bfloat16, enabled=self._options.dtype == "bfloat16")
        with torch.set_grad_enabled(is_training), autocast, peft.helpers.disable_input_dtype_casting(self.model):
            yield

    def padded(self, rows: Sequence[Tokens], filler: int = 0) -> Tensor:
        return nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, filler).to(self.device)

    def inputs(self, rows: Sequence[Tokens]) -> dict[str, Tensor]:
        mask = self.padded([[1] * len(row) for row in rows])
        return {"input_ids": self.padded(rows, self.tokenizer.pad_token_id or 0), "attention_mask": mask}

    def encode(self, texts: Sequence[str], window: int) -> list[Tokens]:
        """Return each text's token ids with its special tokens, truncated at the end to fit the context length."""
        max_length = min(
            window, self.tokenizer.model_max_length, getattr(self.config, "max_position_embeddings", window)
        )
        return list(self.tokenizer(list(texts), truncation=True, max_length=max_length)["input_ids"])

    def logits(self, sources: Sequence[Tokens], targets: Sequence[Tokens]) -> Tensor:
        """Return the logits for each token of each target, as [row, token, vocabulary]."""
        start = self.config.decoder_start_token_id
        decoder_ids = self.padded([[start, *target[:-1]] for target in targets])
        logits: Tensor = self.model(**self.inputs(sources), decoder_input_ids=decoder_ids, use_cache=False).logits
        return logits

    def log_probabilities(self, pairs: Sequence[Sequence[Tokens]], smoothing: float = 0) -> Tensor:
        """Return the mean log-probability of each target's tokens, given its source."""
        sources, targets = zip(*pairs, strict=True)
        logits, labels = self.logits(sources, targets), self.padded(targets, _IGNORED)
        losses = nn.functional.cross_entropy(
            logits.flatten(0, 1), labels.flatten(), reduction="none", label_smoothing=smoothing
        )
        return -losses.view_as(labels).sum(1) / (labels != _IGNORED).sum(1)

    def masked_lm_head(self) -> Callable[[Tensor], Tensor]:
        """Return the backbone's own masked-LM head, frozen, which maps [token, feature] to [token, vocabulary]."""
        try:
            masked_lm = self._loader.load_model(self._options.dtype, auto_class=transformers.AutoModelForMaskedLM)
        except InputError:  # The rest of the backbone has loaded already, so only the head's weights can be missing.
            raise InputError(
                f"{self._options.backbone} has no masked-LM head. Name another, or set reconstruction=0."
            ) from None
        # Architectures name their heads differently, but all call their encoder first.
        setattr(masked_lm, masked_lm.base_model_prefix, _Passing())
        masked_lm.requires_grad_(False)
        return lambda states: masked_lm(inputs_embeds=states[None]).logits[0]

    def save(self, folder: Path) -> None:
        """Save the network in the form that the `hf` adapter loads."""
        folder.mkdir(parents=True, exist_ok=True)
        if self.head:
            _save(self.head.state_dict(), folder / HEAD_FILE, torch.float32)
        if self._options.full:
            with _quietly():
                self.model.save_pretrained(folder)
            self.tokenizer.save_pretrained(folder)
        else:
            weights = peft.get_peft_model_state_dict(self.model, save_embedding_layers=False)
            _save(weights, folder / "adapter_model.safetensors", torch.float16)
            self.model.peft_config["default"].save_pretrained(folder)


class _Passing(nn.Module):
    def forward(self, *ignored: object, inputs_embeds: Any, **settings: object) -> BaseModelOutput:
        return BaseModelOutput(last_hidden_state=inputs_embeds)


def _save(weights: Mapping[str, Tensor], path: Path, dtype: torch.dtype) -> None:
    path.write_bytes(save({name: weight.detach().to("cpu", dtype).contiguous() for name, weight in weights.items()}))


def _located(name: str, backbone: ModelClient) -> tuple[str, str | None]:
    """Return a folder, or a hub name with its commit, which is read from the folder's name in the hub's cache."""
    config = backbone.file("config.json")
    assert config
    is_folder = ":" in name or Path(name).expanduser().exists()
    return (str(config.parent.resolve()), None) if is_folder else (name, config.parent.name)


def _loaded(loader: Loader, options: TrainingOptions, *, is_encoder: bool) -> Any:
    config = loader.config
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    if config.is_encoder_decoder == is_encoder or (is_encoder and not is_masked):
        wanted = "an encoder, such as RoBERTa" if is_encoder else "an encoder-decoder, such as T5"
        raise InputError(f"{options.backbone} is a {config.model_type} model, and this recipe needs {wanted}.")
    auto_class = transformers.AutoModel if is_encoder else transformers.AutoModelForSeq2SeqLM
    # Weights that are trained stay in float32, or small updates would be rounded away.
    model = loader.load_model("float32" if options.full else options.dtype, auto_class=auto_class)
    for layer in list(model.modules()):
        for key, child in layer.named_children():
            if isinstance(child, NewGELUActivation):  # The same function, in one kernel.
                setattr(layer, key, nn.GELU("tanh"))
    return model


def _with_adapter(model: Any, commit: str | None, rank: int) -> Any:
    """Return the model with LoRA on every linear layer of its trained blocks."""
    config = model.config
    lowest = 0 if config.is_encoder_decoder else int(config.num_hidden_layers * _FROZEN_SHARE)
    names = (name for name, layer in model.named_modules() if isinstance(layer, nn.Linear))
    matches = [
        match for name in names if (match := re.fullmatch(r"(.*?\.)(\d+)(\..*)", name)) and int(match[2]) >= lowest
    ]
    blocks = "|".join(map(str, sorted({int(match[2]) for match in matches})))
    layers = "|".join(sorted({match[3].rpartition(".")[2] for match in matches}))
    settings = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=rf"\D*\.({blocks})\.(.*\.)?({layers})")
    return peft.get_peft_model(model, settings, revision=commit)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    saved = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(saved)
