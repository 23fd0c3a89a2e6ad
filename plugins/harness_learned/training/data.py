"""The corpora that recipes name: this package's own, or any that the harness reads."""

from importlib.resources import files

from harness import Corpus, read_corpus


def corpus_named(name: str) -> Corpus:
    own = files("harness_learned") / "data" / f"{name}.yaml"
    return read_corpus(str(own) if name.isidentifier() and own.is_file() else name)
