"""Google's IFEval code, as lm-eval carries it."""

import langdetect
import nltk


def official_grader(nltk_data):
    """Return a function from a row and a reply to the strict and loose verdicts on each instruction."""
    if str(nltk_data) not in nltk.data.path:
        nltk.data.path.append(str(nltk_data))
    langdetect.DetectorFactory.seed = 0
    from lm_eval.tasks.ifeval.utils import process_results

    def verdicts(row, reply):
        found = process_results({"key": 0, "prompt": ""} | row, [reply])
        return found["inst_level_strict_acc"], found["inst_level_loose_acc"]

    return verdicts
