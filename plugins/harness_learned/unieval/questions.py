"""Lists UniEval's questions, word for word as its checkpoints were trained on them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

Task = Literal["summary", "dialogue", "data_to_text", "fact"]


@dataclass(frozen=True)
class Question:
    text: str
    fields: Mapping[str, str]
    """Maps each of `output`, `source`, `reference` and `context` that the question shows to its label, in order."""
    by_sentence: Literal["mean", "sum"] | None = None

    def prompt(self, texts: Mapping[str, str]) -> str:
        fields = (f"{label}: {texts[role]}" for role, label in self.fields.items())
        return " </s> ".join([f"question: {self.text}", *fields]).strip()


_CONSISTENCY = Question(
    "Is this claim consistent with the document?", {"output": "claim", "source": "document"}, "mean"
)
_REPLY, _HISTORY, _FACT = {"output": "response"}, {"source": "dialogue history"}, {"context": "fact"}
QUESTIONS: dict[str, dict[str, Question]] = {
    "summary": {
        "coherence": Question(
            "Is this a coherent summary to the document?", {"output": "summary", "source": "document"}
        ),
        "consistency": _CONSISTENCY,
        "fluency": Question("Is this a fluent paragraph?", {"output": "paragraph"}, "mean"),
        "relevance": Question(
            "Is this summary relevant to the reference?", {"output": "summary", "reference": "reference"}
        ),
    },
    "dialogue": {
        "naturalness": Question("Is this a natural response in the dialogue?", _REPLY),
        "coherence": Question("Is this a coherent response given the dialogue history?", _REPLY | _HISTORY),
        "engagingness": Question(
            "Is this an engaging and informative response according to the dialogue history and fact?",
            _REPLY | _HISTORY | _FACT,
            "sum",
        ),
        "groundedness": Question("Is this response consistent with knowledge in the fact?", _REPLY | _FACT),
        "understandability": Question("Is this an understandable response in the dialogue?", _REPLY),
    },
    "data_to_text": {
        "naturalness": Question("Is this a fluent utterance?", {"output": "utterance"}),
        "informativeness": Question(
            "Is this sentence informative according to the reference?", {"output": "sentence", "reference": "reference"}
        ),
    },
    "fact": {"consistency": _CONSISTENCY},
}
FAITHFULNESS = Question(_CONSISTENCY.text, {"output": "claim", "context": "document"}, "mean")
"""This asks of the context what consistency asks of the source. No task has it by default."""
ANSWERS = ("Yes", "No")
WINDOW = 1024
