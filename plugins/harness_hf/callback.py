"""Runs tasks at each of a transformers `Trainer`'s evaluations, and logs their scores with its own."""

import contextlib
import logging
import os
import random
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
import transformers

from harness import Evaluator, InputError, PartialRunError, Results, RunError
from harness_hf.adapter import HFModel

_log = logging.getLogger("harness.hf")


class EvaluatorCallback(transformers.TrainerCallback):
    """Add it with ``trainer.add_callback(EvaluatorCallback(trainer, "core", subset=200))``.

    The tasks are loaded and checked at once. ``model_options`` are those of ``HFModel.from_object``, such as
    ``{"chat": True}``, and the other keywords are those of ``harness.Evaluator``. Results go to the folder ``harness``
    in the trainer's ``output_dir``, with the tag ``step``. A task that fails is logged, and the training goes on.
    """

    def __init__(
        self,
        trainer: Any,
        tasks: Any | Iterable[Any],
        *,
        tokenizer: Any = None,
        model_options: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        if trainer.args.world_size > 1:
            raise InputError("the callback runs in one process. Evaluate the saved checkpoints with `harness run`.")
        processor = tokenizer or trainer.processing_class
        if processor is None:
            raise InputError(
                "the trainer has no tokenizer. Give it `processing_class`, or give the callback `tokenizer`."
            )
        self._trainer, self._model = trainer, trainer.model
        self._latest: tuple[int, dict[str, float]] | None = None
        settings.setdefault("out", os.fspath(trainer.args.output_dir) + "/harness")
        with _random_states_kept():
            model = HFModel.from_object(self._model, getattr(processor, "tokenizer", processor), **model_options or {})
            self.evaluator = Evaluator(tasks, model, **settings)

    def on_train_begin(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._latest = None

    def on_train_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._latest = None  # The trainer may now load its best checkpoint, at the same step.

    def on_evaluate(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        if self._trainer.model is not self._model:
            raise RunError("the trainer has made a new model, as `model_init` does. Give it one `model` instead.")
        metrics = others["metrics"]
        is_usual = not metrics or any(key.startswith("eval_") for key in metrics)
        prefix = "eval" if is_usual else next(iter(metrics)).partition("_")[0]
        # With several evaluation sets, this is called for each.
        if not (self._trainer.is_in_train and self._latest and self._latest[0] == state.global_step):
            with _random_states_kept():
                scores = self._run(state.global_step).to_dict()
            named = {f"{prefix}_{key}": value for key, value in scores.items() if value is not None}
            self._latest = state.global_step, named
            self._trainer.log(dict(named))
        metrics.update(self._latest[1])  # So that `metric_for_best_model` can name one.

    def _run(self, step: int) -> Results:
        try:
            return self.evaluator.run({"step": step})
        except (RunError, InputError) as error:
            _log.error("the evaluation at step %d failed, and the training goes on: %s", step, error)
            return error.results if isinstance(error, PartialRunError) else Results()


@contextlib.contextmanager
def _random_states_kept() -> Iterator[None]:
    """Leave the training's random numbers as they would have been. Loading a metric's model draws some."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
