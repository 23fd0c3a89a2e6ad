"""Drives lm-eval, in the child process.

lm-eval loads its tasks, builds every request, asks the model, and then grades every task. Here the same steps run in
the same order, and so draw the same random numbers, but one task at a time: `simple_evaluate` is stopped when it
first asks the model, and `evaluate` later takes it from there with the answers. Even reading a task's `task_name` or
`eval_docs` draws random numbers, so each call that lm-eval would not have made has its draws undone.
"""

import contextlib
import functools
import json
import os
import random
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NoReturn

import lm_eval
import numpy as np
from lm_eval import utils
from lm_eval.api.model import LM
from lm_eval.api.task import ConfigurableTask
from lm_eval.defaults import DEFAULT_OTHER_SEED, DEFAULT_RANDOM_SEED
from lm_eval.tasks import TaskManager, _factory
from lm_eval.tasks._index import Entry, Kind
from lm_eval.tasks._yaml_loader import load_yaml

from harness import InputError
from harness_lm_eval.catalogue import SERIES, Catalogue
from harness_lm_eval.environment import (
    explain,
    random_state,
    read_data_from,
    restore_random_state,
    same_random_state,
    seed_torch,
    warnings_logged,
)
from harness_lm_eval.messages import CHAT, Document, Grades, Leaf, score_name
from harness_lm_eval.records import definition_hash, document_of, grades_of, group_of
from harness_lm_eval.settings import Settings, generation_request

_MOST_WARNINGS = 3


class _AskedError(Exception):
    """lm-eval has built its requests."""


class _StandIn(LM):  # type: ignore[misc]
    """Gives the answers that it holds, and otherwise stops the evaluation."""

    tokenizer_name = "harness"

    def __init__(self, answers: Mapping[int, Iterator[Any]] | None = None) -> None:
        super().__init__()
        self._answers = answers

    def _answer(self, requests: Sequence[Any]) -> list[Any]:
        if self._answers is None:
            raise _AskedError
        answers = [next(self._answers[id(request)]) for request in requests]
        return [tuple(each) if isinstance(each, list) else each for each in answers]

    loglikelihood = loglikelihood_rolling = generate_until = _answer

    def apply_chat_template(self, chat_history: list[dict[str, str]], add_generation_prompt: bool = True) -> str:
        return CHAT + json.dumps(chat_history)


class _Unloaded(ConfigurableTask):  # type: ignore[misc]
    """Keeps the place of a task that could not be loaded, so that the rest of its group can be."""

    def __init__(self, name: str, error: str) -> None:
        self._name, self.error = name, error

    @property
    def task_name(self) -> str:
        return self._name


