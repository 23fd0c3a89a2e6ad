"""One row to one sample, through a task's templates."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from harness.api.errors import InputError
from harness.api.requests import Prompt
from harness.api.sample import Sample, real_references
from harness.data import conversation
from harness.data.rows import DataRow
from harness.spec.choices import LETTERS, Question
from harness.spec.datasets import Rows
from harness.spec.io_tests import EXAMPLE, io_test
from harness.spec.sample_files import SampleFile, SampleFiles
from harness.spec.schema import Task
from harness.spec.templates import Template, as_context, as_text
from harness.spec.yaml_file import Document

_KEYS = (
    "id group resample_by system instruction prompt messages turns tools references source context "
    "program tests entry_point database io_tests choices answer continuation text original_text fewshot.answer"
)


@dataclass(frozen=True, slots=True)
class Item:
    """A sample, with the prompts that the model is given: one, or one for each choice."""

    sample: Sample
    prompts: tuple[Prompt, ...] = ()
    later_turns: tuple[str, ...] = ()
    """What the user says after each reply but the last."""


class Templates:
    """A task's compiled templates."""

    def __init__(self, task: Task, document: Document, *, is_for_chat: bool = False) -> None:
        self.task, self.is_for_chat = task, is_for_chat
        self.by_key: dict[str, list[Template]] = {}
        for key in _KEYS.split():
            given: Any = task
            for part in key.split("."):
                given = getattr(given, part, None)
            if given is not None:
                sources = given if isinstance(given, list) else [given]
                self.by_key[key] = [
                    Template(_source(source), document.place(*key.split("."), index))
                    for index, source in enumerate(sources)
                ]
        self.written_tests = {
            index: {
                key: Template(text, document.place("io_tests", index, key))
                for key, text in test.items()
                if isinstance(text, str)
            }
            for index, test in enumerate(task.io_tests or ())
            if isinstance(test, dict)
        }
        """The templates of each test that is written out in `io_tests`."""

    @property
    def columns(self) -> set[str]:
        groups = [*self.by_key.values(), *(list(test.values()) for test in self.written_tests.values())]
        return {name for templates in groups for each in templates for name in each.names}


def _source(given: object) -> str:
    """A number in the YAML, as in `answer: 0`, stays a number. Of a mapping, only a turn's content is a template."""
    if isinstance(given, dict):
        return given["content"] if isinstance(given.get("content"), str) else ""
    return given if isinstance(given, str) else f"{{{{ {given!r} }}}}"


