"""lm-eval's own adapter, to compare with."""

import functools


@functools.cache
def peer_model(name):
    from lm_eval.models.huggingface import HFLM

    # Its float32 softmax is off by up to 2e-5 a token, depending on the CPU, which is more than these tests allow.
    return HFLM(name.removeprefix("hf:"), device="cpu", dtype="float32", softmax_dtype="float64", batch_size=4)