class Bridge:
    """Its public methods are what the parent may ask for."""

    def __init__(self) -> None:
        self._tasks: dict[str, Any] = {}
        self._unbuilt: list[str] = []
        # lm-eval compiles a template anew for every document and shot.
        utils.env.from_string = functools.cache(utils.env.from_string)

    def load(self, names: list[str], catalogue: Catalogue, settings: dict[str, Any]) -> dict[str, Any]:
        self._settings = Settings(**settings)
        if self._settings.allows_code:
            os.environ["HF_ALLOW_CODE_EVAL"] = "1"
        manager = self._manager_of(catalogue)
        random.seed(DEFAULT_RANDOM_SEED)
        np.random.seed(DEFAULT_OTHER_SEED)
        if self._settings.data_folder:
            read_data_from(Path(self._settings.data_folder))
        loaded = manager.load(names)
        self._tasks, self._unbuilt = loaded["tasks"], list(loaded["tasks"])
        with same_random_state():
            leaves = [self._leaf(name, task) for name, task in self._tasks.items()]
            return {"leaves": leaves, "groups": list(map(group_of, loaded["groups"].values()))}

    def _manager_of(self, catalogue: Catalogue) -> Any:
        manager = TaskManager(include_defaults=False, metadata=self._settings.metadata)
        for name, entry in catalogue.items():
            path = Path(entry["path"]) if entry["path"] else None
            manager.task_index[name] = Entry(name, Kind[entry["kind"].upper()], path, tags=set(entry["members"]))
        build = manager._factory._build_task

        def build_or_note(entry: Any, overrides: dict[str, Any] | None) -> Any:
            # Importing a task that runs a model's code already runs some, so it is checked while it is only text.
            config = load_yaml(entry.yaml_path, resolve_func=False) | (overrides or {})
            self._check(entry.name, config)
            try:
                load_yaml(entry.yaml_path)
                seed_torch()
                return build(entry, overrides)
            except (Exception, SystemExit) as error:
                return _Unloaded(entry.name, explain(error, config.get("dataset_path")))

        def make_or_note(config: dict[str, Any]) -> Any:
            """A task that is written out inside a group's file comes only this way."""
            try:
                return ConfigurableTask(config=config)
            except (Exception, SystemExit) as error:
                return _Unloaded(config["task"], explain(error, config.get("dataset_path")))

        manager._factory._build_task, _factory.ConfigurableTask = build_or_note, make_or_note
        return manager

    def _check(self, name: str, config: Mapping[str, Any]) -> None:
        """Refuse a task that cannot run here as its authors meant."""

        def refuse(reason: str) -> NoReturn:
            raise InputError(f"lm-eval:{name}: {reason}")

        if config.get("doc_to_image") or config.get("doc_to_audio") or "MultiModal" in str(config.get("class")):
            refuse("it shows the model images or sound, and the harness sends only text.")
        if config.get("unsafe_code") and not self._settings.allows_code:
            refuse(
                "it runs the model's code with no sandbox. The bundled code tasks, such as `humaneval` and `mbpp`, "
                "have one. To run this task anyway, pass --allow uncontained-code."
            )
        output_type = config.get("output_type", "generate_until")
        if output_type == "multiple_choice" and self._settings.is_by_letter:
            refuse("lm-eval decides how its tasks are answered. Leave out --answer-by, or use a generative variant.")
        try:
            if output_type == "generate_until":
                generation_request((config.get("generation_kwargs") or {}) | self._settings.generation)
        except InputError as error:
            refuse(str(error))

    def _leaf(self, name: str, task: Any) -> Leaf:
        if isinstance(task, _Unloaded):
            return Leaf(name=name, error=task.error)
        config, settings = vars(task.config), self._settings
        self._check(name, config)
        own_shots = config["num_fewshot"]
        spec: dict[str, Any] = {
            "lm_eval": SERIES,
            "lm_eval_task_version": str(task.VERSION),
            "definition": definition_hash(task),
            # lm-eval gives no shots to a task that asks for 0, whatever the user says.
            "fewshot": {"count": (own_shots or 0) if settings.shots is None or own_shots == 0 else settings.shots},
        }
        if task.OUTPUT_TYPE == "generate_until":
            request = generation_request((config["generation_kwargs"] or {}) | settings.generation)
            keys = ["max_tokens", "stop", "temperature", *(("top_p", "top_k") if request.temperature else ())]
            spec["generation"] = {key: getattr(request, key) for key in keys} | {"samples": config["repeats"]}
            spec["generation"] |= {"seed": settings.generation_seed} if request.temperature else {}
        if settings.metadata:
            spec["metadata"] = settings.metadata
        filters = [each.name for each in getattr(task, "_filters", ())] or ["none"]
        scores = [score_name(metric, each) for each in filters for metric in task.aggregation()]
        return Leaf(name=name, output_type=task.OUTPUT_TYPE, size=len(task.eval_docs), scores=scores, spec=spec)

    def build(self, name: str, ids: list[int], is_chat: bool, skipped: list[str]) -> list[Document]:
        """Build a task's requests, and keep those of some documents. The others are built for their random draws."""
        task = self._tasks[name]
        with same_random_state():
            # Only the first documents make a limit. A subset has the prompts of a whole run.
            limit = len(ids) if ids[-1] + 1 == len(ids) < len(task.eval_docs) else None
        # When one task of a group is reproduced, those before it still draw their random numbers.
        while (earlier := self._unbuilt.pop(0)) != name:
            if earlier not in skipped and not isinstance(self._tasks[earlier], _Unloaded):
                with contextlib.suppress(Exception):
                    self._build(earlier, limit, is_chat)
        self._build(name, limit, is_chat)
        instances = _by_document(task.instances)
        with same_random_state():
            return [document_of(task, number, instances[number]) for number in ids]

    def _build(self, name: str, limit: int | None, is_chat: bool) -> None:
        settings, loaded = self._settings, {"tasks": {name: self._tasks[name]}, "groups": {}}
        with contextlib.suppress(_AskedError):
            lm_eval.simple_evaluate(
                model=_StandIn(),
                tasks=[name],
                task_manager=SimpleNamespace(load=lambda _: loaded, task_index={}),
                limit=limit,
                num_fewshot=settings.shots,
                gen_kwargs=settings.generation or None,
                system_instruction=settings.system,
                apply_chat_template=is_chat,
                fewshot_as_multiturn=is_chat and settings.shots_as_turns,
                fewshot_random_seed=settings.shots_seed,
                confirm_run_unsafe_code=settings.allows_code,
                **dict.fromkeys(("random_seed", "numpy_random_seed", "torch_random_seed")),
            )

    def grade(self, name: str, ids: list[int], answers: list[list[list[Any]]]) -> Grades:
        """Filter and score some documents. ``answers`` holds, for each of a document's requests, its repeats."""
        task, wanted = self._tasks.pop(name), set(ids)
        instances = _by_document(task.instances)
        pairs = [pair for n, own in zip(ids, answers, strict=True) for pair in zip(instances[n], own, strict=True)]
        documents, states = task.doc_iterator, [random_state()]

        def answered_documents(**arguments: Any) -> Iterator[tuple[int, Any]]:
            for number, doc in documents(**arguments):
                os.write(2, b"\r")  # The parent takes any output as a sign of life.
                if number in wanted:
                    yield number, doc
            states.append(random_state())

        # lm-eval knows no missing answer, so a document that has one is left out.
        task._instances, task.doc_iterator = [instance for instance, _ in pairs], answered_documents
        task.build_all_requests = lambda **_: None
        if langdetect := sys.modules.get("langdetect"):
            langdetect.DetectorFactory.seed = 0  # Unseeded, IFEval's verdict on a short reply changes from run to run.
        with warnings_logged() as warnings:
            found = lm_eval.evaluate(
                lm=_StandIn({id(instance): iter(own) for instance, own in pairs}),
                task_dict={"tasks": {name: task}, "groups": {}},
                limit=ids[-1] + 1,
                bootstrap_iters=0,
                log_samples=True,
                confirm_run_unsafe_code=self._settings.allows_code,
            )
        restore_random_state(*states[-1])  # lm-eval grades the next task's documents before it aggregates anything.
        return grades_of(task, found["results"][name], found["samples"][name], warnings[:_MOST_WARNINGS])


def _by_document(instances: Sequence[Any]) -> dict[int, list[Any]]:
    found = defaultdict(list)
    for instance in instances:
        found[instance.doc_id].append(instance)
    return found
