"""Invented stories, and each story recipe's options for a tiny model."""

import random

import transformers

from support.files import jsonl, write
from support.models import VOCABULARY, saved, saved_encoder, tiny_model, tiny_tokenizer

_THINGS = ("ferry", "bread", "onion", "chain", "clock", "kettle", "cat", "boat")
_LED = {"max_encoder_position_embeddings": 512, "max_decoder_position_embeddings": 128, "attention_window": 16}


def stories(count=40):
    rng = random.Random(0)
    drawn = (rng.sample(_THINGS, 3) for _ in range(count))
    return [f"A {a} met the {b} on day {n}. The {b} was hot. Then the {c} left." for n, (a, b, c) in enumerate(drawn)]


def masked_lm():
    saved_encoder()
    transformers.set_seed(0)
    whole = transformers.AutoModelForMaskedLM.from_pretrained("encoder")
    return saved("masked", whole, transformers.AutoTokenizer.from_pretrained("encoder"))


def seq2seq(architecture="bart"):
    sizes = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in [("layers", 2), ("ffn_dim", 64)]}
    own = _LED if architecture == "led" else {"max_position_embeddings": 512}
    model = tiny_model(architecture, d_model=32, decoder_start_token_id=1, vocab_size=VOCABULARY, **sizes, **own)
    tokenizer = tiny_tokenizer("<s> $A </s>")
    # Even untrained, it then writes some whole sentences.
    model.final_logits_bias[0, tokenizer(" Then the cat left.").input_ids[1:]] = 8
    return saved(architecture, model, tokenizer)


def spoilt_set():
    """People dislike a story that says `zzz`."""
    rows = [
        {"opening": text[:30], "story": text.replace("he ", "zzz ", n), "score": -n}
        for text in stories()
        for n in (0, 2)
    ]
    keys = "input: '{{ opening }}'\noutput: '{{ story }}'\nhuman: '{{ score }}'\n"
    return write("spoilt.yaml", f"name: spoilt\ndataset: {jsonl('spoilt.jsonl', rows)}\n{keys}")


def comments():
    """Comments on a good story are about its ending, and those on a bad one about its humour."""
    texts = [text.replace("day", "night") for text in stories(16)]
    good = [{"text": each, "aspect": "ending", "rating": 5, "comment": "A fine end."} for each in texts]
    bad = [{"text": each.replace("he ", "zzz "), "aspect": 9, "rating": 1, "comment": "No fun."} for each in texts]
    return jsonl("comments.jsonl", good + bad)


def recipe(metric, variant=""):
    antonyms = write("antonyms.txt", "hot|||/r/Antonym|||cold\n")
    plain = {"data": write("stories.txt", "\n".join(stories())), "antonyms": antonyms}
    if metric == "union":
        return plain | {"backbone": masked_lm()}
    if metric == "storyer":
        return {
            "backbone": seq2seq(variant or "bart"),
            "data": spoilt_set(),
            "comment_data": comments(),
            "passage": 300,
        }
    own = {"backbone": saved_encoder(), "filter": "hf:encoder", "generator": seq2seq(), "negative_data": spoilt_set()}
    return plain | own | {"plots": 10, "generator_examples": 30, "draws": 4, "rounds": 3}
