import re
from collections.abc import Iterator, Sequence

import harness


class Guess(harness.Model):
    """`guess:last` answers with the prompt's last word, and `guess:longest` with its longest."""

    def identify(self, resources: harness.Resources) -> harness.Identity:
        if self.name not in ("last", "longest"):
            raise harness.InputError(f"there is no guess:{self.name}. Write guess:last or guess:longest.")
        return super().identify(resources)

    def generate(self, requests: Sequence[harness.GenerationRequest]) -> Iterator[dict[int, harness.Generation]]:
        for index, request in enumerate(requests):
            words = re.findall(r"\w+", request.prompt.text) or [""]
            word = words[-1] if self.name == "last" else max(words, key=len)
            yield {index: harness.Generation(word[: request.stop_index(word)])}
