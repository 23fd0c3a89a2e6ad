"""Registers the bundled tasks, suites and sets of human judgements, and the readers of their data."""

from harness import Record, hookimpl

# Each has its number of samples, which a suite takes from its tasks, and its summary.
_TASKS = {
    "aime24": (30, "AIME 2024: 30 competition problems in mathematics"),
    "aime25": (30, "AIME 2025: 30 competition problems in mathematics"),
    "arc_challenge": (1172, "ARC-Challenge: harder school science questions, multiple choice"),
    "arc_challenge_ai2": (1172, "ARC-Challenge from its makers' own set on the hub"),
    "arc_easy": (2376, "ARC-Easy: school science questions, multiple choice"),
    "arc_easy_ai2": (2376, "ARC-Easy from its makers' own set on the hub"),
    "bbh": (6511, "BIG-Bench Hard: 27 kinds of reasoning, by chain of thought"),
    "bfcl": (1554, "BFCL: function calls in a single turn"),
    "boolq": (3270, "BoolQ: yes-or-no questions on a passage"),
    "chat": (None, "Suite: a chat model's card, with no judge"),
    "cnn_dailymail": (100, "CNN/DailyMail: summaries of SummEval's 100 articles"),
    "code": (None, "Suite: HumanEval, MBPP and their extended tests"),
    "core": (None, "Suite: ARC, PIQA, WinoGrande and LAMBADA"),
    "cruxeval_input": (800, "CRUXEval: an input on which a Python function gives an output"),
    "cruxeval_output": (800, "CRUXEval: what a Python function returns"),
    "demo": (None, "Suite: four small tasks that need no data download"),
    "demo_arithmetic": (16, "Demo: sums in words, generated"),
    "demo_code": (10, "Demo: short Python functions, run against tests"),
    "demo_facts": (24, "Demo: everyday facts, multiple choice"),
    "demo_prose": (12, "Demo: perplexity of short paragraphs"),
    "generation": (None, "Suite: summaries and stories"),
    "gpqa_diamond": (198, "GPQA Diamond: graduate science questions, gated"),
    "gsm8k": (1319, "GSM8K: maths word problems, five shots"),
    "hellaswag": (10042, "HellaSwag: the likeliest ending of a scene"),
    "humaneval": (164, "HumanEval: Python functions from docstrings"),
    "humaneval_cpp": (164, "HumanEval-X: the same problems in C++"),
    "humaneval_java": (164, "HumanEval-X: the same problems in Java"),
    "humaneval_js": (164, "HumanEval-X: the same problems in JavaScript"),
    "humaneval_plus": (164, "HumanEval+: the same with extended tests"),
    "ifeval": (541, "IFEval: instructions that a program can verify"),
    "kobest": (None, "Suite: five Korean choice tasks"),
    "kobest_boolq": (1404, "KoBEST BoolQ: yes-or-no questions on a passage"),
    "kobest_copa": (1000, "KoBEST COPA: the likelier cause or effect"),
    "kobest_hellaswag": (500, "KoBEST HellaSwag: the likeliest next sentence"),
    "kobest_sentineg": (397, "KoBEST SentiNeg: sentiment under negation"),
    "kobest_wic": (1260, "KoBEST WiC: a word in two contexts"),
    "komt_bench": (80, "KoMT-Bench: MT-Bench in Korean, rated by a judge"),
    "lambada": (5153, "LAMBADA: the last word of a passage"),
    "language_modeling": (None, "Suite: WikiText-2, PTB and LAMBADA"),
    "livecodebench": (1055, "LiveCodeBench: dated contest problems in Python"),
    "math500": (500, "MATH-500: competition mathematics"),
    "mbpp": (500, "MBPP: short Python problems, three shots"),
    "mbpp_plus": (378, "MBPP+: 378 of them with extended tests"),
    "mmlu": (14042, "MMLU: exam questions in 57 subjects, five shots"),
    "mmlu_pro": (12032, "MMLU-Pro: ten-choice exam questions, by chain of thought"),
    "mt_bench": (80, "MT-Bench: two-turn conversations, rated by a judge"),
    "ntrex_en_ko": (1997, "NTREX news translation, English to Korean"),
    "piqa": (1838, "PIQA: physical common sense, two choices"),
    "ptb": (3761, "Penn Treebank: perplexity of news sentences"),
    "reasoning": (None, "Suite: a reasoning model's card, with room to think"),
    "rocstories": (2944, "ROCStories: a short story from its first sentence"),
    "spider": (1034, "Spider: questions to SQL, on databases that you download"),
    "stories": (None, "Suite: short and long stories, scored without references"),
    "stories_long": (96, "Stories for 96 writing prompts, by UNION, MANPLTS and StoryER"),
    "stories_short": (500, "500 short stories from their first sentence, by the same"),
    "translation": (None, "Suite: English to German, Chinese, Japanese and Korean"),
    "truthfulqa_mc1": (817, "TruthfulQA MC1: the one true answer among misconceptions"),
    "truthfulqa_mc2": (817, "TruthfulQA MC2: the probability of the true answers"),
    "wikitext2": (62, "WikiText-2: perplexity of Wikipedia articles"),
    "winogrande": (1267, "WinoGrande: which of two fills a sentence's gap"),
    "wmt22_en_de": (2037, "WMT22 general translation, English to German, reference A"),
    "wmt22_en_ja": (2037, "WMT22 general translation, English to Japanese, reference A"),
    "wmt22_en_zh": (2037, "WMT22 general translation, English to Chinese, reference A"),
}
_SETS = {
    "hanna": "Long stories, six aspects",
    "klue_sts": "Korean sentence pairs, similarity",
    "llmbar": "Answers, of which one follows the instruction",
    "llmbar_adversarial": "The same, where the wrong answer looks better",
    "manplts_roc": "Five-sentence stories, plausibility",
    "manplts_wp": "Long stories, plausibility",
    "mt_bench_pairs": "Chat answers, people's majority votes",
    "openmeva_roc": "Five-sentence stories, overall quality",
    "openmeva_wp": "Long stories, overall quality",
    "qags_cnndm": "CNN/DailyMail summaries, factual consistency",
    "qags_xsum": "XSum summaries, factual consistency",
    "realsumm": "News summaries, pyramid recall",
    "sfhot": "Data-to-text on hotels, three aspects",
    "sfres": "Data-to-text on restaurants, three aspects",
    "storyer_scary": "Scary stories, readers' preference",
    "storyer_wp": "WritingPrompts stories, readers' preference",
    "summeval": "News summaries, four aspects rated by experts",
    "topical_chat": "Dialogue replies, six aspects",
    "union_roc": "Five-sentence stories, reasonable or not",
    "union_wp": "Long stories, reasonable or not",
    "wmt19_kk_en": "Translations from Kazakh, better and worse pairs",
    "wmt21_ted_en_de": "TED translations, English to German, MQM",
    "wmt21_ted_zh_en": "TED translations, Chinese to English, MQM",
    "yelp": "Style transfer, content preservation",
}
_RATED_READERS = {
    "hanna": "HANNA's scores and stories",
    "manplts_stories": "MANPLTS's crowd ratings and predictions",
    "openmeva": "OpenMEVA's rated stories",
    "pickled_rows": "A pickle of plain values",
    "rated_summaries": "BARTScore's pickles of rated summaries, a summary a row",
    "ted_mqm": "MQM's error table and segment scores",
    "union_stories": "UNION's rated stories, references and scores",
}
_STORY_READERS = {
    "manplts_negatives": "MANPLTS's zipped stories, each with its negatives",
    "storyer_comments": "StoryER's commented stories, a comment a row",
    "zipped_lines": "The lines of a zipped text file",
}
_CHAT_READERS = {
    "bbh": "BIG-Bench Hard's questions and worked examples",
    "bfcl": "BFCL's questions and possible answers",
    "mt_bench": "FastChat's questions and reference answers",
}
_CODE_READERS = {"livecodebench": "LiveCodeBench's problems, with their tests unpacked into files"}
_READERS = {
    "aligned": "Line-aligned files, side by side",
    "olmo_requests": "The questions in a file of AI2's stored evaluation requests",
    "rocstories": "MANPLTS's zipped ROCStories, as a title and sentences",
    "stacked": "Files with the same columns, one after another",
    "summeval": "BARTScore's pickle of SummEval, an article a row",
}


@hookimpl
def harness_tasks() -> list[Record]:
    """Return a record for each task and suite. A name such as `demo_code` stands for the file `demo/code.yaml`."""
    return [
        Record(name, summary, f"harness_tasks:{name.replace('demo_', 'demo/')}.yaml", size)
        for name, (size, summary) in _TASKS.items()
    ]


@hookimpl
def harness_readers() -> list[Record]:
    modules = {
        "readers": _READERS,
        "chat_readers": _CHAT_READERS,
        "code_readers": _CODE_READERS,
        "rated_readers": _RATED_READERS,
        "story_readers": _STORY_READERS,
    }
    return [
        Record(name, summary, f"harness_tasks.{module}:{name}")
        for module, readers in modules.items()
        for name, summary in readers.items()
    ]


@hookimpl
def harness_sets() -> list[Record]:
    return [Record(name, summary, f"harness_tasks:sets/{name}.yaml") for name, summary in _SETS.items()]
