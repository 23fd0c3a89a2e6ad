"""Finds the corpora that recipes name, which are this package's own or any that the harness reads."""

from importlib.resources import files

from harness import Corpus, read_corpus


def corpus_named(name: str) -> Corpus:
    bundled = files("harness_learned") / "data" / f"{name}.yaml"
    return read_corpus(str(bundled) if name.isidentifier() and bundled.is_file() else name)
