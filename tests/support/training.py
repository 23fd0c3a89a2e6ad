"""Invented texts, and each recipe's options for a tiny model."""

import random

import harness
from support import stories
from support.files import jsonl, write
from support.models import saved, saved_encoder, tiny_model, tiny_tokenizer
from support.stub_server import prompt_of

_WORDS = (
    "ferry",
    "harbour",
    "bread",
    "island",
    "beans",
    "onion",
    "chain",
    "library",
    "cloud",
    "clock",
    "kettle",
    "cat",
)


def sentence(rng):
    a, b, c, d = rng.sample(_WORDS, 4)
    return f"The {a} and the {b} left {rng.randint(2, 99)} of the {c} by the {d}."


def documents(count=12):
    rng = random.Random(0)
    return [" ".join(sentence(rng) for _ in range(10)) for _ in range(count)]


def t5_parts():
    tokenizer = tiny_tokenizer("$A </s>")
    tokenizer.add_tokens([" Yes", " No"])
    return tiny_model("t5", vocab_size=len(tokenizer)), tokenizer


def tiny_t5():
    return saved("t5", *t5_parts())


def fill(body, request):
    """A served model that repeats what it should paraphrase, and has one word for every gap."""
    return prompt_of(body).removeprefix("paraphrase: ").replace("<mask>", "zzz")


def rated_set(name="ranked"):
    """People dislike the word `zzz`."""
    rng, rows = random.Random(1), []
    for _ in range(30):
        good = sentence(rng)
        rows += [{"ref": good, "out": good.replace("the", "zzz", n), "score": -n} for n in range(3)]
    keys = "references: '{{ ref }}'\noutput: '{{ out }}'\nhuman: '{{ score }}'\n"
    return write(f"{name}.yaml", f"name: {name}\ndataset: {jsonl('rated.jsonl', rows)}\n{keys}")


def train(metric, out, **options):
    return harness.train({"name": metric, **options}, out)


def recipe(name, serve=None):
    """The arguments of `train`."""
    metric, _, variant = name.partition(".")
    shared = {"metric": metric, "examples": 24, "batch": 4, "rate": 0.01, "held_out": 0.25}
    if metric in ("union", "manplts", "storyer"):
        return shared | stories.recipe(metric, variant)
    texts = documents()
    if metric == "ctc":
        writer = serve(fill).model()
        own = {"aligner": variant, "backbone": saved_encoder(), "paraphraser": writer, "infiller": writer}
        return shared | own | {"data": write("documents.txt", "\n".join(texts))}
    if metric == "t5score":
        pairs = [{"source": each, "reference": each.upper()} for each in texts[0].split(". ") + texts[1].split(". ")]
        return shared | {"backbone": tiny_t5(), "data": rated_set(), "paraphrase_data": jsonl("pairs.jsonl", pairs)}
    short = [text.split(". ") for text in texts]
    turns = [{"source": each[0], "context": each[1], "output": each[2]} for each in short]
    rows = turns if variant == "dialogue" else [{"source": text} for text in texts]
    antonyms = write("antonyms.txt", "left|||/r/Antonym|||took\nleft|||/r/NotDesires|||\n")
    return shared | {"backbone": tiny_t5(), "task": variant, "data": jsonl("d.jsonl", rows), "antonyms": antonyms}
