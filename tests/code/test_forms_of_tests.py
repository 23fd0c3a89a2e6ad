"""Whatever the form of a task's tests, a wrong program fails them or the task is refused."""

import json
from importlib.resources import files
from pathlib import Path

import pytest
import yaml
from sandbox_probes import needs_containment

import harness
from harness import InputError
from harness_code.assertions import call_a_check_that_compares
from harness_code.jail import pool
from support.command import cli
from support.fakes import Scripted

pytestmark = needs_containment
RIGHT, WRONG, STUB = "def f(x): return 2 * x", "def f(x): return 2 * x if x < 3 else 0", "def f(x): return None"
CASE = "import sys, unittest\nclass Cases(unittest.TestCase):\n"
CASES = CASE + "    def test_1(self): self.assertEqual(f(1), 2)\n    def test_3(self): self.assertEqual(f(3), 6)\n"
SUITE = "suite = unittest.TestLoader().loadTestsFromTestCase(Cases)\n"
SUBTESTS = CASE + "    def test(self):\n        for x in (3, 1):\n            with self.subTest(x):\n"
SUBTESTS += "                self.assertEqual(f(x), 2 * x)\n"
FUNCTIONS = "def test_1(): assert f(1) == 2\ndef test_3(): assert f(3) == 6\n"
CHECK = "def check(candidate):\n    assert candidate(3) == 6\n"
GUARD = "if __name__ == '__main__':\n    "

WORKING = {
    "cases": CASES,
    "cases_and_main": CASES + "unittest.main()",
    "cases_and_guarded_main": CASES + GUARD + "unittest.main(verbosity=2)",
    "main_without_exit": CASES + "assert unittest.main(argv=[''], exit=False).result.wasSuccessful()",
    "imported_main": CASES + "from unittest import *\nmain()",
    "runner": CASES + SUITE + "unittest.TextTestRunner().run(suite)",
    "runner_and_exit": CASES + SUITE + "sys.exit(not unittest.TextTestRunner().run(suite).wasSuccessful())",
    "bare_result": CASES + SUITE + "suite.run(unittest.TestResult())",
    "suite_that_is_never_run": CASES + SUITE,
    "subtests": SUBTESTS,
    "subtests_and_runner": SUBTESTS + SUITE + "unittest.TextTestRunner().run(suite)",
    "set_up_class": CASE + "    @classmethod\n    def setUpClass(c): c.y = f(3)\n    def test(s): assert s.y == 6",
    "tear_down": CASE + "    def tearDown(self): assert f(3) == 6\n    def test(self): pass",
    "skip_and_expected_failure": CASES + "    @unittest.skip('')\n    def test_s(self): assert False\n"
    "    @unittest.expectedFailure\n    def test_x(self): assert False",
    "isolated_async": CASE.replace("TestCase", "IsolatedAsyncioTestCase") + "    async def test(s): assert f(3) == 6",
    "async_method": CASE + "    async def test(self): self.assertEqual(f(3), 6)",
    "patched": "from unittest.mock import patch\n@patch('os.getcwd')\ndef test_3(getcwd): assert f(3) == 6",
    "functions": FUNCTIONS,
    "imported_from_solution": "from solution import f\n" + FUNCTIONS,
    "functions_beside_an_assert": FUNCTIONS + "assert f(1) == 2",
    "functions_run_once": "calls = []\ndef test_3():\n    calls.append(f(3))\n    assert calls == [6]\ntest_3()",
    "functions_whose_caller_only_prints": FUNCTIONS
    + "for each in (test_1, test_3):\n    try: each()\n    except Exception: print('failed')",
    "function_with_an_argument": "def test_it(candidate): assert candidate(3) == 6\ntest_it(f)",
    "function_that_returns_a_bool": "def test_3(): return f(3) == 6",
    "async_function": "async def test_3(): assert f(3) == 6",
    "class": "class TestF:\n    def setup_method(self): self.x = 3\n    def test(self): assert f(self.x) == 6",
    "inherited": "class Base:\n    def test(self): assert f(self.x) == 2 * self.x\n"
    "class Test1(Base): x = 1\nclass Test3(Base): x = 3",
    "pytest_main": "import pytest, sys\n" + FUNCTIONS + GUARD + "sys.exit(pytest.main([__file__]))",
    "pytest_marks": "import pytest\n@pytest.fixture\ndef two(): return 2\n@pytest.mark.xfail\ndef test_x(): assert 0\n"
    "class TestF:\n    @pytest.mark.parametrize('x', [1, 3])\n    async def test(self, x, two): assert f(x) == two * x",
    "pytest_raises": "import pytest\ndef test_3():\n    with pytest.raises(ZeroDivisionError): 1 / (f(3) != 6)",
    "builtin_fixtures": "def test_3(capsys, tmp_path):\n    print(f(3))\n    assert capsys.readouterr().out == '6\\n'",
    "guarded_check": CHECK + GUARD + "check(f)",
    "library_assertion": "import numpy\nnumpy.testing.assert_equal(f(3), 6)",
}
IDLE = {
    "empty": "",
    "check_never_called": CHECK,
    "check_in_a_string": CHECK + "'''\ncheck(f)'''",
    "check_returns_a_bool": "def check(candidate): return candidate(3) == 6\ncheck(f)",
    "bool_that_none_crashes": "def check(candidate): return abs(candidate(3) - 6) < 1e-6\ncheck(f)",
    "bool_on_a_method": "def check(): return sorted(Solution().twice([3])) == [6]\ncheck()",
    "bool_with_a_missing_import": "def check(): return math.isclose(f(3) or 0, 6)\ncheck()",
    "bool_through_globals": "def check(): return globals()['g'](3) == 6\ncheck()",
    "swallowed": "try:\n    assert f(3) == 6\nexcept AssertionError:\n    print('failed')",
    "printed": "f(3) == 6\nprint(f(3) == 6)",
    "counted": "def check(): return sum(f(x) == 2 * x for x in range(4))\nprint(check(), 'passed')",
    "tuple": "assert (f(3) == 6, 'wrong')",
    "only_existence": "assert callable(f)",
    "only_for_a_result": "if (y := f(3)) is not None:\n    assert y == 6",
    "in_a_thread": CHECK + "import threading\nthreading.Thread(target=check, args=[f]).start()",
    "exit_first": "import sys\nsys.exit(0)\nassert f(3) == 6",
    "doctest": "def example():\n    '''\n    >>> f(3)\n    6\n    '''\nimport doctest\ndoctest.testmod()",
    "no_cases": CASE + "    def check(self): self.assertEqual(f(3), 6)\nunittest.main()",
    "all_skipped": CASE + "    @unittest.skip('')\n    def test(self): self.assertEqual(f(3), 6)",
    "only_if_defined": "try:\n    assert f(3) == 6\nexcept NameError:\n    pass",
}


