"""Makes the aligners' self-supervised data: a supported text is paraphrased, and spans of it are masked and filled in.

The words of a filling that differs from what was masked are the unsupported ones.
"""

import itertools
import math
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from harness import Generation, GenerationRequest, ModelClient, Prompt, RunError, Sample
from harness_learned.english import STOP_WORDS, bare, content_words, natural, sentences
from harness_learned.training.documents import passages, source_of

MASK = "<mask>"
_PASSAGE_SENTENCES = range(3, 9)
_TEXT_SENTENCES = (1, 1, 2, 3)
_SENTENCE_WORDS = range(3, 41)
_SPAN_WORDS = (1, 1, 2, 2, 3, 4, 5)
_WORDS_PER_SPAN = 12
_MIN_SHARED = 0.75
"""This share of a paraphrase's content words must be in its original, or it has usually made something up."""


@dataclass(frozen=True)
class Claim:
    sentences: Sequence[str]
    support: str
    is_extract: bool
    """Says that the sentences were taken from the support, and so must be paraphrased."""


@dataclass(frozen=True)
class Labelled:
    words: Sequence[str]
    unsupported: Sequence[bool]
    support: str


def claims(documents: Sequence[Sample], rng: random.Random, count: int) -> list[Claim]:
    """Draw ``count`` claims, passing over the documents with new cuts until there are enough."""
    drawn: list[Claim] = []
    while len(drawn) < count:
        more = [claim for document in documents for claim in _claims_of(document, rng) if claim.sentences]
        if not more:
            break
        drawn += rng.sample(more, min(len(more), count - len(drawn)))
    return drawn


def _claims_of(document: Sample, rng: random.Random) -> Iterator[Claim]:
    support = "\n\n\n".join(filter(None, (document.context, document.source)))
    for good in document.outputs:
        good_sentences = sentences(natural(good))
        yield Claim(
            good_sentences[(start := rng.randrange(len(good_sentences))) : start + max(_TEXT_SENTENCES)], support, False
        )
    # With a context this is a dialogue, whose history is no text to take sentences from.
    for passage in passages(natural(document.context or source_of(document)), rng, _PASSAGE_SENTENCES):
        usable = [index for index in text_rank(passage) if len(passage[index].split()) in _SENTENCE_WORDS]
        yield Claim([passage[i] for i in sorted(usable[: rng.choice(_TEXT_SENTENCES)])], " ".join(passage), True)


def text_rank(passage: Sequence[str]) -> list[int]:
    """Return the sentences' indices by TextRank, the most central first (Mihalcea and Tarau, 2004)."""
    words = [set(content_words(sentence)) for sentence in passage]
    links = np.zeros((len(words), len(words)))
    for a, b in itertools.permutations(range(len(words)), 2):
        links[a, b] = len(words[a] & words[b]) / math.log((len(words[a]) + 2) * (len(words[b]) + 2))
    flow = links / np.maximum(links.sum(axis=0), 1e-9)
    ranks = np.linalg.solve(np.eye(len(words)) - 0.85 * flow, np.ones(len(words)))
    return list(np.argsort(-ranks.round(9), kind="stable"))


def paraphrases(model: ModelClient, originals: Sequence[str], draws: int, seed: int) -> dict[str, str]:
    """Map each sentence to the paraphrase, among several draws, that differs most while keeping to its content."""
    distinct = list(dict.fromkeys(originals))
    seeds = (
        (text, random.Random(repr((seed, text, draw))).getrandbits(60)) for text in distinct for draw in range(draws)
    )
    requests = [_request("paraphrase: ", text, 0.8, draw_seed) for text, draw_seed in seeds]
    answers, chosen = iter(_texts(model.generate(requests))), {}
    for text in distinct:
        known = set(content_words(text))
        kept = [
            candidate for candidate in itertools.islice(answers, draws) if _keeps_to(known, content_words(candidate))
        ]
        chosen[text] = max(
            [text, *kept], key=lambda candidate: Levenshtein.distance(candidate.lower().split(), text.lower().split())
        )
    return chosen


def _keeps_to(known: set[str], words: Sequence[str]) -> bool:
    return len(words) >= len(known) / 3 and sum(word in known for word in words) >= _MIN_SHARED * len(words) > 0


