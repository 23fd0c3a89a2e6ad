"""A choice task's question: shuffled, and asked so that a letter answers it."""

import re
import string
from dataclasses import dataclass
from typing import Self

from harness.api.errors import InputError
from harness.digest import digest

LETTERS = string.ascii_uppercase
_CUE = re.compile(r"\n[^\n]{1,20}[:：] *\Z")
"""A last line such as `Answer:`, which would otherwise stand between the question and its choices."""
_LABELS = ("\n{}. ", "\n({}) ", "\n{}) ", "\n{}: ")
_REQUEST = 'Choose the best option. End your reply with "Answer: X", where X is its letter.'


@dataclass(frozen=True)
class Question:
    prompts: tuple[str, ...]
    """There is one, or one for each choice if the task has a `continuation`."""
    choices: tuple[str, ...]
    answers: tuple[int, ...]

    @property
    def _lists_its_choices(self) -> bool:
        """Whether the choices are the letters from A, as in MMLU, whose prompt says what each stands for."""
        return [each.strip(" ().") for each in self.choices] == list(LETTERS[: len(self.choices)])

    def shuffled(self, seed: int) -> Self:
        """Return it with its choices in an order that depends on nothing but the seed and the question."""
        key = digest([seed, self.prompts, self.choices])
        order = sorted(range(len(self.choices)), key=lambda index: digest([key, index]))
        answers = tuple(map(order.index, self.answers))
        if self._lists_its_choices:
            return type(self)((self._relisted(order),), self.choices, answers)
        prompts = tuple(self.prompts[index] for index in order) if len(self.prompts) > 1 else self.prompts
        return type(self)(prompts, tuple(self.choices[index] for index in order), answers)

    def _relisted(self, order: list[int]) -> str:
        for label in _LABELS:
            rest, cue = _without_cue(self.prompts[0])
            texts: list[str] = []
            for letter in reversed(LETTERS[: len(order)]):
                rest, found, text = rest.rpartition(label.format(letter))
                texts = [text, *texts] if found else []
            if texts:
                return rest + "".join(label.format(LETTERS[new]) + texts[old] for new, old in enumerate(order)) + cue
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
        lines = [_without_cue(self.prompts[0])[0].rstrip()]
        if not self._lists_its_choices:
            lines += [f"{letter}. {text.strip()}" for letter, text in zip(LETTERS, self.choices, strict=False)]
        return "\n".join([*lines, "", _REQUEST] if is_chat else [*lines, "Answer:"])

    def solution(self, *, is_chat: bool) -> str:
        """Return what a shot answers to ``by_letter``."""
        return "Answer: " * is_chat + LETTERS[self.answers[0]]


def _without_cue(prompt: str) -> tuple[str, str]:
    cue = _CUE.search(prompt)
    is_a_choice = cue and re.match(r"\n\(?[B-Z][.):] \S", cue[0])
    return (prompt[: cue.start()], cue[0]) if cue and not is_a_choice else (prompt, "")
