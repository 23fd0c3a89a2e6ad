"""The keys of task and suite files. docs/tasks.md describes them."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    model_validator,
)
from pydantic_core import PydanticCustomError

from harness.api.errors import InputError, suggest
from harness.spec.languages import usual_name


def wrong(message: str, *within: str) -> PydanticCustomError:
    """Return an error about a key below the value being validated."""
    return PydanticCustomError("spec", "{message}", {"message": message, "within": within})


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _numbered(value: object) -> object:
    return {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value


def known(*words: str) -> BeforeValidator:
    def check(value: object) -> object:
        if value not in words:
            raise wrong(f"{value!r} is not known here. {suggest(str(value), words)}")
        return value

    return BeforeValidator(check)


def _pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise wrong(f"not a regular expression: {error}.") from None
    return pattern


def _language(given: str | None) -> str | None:
    try:
        return None if given is None else usual_name(given)
    except InputError as error:
        raise wrong(str(error)) from None


def _sha256(value: str) -> str:
    value = value.lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", value):
        raise wrong("a SHA-256 is 64 hexadecimal digits, as `sha256sum FILE` prints them.")
    return value


Name = Annotated[str, Field(min_length=1, max_length=200)]
Count = Annotated[StrictInt, Field(ge=1)]
Seed = Annotated[StrictInt, Field(ge=0)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Templates = Annotated[list[str], BeforeValidator(_listed)]
Structures = Annotated[list[str | dict[str, Any]], BeforeValidator(_listed)]
_FROM_LM_EVAL = "This is a task of lm-eval's. Run it as `lm-eval:FILE`; docs/lm-eval.md has our keys for its own."


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: object) -> object:
        if isinstance(value, dict):
            for key in value:
                if key not in cls.model_fields:
                    advice = _FROM_LM_EVAL if "doc_to_text" in value else suggest(key, cls.model_fields)
                    if "generation" in cls.model_fields and key in GenerationSettings.model_fields:
                        advice = f"Did you mean `generation.{key}`?"
                    raise wrong(f"there is no such key. {advice}", key)
        return value


def short_form(key: str) -> BeforeValidator:
    """Let a mapping's main key stand alone, as in ``dataset: rows.csv``."""
    return BeforeValidator(lambda value: value if isinstance(value, dict | Spec) else {key: value})


class File(Spec):
    path: str | None = None
    url: str | None = None
    sha256: Annotated[str, AfterValidator(_sha256)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.path or self.url):
            raise wrong("give a `path`, or a `url` with its `sha256`.")
        self._check_url()
        return self

    def _check_url(self) -> None:
        if not self.url:
            return
        if not self.url.startswith(("http://", "https://")):
            raise wrong("a URL must start with https:// or http://. For a local file, use `path`.", "url")
        if not self.sha256:
            raise wrong("a `url` needs the file's `sha256`, so that the data cannot change unseen.", "url")
        if self.path and (self.path.startswith(("/", "\\")) or ".." in self.path or ":" in self.path):
            raise wrong("beside a `url`, this is a place inside the data folder: `<set>/<file>`.", "path")
        if re.match(r"(?i)[./\\]*hub[. ]*[/\\]", self.path or ""):
            raise wrong("`hub/` holds the copies of hub datasets. Download to another folder.", "path")


class Dataset(File):
    hub: str | None = None
    config: str | None = None
    split: str | None = None
    revision: str | None = None
    files: Annotated[dict[str, Annotated[File, short_form("path")]], BeforeValidator(_numbered)] = {}
    each: dict[Literal["path", "url"], str] | None = Field(None, exclude=True)
    reader: str | None = None
    where: str | None = None
    encoding: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in_each(cls, value: Any) -> Any:
        try:
            files = {
                name: {key: text.replace("{name}", name) for key, text in value["each"].items()} | file
                for name, file in value["files"].items()
            }
        except (KeyError, TypeError, AttributeError):
            return value  # There is no `each`, or a fault that the fields' own checks name.
        return value | {"files": files}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.path or self.url) == bool(self.hub or self.files):
            raise wrong("give one of `path`, `url` with `sha256`, `hub` with `split`, or `files` with `reader`.")
        if self.hub and not (self.split or self.files):
            raise wrong("a hub dataset needs its `split`, such as `split: test`.", "hub")
        if self.files and not self.reader:
            raise wrong("several `files` need the `reader` that joins them; see `harness list readers`.", "files")
        if self.encoding and (self.hub or self.reader):
            raise wrong("this key is for one file that needs no `reader`. Save the files as UTF-8.", "encoding")
        if self.hub and self.files:
            self._check_hub_files()
        for key in ("sha256", *(() if self.files else ("reader",))) if self.hub else ("config", "split", "revision"):
            if getattr(self, key):
                raise wrong(f"this key {'does not go with' if self.hub else 'needs'} `hub`.", key)
        self._check_url()
        return self

    def _check_hub_files(self) -> None:
        if self.config or self.split:
            raise wrong("give the hub's `files`, or its `split`; not both.", "files")
        for name in (self.hub, *(None if file.url else file.path for file in self.files.values())):
            if not name or ".." in name or not re.fullmatch(r"\w[\w./ -]*", name):
                raise wrong("beside `hub`, each file is a path within that dataset, such as `test.jsonl`.", "files")


