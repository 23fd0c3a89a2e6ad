"""Finds tests that a program could pass without doing its work, by trying them on stubs in the sandbox.

The first stub's functions return None. That settles most tests, which fail it with an assertion. The others get a
second stub, whose functions return a wildcard, because None can be the right answer, and because None can crash
tests that would accept any wrong number.
"""

import builtins
import itertools
import re
from collections.abc import Callable, Sequence
from functools import cache
from importlib.resources import files

from harness import InputError, Language, RunError, Sample
from harness_code import assertions
from harness_code.jail.messages import ERROR, PASSED, WRONG_ANSWER, Outcome, Program
from harness_code.jail.outline import Outline
from harness_code.jail.script import may_define_tests
from harness_code.jobs import ENDED_EARLY, WithTests

Grade = Callable[[Sequence[Program]], list[Outcome]]

_NONE, _WILDCARD = "None", "_Wildcard()"
_LOOKUPS = ("globals", "locals", "vars(", "dir(")
_SIGNS_OF_TOLERANCE = ("NameError", "ImportError", "hasattr", "getattr", "except:", "except Exception", *_LOOKUPS)
_REMEDY = (
    "Tests must raise when an answer is wrong: use `assert`, `test_` functions or `unittest.TestCase` classes, and "
    "catch none of their failures. If `check` returns a bool, write `assert check(function)`."
)


def refuse(samples: Sequence[Sample], grade: Grade) -> None:
    """Raise `InputError` for the first sample whose tests cannot tell a right program from a wrong one."""
    distinct = list({(sample.tests, sample.entry_point): sample for sample in samples[::-1]}.values())[::-1]
    for sample in distinct:
        if may_define_tests(sample.tests or "") and (unreachable := _outline(sample).unreachable):
            raise InputError(
                f"the `tests` of sample {sample.id!r} never run `{unreachable[-1]}`, which needs arguments or yields. "
                "Call it, or give it a name that does not start with `test_`."
            )
    sound_forms = (assertions.end_in_a_comparison, assertions.call_a_check_that_compares)
    doubtful = [sample for sample in distinct if not any(has_form(sample.tests or "") for has_form in sound_forms)]
    try:
        idle = _idle(doubtful, grade)
    except RunError:
        for sample in doubtful:  # A syntax error is the task's fault, and has its own message.
            _outline(sample)
        raise
    if idle:
        sample, program = idle[0]
        others = f" The tests of {len(idle) - 1} more samples are as weak." if len(idle) > 1 else ""
        raise InputError(f"the `tests` of sample {sample.id!r} check nothing: {program} passes them.{others} {_REMEDY}")


def refuse_in_other_language(
    samples: Sequence[Sample], language: Language, grade: Callable[[Sequence[WithTests]], list[Outcome]]
) -> None:
    """Try the toolchain, and raise `InputError` for tests that an empty program passes.

    In a language with a build, tests cannot be built without their program, so that trial would show nothing.
    """
    for sample, (pattern, name) in itertools.product(samples, {r"\S": "code", **language.required_in_tests}.items()):
        if not re.search(pattern, sample.tests or ""):
            raise InputError(f"the `tests` of sample {sample.id!r} check nothing: they have no {name}.")
    tried = [] if language.build else samples
    _, *outcomes = grade([WithTests(*language.example), *(WithTests("", sample.tests or "") for sample in tried)])
    for sample, outcome in zip(tried, outcomes, strict=True):
        if outcome.verdict == PASSED or outcome.message == ENDED_EARLY:
            raise InputError(
                f"the `tests` of sample {sample.id!r} check nothing: an empty program fails none. If they define a "
                "function, call it at their end."
            )


def _idle(samples: Sequence[Sample], grade: Grade) -> list[tuple[Sample, str]]:
    """Return each sample whose tests are idle, with a description of the program that passed them."""

    def verdicts(indices: Sequence[int], make: Callable[[int], Program]) -> dict[int, str]:
        return dict(zip(indices, (outcome.verdict for outcome in grade(list(map(make, indices)))), strict=True))

    def on_falsified_tests(index: int) -> Program:
        stub = _stub(samples[index], _NONE if on_none[index] == PASSED else _WILDCARD)
        return stub._replace(tests=assertions.falsified(stub.tests))

    on_none = verdicts(range(len(samples)), lambda index: _stub(samples[index], _NONE))
    unsettled = [index for index, verdict in on_none.items() if verdict in (PASSED, ERROR)]
    on_wildcard = verdicts(unsettled, lambda index: _stub(samples[index], _WILDCARD))
    # Either stub may pass by being right enough, but then it has met an assertion on its way.
    excusable = [i for i in unsettled if (on_none[i], on_wildcard[i]) in ((PASSED, WRONG_ANSWER), (ERROR, PASSED))]
    on_falsified = verdicts(excusable, on_falsified_tests)
    tolerant = [i for i in on_none if any(sign in (samples[i].tests or "") for sign in _SIGNS_OF_TOLERANCE)]
    on_nothing = verdicts(tolerant, lambda index: Program("", samples[index].tests or ""))

    idle = []
    for index, sample in enumerate(samples):
        if on_none[index] == PASSED and on_falsified.get(index, PASSED) == PASSED:
            idle.append((sample, "a program whose functions all return None"))
        elif on_falsified.get(index) == PASSED:
            idle.append((sample, "a program whose answers are all wrong"))
        elif on_nothing.get(index) == PASSED:
            idle.append((sample, "an empty program"))
    return idle


def _stub(sample: Sample, result: str) -> Program:
    tests = sample.tests or ""
    names = {sample.entry_point} if sample.entry_point else set()
    if any(lookup in tests for lookup in _LOOKUPS):  # These see only the names that exist.
        names.update(re.findall(r"""["'](\w+)["']""", tests))
        names -= vars(builtins).keys() - {sample.entry_point}
    return Program(f"{_stub_source()}\n_install({result}, {sorted(names)})", tests)


@cache
def _stub_source() -> str:
    return (files("harness_code") / "stub.py").read_text(encoding="utf-8")


def _outline(sample: Sample) -> Outline:
    try:
        return Outline(assertions.parse(sample.tests or ""))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"the `tests` of sample {sample.id!r} are not valid Python: {error}.") from None
