"""Runs every training. A step depends only on the seed and its own number, so a stopped run resumes exactly."""

import dataclasses
import logging
import math
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from harness import RunError
from harness_learned.training.folder import Folder, atomic_write
from harness_learned.training.network import Network
from harness_learned.training.options import TrainingOptions

_log = logging.getLogger("harness.learned")
_WARM_UP = 0.1
_BATCHES_SORTED = 16
_TOKENS_ON_A_CPU = 1024
_TOKENS_ON_A_GPU = 8192
_VALIDATE_AT = (0.6, 0.8)
"""The validation loss is measured at these shares of a stage, and at its end."""
_LOSS_POINTS = 10
_MAX_TIME_SAVING = 0.05
Figures = Mapping[str, float | None]


@dataclass(frozen=True)
class Stage:
    name: str
    examples: Sequence[Any]
    loss: Callable[[Sequence[Any]], Tensor]
    """Returns the mean loss over some examples."""
    size: Callable[[Any], int]
    """Returns an example's number of tokens."""
    lr_scale: float = 1
    """The learning rate is multiplied by this."""
    is_kept: bool = False
    """If this is true, the model after the stage is measured and saved too."""
    validation_loss: Callable[[], float] | None = None
    """Returns a loss on held-out examples. The stage ends with the checkpoint that has the lowest."""


@dataclass(frozen=True)
class Plan:
    network: Network
    stages: Sequence[Stage]
    measure: Callable[[], Figures]
    """Returns the card's figures on held-out examples."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """These entries are added to the card."""
    time_share: float = 1
    """The stages get this share of the budget in ``minutes``."""
    start: str = "untrained"
    """This is what the card calls the network before the first step."""
    lr_scales: Mapping[str, float] = field(default_factory=dict)
    """The learning rate of a weight whose name holds a key is multiplied by that key's value."""


@dataclass
class Progress:
    """Holds what a checkpoint stores besides tensors."""

    stage: int = 0
    losses: list[float] = field(default_factory=list)
    """Lists the loss of each step of this stage."""
    seconds: float = 0
    judged: list[dict[str, float]] = field(default_factory=list)
    """Lists the step and validation loss of each checkpoint of this stage that was validated."""
    stages: list[dict[str, Any]] = field(default_factory=list)
    """Lists the card's record of each finished stage."""
    held_out: dict[str, Figures] = field(default_factory=dict)


