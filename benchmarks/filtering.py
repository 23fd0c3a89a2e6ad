"""Whether MANPLTS's filtering made its negatives harder, for a classifier that had no part in it.

python -m benchmarks.filtering FOLDER, where FOLDER is from `harness train manplts`
"""

import json
import sys
from pathlib import Path

import numpy as np
from scipy import stats
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

ENCODER = "distilbert/distilbert-base-uncased"


def accuracies(leads: list[np.ndarray]) -> np.ndarray:
    """For each story, the share of its negatives that it beats, by a ranker fitted to other stories."""
    found, scale = np.zeros(len(leads)), np.concatenate(leads).std(axis=0)
    for taught, tested in KFold(10, shuffle=True, random_state=0).split(leads):
        rows = np.concatenate([leads[story] for story in taught]) / scale
        ranker = LogisticRegression(C=0.01, fit_intercept=False, max_iter=1000)
        ranker.fit(np.concatenate([rows, -rows]), np.repeat([1, 0], len(rows)))
        found[tested] = [ranker.predict(leads[story] / scale).mean() for story in tested]
    return found


def main(folder: str) -> None:
    stories = json.loads(Path(folder, "negatives.json").read_bytes())["stories"]
    texts = sorted({text for each in stories for text in (each["story"], *each["unfiltered"], *each["negatives"])})
    vectors = dict(zip(texts, SentenceTransformer(ENCODER).encode(texts), strict=True))
    before, after = (
        accuracies([np.stack([vectors[each["story"]] - vectors[text] for text in each[key]]) for each in stories])
        for key in ("unfiltered", "negatives")
    )
    low, high = stats.ttest_rel(before, after).confidence_interval()
    print(f"{len(stories)} stories: pair accuracy {before.mean():.3f} unfiltered and {after.mean():.3f} filtered")
    print(f"the fall is {(before - after).mean():.3f} [{low:.3f}, {high:.3f}]")


if __name__ == "__main__":
    main(*sys.argv[1:])