def masked_spans(words: Sequence[str], rng: random.Random) -> list[range]:
    """Choose spans to mask, which are never adjacent, the whole sentence, or only stop words or punctuation."""
    spans: list[range] = []
    wanted = rng.randint(1, 1 + len(words) // _WORDS_PER_SPAN)
    for _ in range(5 * wanted):
        span = range(start := rng.randrange(len(words)), min(len(words), start + rng.choice(_SPAN_WORDS)))
        is_apart = all(span.stop < other.start or other.stop < span.start for other in spans)
        if is_apart and len(span) < len(words) and content_words(" ".join(words[span.start : span.stop])):
            spans.append(span)
    return sorted(spans[:wanted], key=lambda span: span.start)


def _kept_parts(words: Sequence[str], spans: Sequence[range]) -> list[str]:
    """Return the text before, between and after the spans. Punctuation that ends a span is kept."""
    edges = [0, *(edge for span in spans for edge in (span.start, span.stop)), len(words)]
    parts = [" ".join(words[start:stop]) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
    marks = ["", *(re.sub(r".*?([.,;:!?]*)$", r"\1", words[span.stop - 1], count=1) for span in spans)]
    return [(f"{mark} {part}" if mark else part).strip() for mark, part in zip(marks, parts, strict=True)]


def labels(words: Sequence[str], spans: Sequence[range], filled: str) -> list[tuple[str, bool]] | None:
    """Return each word of the filled sentence and whether it is unsupported, or None if the unmasked text changed."""
    pattern = r"\s*(\S.*?)\s*".join(map(re.escape, _kept_parts(words, spans)))
    if not (match := re.fullmatch(pattern, filled, re.IGNORECASE)):
        return None
    marked = np.zeros(len(filled), bool)
    for number, span in enumerate(spans, 1):
        original = set(map(bare, words[span.start : span.stop]))
        # A filling that only shortens what was masked, or adds a stop word to it, says nothing new.
        if set(map(bare, match[number].split())) - original - (STOP_WORDS - {"no", "not"}) - {""}:
            for word in re.finditer(r"\S+", match[number]):
                start = match.start(number) + word.start()
                marked[start : start + len(word[0])] = bare(word[0]) not in original
    return [(word[0], bool(marked[word.start() : word.end()].any())) for word in re.finditer(r"\S+", filled)]


def labelled(
    model: ModelClient, given: Sequence[Claim], rewritten: dict[str, str], rng: random.Random
) -> list[Labelled]:
    """Corrupt and label each claim.

    A sentence whose filling is discarded stays as it was, and is an example of full support.
    """
    texts = [
        [(rewritten.get(sentence, sentence) if claim.is_extract else sentence).split() for sentence in claim.sentences]
        for claim in given
    ]
    plans = [(words, masked_spans(words, rng)) for text in texts for words in text]
    prompts = (natural(f" {MASK} ".join(_kept_parts(*plan))) for plan in plans)
    requests = [_request("", text, 1, rng.getrandbits(60)) for text in prompts]
    answers = zip(plans, _texts(model.generate(requests)), strict=True)
    marked = (labels(words, spans, filled) or [(word, False) for word in words] for (words, spans), filled in answers)
    examples = []
    for claim, text in zip(given, texts, strict=True):
        words, unsupported = zip(*itertools.chain(*itertools.islice(marked, len(text))), strict=True)
        examples.append(Labelled([word.lower() for word in words], unsupported, claim.support))
    return examples


def _request(opening: str, text: str, temperature: float, seed: int) -> GenerationRequest:
    # Requests with equal limits share a batch, so the limit is a round number.
    max_tokens = min(96, 8 * (len(text) // 32 + 2))
    return GenerationRequest(
        Prompt(opening + text), max_tokens, temperature=temperature, top_p=0.95, top_k=120, seed=seed
    )


def _texts(answers: Sequence[Generation]) -> list[str]:
    if error := next((answer.error for answer in answers if answer.error), None):
        raise RunError(f"a model that writes the training data failed: {error}. The same command goes on.")
    return [natural(answer.text) if answer.finish_reason == "stop" else "" for answer in answers]
