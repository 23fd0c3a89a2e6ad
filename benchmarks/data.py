"""The real texts that the benchmarks of metrics read."""

import os
import pickle
from pathlib import Path
from typing import Any, NoReturn


def path(name: str) -> Path:
    return Path(os.environ["HARNESS_DATA"], name)


def lines(name: str) -> list[str]:
    return path(name).read_text().removesuffix("\n").split("\n")


def wmt22() -> tuple[list[str], list[str]]:
    return lines("wmt22/generaltest2022.en-de.hyp.Online-B.de"), lines("wmt22/generaltest2022.en-de.ref.A.de")


def xsum() -> tuple[list[str], list[str]]:
    return lines("xsum_brio/xsum.test.ours.out.tokenized"), lines("xsum_brio/xsum.test.reference.tokenized")


class _PlainValues(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"the file holds a {module}.{name}, and only plain values are read")


def summeval() -> list[dict[str, Any]]:
    with path("summeval/summeval.pkl").open("rb") as file:
        return list(_PlainValues(file).load().values())
