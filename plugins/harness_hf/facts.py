"""Reads from a model's files how it tokenizes and pools text."""

from typing import Any

import regex

from harness_hf.loading import InMemory, OnDisk
from harness_hf.source import hashed

# How many tokens a vocabulary needs to know a script. English ones hold some stray letters of most.
_MIN_TOKENS_PER_SCRIPT = {"Han": 2000, "Hangul": 500, "Cyrillic": 500} | dict.fromkeys(
    (
        *("Latin", "Greek", "Armenian", "Georgian", "Hebrew", "Arabic", "Ethiopic", "Hiragana", "Katakana"),
        *("Devanagari", "Bengali", "Gurmukhi", "Gujarati", "Oriya", "Tamil", "Telugu", "Kannada", "Malayalam"),
        *("Sinhala", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"),
    ),
    150,
)
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max", "lasttoken": "last"}


def vocabulary_facts(tokenizer: Any) -> dict[str, Any]:
    vocabulary = tokenizer.get_vocab()
    texts = (tokenizer.convert_tokens_to_string([token]) for token in vocabulary if not token.isascii())
    foreign = "\n".join(text for text in texts if not text.isascii())
    counts = {name: len(regex.findall(rf"\p{{{name}}}.*", foreign)) for name in _MIN_TOKENS_PER_SCRIPT}
    counts["Latin"] += sum(map(str.isascii, vocabulary))
    known = [name for name, count in counts.items() if count >= _MIN_TOKENS_PER_SCRIPT[name]]
    return {"tokenizer": hashed(vocabulary)[:12], "scripts": known}


def sentence_transformer_settings(parts: InMemory | OnDisk) -> dict[str, Any]:
    """Return a sentence-transformers model's steps after the encoder, such as pooling, and its context length."""
    modules = parts.settings("modules.json")
    if not modules:
        return {}
    steps = []
    for module in modules[1:]:
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            settings = parts.settings(f"{module['path']}/config.json") or {}
            modes = [key.removeprefix("pooling_mode_") for key, value in settings.items() if value is True]
            modes = [settings["pooling_mode"]] if "pooling_mode" in settings else modes
            steps += [_POOLINGS.get(str(mode), str(mode)) for mode in modes if mode != "include_prompt"] or [kind]
        elif kind != "Normalize":
            steps.append(kind)
    stated = (parts.settings("sentence_bert_config.json") or {}).get("max_seq_length")
    return {"pooling": "+".join(steps), "sentence_window": stated or min(parts.tokenizer.model_max_length, 2**31)}
