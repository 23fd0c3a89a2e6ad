"""A stub server's answer that scores a prompt with a tiny model, as `echo` does."""

import itertools

import torch

from support.models import tiny_model, tiny_tokenizer


def echoing(shift=0, lists_start=False, lists_new=True):
    model, tokenizer = tiny_model(), tiny_tokenizer()

    @torch.no_grad()
    def answer(body, request):
        ids = [0, *tokenizer.encode(body["prompt"])]
        count = len(ids)
        ids.append(int(model(torch.tensor([ids])).logits[0, -1].argmax()))
        rows = model(torch.tensor([ids])).logits[0].log_softmax(-1).roll(-shift, 0)
        texts = [tokenizer.decode([each]) for each in ids]
        logprobs = [None] + [float(row[each]) for row, each in zip(rows, ids[1:], strict=False)]
        tops = [None] + [{str(int(row.argmax())): float(row.max())} for row in rows[:-1]]
        listed = slice(0 if lists_start else 1, None if lists_new else count)
        found = {"tokens": texts[listed], "token_logprobs": logprobs[listed], "top_logprobs": tops[listed]}
        found["text_offset"] = [0, *itertools.accumulate(map(len, found["tokens"][:-1]))]
        text = body["prompt"] + "".join(texts[count:])
        return {"choices": [{"text": text, "logprobs": found}], "usage": {"prompt_tokens": count}}

    return answer