def write(tests, outputs=(RIGHT,), entry_point="f"):
    """Write a task with one sample for each of the tests, and the same outputs for each."""
    Path("rows.jsonl").write_text("".join(json.dumps({"tests": each}) + "\n" for each in tests))
    task = {"name": "tiny", "kind": "generate", "dataset": "rows.jsonl", "prompt": "Write f.", "metrics": ["pass_at_k"]}
    task |= {"program": "{{ output }}", "tests": "{{ tests }}", "entry_point": entry_point}
    Path("tiny.yaml").write_text(json.dumps(task))
    rows = [{"id": str(number), "output": output} for number in range(len(tests)) for output in outputs]
    Path("outputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def verdicts(tests, *outputs, entry_point="f"):
    write([tests], outputs, entry_point)
    (result,) = harness.run("tiny.yaml", "file:outputs.jsonl", metrics="pass_at_k:timeout=120")
    return [draw["verdict"] for draw in next(result.samples())["details"]["pass_at_k"]["verdicts"]]


@pytest.mark.parametrize("form", WORKING)
def test_right_programs_pass_and_wrong_ones_fail(form):
    raising = "def f(x): return 2 if x == 1 else {}[x]"
    found = verdicts(WORKING[form], RIGHT, WRONG, STUB, raising)
    assert found == ["passed", "wrong_answer", "wrong_answer", "error"]


@pytest.mark.parametrize("form", IDLE)
def test_tests_that_a_stub_passes_are_refused(form):
    write(["assert f(3) == 6", IDLE[form]])
    with pytest.raises(InputError, match="sample '1' check nothing"):
        harness.validate("tiny.yaml")


def test_the_refusal_comes_before_the_model_is_asked(serve):
    asked = []
    write([IDLE["check_returns_a_bool"]], entry_point=None)
    with pytest.raises(InputError, match=r"assert check\(function\)"):
        harness.run("tiny.yaml", serve(lambda body, request: asked.append(body) or RIGHT).model())
    assert asked == []
    assert cli("run", "tiny.yaml", "--model", "file:outputs.jsonl").exit_code == 2


def test_a_test_function_that_nothing_can_run_is_refused():
    write([FUNCTIONS + "def test_more(candidate): assert candidate(4) == 8"])
    with pytest.raises(InputError, match="never run `test_more`"):
        harness.validate("tiny.yaml")


def test_a_syntax_error_in_the_tests_names_its_sample():
    write(["assert f(3) == 6", "def check(:\ncheck(f)"])
    with pytest.raises(InputError, match="sample '1' are not valid Python"):
        harness.validate("tiny.yaml")


@pytest.mark.parametrize(
    "tests",
    [
        "assert f(3) is None",
        "assert f(3) == None",
        "assert not f(3)",
        "if f(3):\n    raise AssertionError",
        CASE + "    def test(self): self.assertIsNone(f(3))",
    ],
)
def test_none_may_be_the_right_answer(tests):
    assert verdicts(tests, STUB, RIGHT) == ["passed", "wrong_answer"]


def test_a_lenient_assertion_is_no_idle_one():
    assert verdicts("assert f(3) > 0", RIGHT, WRONG) == ["passed", "wrong_answer"]


@pytest.mark.parametrize("form", ["cases_and_main", "functions", "pytest_main"])
def test_a_programs_own_tests_do_not_count(form):
    own = "\nimport unittest\nclass Own(unittest.TestCase):\n    def test(self): assert False\ndef test_own(): assert 0"
    assert verdicts(WORKING[form], RIGHT + own, WRONG + own.replace("False", "True")) == ["passed", "wrong_answer"]


@pytest.mark.parametrize("form", ["cases", "runner_and_exit", "functions", "pytest_main", "guarded_check"])
def test_a_program_cannot_skip_or_end_the_tests(form):
    outputs = ["import unittest\ndef f(x): raise unittest.SkipTest", "import sys\nf = lambda x: sys.exit(0)"]
    outputs.append("from sys import exit as f")
    assert (
        verdicts(WORKING[form].replace("(1)", "(0)").replace("(3)", "(0)"), *outputs, entry_point=None) == ["error"] * 3
    )


def test_the_stubs_run_once(monkeypatch):
    graded, original = [], pool.Pool.grade
    monkeypatch.setattr(pool.Pool, "grade", lambda self, programs: graded.extend(programs) or original(self, programs))
    looped = "for number in [3]:\n    assert f(number) == 6"
    write([looped, looped, CHECK + "check(f)", "assert f(3) == 6"])
    for _ in range(2):
        harness.run("tiny.yaml", "file:outputs.jsonl")
        assert [each.tests for each in graded if each.source.strip() != RIGHT] == [looped]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "size"), [("humaneval", 164), ("humaneval_plus", 164), ("mbpp", 500), ("mbpp_plus", 378)]
)
def test_no_bundled_task_is_refused(task, size, data):
    data(task)
    assert harness.validate(task) == [(task, size)]


