"""KoMT-Bench's penalty: the rating of a reply in another language than the one asked for becomes its square root."""

import functools
import math
from pathlib import Path
from typing import Any


@functools.cache
def _detectors() -> Any:
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_json_profile([path.read_bytes() for path in sorted(Path(PROFILES_DIRECTORY).iterdir())])
    factory.set_seed(0)
    return factory


def known_languages() -> list[str]:
    return list(_detectors().get_lang_list())


def penalized(rating: float, reply: str, language: str) -> float:
    from langdetect import LangDetectException

    detector = _detectors().create()
    detector.append(reply)
    try:
        is_in_it = detector.detect() == language
    except LangDetectException:
        is_in_it = False
    return rating if is_in_it else min(rating, math.sqrt(rating))
