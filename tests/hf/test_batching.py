"""Generation uses the memory that the replies need, and loses nothing when that runs out."""

import functools
import itertools
import random

import pytest
import torch

from harness_hf.engine import batching, devices, draws, kernels, own_cache, pages
from harness_hf.engine.tree import longest_first
from harness_hf.prompts import shared_length
from support import fake_device
from support.asking import adapter, generations
from support.models import PROSE, tiny_model, tiny_tokenizer

PROMPTS = [line[: 8 + 7 * number] for number, line in enumerate(PROSE[:8])]
SHORT_REPLIES = {"temperature": 1.0, "stop": ("e",)}
LONG_REPLIES = {"temperature": 1.0, "max_tokens": 60}


def passes(model):
    """A list that gains the tokens of each pass through the model."""
    seen = []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, given: seen.append(given[0].flatten().tolist()))
    return seen


def warm(architecture, **changes):
    model = tiny_model(architecture, **changes)
    wrapped = adapter(model)
    wrapped.describe()
    return model, wrapped


@functools.cache
def long_replies(architecture):
    return generations(adapter(tiny_model(architecture), engine="plain"), PROMPTS, **LONG_REPLIES)


@pytest.fixture
def capacities(monkeypatch):
    """The pages for which the cache held memory, at each step."""
    seen, step = [], pages.KVCache.step
    monkeypatch.setattr(pages.KVCache, "step", lambda cache: (step(cache), seen.append(cache.capacity)))
    return seen


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_a_high_token_limit_costs_replies_that_end_early_nothing(architecture, capacities):
    model, wrapped = warm(architecture, max_position_embeddings=8192)
    seen, runs = passes(model), []
    for limit in (256, 7000):
        seen.clear()
        capacities.clear()
        runs.append((generations(wrapped, PROMPTS, max_tokens=limit, **SHORT_REPLIES), seen[:], capacities[:]))
    assert runs[0] == runs[1]
    assert max(capacities, default=0) <= 2 * len(PROMPTS)


def test_when_the_cache_is_full_rows_wait_and_are_read_again(monkeypatch, capacities):
    model, wrapped = warm("llama")
    seen = passes(model)
    generations(wrapped, PROMPTS, **LONG_REPLIES)
    unhindered = sum(map(len, seen))
    seen.clear()
    capacities.clear()
    page_bytes = 2 * 2 * 2 * 8 * pages.PAGE * 4
    monkeypatch.setattr(pages, "cache_limit", lambda device, held: 9 * page_bytes)
    assert generations(wrapped, PROMPTS, **LONG_REPLIES) == long_replies("llama")
    assert max(capacities) == 9
    assert unhindered < sum(map(len, seen)) < 1.5 * unhindered


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
@pytest.mark.parametrize("room", [1, 100_000])
def test_replies_are_the_same_in_any_room(architecture, room, monkeypatch):
    for module in (pages, own_cache):
        monkeypatch.setattr(module, "cache_limit", lambda device, held: room)
    count = 8 if room > 1 else 2
    found = generations(adapter(tiny_model(architecture)), PROMPTS[:count], **LONG_REPLIES)
    assert found == long_replies(architecture)[:count]


def test_rows_that_leave_a_full_cache_of_the_models_own_go_on_together(monkeypatch):
    model, wrapped = warm("lfm2", max_position_embeddings=1024)
    model.lm_head.weight.data[1] = 0  # So it never ends a reply.
    monkeypatch.setattr(own_cache, "cache_limit", lambda device, held: 2 * 8 * 128 * 170)
    seen = passes(model)
    replies = generations(wrapped, ["A b"] * 8, max_tokens=320)
    assert {reply.finish_reason for reply in replies} == {"length"}
    assert 320 < len(seen) < 2 * 320


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_what_was_written_survives_running_out_of_memory(architecture, monkeypatch):
    model, wrapped = warm(architecture)
    expected, counter, added, add = long_replies(architecture), itertools.count(), [], draws.Draw.add

    def allocate(layer, given):
        if next(counter) == 45:
            raise RuntimeError("MPS backend out of memory (MPS allocated: 17.00 GB)")

    model.get_input_embeddings().register_forward_pre_hook(allocate)
    monkeypatch.setattr(
        draws.Draw, "add", lambda draw, token: (added.append((draw, len(draw.tokens))), add(draw, token))
    )
    assert generations(wrapped, PROMPTS, **LONG_REPLIES) == expected
    assert next(counter) > 46
    assert len(added) == len(set(added))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", True),
        ("DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes.", True),
        ("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes.", True),
        ("Invalid buffer size: 40.00 GB", True),
        ("CUDA error: an illegal memory access was encountered", False),
    ],
)
def test_each_allocators_words_for_a_lack_of_memory(message, expected):
    assert devices.is_out_of_memory(RuntimeError(message)) is expected


