"""Training an encoder to tell good stories from bad ones, as UNION and MANPLTS both do."""

import statistics
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from harness_learned.stories.text import PASSAGE, Story, written
from harness_learned.training.figures import auc
from harness_learned.training.loop import portions
from harness_learned.training.network import Network, Tokens

Group = Sequence[Tokens]
"""A good story, then its negatives."""
MOST_HELD_OUT = 200
"""Stories on which a checkpoint is chosen, and as many others for the card's figures."""


def encoded(network: Network, stories: Iterable[Story]) -> Group:
    return network.encode(list(map(written, stories)), PASSAGE // 2)


def size(group: Group) -> int:
    return len(group) * max(map(len, group))


def read(network: Network, groups: Sequence[Group]) -> tuple[Tensor, Sequence[Tensor]]:
    """Every text's states, as [text, token, feature], and each group's logits."""
    assert network.head
    inputs = network.inputs([text for group in groups for text in group])
    states, mask = network.model(**inputs).last_hidden_state, inputs["attention_mask"]
    with torch.autocast(network.device.type, enabled=False):
        logits = network.head((states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
    return states, logits[:, 0].split(list(map(len, groups)))


def cross_entropy(logits: Sequence[Tensor]) -> Tensor:
    """The good story weighs as much as its negatives together."""
    softplus = torch.nn.functional.softplus
    return torch.stack([softplus(-own[0]) + softplus(own[1:]).mean() for own in logits]).mean() / 2


def _scored(network: Network, groups: Sequence[Group]) -> list[Tensor]:
    """The logits of each group, in no order."""
    return [own for some in portions(network, groups, size) for own in read(network, some)[1]]


def held_out_loss(network: Network, groups: Sequence[Group]) -> float:
    return cross_entropy(_scored(network, groups)).item()


def figures(network: Network, groups: Sequence[Group]) -> dict[str, float | None]:
    if not (found := [own.tolist() for own in _scored(network, groups)]):
        return {}
    wins = [(good > each) + (good == each) / 2 for good, *bad in found for each in bad]
    separation = auc([own[0] for own in found], [each for own in found for each in own[1:]])
    return {"pair_accuracy": statistics.fmean(wins), "auc": separation}
