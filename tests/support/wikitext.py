"""WikiText-2's articles from the local copy, since the hub's cannot be had everywhere."""

import hashlib
import re

ORIGINAL_SHA256 = "173c87a53759e0201f33e0ccf978e510c2042d7f2cb78229d9a50d79b9e7dd08"


def articles(folder):
    """The copy lacks the blank lines, which the tokenised file beside it still has."""
    filled = iter((folder / "wiki.test.raw").read_text().split("\n"))
    pattern = (folder / "test.txt").read_text().split("\n")
    whole = "\n".join(next(filled) if line.strip() else line for line in pattern)
    assert hashlib.sha256(whole.encode()).hexdigest() == ORIGINAL_SHA256
    return [{"page": page} for page in re.split(r"\n(?= = [^=][^\n]* = \n)", whole) if page.strip()]
