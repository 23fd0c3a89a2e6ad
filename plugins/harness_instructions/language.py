"""Sentences and words by NLTK's English Punkt model, and a text's language by langdetect."""

import contextlib
import functools
import io
import logging
from pathlib import Path
from typing import Any

from harness import Resources, RunError

_log = logging.getLogger("harness.ifeval")
_PUNKT = Path("tokenizers/punkt_tab/english")
_PUNKT_FILES = ("abbrev_types.txt", "collocations.tab", "ortho_context.tab", "sent_starters.txt")


def fetch_punkt(resources: Resources) -> Path:
    """Return the folder of English Punkt under the data folder, and download it there if it is absent."""
    home = resources.data_folder("nltk_data")
    if _is_whole(home / _PUNKT):
        return home / _PUNKT
    import nltk

    _log.info("downloading NLTK's punkt_tab")
    with contextlib.suppress(OSError, ValueError):
        nltk.download("punkt_tab", download_dir=str(home), quiet=True, print_error_to=io.StringIO())
    if not _is_whole(home / _PUNKT):
        raise RunError(
            "cannot download NLTK's punkt_tab, by which sentences are counted. Run `harness fetch ifeval` on a machine "
            f"with a network, and copy its nltk_data folder to {home}."
        )
    return home / _PUNKT


def find_punkt(resources: Resources) -> Path:
    """Return the folder of English Punkt: the data folder's, or else one that NLTK has, or else a new download."""
    import nltk

    homes = (resources.data_folder("nltk_data"), *map(Path, nltk.data.path))
    return next((home / _PUNKT for home in homes if _is_whole(home / _PUNKT)), None) or fetch_punkt(resources)


def _is_whole(folder: Path) -> bool:
    return all((folder / name).is_file() for name in _PUNKT_FILES)


class Punkt:
    """Splits English text as NLTK's `sent_tokenize` and `word_tokenize` do, with a model from any folder."""

    def __init__(self, folder: Path) -> None:
        from nltk.tokenize import NLTKWordTokenizer
        from nltk.tokenize.punkt import PunktSentenceTokenizer, load_punkt_params

        self._sentences = PunktSentenceTokenizer(load_punkt_params(_Folder(folder)))
        self._words = NLTKWordTokenizer()

    def sentences(self, text: str) -> list[str]:
        return list(self._sentences.tokenize(text))

    def words(self, text: str) -> list[str]:
        return [word for sentence in self.sentences(text) for word in self._words.tokenize(sentence)]


class _Folder:
    """A folder as NLTK's loader reads it. NLTK's own class refuses one that is not on its global search path."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __str__(self) -> str:
        return str(self._path)

    def join(self, name: str) -> Path:
        return self._path / name


@functools.cache
def _detectors() -> Any:
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_json_profile([path.read_bytes() for path in sorted(Path(PROFILES_DIRECTORY).iterdir())])
    factory.set_seed(0)  # It samples n-grams, and would otherwise give a mixed text another language each time.
    return factory


def known_languages() -> list[str]:
    return list(_detectors().get_lang_list())


@functools.lru_cache(maxsize=64)
def language_of(text: str) -> str | None:
    """Return the ISO 639-1 code of a text's language, or None if the text has no letters to tell it by."""
    from langdetect import LangDetectException

    detector = _detectors().create()
    detector.append(text)
    try:
        return str(detector.detect())
    except LangDetectException:
        return None
