"""lm-eval's own task files, on rows that a test gives them."""

import sys
from importlib.resources import files
from unittest import mock

import pytest


def graded_by_openai(references, predictions, k):
    from human_eval.execution import check_correctness

    ((program,),), (tests,) = predictions, references
    problem = {"task_id": 0, "prompt": "", "test": f"{tests}\ndef check(_): pass", "entry_point": "None"}
    return {"pass@1": float(check_correctness(problem, program, 30)["passed"])}, None


def peer_task(file, splits, **changes):
    import datasets
    from lm_eval.api.task import ConfigurableTask
    from lm_eval.tasks._yaml_loader import load_yaml

    # Its code tasks download their grader on import: a wrapper round OpenAI's, which is installed.
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "evaluate", mock.Mock(load=lambda name: mock.Mock(compute=graded_by_openai)))
        config = load_yaml(files("lm_eval") / "tasks" / file)
    tables = datasets.DatasetDict({name: datasets.Dataset.from_list(rows) for name, rows in splits.items()})
    made = ConfigurableTask(config=config | {"custom_dataset": lambda **_: tables} | changes)
    made.set_fewshot_seed(1234)
    return made


def evaluate(model, task, limit):
    import lm_eval

    found = lm_eval.evaluate(
        model, {task.config.task: task}, limit, bootstrap_iters=0, log_samples=True, confirm_run_unsafe_code=True
    )
    return found["results"][task.config.task], found["samples"][task.config.task]


def every_split(rows):
    return dict.fromkeys(("train", "validation", "test"), rows)


def requests(task, limit=None):
    task.build_all_requests(limit=limit)
    return [each.arguments for each in task.instances]