class FewShot(Spec):
    count: Annotated[StrictInt, Field(ge=0)]
    sampler: Annotated[Literal["first", "random"], known("first", "random")] = "first"
    seed: Seed = 1234
    dataset: Annotated[Dataset, short_form("path")] | None = None
    same_group: StrictBool = False
    answer: str | None = None
    separator: str = "\n\n"


_Temperature = Annotated[Number, Field(ge=0)]


class GenerationSettings(Spec):
    max_tokens: Count = 256
    stop: Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_listed)] = []
    temperature: _Temperature = 0.0
    group_temperatures: dict[str, _Temperature] | None = None
    """The samples of these groups have their own temperature."""
    top_p: Annotated[Number, Field(gt=0, le=1)] = 1.0
    top_k: Count | None = None
    samples: Annotated[Count, Field(le=10_000)] = 1
    seed: Seed = 0

    def temperature_of(self, group: str | None) -> float:
        return (self.group_temperatures or {}).get(group or "", self.temperature)


_METHODS = ("last_number", "final_answer", "short_answer", "code", "letter", "asserted_call", "asserted_value")


class Extract(Spec):
    method: Annotated[str, known(*_METHODS)] | None = None
    regex: Annotated[str, AfterValidator(_pattern)] | None = None
    match: Annotated[Literal["first", "last"], known("first", "last")] = "first"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.method is None) == (self.regex is None):
            raise wrong(f"write {', '.join(f'`{each}`' for each in _METHODS)} or `{{regex: ...}}`.")
        return self


class ChatForm(Spec):
    """Keys that replace the task's own for a chat model. They are checked as part of the task that results."""

    system: Any = None
    instruction: Any = None
    prompt: Any = None
    fewshot: Any = None
    generation: Any = None


# For each kind of task: the keys that it requires, and the others that only some kinds have.
_KEYS = {
    "generate": (
        set[str](),
        {
            "prompt",
            "messages",
            "turns",
            "tools",
            "system",
            "references",
            "source",
            "context",
            "program",
            "tests",
            "entry_point",
            "language",
            "io_tests",
            "database",
            "generation",
            "extract",
            "delimiter",
        },
    ),
    "choice": (
        {"prompt", "answer"},
        {"system", "choices", "continuation", "delimiter", "answer_by", "shuffle_choices"},
    ),
    "likelihood": ({"text"}, {"prompt", "original_text"}),
}
_KIND_KEYS = sorted(set().union(*(required | optional for required, optional in _KEYS.values())))


def takes_key(kind: object, answer_by: object, key: str) -> bool:
    """Return False for a key that only other kinds of task have."""
    required, optional = _KEYS.get(str(kind), (set(), set(_KIND_KEYS)))
    by_letter = {"generation", "extract"} if (kind, answer_by) == ("choice", "letter") else set()
    return key not in _KIND_KEYS or key in required | optional | by_letter


def _shuffle_seed(value: object) -> object:
    return {True: 0, False: None}[value] if isinstance(value, bool) else value


def _unless_default(answer_by: object) -> object:
    return None if answer_by == "likelihood" else answer_by


