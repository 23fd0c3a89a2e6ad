"""The real texts that the benchmarks of metrics read."""

import os
from pathlib import Path
from typing import Any

from harness_tasks import readers


def path(name: str) -> Path:
    return Path(os.environ["HARNESS_DATA"], name)


def lines(name: str) -> list[str]:
    return path(name).read_text().removesuffix("\n").split("\n")


def wmt22() -> tuple[list[str], list[str]]:
    return lines("wmt22/generaltest2022.en-de.hyp.Online-B.de"), lines("wmt22/generaltest2022.en-de.ref.A.de")


def xsum() -> tuple[list[str], list[str]]:
    return lines("xsum_brio/xsum.test.ours.out.tokenized"), lines("xsum_brio/xsum.test.reference.tokenized")


def summeval() -> list[dict[str, Any]]:
    return readers.summeval({"data": path("summeval/summeval.pkl")})
