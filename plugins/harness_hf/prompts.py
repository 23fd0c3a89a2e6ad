"""Turns a prompt into the tokens that the model expects."""

from collections.abc import Callable, Sequence
from typing import Any

import jinja2

from harness import InputError, Prompt
from harness_hf.conversation import (
    NO_OPEN_TURN,
    TOOLS_NEED_CHAT,
    Tracer,
    shorter_prompts,
    template_inputs,
    uses_tools,
    with_question,
)
from harness_hf.loading import is_encoder
from harness_hf.options import HFOptions
from harness_hf.preview import CONTEXT_LENGTH_KEYS, NO_TEMPLATE, named_template
from harness_hf.sandbox import for_plain_text
from harness_hf.template import Message, TemplateProbe, Tool, reads_clock, with_pinned_date

Tokens = tuple[int, ...]
_DEFAULT_CONTEXT_LENGTH = 2048
_SHORTEST_TAIL = 16
"""A conversation keeps at least this many of its last tokens, which hold the assistant's header."""
_PLACEHOLDER = "\N{REFERENCE MARK}"


class PromptEncoder:
    def __init__(self, tokenizer: Any, config: Any, options: HFOptions, template: str | None) -> None:
        self.tokenizer = tokenizer
        self.is_chat = options.is_chat
        self.is_seq2seq: bool = config.is_encoder_decoder
        self.window = _window(config.get_text_config(), tokenizer, options.window)
        self._options = options
        tool_template = template or named_template(tokenizer.chat_template, "tool_use")
        self._tool_template = tool_template and with_pinned_date(for_plain_text(tool_template))
        template = template or named_template(tokenizer.chat_template)
        self.is_dated = self.is_chat and reads_clock(template or "")
        self._template = template and with_pinned_date(for_plain_text(template) if self.is_chat else template)
        if self.is_chat and not (template or tokenizer.chat_template):
            raise InputError(NO_TEMPLATE)
        self.before, self.after = self._special_tokens(options.bos)
        """These ids surround a text. A chat template writes its own, and a causal prompt is never closed."""

    def _special_tokens(self, bos: bool | None) -> tuple[Tokens, Tokens]:
        bare, wrapped = self.encode(["a"])[0], tuple(self.tokenizer("a")["input_ids"])
        start = wrapped.index(bare[0]) if bare else 0
        before, after = wrapped[:start], wrapped[start + len(bare) :]
        if bos and self.tokenizer.bos_token_id is None:
            raise InputError("bos=true is set, but this tokenizer has no start token.")
        if bos is not None or self.is_chat:
            before = (self.tokenizer.bos_token_id,) if bos else ()
        return before, after if self.is_seq2seq else ()

    @property
    def empty_context(self) -> Tokens:
        """The tokens from which a text's first token is predicted when nothing precedes it: BOS, or else EOS."""
        ids = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id)
        if ids == (None, None):
            raise InputError("this tokenizer has no start or end token, so an empty prompt cannot be used.")
        return self.before or (next(token for token in ids if token is not None),)

    def render(self, prompt: Prompt) -> str:
        """Return the text that the model reads. An empty prompt stays empty, so a chat model scores a bare text."""
        if self.is_seq2seq and prompt.has_open_turn:
            raise InputError(NO_OPEN_TURN)
        if not self.is_chat and uses_tools(prompt):
            raise InputError(TOOLS_NEED_CHAT)
        if not self.is_chat or not (prompt.tools or prompt.plain()):
            return prompt.plain()
        rendered = self.render_chat(prompt)
        if _has_structure(prompt):
            # What a template drops can depend on the other turns, so each such prompt has its own trial.
            tracer = Tracer(prompt, self._options)
            tracer.check(self.render_chat(tracer.prompt))
        return rendered

    def render_chat(self, prompt: Prompt) -> str:
        """Apply the chat template, with no check that it prints every part."""
        is_open = prompt.has_open_turn
        if is_open and prompt.messages()[-1].get("tool_calls"):
            raise InputError("the last turn calls a tool, so it cannot be continued. Add the result, or leave it out.")
        messages, tools = template_inputs(prompt, self._options)
        if tools and "tools" in self._options.template_args:
            raise InputError("both the task and template_args give tools. Remove them from template_args.")
        try:
            return self._apply_template(messages, not is_open, tools, is_open=is_open)
        except jinja2.TemplateError as error:
            raise InputError(f"the chat template refuses this prompt: {error}") from None
        except ValueError as error:
            if "continue_final_message" not in str(error):
                raise
            raise InputError("the chat template drops the last assistant turn. Give chat_template=FILE.") from None

    def _apply_template(
        self, messages: Sequence[Message], has_header: bool, tools: Sequence[Tool] = (), *, is_open: bool = False
    ) -> str:
        settings: dict[str, Any] = {
            "chat_template": self._template,
            "tokenize": False,
            "add_generation_prompt": has_header,
            "continue_final_message": is_open,
        }
        if tools:
            settings |= {"chat_template": self._tool_template or self._template, "tools": tools}
        return str(self.tokenizer.apply_chat_template(messages, **settings, **self._options.template_args))

    def open_thinking(self, prompt: Prompt, rendered: str) -> str:
        """Return the marker of the thinking that a rendered prompt leaves open, or "" if there is none."""
        thinking = self._options.thinking
        if self.is_seq2seq:
            return ""
        if (marker := thinking.opened_by(rendered)) or not prompt.has_open_turn:
            return marker
        started = template_inputs(prompt, self._options)[0][-1]["content"]
        if thinking.answer(started) is not None:
            return ""
        return next(filter(None, (thinking.opened_by(started[:end]) for end in range(len(started), 0, -1))), "")

    def before_answer(self, rendered: str, answer: str) -> str:
        """Return a rendered chat prompt, continued past any open thinking unless the answer closes that itself."""
        closing = "" if self.is_seq2seq else self._options.thinking.skip(rendered)
        return rendered if closing.strip() in answer else rendered + closing

    def turn_ends(self) -> set[str]:
        """Return the texts with which the chat template ends the assistant's turn."""
        if not self.is_chat:
            return set()
        probe = TemplateProbe(self._apply_template, self._options.system, self._options.thinking)
        return probe.turn_ends(self.tokenizer.get_added_vocab())

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """Return each text's token ids, with no special tokens added. Each distinct text is tokenised once."""
        distinct = list(dict.fromkeys(texts))
        encoded = self.tokenizer(distinct, add_special_tokens=False, return_attention_mask=False, verbose=False)
        by_text = dict(zip(distinct, map(tuple, encoded["input_ids"]), strict=True))
        return [by_text[text] for text in texts]

    def wrap(self, tokens: Tokens) -> Tokens:
        """Add the special tokens. A model that takes a BOS token gets exactly one, even if the text spelt it out."""
        opened = tokens if tokens[: len(self.before)] == self.before else self.before + tokens
        return opened + self.after

    def _truncate_left(self, tokens: Tokens, size: int) -> Tokens:
        """Return the last ``size`` tokens of a wrapped text, which still begin with its BOS token."""
        start = self.before or tokens[: tokens[:1] == (self.tokenizer.bos_token_id,)]
        start = start if len(start) < size else ()
        return tokens if len(tokens) <= size else start + tokens[len(tokens) - size + len(start) :]

    def fit(self, prompt: Prompt, tokens: Tokens, size: int) -> tuple[Tokens, bool]:
        """Return a wrapped prompt of at most ``size`` tokens, and whether it had to be shortened."""
        if len(tokens) <= size:
            return tokens, False
        for shorter in shorter_prompts(prompt):
            tokens, prompt = self._tokens(shorter), shorter
            if len(tokens) <= size:
                break
        return self.cut(prompt, tokens, size, self._tokens), True

    def _tokens(self, prompt: Prompt) -> Tokens:
        return self.wrap(self.encode([self.render(prompt)])[0])

    def cut(self, prompt: Prompt, tokens: Tokens, size: int, encode: Callable[[Prompt], Tokens]) -> Tokens:
        """Return at most ``size`` of a prompt's tokens, which ``encode`` made."""
        loses_end = prompt.ending is not None and not prompt.conversation
        if len(tokens) <= size or not (loses_end or _has_structure(prompt)):
            return self._truncate_left(tokens, size)
        # What surrounds the question is what a prompt with another question starts and ends with too.
        other = encode(with_question(prompt, _PLACEHOLDER))
        head, tail = shared_length(tokens, other), shared_length(tokens[::-1], other[::-1])
        if loses_end:
            head = size - tail
        elif prompt.conversation:
            # The turns after the last question, such as a tool's result, may be what is too long.
            tail = min(tail, _SHORTEST_TAIL)
        if tail >= size or head + tail > size:
            return self._truncate_left(tokens, size)
        return tokens[:head] + tokens[len(tokens) - size + head :]


def _has_structure(prompt: Prompt) -> bool:
    """Return whether a prompt has a system turn, a conversation or tools."""
    return bool(prompt.system or prompt.conversation or prompt.tools)


def shared_length(first: Tokens, second: Tokens) -> int:
    """Return the length of the common prefix. It bisects, since comparing slices is far quicker than a Python loop."""
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low


def _window(config: Any, tokenizer: Any, chosen: int | None) -> int:
    stated = next((size for key in CONTEXT_LENGTH_KEYS if (size := getattr(config, key, None)) and size > 0), None)
    if stated and is_encoder(config) and stated % 64 == 2:
        # RoBERTa and its kin state 514 positions, of which two are reserved for padding.
        stated -= 2
    # T5's positions are relative, so its stated length is no hard limit.
    if chosen and stated and chosen > stated and not hasattr(config, "relative_attention_num_buckets"):
        raise InputError(f"window={chosen} is more than the {stated} positions that this model has.")
    by_tokenizer = tokenizer.model_max_length if tokenizer.model_max_length < 10**8 else None
    return int(chosen or stated or by_tokenizer or _DEFAULT_CONTEXT_LENGTH)
