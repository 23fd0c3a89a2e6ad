"""The bundled tasks and suites, and the readers of their data."""

from harness import Record, hookimpl

_TASKS = {
    "arc_easy": "ARC-Easy: school science questions, multiple choice",
    "demo": "Suite: four small tasks that need no data download",
    "demo_arithmetic": "Demo: sums in words, generated",
    "demo_code": "Demo: short Python functions, run against tests",
    "demo_facts": "Demo: everyday facts, multiple choice",
    "demo_prose": "Demo: perplexity of short paragraphs",
    "gsm8k": "GSM8K: maths word problems, five shots",
    "humaneval": "HumanEval: Python functions from docstrings",
    "lambada": "LAMBADA: the last word of a passage",
    "wikitext2": "WikiText-2: perplexity of Wikipedia articles",
    "wmt22_en_de": "WMT22 general translation, English to German, reference A",
}


@hookimpl
def harness_tasks() -> list[Record]:
    """The task `demo_code` is the file `demo/code.yaml`."""
    return [
        Record(name, summary, f"harness_tasks:{name.replace('demo_', 'demo/')}.yaml")
        for name, summary in _TASKS.items()
    ]


@hookimpl
def harness_readers() -> list[Record]:
    return [Record("aligned", "Line-aligned text files, one column each", "harness_tasks.readers:aligned")]
