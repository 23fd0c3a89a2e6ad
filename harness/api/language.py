"""The description of a programming language in which generated programs can be graded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Language:
    """How a language's programs are built and run with the machine's own toolchain. Both steps are contained.

    A command's first word is a program on ``PATH``, or a file that the build made, such as ``./solution``. In commands,
    ``readable`` and ``environment``, ``{memory}`` stands for the limit in MiB, and ``{prefix}`` for the folder that
    holds the toolchain's ``bin``.
    """

    files: Callable[[str, str | None, str], Mapping[str, str]]
    """A function of the program, the tests and a token, which returns the text of each file by its name.

    The files must print the token if, and only if, the tests reach their end. With ``io_tests`` the tests are None,
    and the program runs by itself.
    """
    build: Sequence[str] = ()
    run: Sequence[str]
    version: Sequence[str]
    """A command whose first line of output holds the toolchain's version."""
    package: str
    """What a user who lacks the toolchain should install."""
    example: tuple[str, str]
    """A correct program and its tests. If they do not pass, the toolchain is broken, and nothing is graded."""
    required_in_tests: Mapping[str, str] = field(default_factory=dict)
    """Regular expressions that all tests must hold, or else they check nothing, each with its name for a message."""
    labels: Sequence[str] = ()
    """The language's other names, in lower case, as they stand on a fence in a reply."""
    readable: Sequence[str] = ()
    """Patterns of the paths that it reads, besides the system's programs and libraries and those under its prefix."""
    environment: Mapping[str, str] = field(default_factory=dict)
    build_seconds: float = 60
    stack_mib: int = 8
    reserves_memory: bool = False
    """Whether its runtime reserves far more address space than it uses. The limit then counts writable memory."""
    failed_assertion: str | None = None
    """A regular expression that finds a failed test in the error output, which makes the verdict `wrong_answer`."""
    syntax_error: str | None = None
    """The same for `compile_error`, in a language that has no build."""
    missing_library: str | None = None
    """The same for the flag `missing_module`."""
