"""lm-eval's own run of a task, beside ours of `lm-eval:NAME`, with a model that answers by a hash of the request."""

import functools
import hashlib
import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from importlib.resources import files
from pathlib import Path

import pytest

import harness
from harness import Identity, Likelihood, Model, Options
from support.files import jsonl, write

PROSE = [
    " The answer is (A).",
    " So the answer is True.\n\nQuestion: and then?",
    " We get 18, and so\n#### 18",
    " no commas here. *One* [two] <<Title>>\nP.S. three",
    "\n\nQ: nothing",
]
"""Replies that filters and stop strings each make something different of."""


def _hash(*texts):
    return int(hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12], 16)


def likelihood_of(context, text):
    number = _hash(context, text)
    return -(1 + number % 10_000) / 10_000 * (1 + len(text)) / 3, number % 3 == 0


@functools.cache
def task_manager():
    from lm_eval.tasks import TaskManager

    return TaskManager()


def quiet_datasets(monkeypatch):
    """Keep `datasets` off the network and out of the user's cache, here and in the child.

    Each side has its own cache. A shared one would hand the child the shuffles that lm-eval made here.
    """
    import datasets

    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", Path("datasets").absolute())
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(Path("child-datasets").absolute()))
    monkeypatch.setenv("HF_DATASETS_OFFLINE", "1")


def peer_run(model, name, manager=None, **arguments):
    import lm_eval

    arguments = {"task_manager": manager or task_manager(), "bootstrap_iters": 0, "log_samples": True} | arguments
    return lm_eval.simple_evaluate(model=model, tasks=[name], **arguments)


def fresh_peer_run(name, family, limit):
    """Run lm-eval in a new process, and return its results, requests and replies.

    Imports that follow its seeding draw random numbers, so only a new process draws those that its command does.
    """
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "HF_DATASETS_CACHE": "datasets"}
    command = [sys.executable, "-m", __name__, name, family, str(limit)]
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return pickle.loads(Path("peer.pickle").read_bytes())


def _main(name, family, limit):
    import langdetect
    from lm_eval.tasks import TaskManager

    manager = TaskManager(include_path=str(files("lm_eval") / "tasks" / family), include_defaults=False)
    langdetect.DetectorFactory.seed = 0
    model = their_model()
    found = peer_run(model, name, manager, limit=int(limit))
    kept = {"results": found["results"], "samples": list(found["samples"])}
    Path("peer.pickle").write_bytes(pickle.dumps((kept, model.asked, model.replies)))


def their_model(right=None):
    """``right`` gives the right reply to a document, which the model then writes for about half of them."""
    from lm_eval.api.model import LM

    class Hashing(LM):
        tokenizer_name = "hashing"

        def __init__(self):
            super().__init__()
            self.asked, self.replies = set(), {}

        def loglikelihood(self, requests):
            self.asked |= {each.args for each in requests}
            return [likelihood_of(*each.args) for each in requests]

        def loglikelihood_rolling(self, requests):
            self.asked |= {("", *each.args) for each in requests}
            return [likelihood_of("", *each.args)[0] for each in requests]

        def generate_until(self, requests):
            return [self._reply(each.doc, *each.args) for each in requests]

        def _reply(self, doc, context, settings):
            stops = tuple(settings.get("until", ()))
            self.asked.add((context, stops, settings.get("max_gen_toks", 256)))
            number = _hash(context)
            reply = right(doc) if right and number % 2 else PROSE[number // 2 % len(PROSE)]
            self.replies[context] = reply
            for stop in stops:
                reply = reply.split(stop)[0]
            return reply

        def apply_chat_template(self, chat_history, add_generation_prompt=True):
            assert add_generation_prompt == (chat_history[-1]["role"] != "assistant")
            return json.dumps(chat_history)

    return Hashing()


class OurModel(Model):
    """It scores by the same hash, and knows a reply only to the very prompts that lm-eval's model was given."""

    supports = ("open_turn",)

    def __init__(self, replies, is_chat=False):
        super().__init__("hashing", Options())
        self.replies, self.is_chat, self.asked = replies, is_chat, set()

    def identify(self, resources):
        return Identity({"name": self.name}, prompt_format="chat" if self.is_chat else "plain")

    def _context(self, prompt):
        return json.dumps(prompt.messages()) if prompt.conversation else prompt.plain()

    def loglikelihood(self, requests):
        pairs = [(self._context(each.prompt), each.delimiter + each.text) for each in requests]
        self.asked |= set(pairs)
        answers = [likelihood_of(*pair) for pair in pairs]
        yield {index: Likelihood((total,), greedy) for index, (total, greedy) in enumerate(answers)}

    def generate(self, requests):
        contexts = [self._context(each.prompt) for each in requests]
        self.asked |= {(text, each.stop, each.max_tokens) for text, each in zip(contexts, requests, strict=True)}
        yield {index: harness.Generation(self.replies[text]) for index, text in enumerate(contexts)}


def their_scores(found, task):
    """Return the scores of a task or a group under our names."""
    pairs = [(*key.split(","), value) for key, value in found["results"][task].items() if "," in key]
    return {
        metric + ("" if filter_name == "none" else f".{filter_name}"): value
        for metric, filter_name, value in pairs
        if not metric.endswith("_stderr")
    }


def assert_same_scores(results, found, tolerance=1e-9):
    assert Counter(each.task.name for each in results) == Counter(f"lm-eval:{name}" for name in found["samples"])
    for result in results:
        ours = {name: score.value for name, score in result.scores.items()}
        assert ours == pytest.approx(their_scores(found, result.task.name.partition(":")[2]), rel=tolerance)


QUESTIONS = [{"question": f"What is {n} + {n}?", "answer": str(2 * n), "wrong": str(2 * n + 1)} for n in range(8)]


def own_task(name="sums", rows=QUESTIONS, folder="mine", more="", **keys):
    """Write a user's task in lm-eval's format. A value that starts with `!function` is written as that tag."""
    data = str(Path(jsonl(f"{folder}/{name}.jsonl", rows)).absolute())
    config = {
        "task": name,
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": data}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "Q: {{question}}\nA:",
        "doc_to_target": "{{answer}}",
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    } | keys
    lines = [
        f"{key}: {value if str(value).startswith('!function') else json.dumps(value)}\n"
        for key, value in config.items()
        if value is not None
    ]
    return write(f"{folder}/{name}.yaml", "".join(lines) + more)


def own_choice_task(name="picks", **keys):
    choice = {"output_type": "multiple_choice", "doc_to_choice": "{{[answer, wrong]}}", "doc_to_target": 0}
    return own_task(name, **choice | {"metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}]} | keys)


if __name__ == "__main__":
    _main(*sys.argv[1:])
