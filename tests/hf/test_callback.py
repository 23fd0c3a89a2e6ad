"""A real `Trainer` logs a suite's scores, and trains as it would have without them."""

import struct
from pathlib import Path

import pytest
import torch
import transformers
from tensorboardX.proto.event_pb2 import Event

import harness
from harness_hf import EvaluatorCallback, HFModel, loading
from support.files import choice_task, task, text_task, write
from support.models import PROSE, saved_encoder, tiny_model, tiny_tokenizer


def trainer(folder, **changes):
    tokens = [tiny_tokenizer().encode(line)[:24] for line in PROSE[:8]]
    data = [{"input_ids": row, "labels": row} for row in tokens]
    settings = {"max_steps": 4, "eval_strategy": "steps", "eval_steps": 2, "save_steps": 2, "learning_rate": 0.01}
    settings |= {"per_device_train_batch_size": 2, "report_to": "tensorboard", "use_cpu": True, "disable_tqdm": True}
    arguments = transformers.TrainingArguments(folder, **settings | changes)
    evaluated = {"a": data[:2], "b": data[2:4]}
    return transformers.Trainer(
        tiny_model(), arguments, train_dataset=data, eval_dataset=evaluated, processing_class=tiny_tokenizer()
    )


def suite():
    sampled = {"max_tokens": 3, "temperature": 1.0}
    task("written.yaml", generation=sampled, metrics=[{"name": "bertscore", "model": saved_encoder(), "layer": 1}])
    text_task(PROSE[:2]), choice_task()
    return write(
        "s.yaml", "name: s\ntasks: [{task: written.yaml, weight: 0}, {task: texts.yaml, weight: 0}, choice.yaml]\n"
    )


def logged(folder):
    """Return each scalar in TensorBoard's files as its tag, step and value."""
    scalars = []
    for path in Path(folder).rglob("events.*"):
        data = path.read_bytes()
        while data:
            (size,) = struct.unpack("<Q", data[:8])
            event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
            scalars += [(value.tag, event.step, value.simple_value) for value in event.summary.value]
    return scalars


def test_scores_reach_tensorboard_and_the_weights_are_as_without_them(monkeypatch):
    file = suite()
    (without := trainer("without")).train()
    watched = trainer("watched")
    with monkeypatch.context() as patch:
        patch.setattr(loading, "hash_objects", None)
        watched.add_callback(EvaluatorCallback(watched, file))
        watched.train()
    assert all(map(torch.equal, watched.model.parameters(), without.model.parameters()))
    final = harness.run(file, HFModel.from_object(watched.model, tiny_tokenizer())).to_dict()
    for name, value in final.items():
        points = [(step, point) for tag, step, point in logged("watched") if tag == f"eval/{name}"]
        assert ([step for step, _ in points], points[-1][1]) == ([2, 4], pytest.approx(value, rel=1e-4))
    early, late = (point for tag, _, point in logged("watched") if tag == "eval/texts/perplexity")
    assert late < early
    assert {harness.load_result(path).tags["step"] for path in Path("watched/harness").rglob("result.json")} == {2, 4}


def test_a_score_can_choose_the_best_checkpoint_and_a_failure_does_not_end_the_training(caplog):
    @harness.metric
    def broken(sample):
        raise ValueError("no")

    watched = trainer("watched", metric_for_best_model="choice/accuracy", load_best_model_at_end=True, report_to="none")
    watched.add_callback(EvaluatorCallback(watched, choice_task(), metrics=[broken]))
    watched.train()
    assert (watched.state.global_step, watched.state.best_metric in (0, 1)) == (4, True)
    assert "the evaluation at step 2 failed" in caplog.text
