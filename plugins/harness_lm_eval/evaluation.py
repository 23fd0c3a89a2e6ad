"""One `lm-eval:NAME` argument. It has a child of its own, because tasks shuffle with the global random generator."""

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from harness import Membership, RunError
from harness_lm_eval.catalogue import Catalogue
from harness_lm_eval.child import Child, ChildLostError
from harness_lm_eval.messages import Document, Grades, Group, Leaf, score_name
from harness_lm_eval.settings import Settings

_log = logging.getLogger("harness.lm_eval")
_Key = tuple[str, str]
"""A score, as its metric and its filter."""


class _Build(NamedTuple):
    ids: list[int]
    is_chat: bool
    documents_hash: str


class _Graded(NamedTuple):
    scores: list[_Key]
    size: int


class Evaluation:
    """Making one loads the tasks and their data. If the child is lost in one task, a new one serves the others."""

    def __init__(self, label: str, names: Sequence[str], catalogue: Catalogue, settings: Settings) -> None:
        self.settings = settings
        self._label = label
        self._loading = {"names": names, "catalogue": catalogue, "settings": dataclasses.asdict(settings)}
        self._builds: dict[str, _Build] = {}
        """What has been built, in order. A new child builds the same again."""
        self._unbuildable: list[str] = []
        """The tasks in whose build a child was lost."""
        self._graded: dict[str, _Graded] = {}
        try:
            loaded = self._start_child()
        except RunError as error:
            loaded = {"leaves": [Leaf(name=label, error=str(error))], "groups": []}
        self.leaves: list[Leaf] = loaded["leaves"]
        self._groups: list[Group] = loaded["groups"]
        self._unfinished = {leaf["name"] for leaf in self.leaves if "error" not in leaf}
        if not self._unfinished:
            self.close()

    def _start_child(self) -> Any:
        self._child = Child(in_empty_folder=self.settings.data_folder is not None)
        try:
            return self._child.call(f"loading {self._label}", "load", **self._loading)
        except BaseException:
            self.close()
            raise

    def _replace_lost_child(self) -> None:
        if self._child.is_alive:
            return
        self.close()
        self._start_child()
        for name, build in self._builds.items():
            if _hash(self._build_in_child(name, build.ids, build.is_chat)) != build.documents_hash:
                self.close()
                raise RunError("lm-eval's process was lost, and a new one built other prompts. Run again.")

    def _build_in_child(self, name: str, ids: list[int], is_chat: bool) -> list[Document]:
        arguments = {"name": name, "ids": ids, "is_chat": is_chat, "skipped": self._unbuildable}
        documents: list[Document] = self._child.call(f"building the prompts of {name}", "build", **arguments)
        return documents

    def build(self, name: str, ids: list[int], *, is_chat: bool) -> list[Document]:
        self._replace_lost_child()
        try:
            documents = self._build_in_child(name, ids, is_chat)
        except ChildLostError:
            self._unbuildable.append(name)
            raise
        self._builds[name] = _Build(ids, is_chat, _hash(documents))
        return documents

    def grade(self, name: str, ids: list[int], answers: list[list[list[Any]]]) -> Grades:
        try:
            self._replace_lost_child()
            grades: Grades = self._child.call(f"grading {name}", "grade", name=name, ids=ids, answers=answers)
        finally:
            self._unfinished.discard(name)
            if not self._unfinished:
                self.close()
        scores = [(score["metric"], score["filter"]) for score in grades["scores"]]
        self._graded[name] = _Graded(scores + [(first, second) for first, second in grades["left_out"]], grades["size"])
        return grades

    def memberships(self, name: str) -> list[Membership]:
        """Return a task's places in the groups' averages.

        A group's first average has the group's name, and any other has its score's name after that. As in lm-eval, a
        task that does not have some score is left out of its average. One that failed stays in, so there is no average.
        """
        graded, memberships = self._graded.get(name), []
        for group in (each for each in self._groups if name in each["tasks"]):
            averages = self._averages(group)
            for number, (key, is_by_size) in enumerate(averages.items()):
                score = score_name(*key)
                suite = f"{group['name']}:{score}" if number else group["name"]
                if graded is None or key in graded.scores:
                    memberships.append(Membership(suite, score, (graded.size if graded else 1) if is_by_size else None))
                elif not number:
                    _log.warning("the average of lm-eval:%s leaves out %s, which has no %s.", suite, name, score)
            if not averages:
                memberships.append(Membership(group["name"]))
        return memberships

    def _averages(self, group: Group) -> dict[_Key, bool]:
        """Return each score that a group averages, and whether it weighs the tasks by size."""
        graded = [self._graded[task] for task in group["tasks"] if task in self._graded]
        present = dict.fromkeys(key for task in graded for key in task.scores)
        return {
            key: average["is_by_size"]
            for average in group["averages"]
            for key in present
            if key[0] == average["metric"] and (average["filters"] is None or key[1] in average["filters"])
        }

    def close(self) -> None:
        self._child.close()


def _hash(documents: list[Document]) -> str:
    """Hash the text, in which a NaN equals itself."""
    return hashlib.sha256(ascii(documents).encode()).hexdigest()
