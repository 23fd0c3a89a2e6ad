import json

import pytest
from sentence_transformers import SentenceTransformer

from harness import InputError
from support import golden
from support.files import write
from support.models import PROSE, hub_model, saved_encoder
from support.scoring import column, each, one, result

OUTPUTS = [*column(golden.REFERENCE_CASES, "hypothesis"), " ".join(PROSE)]
REFERENCES = [*column(golden.REFERENCE_CASES, "references"), [PROSE[-1]]]


def from_sentence_transformers(name):
    official = SentenceTransformer(name, device="cpu")
    pairs = zip(OUTPUTS, REFERENCES, strict=True)
    return [official.similarity(official.encode([text]), official.encode(some)).max().item() for text, some in pairs]


def with_steps(*steps, pooling):
    """The tiny encoder as a sentence-transformers folder."""
    model = saved_encoder()
    modules = [
        {"idx": n, "name": str(n), "path": f"{n}_{kind}" if n else "", "type": f"sentence_transformers.models.{kind}"}
        for n, kind in enumerate(["Transformer", *steps])
    ]
    modes = {
        f"pooling_mode_{mode}": mode == pooling for mode in ("cls_token", "mean_tokens", "max_tokens", "lasttoken")
    }
    write("encoder/modules.json", json.dumps(modules))
    write("encoder/sentence_bert_config.json", json.dumps({"max_seq_length": 20}))
    write("encoder/1_Pooling/config.json", json.dumps({"word_embedding_dimension": 32, **modes}))
    return model


def test_the_default_model_equals_sentence_transformers():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    hub_model(name)
    found = result("cosine", OUTPUTS, REFERENCES)
    scores = [sample["scores"]["cosine"] for sample in found.samples()]
    assert scores == pytest.approx(from_sentence_transformers(name), abs=1e-5)
    assert found.counts["truncated"] == 1


@pytest.mark.parametrize("pooling", ["cls_token", "max_tokens", "lasttoken"])
def test_a_models_own_pooling_and_window_apply(pooling):
    found = each("cosine", OUTPUTS, REFERENCES, model=with_steps("Pooling", pooling=pooling))
    assert column(found, "cosine") == pytest.approx(from_sentence_transformers("encoder"), abs=1e-5)


def test_a_further_step_is_refused_not_skipped():
    with pytest.raises(InputError, match=r"mean\+Dense"):
        result("cosine", ["a"], ["b"], model=with_steps("Pooling", "Dense", pooling="mean_tokens"))


def test_an_empty_output_gets_the_worst_score():
    assert one("cosine", "", "a cat", model=saved_encoder(), prefix="query: ")["cosine"] == -1
