"""A warning for a metric whose model hardly knows the script that the texts are in."""

import itertools
import logging
from collections.abc import Sequence

import regex

from harness.api.sample import Sample
from harness.runner.metrics import Bound

_log = logging.getLogger(__name__)
_SAMPLES_READ, _CHARACTERS_READ = 200, 200
_TOO_MANY = 0.3


def warn_of_unknown_script(bound: Bound, samples: Sequence[Sample]) -> None:
    spread = samples[:: len(samples) // _SAMPLES_READ + 1]
    kinds = [[text for each in spread for text in (*each.outputs, *each.references, each.text or "")]]
    kinds += [[each.source or "" for each in spread]] if "source" in bound.metric.needs("generate") else []
    for client, texts in itertools.product(bound.lender.lent, kinds):
        if scripts := client.describe().get("scripts"):
            letters = regex.sub(r"\P{L}+", "", "".join(text[:_CHARACTERS_READ] for text in texts))
            unknown = regex.sub("|".join(rf"\p{{scx={name}}}+" for name in scripts), "", letters)
            if len(unknown) > _TOO_MANY * len(letters):
                _log.warning(
                    "%s: %s does not suit these texts. %.0f%% of their letters, such as %r, are in a script that it "
                    "has few tokens for. Set the metric's option %s.",
                    bound.label,
                    client.label,
                    100 * len(unknown) / len(letters),
                    unknown[:3],
                    "`lang` or `model`" if hasattr(bound.metric.options, "lang") else "`model`",
                )
