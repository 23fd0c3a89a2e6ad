"""ROUGE (Lin, 2004): precision = hits / the output's size, recall = hits / the reference's, F = 2PR / (P + R).

A score is the mean over the samples. ROUGE-1.5.5 prints a bootstrap's mean instead, which differs slightly.
A row is F, P and R of each variant, then 1.
"""

import functools
import logging
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness import Metric, Sample, Score, TaskInfo
from harness_lexical.limits import refuse_long
from harness_lexical.ngrams import Ints
from harness_lexical.rouge import overlaps
from harness_lexical.rouge.options import RougeOptions
from harness_lexical.rouge.overlaps import Pairs
from harness_lexical.rouge.tokens import Text, Tokenizer
from harness_lexical.scripts import share_of

_log = logging.getLogger("harness.lexical")
Floats = NDArray[np.float64]
MAX_WORDS, MAX_LINES = 10_000, 1_000


class Rouge(Metric):
    options: RougeOptions
    batch_size = 1024

    @functools.cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer(self.options.convention, self.options.stem)

    @property
    def _is_perl(self) -> bool:
        return self.options.convention == "perl"

    @functools.cached_property
    def _scores(self) -> list[Score]:
        names = [f"rouge{variant}{part}" for variant in self.options.variants for part in ("", ".precision", ".recall")]
        return [Score(name, bounds=(0, 1)) for name in names]

    def scores(self) -> Sequence[Score]:
        return self._scores

    def check(self, task: TaskInfo) -> None:
        self.prepare(task.samples)
        if self.options.convention != "unicode" and (lost := share_of("^a-zA-Z", task.samples)) >= 0.005:
            _log.warning(
                "rouge: convention=%s reads only ASCII, and drops %.0f%% of the references' letters. "
                "The default convention reads every script.",
                self.options.convention,
                100 * lost,
            )

    def prepare(self, corpus: Sequence[Sample]) -> None:
        variants, remedy = self.options.variants, "Score it in parts, or with variants=[1,2]."
        if not all(map(str.isdigit, variants)):
            refuse_long(corpus, self._tokenizer.split, MAX_WORDS, "words", remedy)
        if any(map(self._is_by_sentence, variants)):
            refuse_long(corpus, lambda text: self._tokenizer(text).sentences, MAX_LINES, "lines", remedy)

    def _is_by_sentence(self, variant: str) -> bool:
        return variant == "Lsum" or (self._is_perl and variant in ("L", "W"))

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        variants, tokenize = self.options.variants, self._tokenizer
        outputs = [tokenize(sample.output) for sample in batch]
        pairs = [
            (output, tokenize(text))
            for output, sample in zip(outputs, batch, strict=True)
            for text in sample.references
        ]
        owners = np.repeat(np.arange(len(batch)), [len(sample.references) for sample in batch])
        orders = [int(variant) for variant in variants if variant.isdigit()]
        by_variant: dict[str, ArrayLike] = {}
        by_variant |= (
            {str(n): counts for n, counts in enumerate(overlaps.ngrams(pairs, max(orders)), 1)} if orders else {}
        )
        columns = []
        for variant in variants:
            name = "Lsum" if variant == "L" and self._is_perl else variant
            if name not in by_variant:
                by_variant[name] = self._overlaps(name, pairs)
            columns.append(self._combined(name, np.array(by_variant[name], dtype=float), owners))
        rows: list[list[float]] = np.column_stack([*columns, np.ones(len(batch))]).tolist()
        return rows

    def _overlaps(self, variant: str, pairs: Pairs) -> ArrayLike:
        if variant == "L":
            return overlaps.subsequence(pairs)
        if variant == "Lsum":
            return overlaps.union_subsequence(pairs)
        if variant == "W":
            weighted = overlaps.perl_weighted_subsequence if self._is_perl else overlaps.weighted_subsequence
            return weighted(pairs, self.options.weight)
        gap = int(digits) if (digits := variant.lstrip("SU")) else None
        counts = np.array([overlaps.skip_bigrams(output.words, reference.words, gap) for output, reference in pairs])
        if self._is_perl:
            # The script leaves out the unigram of each text's last word.
            pairs = [(Text(output.words[:-1], []), Text(reference.words[:-1], [])) for output, reference in pairs]
        return counts + overlaps.ngrams(pairs, 1)[0] if "U" in variant else counts

    def _combined(self, variant: str, counts: Floats, owners: Ints) -> Floats:
        """Return each sample's F, P and R, from its overlaps with each reference."""
        firsts = np.flatnonzero(np.diff(owners, prepend=-1))
        if self.options.averages:
            return self._ratios(variant, np.add.reduceat(counts, firsts))
        ratios = self._ratios(variant, counts)
        merit = self._perl_merit(variant, counts) if self._is_perl else ratios[:, 0]
        return ratios[np.lexsort((-merit, owners))[firsts]]

    def _ratios(self, variant: str, counts: Floats) -> Floats:
        shares = _divided(counts[:, :1], counts[:, 1:]) ** (1 / self.options.weight if variant == "W" else 1)
        precision, recall = (_rounded(shares) if self._is_perl else shares.clip(max=1)).T
        f = _divided(2 * precision * recall, precision + recall)
        return np.column_stack([_rounded(f) if self._is_perl else f, precision, recall])

    def _perl_merit(self, variant: str, counts: Floats) -> Floats:
        """Return the key by which the script picks the best reference: recall, as each variant computes it."""
        hits, _, size = counts.T
        if variant == "W":
            return _divided(hits, size ** (1 / self.options.weight)).round(12)
        return _divided(hits, size) if variant == "Lsum" else _rounded(_divided(hits, size))

    def signature(self, score: str) -> Mapping[str, object]:
        options = self.options
        return {
            "convention": options.convention,
            "stem": options.stem,
            "combine": "average" if options.averages else "best",
            **({"weight": options.weight} if score.startswith("rougeW") else {}),
        }


def _divided(numerator: Floats, denominator: Floats) -> Floats:
    return numerator / np.where(denominator > 0, denominator, np.inf)


def _rounded(values: Floats) -> Floats:
    """Round to five decimals as printing does, since NumPy's rounding differs at the halves."""
    return np.array([round(value, 5) for value in values.ravel().tolist()]).reshape(values.shape)
