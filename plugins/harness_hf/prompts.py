"""A prompt as the tokens that the model expects."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jinja2

from harness import InputError, Prompt
from harness_hf.loading import is_encoder
from harness_hf.options import HFOptions
from harness_hf.preview import default_template
from harness_hf.template import Message, TemplateProbe, reads_clock, system_turn, with_pinned_date

Tokens = tuple[int, ...]
_WINDOW_KEYS = ("n_positions", "max_position_embeddings", "n_ctx", "max_seq_len")
_UNSTATED_WINDOW = 2048
_UNLIKELY = "\N{REFERENCE MARK}"


class Prompts:
    def __init__(self, tokenizer: Any, config: Any, options: HFOptions, template: str | None) -> None:
        self.tokenizer = tokenizer
        self.is_chat = options.is_chat
        self.is_seq2seq: bool = config.is_encoder_decoder
        self.window = _window(config.get_text_config(), tokenizer, options.window)
        self._options = options
        template = template or default_template(tokenizer.chat_template)
        self.is_dated = self.is_chat and reads_clock(template or "")
        self._template = template and with_pinned_date(template)
        if self.is_chat and not (template or tokenizer.chat_template):
            raise InputError("this model has no chat template. Drop chat=true, or give chat_template=FILE.")
        self.before, self.after = self._special_tokens(options.bos)
        """What stands round a text. A chat template writes its own, and a causal prompt is never closed."""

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
        """What a text's first token is predicted from when nothing precedes it."""
        ids = (self.tokenizer.bos_token_id, self.tokenizer.eos_token_id)
        if ids == (None, None):
            raise InputError("this tokenizer has no start or end token, so an empty prompt cannot be used.")
        return self.before or (next(each for each in ids if each is not None),)

    def render(self, prompt: Prompt) -> str:
        """A text with no prompt at all is scored bare, even by a chat model."""
        if not self.is_chat or not prompt.plain():
            return prompt.plain()
        try:
            return self._chat(system_turn(self._options.system) + prompt.messages(), True)
        except jinja2.TemplateError as error:
            raise InputError(f"the chat template refuses this prompt: {error}") from None

    def _chat(self, messages: Sequence[Message], has_header: bool) -> str:
        settings = {"chat_template": self._template, "tokenize": False, "add_generation_prompt": has_header}
        return str(self.tokenizer.apply_chat_template(messages, **settings, **self._options.template_args))

    def opening(self, rendered: str) -> str:
        """Return the marker of the thinking that a rendered prompt leaves open, or "" if there is none."""
        return "" if self.is_seq2seq else self._options.thinking.opened_by(rendered)

    def before_answer(self, rendered: str, answer: str) -> str:
        """Return a rendered chat prompt, continued past any open thinking unless the answer closes that itself."""
        closing = "" if self.is_seq2seq else self._options.thinking.skip(rendered)
        return rendered if closing.strip() in answer else rendered + closing

    def turn_ends(self) -> set[str]:
        """Return the texts with which the chat template ends the assistant's turn."""
        if not self.is_chat:
            return set()
        probe = TemplateProbe(self._chat, self._options.system, self._options.thinking)
        return probe.turn_ends(self.tokenizer.get_added_vocab())

    def encode(self, texts: Sequence[str]) -> list[Tokens]:
        """With no special tokens added. Each distinct text is tokenised once."""
        distinct = list(dict.fromkeys(texts))
        found = self.tokenizer(distinct, add_special_tokens=False, return_attention_mask=False, verbose=False)
        by_text = dict(zip(distinct, map(tuple, found["input_ids"]), strict=True))
        return [by_text[text] for text in texts]

    def wrap(self, tokens: Tokens) -> Tokens:
        """With exactly one start token, if the model takes one, whether or not the text spelt it out."""
        opened = tokens if tokens[: len(self.before)] == self.before else self.before + tokens
        return opened + self.after

    def _keep_end(self, tokens: Tokens, size: int) -> Tokens:
        """The last ``size`` tokens of a wrapped text, which still begin with its start token."""
        start = self.before or tokens[: tokens[:1] == (self.tokenizer.bos_token_id,)]
        start = start if len(start) < size else ()
        return tokens if len(tokens) <= size else start + tokens[len(tokens) - size + len(start) :]

    def fit(self, prompt: Prompt, tokens: Tokens, size: int) -> tuple[Tokens, bool]:
        """A wrapped prompt of at most ``size`` tokens, and whether it had to be shortened."""
        if len(tokens) <= size:
            return tokens, False
        for shorter in fewer_shots(prompt):
            tokens, prompt = self._tokens(shorter), shorter
            if len(tokens) <= size:
                break
        return self.cut(prompt, tokens, size, self._tokens), True

    def _tokens(self, prompt: Prompt) -> Tokens:
        return self.wrap(self.encode([self.render(prompt)])[0])

    def cut(self, prompt: Prompt, tokens: Tokens, size: int, encode: Callable[[Prompt], Tokens]) -> Tokens:
        """At most ``size`` of a prompt's tokens, which ``encode`` made."""
        if len(tokens) <= size or prompt.ending is None:
            return self._keep_end(tokens, size)
        # What follows the text is what a prompt with another text ends with too.
        after = shared_length(tokens[::-1], encode(dataclasses.replace(prompt, text=_UNLIKELY))[::-1])
        return tokens[: size - after] + tokens[len(tokens) - after :] if after < size else self._keep_end(tokens, size)


def shared_length(first: Tokens, second: Tokens) -> int:
    """Of their common prefix, by bisection: comparing slices is far quicker than a loop in Python."""
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low


def fewer_shots(prompt: Prompt) -> Iterator[Prompt]:
    """The prompt without its first shot, then without two, down to none."""
    return (dataclasses.replace(prompt, shots=prompt.shots[n:]) for n in range(1, len(prompt.shots) + 1))


def _window(config: Any, tokenizer: Any, chosen: int | None) -> int:
    stated = next((size for key in _WINDOW_KEYS if (size := getattr(config, key, None)) and size > 0), None)
    if stated and is_encoder(config) and stated % 64 == 2:
        # RoBERTa and its kin state 514 positions, of which two are reserved for padding.
        stated -= 2
    # T5's positions are relative, so its stated length is no hard limit.
    if chosen and stated and chosen > stated and not hasattr(config, "relative_attention_num_buckets"):
        raise InputError(f"window={chosen} is more than the {stated} positions that this model has.")
    by_tokenizer = tokenizer.model_max_length if tokenizer.model_max_length < 10**8 else None
    return int(chosen or stated or by_tokenizer or _UNSTATED_WINDOW)
