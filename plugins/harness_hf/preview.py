"""Describes a model from its small files. Nothing here imports torch or transformers, so a cached run can ask."""

import functools
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from harness import InputError, Prompt
from harness_hf import sandbox
from harness_hf.conversation import NO_SYSTEM_FOR_TOOLS, TOOLS_REMEDY, Tracer, template_inputs
from harness_hf.options import HFOptions
from harness_hf.source import Source
from harness_hf.template import TemplateProbe

CONTEXT_LENGTH_KEYS = ("n_positions", "max_position_embeddings", "n_ctx", "max_seq_len")
NO_TEMPLATE = "this model has no chat template. Drop chat=true, or give chat_template=FILE."
_TEMPLATE_SETTINGS = ("tokenizer_config.json", "chat_template.json")
_ADDED_TOKENS = re.compile(r'"added_tokens"\s*:\s*')
_TRIAL_FUNCTION = {
    "name": "trial",
    "description": "Does nothing.",
    "parameters": {"type": "object", "properties": {"a": {"type": "string", "description": "A."}}, "required": ["a"]},
}


@dataclass(frozen=True)
class Preview:
    """Holds a model's special tokens and chat template."""

    template: str | None
    named_tokens: Mapping[str, str]
    """The tokens that a template knows by name, such as ``eos_token``."""
    added_tokens: frozenset[str]
    special_tokens: frozenset[str]
    end_tokens: frozenset[str]
    """The tokens at which the tokenizer or the generation settings end a text."""

    def probe(self, options: HFOptions) -> TemplateProbe:
        variables = {**self.named_tokens, **options.template_args}
        render = functools.partial(sandbox.render, sandbox.for_plain_text(self.template or ""), variables)
        return TemplateProbe(render, options.system, options.thinking)

    def check_tools(self, options: HFOptions, tool_template: str | None) -> None:
        """Raise ``InputError`` if a trial shows that the template refuses or drops tools."""
        tracer = Tracer(Prompt.from_messages([{"role": "user", "content": "a"}], [_TRIAL_FUNCTION]), options)
        messages, tools = template_inputs(tracer.prompt, options)
        variables = {**self.named_tokens, **options.template_args, "tools": tools or None}
        if not (template := (tool_template if tools else None) or self.template):
            raise InputError(NO_TEMPLATE)
        try:
            rendered = sandbox.render(sandbox.for_plain_text(template), variables, messages, True)
        except sandbox.RefusalError as error:
            remedy = NO_SYSTEM_FOR_TOOLS if options.tools_in_system else TOOLS_REMEDY
            raise InputError(f"the chat template refuses tools ({error}). {remedy}") from None
        except Exception:  # transformers may yet render it, and each real prompt is checked again.
            return
        tracer.check(rendered)


def preview_objects(model: Any, tokenizer: Any, template: str | None) -> Preview:
    added = tokenizer.added_tokens_decoder
    stated = getattr(getattr(model, "generation_config", None), "eos_token_id", None)
    end_ids = as_list(stated) + as_list(tokenizer.eos_token_id)
    return Preview(
        template or named_template(tokenizer.chat_template),
        tokenizer.special_tokens_map,
        frozenset(token.content for token in added.values()),
        frozenset(special_tokens(tokenizer).values()),
        frozenset(added[number].content for number in end_ids if number in added),
    )


def preview_files(weights: Source, tokenizer: Source, template: str | None, is_chat: bool) -> Preview:
    """Read a preview. The template and EOS tokens are read only for a chat, since each file may cost a request."""
    settings = read_settings(tokenizer, "tokenizer_config.json")
    if "added_tokens_decoder" not in settings:
        settings |= read_settings(tokenizer, "special_tokens_map.json")
    added = _added_tokens(tokenizer, settings)
    named = {key: text for key, token in settings.items() if key.endswith("_token") and (text := _content(token))}
    special = {token["content"] for token in added.values() if token.get("special")}
    special |= {*named.values(), *_listed_tokens(settings)}
    ends = set(as_list(named.get("eos_token")))
    if is_chat:
        template = template or stored_template(tokenizer)
        generation = read_settings(weights, "generation_config.json") or read_settings(weights, "config.json")
        ends |= {added[number]["content"] for number in as_list(generation.get("eos_token_id")) if number in added}
    all_tokens = special | {token["content"] for token in added.values()}
    return Preview(template, named, frozenset(all_tokens), frozenset(special), frozenset(ends))


def special_tokens(tokenizer: Any) -> dict[int, str]:
    """Return a loaded tokenizer's special tokens by id."""
    marked = {number: token.content for number, token in tokenizer.added_tokens_decoder.items() if token.special}
    return marked | dict(zip(tokenizer.all_special_ids, tokenizer.all_special_tokens, strict=False))


def named_template(templates: Any, name: str = "default") -> str | None:
    """Return one of a tokenizer's chat templates. A tokenizer with a single one has only the default."""
    if isinstance(templates, list):
        templates = {entry["name"]: entry["template"] for entry in templates}
    by_name: dict[str, str | None] = templates if isinstance(templates, dict) else {"default": templates}
    return by_name.get(name)


def stored_template(tokenizer: Source, name: str = "default") -> str | None:
    """Return a chat template from a tokenizer's files, where its own file takes precedence over the settings."""
    if path := tokenizer.file(
        "chat_template.jinja" if name == "default" else f"additional_chat_templates/{name}.jinja"
    ):
        return path.read_text(encoding="utf-8", errors="replace")
    # An older vision-language checkpoint has its template only in the processor's file.
    templates = (read_settings(tokenizer, file).get("chat_template") for file in _TEMPLATE_SETTINGS)
    return named_template(next(filter(None, templates), None), name)


def as_list(value: Any) -> list[Any]:
    """Return a setting that may be absent, one item or several, as a list."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def read_settings(source: Source, name: str) -> dict[str, Any]:
    """Return a JSON file's mapping, or an empty one. It is left to transformers to report a damaged file."""
    try:
        settings = json.loads(path.read_bytes()) if (path := source.file(name)) else {}
    except ValueError:
        return {}
    return settings if isinstance(settings, dict) else {}


def _added_tokens(tokenizer: Source, settings: Mapping[str, Any]) -> dict[int, dict[str, Any]]:
    added = {int(number): token for number, token in settings.get("added_tokens_decoder", {}).items()}
    if path := tokenizer.file("tokenizer.json"):
        # The rest of this file is the vocabulary, which can take a second to parse.
        text = path.read_text(encoding="utf-8")
        listed = json.JSONDecoder().raw_decode(text, match.end())[0] if (match := _ADDED_TOKENS.search(text)) else []
        return {token["id"]: token for token in listed} | added
    listed = read_settings(tokenizer, "tekken.json").get("special_tokens") or []
    return {token["rank"]: {"content": token["token_str"], "special": True} for token in listed} | added


def _listed_tokens(settings: Mapping[str, Any]) -> Iterable[str]:
    for key in ("additional_special_tokens", "extra_special_tokens"):
        tokens = settings.get(key) or []
        yield from filter(None, map(_content, tokens.values() if isinstance(tokens, dict) else tokens))


def _content(token: object) -> str | None:
    text = token.get("content") if isinstance(token, dict) else token
    return text if isinstance(text, str) else None
