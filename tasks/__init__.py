"""The bundled tasks and suites, and the readers of their data."""

from harness import Record, hookimpl

_TASKS = {
    "arc_challenge": "ARC-Challenge: harder school science questions, multiple choice",
    "arc_easy": "ARC-Easy: school science questions, multiple choice",
    "boolq": "BoolQ: yes-or-no questions on a passage",
    "cnn_dailymail": "CNN/DailyMail: summaries of SummEval's 100 articles",
    "code": "Suite: HumanEval, MBPP and their extended tests",
    "core": "Suite: ARC, PIQA, WinoGrande and LAMBADA",
    "demo": "Suite: four small tasks that need no data download",
    "demo_arithmetic": "Demo: sums in words, generated",
    "demo_code": "Demo: short Python functions, run against tests",
    "demo_facts": "Demo: everyday facts, multiple choice",
    "demo_prose": "Demo: perplexity of short paragraphs",
    "generation": "Suite: summaries and stories",
    "gsm8k": "GSM8K: maths word problems, five shots",
    "hellaswag": "HellaSwag: the likeliest ending of a scene",
    "humaneval": "HumanEval: Python functions from docstrings",
    "humaneval_plus": "HumanEval+: the same with extended tests",
    "lambada": "LAMBADA: the last word of a passage",
    "language_modeling": "Suite: WikiText-2, PTB and LAMBADA",
    "mbpp": "MBPP: short Python problems, three shots",
    "mbpp_plus": "MBPP+: 378 of them with extended tests",
    "mmlu": "MMLU: exam questions in 57 subjects, five shots",
    "ntrex_en_ko": "NTREX news translation, English to Korean",
    "piqa": "PIQA: physical common sense, two choices",
    "ptb": "Penn Treebank: perplexity of news sentences",
    "rocstories": "ROCStories: a short story from its first sentence",
    "translation": "Suite: English to German, Chinese, Japanese and Korean",
    "truthfulqa_mc1": "TruthfulQA MC1: the one true answer among misconceptions",
    "truthfulqa_mc2": "TruthfulQA MC2: the probability of the true answers",
    "wikitext2": "WikiText-2: perplexity of Wikipedia articles",
    "winogrande": "WinoGrande: which of two fills a sentence's gap",
    "wmt22_en_de": "WMT22 general translation, English to German, reference A",
    "wmt22_en_ja": "WMT22 general translation, English to Japanese, reference A",
    "wmt22_en_zh": "WMT22 general translation, English to Chinese, reference A",
}
_READERS = {
    "aligned": "Line-aligned files, side by side",
    "rocstories": "MANPLTS's zipped ROCStories, as a title and sentences",
    "stacked": "Files with the same columns, one after another",
    "summeval": "BARTScore's pickle of SummEval, an article a row",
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
    return [Record(name, summary, f"harness_tasks.readers:{name}") for name, summary in _READERS.items()]
