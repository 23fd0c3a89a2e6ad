"""Random corpora that are rich in matches and in the characters that tokenisers treat specially."""

import itertools
import unicodedata

from hypothesis import strategies as st

_PIECES = [
    *("a", "b", "The", "the", "cat", "1", "20", "é", "ß", "İ", "中", "文", "한국", "。", "“"),
    *(" ", " ", " ", " ", " ", "\n", "-\n", "\t", "\xa0", "\u2028", "\x1f"),
    *(".", ",", "-", "'", "(", "!", "$", "_", "&amp;", "&quot;", "<skipped>"),
]
texts = st.lists(st.sampled_from(_PIECES) | st.sampled_from(_PIECES) | st.text(max_size=2), max_size=25).map(
    lambda pieces: unicodedata.normalize("NFC", "".join(pieces))
)
_samples = st.tuples(texts, st.lists(texts.filter(str.strip), min_size=1, max_size=3), st.booleans())
corpora = st.lists(_samples, min_size=1, max_size=5).map(
    lambda samples: (
        [references[0] + " " + output if echoes else output for output, references, echoes in samples],
        [references for _, references, _ in samples],
    )
)


def streams(references):
    """Each sample's references as sacreBLEU takes them: parallel streams, with None where one is absent."""
    return [list(stream) for stream in itertools.zip_longest(*references)]