@pytest.mark.parametrize(
    ("line", "folder", "limit_file", "used"),
    [("0::/job/step", "job", "memory.max", "anon"), ("4:memory:/job", "memory", "memory.limit_in_bytes", "total_rss")],
)
def test_a_containers_limit_bounds_the_free_memory(line, folder, limit_file, used, tmp_path, monkeypatch):
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / folder / "step" / limit_file).write_text("max\n")
    (tmp_path / folder / limit_file).write_text("5000\n")
    (tmp_path / folder / "memory.stat").write_text(f"{used} 2000\nfile 2900\n")
    (tmp_path / "own").write_text(f"1:cpu:/\n{line}\n")
    monkeypatch.setattr(devices, "_CGROUPS", tmp_path)
    monkeypatch.setattr(devices, "_OWN_CGROUPS", tmp_path / "own")
    assert devices.free_bytes(torch.device("cpu")) == 3000


@pytest.mark.parametrize("architecture", ["llama", "lfm2"])
def test_the_longest_prompt_starts_first(architecture):
    model = tiny_model(architecture)
    wrapped, prompts = adapter(model, batch_tokens=16), ["A b", "Z" + PROSE[0][:60], "M" + PROSE[1][:20]]
    wrapped.describe()
    seen = passes(model)
    generations(wrapped, prompts, max_tokens=2)
    assert seen[0][0] == tiny_tokenizer().encode(prompts[1])[0]


@pytest.mark.parametrize("seed", range(5))
def test_that_order_shares_as_much_as_sorting(seed):
    rng = random.Random(seed)
    sequences = [tuple(rng.choices(range(3), k=rng.randint(0, 9))) for _ in range(80)]
    order, ordered = longest_first(sequences), sorted(set(sequences))
    assert (sorted(order), len(order[0])) == (ordered, max(map(len, sequences)))
    assert sum(map(shared_length, order, order[1:])) == sum(map(shared_length, ordered, ordered[1:]))


@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gpt_oss"])
def test_rows_come_and_go_after_a_long_shared_prefix(architecture):
    model, shots = tiny_model(architecture, max_position_embeddings=512), " ".join(PROSE)[:330]
    prompts = [shots + prompt for prompt in PROMPTS] * 2 + PROMPTS[:3] + [shots]
    settings = {"max_tokens": 12, "temperature": 1.0, "stop": ("e",)}
    expected = generations(adapter(model, engine="plain"), prompts, **settings)
    assert generations(adapter(model, batch_tokens=80), prompts, **settings) == expected


def test_packed_weights_follow_a_model_that_is_trained(monkeypatch):
    packings, pack = [], kernels._packed_linear
    monkeypatch.setattr(kernels, "_packed_linear", lambda *given: packings.append(1) or pack(*given))
    model, wrapped = warm("gpt2")
    before, count = generations(wrapped, PROMPTS, max_tokens=4), len(packings)
    assert (generations(wrapped, PROMPTS, max_tokens=4), len(packings)) == (before, count)
    model.transformer.h[0].mlp.c_fc.weight.data.neg_()
    after = generations(wrapped, PROMPTS, max_tokens=4)
    assert before != after == generations(adapter(model, engine="plain"), PROMPTS, max_tokens=4)


def test_weights_stay_unpacked_where_memory_is_short(monkeypatch):
    monkeypatch.setattr(kernels, "cache_limit", lambda device, held: 1000)
    assert not kernels.PackedWeights(tiny_model()).forwards()


def copies_in_each_step(layers, monkeypatch):
    """Return how many copies to the device each step of decoding makes."""
    changes = {"num_hidden_layers": layers, "max_position_embeddings": 512}
    model, prompts = tiny_model("gemma2", **changes), [" ".join(PROSE)[:160] + prompt for prompt in PROMPTS[:3]]
    settings = {"max_tokens": 3, "temperature": 1.0, "top_p": 0.8}
    expected, marks, advance = generations(adapter(model), prompts, **settings), [], draws.advance
    with fake_device.Copies() as copies, monkeypatch.context() as patch:
        wrapped = adapter(fake_device.moved(model))
        assert wrapped.describe().items() >= {"engine": "packed", "device": "meta"}.items()
        patch.setattr(batching, "advance", lambda *given: (marks.append(copies.count), advance(*given)))
        assert generations(wrapped, prompts, **settings) == expected
    return [after - before for before, after in itertools.pairwise(marks)]


def test_a_step_makes_the_same_few_copies_to_the_device_at_any_depth(monkeypatch):
    assert copies_in_each_step(4, monkeypatch) == copies_in_each_step(32, monkeypatch) == [3, 3]