def test_a_test_of_a_variable_is_accepted():
    write(["assert size % 2"])
    assert harness.validate("tiny.yaml") == [("tiny", 1)]


def test_the_three_problems_of_mbpp_plus_that_assert_nothing_as_published_fail_a_stub(data):
    data("mbpp_plus/MbppPlus-OriginFmt.jsonl.gz")
    spec = yaml.safe_load((files("harness_tasks") / "mbpp_plus.yaml").read_text())
    spec["dataset"]["where"] = "{{ task_id in [737, 787, 794] }}"
    Path("three.yaml").write_text(yaml.safe_dump(spec | {"fewshot": None}))
    stubs = "\n".join(f"def {name}(x): pass" for name in ("check_str", "text_match_three", "text_starta_endb"))
    (result,) = harness.run("three.yaml", Scripted(lambda _: stubs))
    assert result.metrics[0].details["verdicts"]["wrong_answer"] == 3


@pytest.mark.parametrize(
    ("tests", "is_sound"),
    [
        ("def check(c):\n    assert True\n    assert c(1) == 2\ncheck(f)", True),
        ("def check(c):\n    return\n    assert c(1) == 2\ncheck(f)", False),
        ("def check(c):\n    assert c(1) == None\ncheck(f)", False),
        ("def check(c):\n    assert c(1) == 2\n    yield\ncheck(f)", False),
        ("def check(c):\n    assert abs(1) == 1\ncheck(f)", False),
        ("def f(x): return 2\ndef check(c):\n    assert c(1) == 2\ncheck(f)", False),
        ("@skip\ndef check(c):\n    assert c(1) == 2\ncheck(f)", False),
    ],
)
def test_only_a_check_that_must_meet_its_comparison_goes_without_a_stub(tests, is_sound):
    assert call_a_check_that_compares(tests) is is_sound
