"""Every name in lm-eval's catalogue, checked from its files alone: importing a task can use the network."""

import __future__

import ast
import contextlib
import functools
import random
import warnings
from collections import Counter
from importlib.resources import files
from pathlib import Path

from harness import InputError
from harness_lm_eval import aggregations, catalogue
from harness_lm_eval.settings import generation_request
from support.lm_eval_peer import task_manager

FOLDER = Path(str(files("lm_eval") / "tasks"))
MANUAL = (Path(__file__).parents[2] / "docs/lm-eval.md").read_text()
ours = functools.cache(lambda: catalogue.below(FOLDER))


def tasks():
    """Return each task's entry in lm-eval's own index, whose `cfg` has what the file includes."""
    return {name: each for name, each in task_manager().task_index.items() if each.kind.name in ("TASK", "PY_TASK")}


def test_every_name_resolves_as_in_lm_evals_own_index():
    theirs = task_manager().task_index
    assert len(theirs) > 14_000
    assert {name: (each["kind"], each["path"]) for name, each in ours().items()} == {
        name: (each.kind.name.lower().removeprefix("py_"), each.yaml_path and str(each.yaml_path))
        for name, each in theirs.items()
    }
    tags = [name for name, each in ours().items() if each["kind"] == "tag"]
    assert {name: set(ours()[name]["members"]) for name in tags} == {name: theirs[name].tags for name in tags}


def test_every_generation_setting_maps_or_is_refused():
    from lm_eval.models.utils import normalize_gen_kwargs

    refused = Counter()
    for name, entry in tasks().items():
        if settings := entry.cfg.get("generation_kwargs"):
            try:
                request = generation_request(settings)
            except InputError as error:
                refused[str(error).partition(". ")[0]] += 1
                continue
            theirs = normalize_gen_kwargs(dict(settings), 256)
            assert request.max_tokens == theirs["max_gen_toks"], name
            assert request.stop == tuple(filter(None, theirs["until"])), name
            assert request.temperature == (theirs["temperature"] if theirs["do_sample"] else 0), name
    assert list(refused) == ["it asks for beam search (num_beams: 10), which no adapter does"]


SAFE_IMPORTS = {
    "collections",
    "itertools",
    "lm_eval",
    "math",
    "numpy",
    "re",
    "sacrebleu",
    "sklearn",
    "string",
    "typing",
}


@functools.cache
def functions_in(file):
    """Return a module's functions, with no statement of it run but the imports of common libraries."""

    def is_safe(node):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None) or node.names[0].name
            return module.partition(".")[0] in SAFE_IMPORTS and not module.startswith("lm_eval.tasks")
        return isinstance(node, ast.FunctionDef) and not node.decorator_list

    body, names = list(filter(is_safe, ast.parse(file.read_text()).body)), {}
    exec(compile(ast.Module(body, []), file, "exec", __future__.annotations.compiler_flag), names)
    return names


def possible_items():
    """Yield a list of documents' values in each shape that an aggregation may take."""
    rng = random.Random(0)
    texts = [" ".join(rng.choices(["the", "cat", "sat", "on", "a", "mat"], k=9)) for _ in range(60)]
    yield [rng.random() for _ in range(30)]
    yield [(rng.randrange(3), rng.randrange(3)) for _ in range(30)]
    yield [(rng.randrange(2), rng.randrange(2)) for _ in range(30)]
    yield [(rng.random(), 1 + rng.randrange(2)) for _ in range(30)]
    yield [(rng.randrange(2), [share := rng.random(), 1 - share]) for _ in range(30)]
    yield [[rng.random() < 0.5 for _ in range(1 + rng.randrange(3))] for _ in range(30)]
    yield list(zip(texts[:30], texts[30:], strict=True))
    yield [(rng.choices("NV", k=4), [rng.choices("NV", k=4)]) for _ in range(30)]


@functools.cache
def has_rows(function):
    """Return whether our rows give this very function's value, on values of some shape."""
    for items in possible_items():
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            value = float(function(items))
            if value and not aggregations.graded("score", function, items, value)["note"]:
                return True
    return False


def aggregations_of(entry):
    """Yield each function that a task aggregates with, or None for one whose name we do not know."""
    from lm_eval.api import metrics, registry

    if entry.kind.name == "PY_TASK":
        yield None
    for metric in entry.cfg.get("metric_list") or ():
        module, _, name = (metric.get("aggregation") or "").rpartition(".")
        if module:
            is_known = aggregations.row_form(name, module)
            yield is_known and functions_in(Path(f"{module}.py").resolve()).get(name)
        elif name:
            yield registry.get_aggregation(name)
        elif metric["metric"] in registry.metric_agg_registry:
            yield registry.get_metric_aggregation(metric["metric"])
        else:
            yield metrics.mean


def test_every_aggregation_has_a_row_form_or_is_listed():
    without = [
        entry for entry in tasks().values() if not all(each and has_rows(each) for each in aggregations_of(entry))
    ]
    families = Counter(entry.yaml_path.relative_to(FOLDER).parts[0] for entry in without)
    assert len(without) / len(tasks()) < 0.05
    assert [family for family in families if f"`{family}`" not in MANUAL] == []
