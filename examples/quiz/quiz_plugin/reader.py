from collections.abc import Iterator, Mapping
from pathlib import Path

import harness


def cards(files: Mapping[str, Path]) -> Iterator[dict[str, object]]:
    for number, row in enumerate(harness.read_rows(files["data"]), 1):
        question, sign, answers = row["text"].rpartition("=")
        if sign:
            yield {"question": question.strip(), "answers": [each.strip() for each in answers.split("/")]}
        elif answers.strip():
            raise harness.InputError(f"{files['data']}:{number}: write `question = answer`.")
