"""A choice task's question: shuffled, and asked so that a letter answers it."""

import re
import string
from dataclasses import dataclass
from typing import Self

from harness.api.errors import InputError
from harness.digest import digest

LETTERS = string.ascii_uppercase
_CUE = re.compile(
    r"(?i)\n{1,3} *(?:#+ )?"
    r"(?:a|(?:the )?(?:correct )?answer(?: is)?|response|solution|답변?|정답|答案|答え) ?[:：] *\Z"
)
"""A last line that only calls for the answer, and would otherwise stand between the question and its choices."""
_LABELS = ("\n{}. ", "\n({}) ", "\n{}) ", "\n{}: ")
_REQUEST = 'Choose the best option. End your reply with "Answer:" and the letter of that option.'


@dataclass(frozen=True)
class Question:
    prompts: tuple[str, ...]
    """There is one, or one for each choice if the task has a `continuation`."""
    choices: tuple[str, ...]
    answers: tuple[int, ...]

    @property
    def has_letters_as_choices(self) -> bool:
        return [each.strip(" ().") for each in self.choices] == list(LETTERS[: max(len(self.choices), 1)])

    @property
    def are_labels(self) -> bool:
        """Whether the choices are letters for which the prompt says what each stands for, as in MMLU."""
        labels = (rf"(?<!\w){letter}\W" for letter in LETTERS[: len(self.choices)])
        return self.has_letters_as_choices and all(re.search(label, self.prompts[0]) for label in labels)

    @property
    def _are_listed(self) -> bool:
        """Whether the prompt already lists the choices under their letters."""
        pairs = list(zip(LETTERS, self.choices, strict=False))
        return self.are_labels or any(
            all(label.format(letter) + text.strip() in self.prompts[0] for letter, text in pairs) for label in _LABELS
        )

    def shuffled(self, seed: int, template: str) -> Self:
        """Return it with its choices in an order that depends on nothing but the seed and the question.

        ``template`` is the prompt's, and shows where the last of the choices that it lists ends.
        """
        key = digest([seed, self.prompts, self.choices])
        order = sorted(range(len(self.choices)), key=lambda index: digest([key, index]))
        prompts = tuple(self.prompts[index] for index in order) if len(self.prompts) > 1 else self.prompts
        return type(self)(
            (self._relisted(order, template),) if self._are_listed else prompts,
            self.choices if self.are_labels else tuple(self.choices[index] for index in order),
            tuple(map(order.index, self.answers)),
        )

    def _relisted(self, order: list[int], template: str) -> str:
        for label in _LABELS:
            rest, texts = self.prompts[0], list[str]()
            for letter in reversed(LETTERS[: len(order)]):
                rest, found, text = rest.rpartition(label.format(letter))
                texts = [text, *texts] if found else []
            if texts:
                texts[-1], ending = _without_ending(texts[-1], template)
                listed = (label.format(LETTERS[new]) + texts[old] for new, old in enumerate(order))
                return rest + "".join(listed) + ending
        raise InputError(
            "the choices are letters, and the prompt does not list them on lines such as `A. text`, so they cannot "
            "be shuffled. Give their texts as `choices`, and leave them out of the prompt."
        )

    def completed(self, delimiter: str, continuation: str) -> Self:
        """Return it with whole sentences as its choices, in place of openings that share one ending."""
        ending = continuation if continuation[:1] in ".,;:!?'" else delimiter + continuation
        choices = tuple(each + ending for each in self.prompts)
        return type(self)(("Which of these makes the most sense?",), choices, self.answers)

    def by_letter(self, *, is_chat: bool) -> str:
        """Return the prompt that lists the choices and asks for a letter."""
        if len(self.choices) > len(LETTERS):
            raise InputError(f"there are {len(self.choices)} choices, and only {len(LETTERS)} letters.")
        lines = [_CUE.sub("", self.prompts[0]).rstrip()]
        if not self._are_listed:
            lines += [f"{letter}. {text.strip()}" for letter, text in zip(LETTERS, self.choices, strict=False)]
        return "\n".join([*lines, "", _REQUEST] if is_chat else [*lines, "Answer:"])

    def solution(self, *, is_chat: bool) -> str:
        """Return what a shot answers to ``by_letter``."""
        letter = LETTERS[self.answers[0]]
        return f"Answer: {letter}" if is_chat else letter


def _without_ending(text: str, template: str) -> tuple[str, str]:
    """Divide the last choice's text from the lines that follow the list: the template's own, or else a cue."""
    ends = [found.start() for found in re.finditer("\n", text) if template.endswith(text[found.start() :])]
    cue = _CUE.search(text)
    end = min([*ends, cue.start() if cue else len(text)])
    return text[:end], text[end:]
