"""Lists the figures that BERTScore's authors publish with their code (bert-score 0.3.13)."""

import re

from harness import ModelRef

LAYERS = {
    "albert-base-v2": 9,
    "albert-large-v2": 14,
    "albert-xlarge-v2": 13,
    "albert-xxlarge-v2": 8,
    "allenai/longformer-base-4096": 7,
    "allenai/longformer-large-4096": 14,
    "allenai/scibert_scivocab_cased": 9,
    "allenai/scibert_scivocab_uncased": 8,
    "bert-base-chinese": 8,
    "bert-base-multilingual-cased": 9,
    "bert-base-uncased": 9,
    "bert-large-uncased": 18,
    "dbmdz/bert-base-turkish-cased": 10,
    "distilbert-base-multilingual-cased": 5,
    "distilbert-base-uncased": 5,
    "distilroberta-base": 5,
    "facebook/bart-base": 6,
    "facebook/bart-large": 10,
    "facebook/bart-large-cnn": 10,
    "facebook/bart-large-mnli": 11,
    "google/mt5-base": 11,
    "google/mt5-large": 19,
    "google/mt5-small": 8,
    "microsoft/deberta-base-mnli": 9,
    "microsoft/deberta-large-mnli": 18,
    "microsoft/deberta-xlarge-mnli": 40,
    "microsoft/mpnet-base": 8,
    "roberta-base": 10,
    "roberta-large": 17,
    "roberta-large-mnli": 19,
    "t5-base": 11,
    "t5-large": 23,
    "t5-small": 6,
    "xlm-roberta-base": 9,
    "xlm-roberta-large": 17,
}
"""Maps each model to the layer that agreed best with people on WMT16."""

BASELINES = {
    ("en", "roberta-large"): (0.83150584, 0.8314941, 0.83122575),
    ("en", "roberta-base"): (0.8146725, 0.8146619, 0.814463),
    ("en", "roberta-large-mnli"): (0.6901594, 0.69018, 0.6896288),
    ("en", "distilroberta-base"): (0.84732, 0.84759504, 0.8473319),
    ("en", "bert-base-uncased"): (0.35375935, 0.3537393, 0.35219112),
    ("en", "bert-large-uncased"): (0.4278576, 0.42786714, 0.42646673),
    ("en", "distilbert-base-uncased"): (0.6666034, 0.66660464, 0.66620487),
    ("en", "bert-base-multilingual-cased"): (0.6320527, 0.6320019, 0.63146895),
    ("en", "xlm-roberta-base"): (0.81658614, 0.8165717, 0.81639785),
    ("en", "xlm-roberta-large"): (0.85291016, 0.8529066, 0.8525485),
    ("en", "microsoft/deberta-large-mnli"): (0.45358238, 0.45362508, 0.45173016),
    ("en", "microsoft/deberta-xlarge-mnli"): (0.5169066, 0.5170288, 0.5150192),
    ("en-sci", "allenai/scibert_scivocab_uncased"): (0.5335945, 0.5336341, 0.5322364),
    ("cs", "bert-base-multilingual-cased"): (0.6044539, 0.6045382, 0.604006),
    ("de", "bert-base-multilingual-cased"): (0.61532813, 0.61528224, 0.6147353),
    ("es", "bert-base-multilingual-cased"): (0.63474494, 0.6346978, 0.6342529),
    ("et", "bert-base-multilingual-cased"): (0.61113626, 0.6111767, 0.6106605),
    ("fi", "bert-base-multilingual-cased"): (0.6112424, 0.6111909, 0.6107369),
    ("fr", "bert-base-multilingual-cased"): (0.62573117, 0.62573653, 0.6252499),
    ("it", "bert-base-multilingual-cased"): (0.62051994, 0.6205607, 0.62006223),
    ("lv", "bert-base-multilingual-cased"): (0.61489826, 0.6149375, 0.614489),
    ("pt", "bert-base-multilingual-cased"): (0.6314677, 0.6314837, 0.63099706),
    ("zh", "bert-base-multilingual-cased"): (0.62840384, 0.62833464, 0.62803453),
    ("zh", "bert-base-chinese"): (0.54804957, 0.5480091, 0.54755783),
}
"""Maps a language and a model to the mean P, R and F of unrelated sentences, at that model's layer."""


def published_name(model: ModelRef) -> str:
    """Return the model's name as the tables have it, from before the hub moved the oldest models under owners."""
    text = str(model.get("name") if isinstance(model, dict) else model)
    name = text.partition(":")[2].partition(",")[0].strip()
    return re.sub(r"(?i)^(FacebookAI|google-bert|google-t5|distilbert|albert)/", "", name)
