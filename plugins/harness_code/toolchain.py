"""A language with this machine's programs for it: the steps that build and run, and what their endings mean."""

import glob
import os
import re
import shutil
import subprocess
from collections.abc import Generator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import InputError, Language
from harness_code.jail.messages import (
    COMMAND,
    COMPILE_ERROR,
    DISTURBED,
    MISSING_MODULE,
    PASSED,
    TIMEOUT,
    WRONG_ANSWER,
    Outcome,
    Ran,
    Settings,
    Step,
)

_UNDER_PREFIX = ("bin", "lib", "lib64", "libexec", "include")
_BUILD_BYTES = 2048 * 2**20
"""A compiler gets at least this much memory, however little the program gets."""
_MESSAGE_CHARACTERS = 300
_BUILD_OUTPUT_BYTES = 2**16
_MACHINE_FAULT = re.compile(
    "No space left on device|Disk quota exceeded|Killed signal terminated|v?fork: Resource temporarily unavailable"
    "|Error occurred during initialization of VM"
)
_VERSION_SECONDS = 60


class Toolchain:
    """Making one raises `InputError` if a program is missing."""

    def __init__(self, name: str, language: Language) -> None:
        self.name, self.language = name, language
        commands = [command for command in (language.version, language.build, language.run) if command]
        self._programs = {command[0]: self._find(command[0]) for command in commands if "/" not in command[0]}
        self._prefixes = list(dict.fromkeys(str(Path(path).parents[1]) for path in self._programs.values()))
        patterns = [*(f"{{prefix}}/{folder}" for folder in _UNDER_PREFIX), *language.readable]
        paths = (
            each.replace("{prefix}", glob.escape(prefix)) for prefix in self._prefixes or [""] for each in patterns
        )
        self._readable = tuple(sorted({path for pattern in paths for path in glob.glob(pattern)}))  # noqa: PTH207
        self.version = self._version()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker looks for its own programs."""
        return Toolchain, (self.name, self.language)

    def _find(self, program: str) -> str:
        # Links are followed, since their folder may be one that a program cannot read, such as ~/bin.
        paths = [os.path.realpath(e) for folder in os.get_exec_path() if (e := shutil.which(program, path=folder))]
        if not paths:
            raise InputError(
                f"programs in {self.name} need `{program}`, which is not on PATH. Install {self.language.package}."
            )
        # A shim such as ccache acts by the name that it is called under, so the real program is taken.
        return next((path for path in paths if program in Path(path).name), paths[0])

    def _version(self) -> str:
        command = self._command(self.language.version, 0)
        try:
            done = subprocess.run(command, capture_output=True, check=True, env={}, timeout=_VERSION_SECONDS)
        except (OSError, subprocess.SubprocessError) as error:
            raise InputError(f"the toolchain for {self.name} fails: {error} Install {self.language.package}.") from None
        return (done.stdout + done.stderr).decode(errors="replace").strip().partition("\n")[0]

    @property
    def major_version(self) -> str:
        found = re.search(
            r"(?<![\d.-])(\d+)(?:\.\d+)+|(?<=[\s\"v])(\d+)\b", self.version.rpartition(")")[2] or self.version
        )
        return (found[1] or found[2]) if found else self.version

    def identity(self) -> object:
        """Return all about it that can change a verdict, but for the files of a program."""
        return [self.version, {key: value for key, value in vars(self.language).items() if key != "files"}]

    def files(self, program: str, tests: str | None, token: str) -> dict[str, str]:
        return dict(self.language.files(program, tests, token))

    def built(self, files: Mapping[str, str], settings: Settings) -> Generator[Step, Ran, Step | Outcome]:
        """Build a program, and return the step that runs it, or else why it cannot run."""
        run = self._step(self.language.run, settings.timeout_seconds, settings.memory_bytes)
        if not self.language.build:
            return run._replace(files=files)
        build = self._step(self.language.build, self.language.build_seconds, max(settings.memory_bytes, _BUILD_BYTES))
        outcome, stdout, stderr = yield build._replace(files=files)
        if outcome.verdict == PASSED:
            return run
        said = stderr + stdout[:_BUILD_OUTPUT_BYTES].decode(errors="replace")
        message = f"the build gave {outcome.message}" if outcome.verdict == TIMEOUT else _telling_line(said)
        return Outcome(COMPILE_ERROR, message or outcome.message, outcome.flag or self._flag(said))

    def failure(self, ran: Ran) -> Outcome:
        """Return the verdict on a program that did not exit with status 0."""
        outcome, language = ran.outcome, self.language
        if outcome.verdict == TIMEOUT:
            return outcome
        for verdict, pattern in ((COMPILE_ERROR, language.syntax_error), (WRONG_ANSWER, language.failed_assertion)):
            if pattern and (found := re.search(pattern, ran.stderr)):
                return Outcome(
                    verdict, ran.stderr[found.start() :].partition("\n")[0][:_MESSAGE_CHARACTERS], outcome.flag
                )
        message = ": ".join(filter(None, [outcome.message, _telling_line(ran.stderr)]))
        return Outcome(outcome.verdict, message, outcome.flag or self._flag(ran.stderr))

    def _flag(self, said: str) -> str | None:
        if _MACHINE_FAULT.search(said):
            return DISTURBED
        return (
            MISSING_MODULE if self.language.missing_library and re.search(self.language.missing_library, said) else None
        )

    def _step(self, command: Sequence[str], seconds: float, memory_bytes: int) -> Step:
        language = self.language
        folders = dict.fromkeys(str(Path(path).parent) for path in self._programs.values())
        environment = {"PATH": ":".join([*folders, "/usr/local/bin:/usr/bin:/bin"]), "LC_ALL": "C.UTF-8"}
        return Step(
            COMMAND,
            self._command(command, memory_bytes),
            seconds,
            memory_bytes,
            readable=self._readable,
            environment=environment
            | {key: self._filled(text, memory_bytes) for key, text in language.environment.items()},
            stack_bytes=language.stack_mib * 2**20,
            reserves_memory=language.reserves_memory,
        )

    def _command(self, words: Sequence[str], memory_bytes: int) -> list[str]:
        return [self._programs.get(words[0], words[0]), *(self._filled(word, memory_bytes) for word in words[1:])]

    def _filled(self, text: str, memory_bytes: int) -> str:
        return text.replace("{memory}", str(memory_bytes // 2**20)).replace("{prefix}", next(iter(self._prefixes), ""))


def _telling_line(said: str) -> str:
    """Return the first line that names an error, or else the last."""
    lines = [line.strip() for line in said.splitlines() if line.strip()]
    errors = (
        line
        for line in lines
        if re.search(r"\berror\b[: ]|(?:Error|Exception)\b(?::|$)|undefined reference", line[:400])
    )
    return next(errors, lines[-1] if lines else "")[:_MESSAGE_CHARACTERS]
