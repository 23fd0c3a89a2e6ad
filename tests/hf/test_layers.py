"""Token vectors: equal to the model's own, and computed once."""

from collections import Counter

import pytest
import torch
from transformers.models.bert.modeling_bert import BertLayer

import harness
from harness_hf import HFModel
from harness_hf.engine.layers import Layers
from support.models import saved_encoder, tiny_encoder, tiny_model, tiny_tokenizer

TEXTS = [(5, 9, 4), (7,), (3, 8, 8, 20, 11, 6, 30), (12, 13, 14)]


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "albert", "deberta-v2", "mpnet", "electra"])
@pytest.mark.parametrize("budget", [4, 1024])
def test_vectors_equal_the_models_hidden_states(architecture, budget):
    model, layers = tiny_encoder(architecture), [0, 2, 3, -1]
    adapter = HFModel.from_object(model, tiny_tokenizer(), batch_tokens=budget)
    found = {index: vectors for batch in adapter.embeddings(TEXTS, layers) for index, vectors in batch.items()}
    for index, ids in enumerate(TEXTS):
        with torch.no_grad():
            states = torch.cat(model(torch.tensor([ids]), output_hidden_states=True).hidden_states)
        assert found[index] == pytest.approx(states[layers].numpy(), abs=1e-4)


@pytest.mark.parametrize("architecture", ["t5", "bart", "gpt2", "llama"])
def test_the_last_layer_of_other_kinds_of_model(architecture):
    model = tiny_model(architecture)
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
    (found,) = HFModel.from_object(model, tiny_tokenizer()).embeddings(TEXTS, [1, -1])
    for index, ids in enumerate(TEXTS):
        with torch.no_grad():
            assert found[index][1] == pytest.approx(encoder(torch.tensor([ids])).last_hidden_state[0].numpy(), abs=1e-4)


def test_no_block_runs_past_the_layer_needed(monkeypatch):
    ran, forward = [], BertLayer.forward
    monkeypatch.setattr(
        BertLayer, "forward", lambda self, *given, **more: ran.append(self) or forward(self, *given, **more)
    )
    model = tiny_encoder()
    list(HFModel.from_object(model, tiny_tokenizer()).embeddings(TEXTS, [1, 3]))
    assert ran == list(model.encoder.layer[:3])


def test_a_text_is_encoded_once_for_all_systems_and_metrics(monkeypatch):
    encoded, read = Counter(), Layers.read

    def counted(self, layers, texts, budget):
        encoded.update(texts.values())
        return read(self, layers, texts, budget)

    monkeypatch.setattr(Layers, "read", counted)
    model = saved_encoder()
    metrics = [
        f"bertscore:model={model},layer=2,idf=true",
        f"moverscore:model={model},idf=true",
        f"cosine:model={model}",
    ]
    systems, references = [["a cat", "the dog"], ["a cat", "it sat"]], ["the cat", "a dog"]
    first = harness.score_systems(systems, references, metrics=metrics)
    assert list(encoded.values()) == [1] * 5
    again = harness.score_systems(systems, references, metrics=metrics)
    assert list(encoded.values()) == [1] * 5
    assert [each.scores for each in again] == [each.scores for each in first]
    for system, together in zip(systems, first, strict=True):
        alone = harness.score(system, references, metrics=metrics, cache=False)
        assert [each.value for each in alone.scores.values()] == pytest.approx(
            [each.value for each in together.scores.values()], abs=1e-5
        )


def test_cached_rows_are_not_reused_under_other_idf_weights():
    metric = f"bertscore:model={saved_encoder()},layer=2,idf=true"
    first, second = (
        next(harness.score(["a cat", "it"], ["the cat", other], metrics=metric).samples())["scores"]
        for other in ("the dog", "a dog")
    )
    assert first != second


def test_an_encoder_cannot_pose_as_a_language_model():
    with pytest.raises(harness.InputError, match="is an encoder"):
        harness.score(["a cat"], metrics=f"perplexity:model={saved_encoder()}")
