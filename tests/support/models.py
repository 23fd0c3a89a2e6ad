"""Tiny random models, and the real ones where the hub can be reached."""

import functools
from importlib.resources import files

import pytest
import tokenizers
import torch
import transformers

PROSE = (files("harness_tasks") / "demo/prose.txt").read_text().splitlines()
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<{{ m.role }}>{{ m.content }}<|end|>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>\n{% endif %}"
)
VOCABULARY = 400


@functools.cache
def _trained():
    backend = tokenizers.Tokenizer(tokenizers.models.BPE())
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<s>", "</s>", "<|end|>"],
        initial_alphabet=tokenizers.pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(PROSE, trainer)
    return backend.to_str()


def tiny_tokenizer(template=None):
    """``template`` adds special tokens, as ``"<s> $A"`` does."""
    backend = tokenizers.Tokenizer.from_str(_trained())
    if template:
        specials = [("<s>", 0), ("</s>", 1)]
        backend.post_processor = tokenizers.processors.TemplateProcessing(single=template, special_tokens=specials)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", pad_token="</s>", chat_template=CHAT_TEMPLATE
    )


_LLAMA_LIKE = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
}
ARCHITECTURES = {
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 128},
    "llama": _LLAMA_LIKE,
    "qwen2": _LLAMA_LIKE,
    "qwen3": _LLAMA_LIKE | {"head_dim": 16},
    "gemma2": _LLAMA_LIKE
    | {"head_dim": 8, "sliding_window": 6, "attn_logit_softcapping": 1.0, "final_logit_softcapping": 2.0},
    "mistral": _LLAMA_LIKE | {"sliding_window": 5},
    "cohere": _LLAMA_LIKE | {"logit_scale": 0.5},
    "gpt_neox": {key: value for key, value in _LLAMA_LIKE.items() if key != "num_key_value_heads"},
    "bloom": {"hidden_size": 32, "n_layer": 2, "n_head": 4},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 2, "state_size": 4},
    "lfm2": _LLAMA_LIKE | {"layer_types": ["conv", "full_attention"]},
    "t5": {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 2, "num_heads": 4, "decoder_start_token_id": 0},
    "bart": {
        "d_model": 32,
        "max_position_embeddings": 128,
        "decoder_start_token_id": 1,
        **{f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in [("layers", 2), ("ffn_dim", 64)]},
    },
}

_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
_DELTA_NET = _LLAMA_LIKE | {
    "head_dim": 16,
    "layer_types": ["linear_attention", "full_attention"],
    **{f"linear_{side}_head_dim": 8 for side in ("key", "value")},
    **{f"linear_num_{side}_heads": 2 for side in ("key", "value")},
}
RECENT_ARCHITECTURES = {
    "qwen3_5_text": _DELTA_NET,
    "qwen3_next": _DELTA_NET
    | {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16, "shared_expert_intermediate_size": 16},
    "gpt_oss": _LLAMA_LIKE | _EXPERTS | {"head_dim": 8, "sliding_window": 6},
    "llama4_text": _LLAMA_LIKE
    | _EXPERTS
    | {"head_dim": 8, "intermediate_size_mlp": 64, "no_rope_layers": [1, 0], "attention_chunk_size": 12}
    | {"floor_scale": 10},
    "nemotron_h": {key: value for key, value in _LLAMA_LIKE.items() if key != "num_hidden_layers"}
    | {"layers_block_type": ["linear_attention", "full_attention", "mlp"], "head_dim": 8, "chunk_size": 16}
    | {"ssm_state_size": 4, "mamba_num_heads": 4, "mamba_head_dim": 16, "n_groups": 1},
    "falcon_h1": _LLAMA_LIKE
    | {"mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_head": 8, "mamba_d_state": 4, "mamba_chunk_size": 16},
    "jamba": _LLAMA_LIKE | {"num_experts": 1, "attn_layer_period": 2, "attn_layer_offset": 1, "mamba_dt_rank": 4},
    "deepseek_v32": _LLAMA_LIKE
    | {"num_key_value_heads": 4, "first_k_dense_replace": 2, "kv_lora_rank": 16, "q_lora_rank": 16, "v_head_dim": 8}
    | {"qk_rope_head_dim": 8, "qk_nope_head_dim": 8, "index_topk": 20, "index_head_dim": 16, "index_n_heads": 16},
}
_VISION = {"hidden_size": 16, "intermediate_size": 16}
_MROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 1, 1]}
VISION_LANGUAGE = {
    "mistral3": (_LLAMA_LIKE | {"head_dim": 8}, _VISION | {"num_hidden_layers": 1, "num_attention_heads": 2}),
    "qwen3_vl": (_LLAMA_LIKE | {"head_dim": 8, "rope_parameters": _MROPE}, _VISION | {"depth": 1, "num_heads": 2}),
    "qwen3_5": (_DELTA_NET, _VISION | {"depth": 1, "num_heads": 2, "out_hidden_size": 32}),
    "gemma3": (_LLAMA_LIKE | {"head_dim": 8}, _VISION | {"num_hidden_layers": 1, "num_attention_heads": 2}),
}
_TOKENS = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}