class RowView:
    """The templates applied to one row."""

    def __init__(self, templates: Templates, data: Rows, index: int, files: SampleFiles) -> None:
        self._written_tests, self._files = templates.written_tests, files
        self._templates = templates.by_key
        self._task = templates.task
        self._is_for_chat = templates.is_for_chat
        self.row: DataRow = data.rows[index]
        self._label = data.label
        self._index = index
        self._questions: dict[bool, Question] = {}

    def _blame(self, key: str, position: int = 0) -> "_Blame":
        return _Blame(self, key, position)

    def place(self, key: str, position: int) -> str:
        return f"{self._templates[key][position].place}: in row {self._index + 1} of {self._label}"

    def _values(self, key: str, **more: Any) -> list[Any]:
        """Return a field's values, with those of a template that gives a list spliced in."""
        found = []
        for position, template in enumerate(self._templates.get(key, ())):
            with self._blame(key, position):
                value = self._value(template, **more)
            found += value if isinstance(value, list) else [value]
        return found

    def _texts(self, key: str) -> tuple[str, ...]:
        if not (values := self._values(key)):
            return ()
        with self._blame(key):
            return tuple(map(as_text, values))

    def text(self, key: str, **more: Any) -> str | None:
        if not self._templates.get(key):
            return None
        with self._blame(key):
            if len(self._templates[key]) > 1:
                raise InputError("expected one text here, not a list.")
            return as_text(self._value(self._templates[key][0], **more))

    def _value(self, template: Template, **more: Any) -> Any:
        """Evaluate a template. In a task with a database, `schema` describes it, unless that is a column's name."""
        if "schema" in template.names and "schema" not in self.row and "database" in self._templates:
            (database,) = self._templates["database"]
            if template is not database:
                more |= {"schema": self._files.schema(as_text(database.value(self.row)))}
        return template.value(self.row, **more)

    def id(self) -> str:
        return str(self._index) if self._task.id is None else (self.text("id") or "").strip()

    def item(self, shots: tuple[tuple[str, str], ...] = ()) -> Item:
        task, question, turns = self._task, self._question(), conversation.user_turns(self._texts("turns"))
        references = tuple(LETTERS[index] for index in question.answers) if task.answer_by else self._references()
        if task.messages or task.turns:
            prompts: tuple[Prompt, ...] = (self._conversation(turns[:1], references),)
        else:
            prompts = tuple(map(self._frame(shots), question.prompts))
        database, (io_tests, test_files) = self._database(), self._io_tests()
        sample = Sample(
            id=self.id(),
            group=self.text("group"),
            row=self.row,
            prompt=prompts[0].plain(),
            prompt_with_shots=prompts[0] if shots and task.kind == "likelihood" else None,
            references=references,
            source=self.text("source"),
            context=self._context(),
            tools=tuple(prompts[0].functions()) if task.tools else (),
            tests=self.text("tests"),
            entry_point=self.text("entry_point"),
            language=task.language,
            io_tests=io_tests,
            database=database and database.name,
            file_hashes=tuple(file.sha256 for file in (database, *test_files) if file),
            choices=question.choices,
            answers=question.answers,
            text=None if task.answer_by else self._scored_text(),
            original_text=self.text("original_text"),
        )
        return Item(sample, prompts, turns[1:])

    def _context(self) -> str | None:
        if not self._templates.get("context"):
            return None
        passages = self._values("context")
        with self._blame("context"):
            return as_context(passages)

    def _database(self) -> SampleFile | None:
        if (name := self.text("database")) is None:
            return None
        with self._blame("database"):
            self._files.schema(name)  # This refuses a file that is no database.
            return self._files.find(name)

    def _io_tests(self) -> tuple[tuple[dict[str, str], ...], list[SampleFile]]:
        """Return the tests, and the files that some of them stand for."""
        if not self._task.io_tests:
            return (), []
        tests, files, is_call = [], [], bool(self.text("entry_point"))
        for position, written in enumerate(self._task.io_tests):
            with self._blame("io_tests", position):
                if isinstance(written, dict):
                    value = written | {key: self._value(e) for key, e in self._written_tests[position].items()}
                else:
                    value = self._value(self._templates["io_tests"][position])
                for test in conversation.objects([value], EXAMPLE):
                    if test.keys() == {"file"}:
                        files.append(self._files.find(as_text(test["file"])))
                        tests.append({"file": files[-1].name})
                    else:
                        tests.append(io_test(test, is_call=is_call))
        if not tests:
            with self._blame("io_tests"):
                raise InputError("there is no test, so every program would pass. Leave such rows out with `where`.")
        return tuple(tests), files

    def shot(self) -> tuple[str, str]:
        """Return the row as a solved example: its prompt and its answer."""
        # A worked answer may name a letter, which a shuffle would make false.
        question = self._question(may_shuffle="fewshot.answer" not in self._templates)
        right = question.answers[0] if question.choices else 0
        if self._task.continuation is not None and not self._task.answer_by:
            return question.prompts[right], self._scored_text() or ""
        answer = self.text("fewshot.answer")
        if answer is None and self._task.answer_by:
            answer = question.solution(is_chat=self._is_for_chat)
        if answer is None:
            answer = (
                question.choices[right] if question.choices else self._scored_text() or (*self._references(), "")[0]
            )
        return question.prompts[0], answer

    def _frame(self, shots: tuple[tuple[str, str], ...]) -> Callable[[str], Prompt]:
        """Return a function that makes a prompt of its text."""
        task, tools = self._task, self._tools()
        return functools.partial(
            Prompt,
            shots=shots,
            instruction=self.text("instruction") or "",
            delimiter="" if task.kind == "likelihood" else task.delimiter,
            separator=task.fewshot.separator if task.fewshot else "\n\n",
            system=self.text("system") or "",
            tools=Prompt.from_messages((), tools).tools if tools else "",
        )

    def _question(self, *, may_shuffle: bool = True) -> Question:
        """Return the row's question. It is kept, since a row is rendered both as a sample and as a possible shot."""
        if may_shuffle not in self._questions:
            self._questions[may_shuffle] = self._new_question(may_shuffle=may_shuffle)
        return self._questions[may_shuffle]

    def _new_question(self, *, may_shuffle: bool) -> Question:
        task, prompts = self._task, self._prompts()
        choices = self._choices(prompts)
        question = Question(prompts, choices, self._answers(len(choices)))
        if task.answer_by is None and task.shuffle_choices is None:
            return question
        if question.has_letters_as_choices and not question.are_labels and not self._has_choices_from_data():
            with self._blame("prompt"):
                raise InputError(
                    "the choices are letters, and the prompt does not say what each stands for. List them in the "
                    "prompt, or give their texts as `choices`."
                )
        if task.shuffle_choices is not None and may_shuffle:
            with self._blame("prompt"):
                question = question.shuffled(task.shuffle_choices, self._templates["prompt"][0].source)
        if not task.answer_by:
            return question
        if task.continuation is not None:
            question = question.completed(task.delimiter, self._scored_text() or "")
        with self._blame("prompt"):
            return dataclasses.replace(question, prompts=(question.by_letter(is_chat=self._is_for_chat),))

    def _has_choices_from_data(self) -> bool:
        return any(template.names for template in self._templates.get("choices", ()))

    def _structures(self, key: str, example: str) -> list[Mapping[str, Any]]:
        """Return the mappings of a key that may hold them as they are, or templates that give them."""
        found = []
        for position, given in enumerate(getattr(self._task, key) or ()):
            with self._blame(key, position):
                value = self._value(self._templates[key][position])
                if isinstance(given, dict):
                    value = given | {"content": value} if isinstance(given.get("content"), str) else given
                found += conversation.objects([value], example)
        return found

    def _tools(self) -> list[dict[str, Any]]:
        if not (given := self._structures("tools", "{name, description, parameters}")):
            return []
        with self._blame("tools"):
            return list(map(conversation.function, given))

    def _conversation(self, first_turn: tuple[str, ...], references: tuple[str, ...]) -> Prompt:
        given = self._structures("messages", "{role, content}") + [{"role": "user", "content": t} for t in first_turn]
        system, tools = {"role": "system", "content": self.text("system") or ""}, self._tools()
        with self._blame("messages" if self._task.messages else "turns"):
            messages = list(map(conversation.turn, given))
            if not any(turn["role"] == "user" for turn in messages):
                raise InputError("the conversation has no user turn.")
            if _ends_in_an_answer(messages[-1], references):
                raise InputError(
                    "the conversation ends in its own reference, so the model would be shown the answer. Leave that "
                    'turn out, as in `messages: "{{ messages[:-1] }}"`.'
                )
        return Prompt.from_messages([system, *messages], tools)

    def _prompts(self) -> tuple[str, ...]:
        return (self.text("prompt") or "",) if self._task.continuation is None else self._texts("prompt")

    def _scored_text(self) -> str | None:
        continuation = self.text("continuation")
        return self.text("text") if continuation is None else continuation.lstrip(" ")

    def _references(self) -> tuple[str, ...]:
        values = self._values("references")
        with self._blame("references"):
            texts = [as_text(value) for value in values if value is not None or len(values) == 1]
            if self._task.references and not texts:
                raise InputError("there is no reference.")
        return real_references(texts)

    def _choices(self, prompts: tuple[str, ...]) -> tuple[str, ...]:
        if self._task.kind != "choice":
            return ()
        key = "choices" if self._task.choices else "prompt"
        choices = self._texts(key) if self._task.choices else prompts
        with self._blame(key):
            if len(choices) < 2:
                raise InputError(
                    f"expected a list of two or more, not {list(choices)!r:.80}. Text is never taken for a "
                    "list: name one column for each choice, or split it, as in `{{ options.split('|') }}`."
                )
        return choices

    def _answers(self, count: int) -> tuple[int, ...]:
        answers = self._values("answer")
        with self._blame("answer"):
            if count and not answers:
                raise InputError("no choice is marked true.")
            if len(answers) == count > 0 and all(answer in (0, 1) for answer in answers):
                raise InputError(
                    f"{answers} marks each choice true or false, but indices are expected. For one true choice "
                    "write `{{ column.index(1) }}`."
                )
            for answer in answers:
                if not isinstance(answer, int):
                    raise InputError(
                        f"{answer!r} is not an index. For digits write `{{{{ column | int }}}}`; "
                        "for a letter, `{{ 'ABCD'.index(column) }}`."
                    )
                if not 0 <= answer < count:
                    raise InputError(f"{answer} is not the index of one of {count} choices. Count from 0.")
        return tuple(dict.fromkeys(map(int, answers)))


class _Blame:
    """Puts a template's place and the row before the message of an error. It is quicker than a generator."""

    __slots__ = ("_key", "_position", "_view")

    def __init__(self, view: RowView, key: str, position: int) -> None:
        self._view, self._key, self._position = view, key, position

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            raise type(error)(f"{self._view.place(self._key, self._position)}: {error}") from None


def _ends_in_an_answer(last: Mapping[str, Any], references: tuple[str, ...]) -> bool:
    """Return whether a last turn is the assistant's whole reply, and not the start of one."""
    text = last["content"].strip()
    endings = (re.escape(each.strip()) for each in references if each.strip() and each.strip() in text)
    is_whole = "tool_calls" in last or any(re.search(rf"(?<!\w){ending}\W{{0,3}}\Z", text) for ending in endings)
    return last["role"] == "assistant" and is_whole