class Task(Spec):
    """A task file. A key that is added here must default to None, so that stored specs still equal their files'."""

    extends: str | None = Field(None, exclude=True)
    """It is gone from a file whose base has been merged in, and is here for the JSON schema and for suggestions."""
    name: Name
    version: Count = 1
    kind: Annotated[Literal["generate", "choice", "likelihood"], known(*_KEYS)]
    description: str | None = None
    licence: str | None = None
    citation: str | None = None
    dataset: Annotated[Dataset, short_form("path")]
    id: str | None = None
    group: str | None = None
    resample_by: str | None = None
    system: str | None = None
    instruction: str | None = None
    prompt: Templates | None = None
    messages: Structures | None = None
    turns: Templates | None = None
    tools: Structures | None = None
    delimiter: str = " "
    fewshot: Annotated[FewShot, short_form("count")] | None = None

    references: Templates | None = None
    source: str | None = None
    context: str | None = None
    program: str | None = None
    tests: str | None = None
    entry_point: str | None = None
    language: Annotated[str | None, AfterValidator(_language)] = None
    io_tests: Structures | None = None
    database: str | None = None
    generation: GenerationSettings = GenerationSettings()
    extract: Annotated[Extract, short_form("method")] | None = None

    choices: Templates | None = None
    answer: Annotated[list[Any], BeforeValidator(_listed)] | None = None
    continuation: str | None = None
    answer_by: Annotated[
        Literal["likelihood", "letter"] | None, AfterValidator(_unless_default), known("likelihood", "letter")
    ] = None
    shuffle_choices: Annotated[Seed | StrictBool | None, BeforeValidator(_shuffle_seed)] = None
    """It is the seed of the shuffle, and `true` stands for 0."""

    text: str | None = None
    original_text: str | None = None

    chat: ChatForm | None = None
    model: Any = None
    metrics: Annotated[list[Any], BeforeValidator(_listed)] = []
    score: str | None = None

    @property
    def run_kind(self) -> str:
        """The kind of the run, for which a choice task by letter is one that generates."""
        return "generate" if self.answer_by else self.kind

    @property
    def shots(self) -> int:
        return self.fewshot.count if self.fewshot else 0

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key in _KIND_KEYS:
            if key in _KEYS[self.kind][0] and getattr(self, key) in (None, []):
                raise wrong(f"a {self.kind} task needs this key.", key)
            if key in self.model_fields_set and not takes_key(self.kind, self.answer_by, key):
                other = "set `answer_by: letter`" if takes_key(self.kind, "letter", key) else "change `kind`"
                raise wrong(f"a {self.kind} task does not have this key. Delete it, or {other}.", key)
        if self.kind == "generate":
            self._check_conversation()
        if self.io_tests is not None and self.tests is not None:
            raise wrong("this key stands in place of `tests`. Keep one.", "io_tests")
        if self.io_tests == []:
            raise wrong("there is no test, so every program would pass.", "io_tests")
        if self.kind == "choice" and (self.choices is None) == (self.continuation is None):
            raise wrong("a choice task needs either `choices`, or a list of prompts and a `continuation`.")
        if self.fewshot and self.fewshot.same_group and not self.group:
            raise wrong("this needs the task's `group`.", "fewshot", "same_group")
        if self.generation.group_temperatures and not self.group:
            raise wrong("this needs the task's `group`.", "generation", "group_temperatures")
        return self

    def _check_conversation(self) -> None:
        given = [key for key in ("prompt", "messages", "turns") if getattr(self, key)]
        if not given:
            raise wrong("a generate task needs this key, or else `messages` or `turns`.", "prompt")
        if len(given) > 1:
            raise wrong(f"this key stands in place of `{given[0]}`. Keep one.", given[1])
        if not self.prompt and self.shots:
            raise wrong(f"shots go with `prompt`, not with `{given[0]}`. Write them as turns of `messages`.", "fewshot")
        if not self.prompt and self.instruction:
            raise wrong(f"this key goes with `prompt`. With `{given[0]}`, use `system`.", "instruction")


class Member(Spec):
    task: Name
    weight: Annotated[Number, Field(ge=0)] = 1.0
    score: str | None = None
    optional: bool = Field(False, exclude=True)
    """If the model cannot be given its tools or turns, it is left out, and the other tasks run."""
    set: dict[str, Any] = Field({}, exclude=True)


class Suite(Spec):
    name: Name
    version: Count = 1
    description: str | None = None
    model: Any = None
    set: dict[str, Any] = Field({}, exclude=True)
    tasks: Annotated[list[Annotated[Member, short_form("task")]], Field(min_length=1)]
    average: Annotated[Literal["macro", "micro", "none"], known("macro", "micro", "none")] = "macro"
