"""Trains an encoder to tell good stories from bad ones, as UNION and MANPLTS both do."""

import statistics
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from harness_learned.stories.text import PASSAGE, Story, written
from harness_learned.training.figures import auc
from harness_learned.training.loop import micro_batches
from harness_learned.training.network import Network, Tokens

Group = Sequence[Tokens]
"""A group is a good story, followed by its negatives."""
MAX_HELD_OUT = 200
"""A checkpoint is chosen on at most this many stories, and as many others give the card's figures."""


def encoded(network: Network, stories: Iterable[Story]) -> Group:
    return network.encode(list(map(written, stories)), PASSAGE // 2)


def size(group: Group) -> int:
    return len(group) * max(map(len, group))


def read(network: Network, groups: Sequence[Group]) -> tuple[Tensor, Sequence[Tensor]]:
    """Return every text's hidden states, as [text, token, feature], and each group's logits."""
    assert network.head
    inputs = network.inputs([text for group in groups for text in group])
    states, mask = network.model(**inputs).last_hidden_state, inputs["attention_mask"]
    with torch.autocast(network.device.type, enabled=False):
        logits = network.head((states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
    return states, logits[:, 0].split(list(map(len, groups)))


def cross_entropy(logits: Sequence[Tensor]) -> Tensor:
    """Return the mean loss, in which a good story weighs as much as its negatives together."""
    softplus = torch.nn.functional.softplus
    return torch.stack([softplus(-group[0]) + softplus(group[1:]).mean() for group in logits]).mean() / 2


def _scored(network: Network, groups: Sequence[Group]) -> list[Tensor]:
    """Return the logits of each group, in no particular order."""
    return [logits for batch in micro_batches(network, groups, size) for logits in read(network, batch)[1]]


def held_out_loss(network: Network, groups: Sequence[Group]) -> float:
    return cross_entropy(_scored(network, groups)).item()


def figures(network: Network, groups: Sequence[Group]) -> dict[str, float | None]:
    if not (logits := [group.tolist() for group in _scored(network, groups)]):
        return {}
    wins = [(good > negative) + (good == negative) / 2 for good, *bad in logits for negative in bad]
    separation = auc([group[0] for group in logits], [negative for group in logits for negative in group[1:]])
    return {"pair_accuracy": statistics.fmean(wins), "auc": separation}
