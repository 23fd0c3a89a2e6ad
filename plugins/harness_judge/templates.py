"""The judge's prompt from a file: a text with placeholders, or FastChat's `judge_prompts.jsonl`."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness import InputError, Prompt, Sample, read_rows
from harness_judge.prompts import input_of

_PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}|\{([^\W\d]\w*)\}")
_JINJA = re.compile(r"\{%|\{\{ *[^\W\d]\w* *[|.\[(]")
_MOST_BYTES = 2**20


@dataclass(frozen=True)
class _Text:
    user: str
    system: str = ""

    @property
    def names(self) -> set[str]:
        return {found[1] or found[2] for found in _PLACEHOLDER.finditer(self.user)}

    def filled(self, values: Mapping[str, object]) -> Prompt:
        """Fill in every placeholder in one pass, so that braces in a value stay text."""
        return Prompt(
            _PLACEHOLDER.sub(lambda found: _as_text(values[found[1] or found[2]]), self.user), system=self.system
        )


class Template:
    """A file's prompts. FastChat's file has one for each turn, with a reference answer and without."""

    def __init__(self, path: Path) -> None:
        self._path, self._is_fastchat = path, path.suffix.lower() == ".jsonl"
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: a template may have up to {_MOST_BYTES >> 20} MiB.")
        self._texts = _fastchat_texts(path) if self._is_fastchat else {"": _plain_text(path)}

    @property
    def digest(self) -> str:
        wording = {name: [text.system, text.user] for name, text in sorted(self._texts.items())}
        return hashlib.sha256(json.dumps(wording).encode()).hexdigest()[:12]

    def check(self, sample: Sample) -> None:
        """Refuse a placeholder that nothing will fill, as far as that is known before the model has replied."""
        if self._is_fastchat:
            return
        names = self._texts[""].names
        self._require({name for name in names if not re.fullmatch(r"(?:question|answer)_\d+", name)}, sample)
        if not any(re.fullmatch(r"output|answer(?:_\d+)?", name) and _is_the_reply(name, sample) for name in names):
            raise InputError(f"{self._path}: the judge would not see the reply. Put {{{{ output }}}} in the template.")

    def prompt(self, sample: Sample) -> Prompt:
        text = self._fastchat_text(sample) if self._is_fastchat else self._texts[""]
        return text.filled(self._require(text.names, sample))

    def _fastchat_text(self, sample: Sample) -> _Text:
        turns = len(_said_by("assistant", sample)) or 1
        name = f"single{'-math' if self._value('ref_answer_1', sample) else ''}-v1{'-multi-turn' if turns > 1 else ''}"
        if turns > 2 or name not in self._texts:
            raise InputError(f"{self._path} has no prompt for turn {turns} of sample {sample.id!r}, such as {name}.")
        return self._texts[name]

    def _require(self, names: set[str], sample: Sample) -> dict[str, object]:
        values = {name: self._value(name, sample) for name in sorted(names)}
        if unknown := [name for name, value in values.items() if value is None]:
            raise InputError(
                f"{self._path}: sample {sample.id!r} has nothing for the placeholder {unknown[0]!r}. A placeholder is "
                "output, input, context, reference, or a column of the data."
            )
        return values

    def _value(self, name: str, sample: Sample) -> object:
        """A column of the data wins over FastChat's names, except in FastChat's own file."""
        output, questions = "".join(sample.outputs[:1]), _said_by("user", sample) or [input_of(sample)]
        ours = {
            "output": output,
            "input": input_of(sample) or None,
            "context": sample.context,
            "reference": "\n\n".join(sample.references) or None,
        }
        if name in ours:
            return ours[name]
        fastchats = {"question": questions[-1] or None, "answer": output}
        for key, texts in {"question": questions, "answer": [*_said_by("assistant", sample)[:-1], output]}.items():
            fastchats |= {f"{key}_{number}": text for number, text in enumerate(texts, 1)}
        if name in fastchats and (self._is_fastchat or name not in sample.row):
            return fastchats[name]
        return sample.row.get(name)


def _is_the_reply(name: str, sample: Sample) -> bool:
    return name == "output" or name not in sample.row


def _said_by(role: str, sample: Sample) -> list[str]:
    return [turn["content"] for transcript in sample.transcripts[:1] for turn in transcript if turn["role"] == role]


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _plain_text(path: Path) -> _Text:
    try:
        text = path.read_text(encoding="utf-8-sig").removesuffix("\n")
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as UTF-8 text: {error}") from None
    if found := _JINJA.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise InputError(f"{path}:{line}: a judge's template takes only plain names, such as {{{{ output }}}}.")
    return _Text(text)


def _fastchat_texts(path: Path) -> dict[str, _Text]:
    texts = {
        str(row.get("name")): _Text(str(row["prompt_template"]), str(row.get("system_prompt") or ""))
        for row in read_rows(path)
        if row.get("type") == "single" and row.get("prompt_template")
    }
    if "single-v1" not in texts:
        raise InputError(f"{path}: FastChat's judge prompts have one named single-v1. Give any other as a text file.")
    return texts