def tiny_vision_language_model(architecture):
    text, vision = VISION_LANGUAGE[architecture]
    if architecture == "qwen3_vl":
        vision = vision | {"out_hidden_size": 32, "deepstack_visual_indexes": []}
    config = transformers.AutoConfig.for_model(architecture, text_config=text | _TOKENS, vision_config=dict(vision))
    torch.manual_seed(0)
    return _enlarged(transformers.AutoModelForImageTextToText.from_config(config).eval())


def tiny_model(architecture="gpt2", seed=0, **changes):
    sizes = (ARCHITECTURES | RECENT_ARCHITECTURES).get(architecture, {})
    config = transformers.AutoConfig.for_model(architecture, **_TOKENS | sizes | changes)
    torch.manual_seed(seed)
    kind = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    return _enlarged(kind.from_config(config).eval())


def tiny_encoder(architecture="bert"):
    sizes = {"hidden_size": 32, "num_hidden_layers": 6, "num_attention_heads": 4, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(architecture, vocab_size=VOCABULARY, **sizes)
    torch.manual_seed(0)
    return _enlarged(transformers.AutoModel.from_config(config).eval())


def _enlarged(model):
    # Freshly initialised weights are so small that a wrong mask or position would hardly show.
    with torch.no_grad():
        for weight in model.parameters():
            if weight.dim() > 1:
                weight.normal_(0, 0.25)
    return model


def saved(folder="model", model=None, tokenizer=None):
    (model or tiny_model()).save_pretrained(folder)
    (tokenizer or tiny_tokenizer()).save_pretrained(folder)
    return f"hf:{folder}"


def saved_encoder():
    tokenizer = tiny_tokenizer("<s> $A </s>")
    tokenizer.add_special_tokens({"cls_token": "<s>", "sep_token": "</s>"})
    return saved("encoder", tiny_encoder(), tokenizer)


@functools.cache
def _is_served(name):
    from huggingface_hub import hf_hub_download

    try:
        return bool(hf_hub_download(name, "config.json"))
    except OSError:
        return False


def hub_model(name):
    if not _is_served(name):
        pytest.skip(f"needs {name} from the Hugging Face hub")
    return f"hf:{name}"


def chat_tokenizer(template=CHAT_TEMPLATE, special=()):
    """The tiny tokenizer with another chat template and more special tokens."""
    tokenizer = tiny_tokenizer()
    tokenizer.add_tokens(list(special), special_tokens=True)
    tokenizer.chat_template = template
    return tokenizer


def scripted_model(tokenizer, rendered_prompt, reply):
    """A model that writes ``reply`` and then its end token, after any prompt as long as this one."""
    model = tiny_model(n_embd=128, n_layer=1, vocab_size=len(tokenizer), tie_word_embeddings=False)
    tokens = [*tokenizer.encode(reply), tokenizer.eos_token_id]
    start = len(tokenizer.encode(rendered_prompt)) - 1
    with torch.no_grad():
        for weight in model.parameters():
            weight.zero_()
        model.transformer.ln_f.weight.fill_(1)
        model.transformer.wpe.weight.copy_(torch.eye(128))
        model.lm_head.weight[tokens, range(start, start + len(tokens))] = 5
    return model
