"""Turns texts into the tokens that an encoder reads."""

import functools
from collections.abc import Sequence
from typing import Any

from harness import InputError, Tokenized, TokenizeRequest


class EncoderTokenizer:
    def __init__(self, tokenizer: Any, window: int) -> None:
        self._tokenizer = tokenizer
        self._window = window
        self._markers = {tokenizer.cls_token_id, tokenizer.sep_token_id}
        self._piece = functools.cache(lambda token: tokenizer.decode([token]).strip())

    def split(self, requests: Sequence[TokenizeRequest]) -> list[Tokenized]:
        distinct = list(dict.fromkeys(requests))
        if not distinct:
            return []
        encoded = self._tokenizer(
            [request.text for request in distinct], return_special_tokens_mask=True, verbose=False
        )
        by_request = {request: self._tokenized(request, encoded, row) for row, request in enumerate(distinct)}
        return [by_request[request] for request in requests]

    def _tokenized(self, request: TokenizeRequest, encoded: Any, row: int) -> Tokenized:
        ids, added = encoded["input_ids"][row], encoded["special_tokens_mask"][row]
        window = min(request.window or self._window, self._window)
        if window <= sum(added):
            raise InputError(f"a window of {window} holds nothing but the special tokens.")
        # The text's own last tokens go, and the special ones that close it stay.
        text_places = [place for place, is_added in enumerate(added) if not is_added]
        dropped = set(text_places[window - sum(added) :])
        places = [place for place in range(len(ids)) if place not in dropped]
        words = encoded.word_ids(row) if encoded.is_fast else [None] * len(ids)
        return Tokenized(
            ids=tuple(ids[place] for place in places),
            pieces=tuple(self._piece(ids[place]) for place in places),
            markers=tuple(ids[place] in self._markers for place in places),
            continues=tuple(at > 0 and words[at] is not None and words[at] == words[at - 1] for at in places),
            truncated=bool(dropped),
        )