class Loop:
    def __init__(self, plan: Plan, options: TrainingOptions, folder: Folder) -> None:
        self._plan, self._options, self._folder = plan, options, folder
        self._network, self._weights = plan.network, plan.network.learned()
        self._optimizer = self._new_optimizer()
        self._progress = Progress()
        self._best: dict[str, Tensor] = {}
        self._next_save = 0.0
        if folder.checkpoint.exists():
            saved = torch.load(folder.checkpoint, map_location="cpu", weights_only=True)
            self._network.load_state_dict(saved["weights"], strict=False)
            self._optimizer.load_state_dict(saved["optimizer"])
            self._progress, self._best = Progress(**saved["progress"]), saved["best"]
            _log.info("going on from the checkpoint in %s", folder.path)

    def run(self, keep: Callable[[str, Progress], None]) -> Progress:
        """Train every remaining stage, and call ``keep`` after each one that is to be kept."""
        progress, stages = self._progress, self._plan.stages
        self._measure(self._plan.start)
        while progress.stage < len(stages):
            stage = stages[progress.stage]
            record = self._train(stage)
            progress.stages.append(record)
            if stage.is_kept or stage is stages[-1]:
                self._measure(stage.name)
            if stage.is_kept:
                keep(stage.name, progress)
            progress.stage, progress.losses, progress.seconds = progress.stage + 1, [], 0
            self._optimizer, self._best, progress.judged = self._new_optimizer(), {}, []
            self._save()
        return progress

    def _new_optimizer(self) -> torch.optim.Optimizer:
        by_factor = defaultdict(list)
        for name, weight in self._weights.items():
            by_factor[next((scale for key, scale in self._plan.lr_scales.items() if key in name), 1)].append(weight)
        groups = [{"params": weights, "factor": factor} for factor, weights in by_factor.items()]
        return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01)

    def _measure(self, point: str) -> None:
        if point not in self._progress.held_out:
            with self._network.computing(is_training=False):
                figures = self._progress.held_out[point] = dict(self._plan.measure())
            _log.info("%s: %s", point, ", ".join(f"{k} {v:.4f}" for k, v in figures.items() if v is not None))

    def _train(self, stage: Stage) -> dict[str, Any]:
        progress, batches = self._progress, self._batches(stage)
        allowed, losses = self._seconds_allowed(), progress.losses
        with tqdm(desc=stage.name, total=len(batches), initial=len(losses), leave=False, disable=None) as bar:
            # Under a time budget the schedule follows the clock, so the rate still falls to zero.
            while (share := max((len(losses) + 0.5) / len(batches), progress.seconds / allowed)) < 1:
                start = time.monotonic()
                losses.append(
                    self._step(stage, batches[len(losses)], min(share / _WARM_UP, (1 - share) / (1 - _WARM_UP)))
                )
                progress.seconds += time.monotonic() - start
                bar.set_postfix(loss=f"{statistics.fmean(losses[-20:]):.3f}", refresh=False)
                bar.update()
                if sum(share >= point for point in _VALIDATE_AT) > len(progress.judged):
                    self._judge(stage)
                if time.monotonic() >= self._next_save:
                    self._save()
        size = math.ceil(len(losses) / _LOSS_POINTS)
        curve = [round(statistics.fmean(losses[at : at + size]), 4) for at in range(0, len(losses), size)]
        _log.info("%s: %d of %d steps, loss %.3f to %.3f", stage.name, len(losses), len(batches), curve[0], curve[-1])
        counts = {"examples": len(stage.examples), "steps": len(losses), "planned_steps": len(batches)}
        return {
            "name": stage.name,
            **counts,
            "seconds": round(progress.seconds, 1),
            "loss": curve,
            **self._restore_best(stage),
        }

    def _judge(self, stage: Stage) -> None:
        judged, step = self._progress.judged, len(self._progress.losses)
        if stage.validation_loss and step not in (record["step"] for record in judged):
            with self._network.computing(is_training=False):
                loss = stage.validation_loss()
            if all(loss < record["loss"] for record in judged):
                self._best = {name: weight.detach().to("cpu", copy=True) for name, weight in self._weights.items()}
            judged.append({"step": step, "loss": loss})
            _log.info("%s: held-out loss %.4f after step %d", stage.name, loss, step)

    def _restore_best(self, stage: Stage) -> dict[str, Any]:
        """Go back to the best checkpoint, and return the card's record of that choice."""
        self._judge(stage)
        if not (judged := self._progress.judged):
            return {}
        self._network.load_state_dict(self._best, strict=False)
        return {"checkpoints": judged, "chosen_step": min(judged, key=lambda record: record["loss"])["step"]}

    def _seconds_allowed(self) -> float:
        """Return this stage's share of what is left of the time budget, in proportion to its tokens."""
        if not self._options.minutes:
            return math.inf
        tokens = [sum(map(stage.size, stage.examples)) for stage in self._plan.stages[self._progress.stage :]]
        left = 60 * self._options.minutes * self._plan.time_share - sum(
            record["seconds"] for record in self._progress.stages
        )
        return max(left * tokens[0] / sum(tokens), 1e-9)

    def _batches(self, stage: Stage) -> list[list[Any]]:
        """Return the batches of every epoch in random order, with examples of similar length together."""
        size, schedule = self._options.batch, []
        for epoch in range(self._options.epochs):
            rng = random.Random(f"{self._options.seed} {stage.name} {epoch}")
            order = rng.sample(stage.examples, len(stage.examples))
            runs = (sorted(chunk, key=stage.size) for chunk in _chunks(order, size * _BATCHES_SORTED))
            batches = [batch for run in runs for batch in _chunks(run, size)]
            schedule += rng.sample(batches, len(batches))
        return schedule

    def _step(self, stage: Stage, batch: Sequence[Any], schedule_scale: float) -> float:
        progress, total = self._progress, 0.0
        torch.manual_seed(random.Random(f"{self._options.seed} {stage.name} {len(progress.losses)}").getrandbits(63))
        for micro_batch in micro_batches(self._network, batch, stage.size):
            with self._network.computing(is_training=True):
                loss = stage.loss(micro_batch) * len(micro_batch) / len(batch)
            loss.backward()
            total += loss.item()
        if not math.isfinite(total + torch.nn.utils.clip_grad_norm_(self._weights.values(), 1.0).item()):
            raise RunError(f"the {stage.name} loss is no longer finite. Try a lower `rate`, in a new folder.")
        for group in self._optimizer.param_groups:
            group["lr"] = self._options.learning_rate * stage.lr_scale * schedule_scale * group["factor"]
        self._optimizer.step()
        self._optimizer.zero_grad()
        return total

    def _save(self) -> None:
        start = time.monotonic()
        weights = {name: weight.detach() for name, weight in self._weights.items()}
        state = {"weights": weights, "best": self._best, "optimizer": self._optimizer.state_dict()}
        with atomic_write(self._folder.checkpoint) as draft:
            torch.save(state | {"progress": dataclasses.asdict(self._progress)}, draft)
        wait = self._options.save_seconds
        self._next_save = start + (wait and max(wait, (time.monotonic() - start) / _MAX_TIME_SAVING))


def _chunks(items: Sequence[Any], size: int) -> list[list[Any]]:
    return [list(items[start : start + size]) for start in range(0, len(items), size)]


def micro_batches(network: Network, examples: Sequence[Any], size: Callable[[Any], int]) -> list[list[Any]]:
    """Split examples, shortest first, into batches that fit in memory."""
    budget = _TOKENS_ON_A_CPU if network.device.type == "cpu" else _TOKENS_ON_A_GPU
    batches: list[list[Any]] = []
    for example in sorted(examples, key=size):
        if not batches or (len(batches[-1]) + 1) * size(example) > budget:
            batches.append([])
        batches[-1].append(example)
    return batches
