"""One `lm-eval:NAME` argument. It has a child of its own, because tasks shuffle with the global random generator."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from harness import Membership, RunError
from harness_lm_eval.catalogue import Catalogue
from harness_lm_eval.child import Child, ChildLostError
from harness_lm_eval.messages import Document, Grades, Group, Leaf, score_name
from harness_lm_eval.settings import Settings


class Evaluation:
    """Making one loads the tasks and their data. If the child is lost in one task, a new one serves the others."""

    def __init__(self, label: str, names: Sequence[str], catalogue: Catalogue, settings: Settings) -> None:
        self.settings = settings
        self._label = label
        self._loading = {"names": names, "catalogue": catalogue, "settings": dataclasses.asdict(settings)}
        self._builds: dict[str, tuple[dict[str, Any], list[Document]]] = {}
        """The arguments and the documents of each task that is built, and not yet graded."""
        self._fatal: list[str] = []
        """The tasks in which a child was lost."""
        self._grades: dict[str, tuple[list[tuple[str, str]], int]] = {}
        """Each graded task's metrics with their filters, and its size."""
        self._child, self._built_in_child = Child(), set[str]()
        try:
            loaded = self._load()
        except RunError as error:
            loaded = {"leaves": [Leaf(name=label, error=str(error))], "groups": []}
        self.leaves: list[Leaf] = loaded["leaves"]
        self._groups: list[Group] = loaded["groups"]
        self._unfinished = {leaf["name"] for leaf in self.leaves if "error" not in leaf}
        if not self._unfinished:
            self.close()

    def _load(self) -> Any:
        try:
            return self._child.call(f"loading {self._label}", "load", **self._loading)
        except BaseException:
            self.close()
            raise

    def _call(self, doing: str, method: str, name: str, **arguments: Any) -> Any:
        if not self._child.is_alive:
            self._child.close()
            self._child, self._built_in_child = Child(), set()
            self._load()
        try:
            return self._child.call(f"{doing} {name}", method, name=name, **arguments)
        except ChildLostError:
            self._fatal.append(name)
            raise

    def build(self, name: str, ids: list[int], *, is_chat: bool) -> list[Document]:
        arguments = {"ids": ids, "is_chat": is_chat}
        documents: list[Document] = self._call(
            "building the prompts of", "build", name, **arguments, skipped=self._fatal
        )
        self._builds[name] = arguments, documents
        self._built_in_child.add(name)
        return documents

    def grade(self, name: str, ids: list[int], answers: list[list[list[Any]]]) -> Grades:
        try:
            if not (self._child.is_alive and name in self._built_in_child):
                self._build_again(name)
            grades: Grades = self._call("grading", "grade", name, ids=ids, answers=answers)
        finally:
            del self._builds[name]
            self._unfinished.discard(name)
            if not self._unfinished:
                self.close()
        self._grades[name] = [(each["metric"], each["filter"]) for each in grades["scores"]], grades["size"]
        return grades

    def _build_again(self, name: str) -> None:
        arguments, before = self._builds[name]
        # Comparing the text lets a NaN in a document equal itself.
        if repr(self.build(name, **arguments)) != repr(before):
            raise RunError("lm-eval's process was lost, and a new one built other prompts. Run again.")

    def memberships(self, name: str) -> list[Membership]:
        """Return a task's places in the groups' averages. As in lm-eval, one that lacks a score is not in its average.

        A group's first average has the group's name, and any other has its score's name after that.
        """
        scores, size = self._grades.get(name, (None, 1))
        found = []
        for group in (each for each in self._groups if name in each["tasks"]):
            averages = self._averages(group)
            for number, (key, is_by_size) in enumerate(averages.items()):
                if scores is None or key in scores:
                    suite = f"{group['name']}:{score_name(*key)}" if number else group["name"]
                    found.append(Membership(suite, score_name(*key), size if is_by_size else None))
            if not averages:
                found.append(Membership(group["name"]))
        return found

    def _averages(self, group: Group) -> dict[tuple[str, str], bool]:
        """Return each metric and filter that a group averages, and whether it weighs them by size."""
        present = dict.fromkeys(key for task in group["tasks"] if task in self._grades for key in self._grades[task][0])
        return {
            key: average["is_by_size"]
            for average in group["averages"]
            for key in present
            if key[0] == average["metric"] and (average["filters"] is None or key[1] in average["filters"])
        }

    def close(self) -> None:
        self._child.close()
