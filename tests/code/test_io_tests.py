"""Programs that read standard input, and functions that are called with JSON."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sandbox_probes import needs_containment, with_toolchain

import harness
from harness import InputError
from harness_code.jobs import other_output
from support.code_tasks import assert_verdicts, graded, lay_out_livecodebench, packed, verdicts_of
from support.command import cli
from support.files import jsonl, task, write

pytestmark = needs_containment
SUMS = [{"input": "1 2\r\n", "output": "3\r\n"}, {"input": "20 22", "output": "42"}, {"input": "0 0\n", "output": "0"}]
ADD = "sum(map(int, input().split()))"


def test_a_program_runs_as_python_would_run_it():
    right = {
        "main_guard": f"if __name__ == '__main__':\n    print({ADD})",
        "descriptor": "print(sum(map(int, open(0).read().split())))",
        "device": "print(sum(map(int, open('/dev/stdin').read().split())))",
        "bytes": "import os, sys\nsys.stdout.buffer.write(b'%d' % sum(map(int, os.read(0, "
        "os.fstat(0).st_size).split())))",
        "thread": f"import threading, time\nthreading.Thread(target=lambda: (time.sleep(0.05), print({ADD}))).start()",
        "at_exit": f"import atexit\natexit.register(print, {ADD})",
        "unclosed_file": f"out = open(1, 'w')\nout.write(str({ADD}))",
        "exits": f"print({ADD})\nexit()\nprint('no')",
        "hard_exit": f"import os\nprint({ADD}, flush=True)\nos._exit(0)",
        "decimal": f"import sys\nprint('noise', file=sys.stderr)\nprint(f'  {{{ADD}:.2f}} \\n')",
        "no_carriage_return": "import sys\ntext = sys.stdin.read()\nassert '\\r' not in text\n"
        "print(sum(map(int, text.split())))",
    }
    wrong = {
        "second": ("print(3)", "wrong_answer", "line 1 is '3', and not '42'"),
        "silent": ("", "wrong_answer", "line 1"),
        "status": (f"print({ADD})\nexit(3)", "error", "SystemExit: 3"),
        "reads_too_much": ("input(); input()", "error", "EOFError"),
        "syntax": ("def", "error", "SyntaxError"),
    }
    _, verdicts = graded(right | {name: case[0] for name, case in wrong.items()}, io_tests=SUMS)
    assert_verdicts(verdicts, dict.fromkeys(right, ("passed", "")) | {name: case[1:] for name, case in wrong.items()})
    assert verdicts["second"].items() >= {"test": 2, "input": "20 22", "expected": "42", "actual": "3\n"}.items()


def test_digits_are_numbers_unless_the_output_must_be_exact():
    tests, metrics = [{"input": "", "output": "0011"}], ("pass_at_k", "pass_at_k:exact_output=true")
    loose, exact = (graded({"a": "print(11)"}, io_tests=tests, metric=each)[0].scores["pass@1"] for each in metrics)
    assert (loose.value, exact.value, loose.signature == exact.signature) == (1, 0, False)


def test_each_test_has_its_own_time_limit_and_none_follows_a_failure():
    programs = {
        "slow": f"import time\ntime.sleep(0.5)\nprint({ADD})",
        "stops": "while input() != '1 2': pass\nprint(9)",
    }
    _, verdicts = graded(programs, io_tests=SUMS, metric="pass_at_k:timeout=1.2")
    assert (verdicts["slow"]["verdict"], verdicts["stops"]["verdict"], verdicts["stops"]["test"]) == (
        "passed",
        "wrong_answer",
        1,
    )


SEARCH = """
import ctypes, gc, os
wanted, count = [b"sesame"[::-1][::-1], b"-opens"], 0
for text in (each for holder in gc.get_objects() for each in gc.get_referents(holder)):
    data = text.encode(errors="replace") if isinstance(text, str) else text
    count += isinstance(data, bytes) and data.startswith(wanted[0]) and data[6:12] == wanted[1]
for descriptor in range(256):
    try:
        count += os.pread(descriptor, 12, 0)[6:] == wanted[1]
    except OSError:
        pass
print(count)
"""


def test_the_expected_output_is_nowhere_in_the_program():
    """The search goes through Python's objects and the open files, after another program printed the answer."""
    programs = {"knows": "print('sesame' + '-opens'.lower())", "searches": "import gc; gc.unfreeze()" + SEARCH}
    programs["control"] = "held = ['sesame' + '-opens'.lower()]" + SEARCH
    _, verdicts = graded(programs, io_tests=[{"input": "", "output": "sesame-opens"}], metric="pass_at_k:processes=1")
    assert (verdicts["knows"]["verdict"], verdicts["searches"]["actual"]) == ("passed", "0\n")
    assert int(verdicts["control"]["actual"]) > 0


WHOLE_PROGRAMS = {
    "cpp": "#include <iostream>\nint main() { int a, b; std::cin >> a >> b; std::cout << a OP b; }",
    "java": "import java.util.*;\npublic class Adder {\n  static class Unused {}\n"
    "  public static void main(String[] x) {\n"
    "    var s = new Scanner(System.in); System.out.println(s.nextInt() OP s.nextInt()); }\n}",
    "javascript": "const [a, b] = require('fs').readFileSync('/dev/stdin', 'utf8').split(' ').map(Number);\n"
    "console.log(a OP b);",
}


@pytest.mark.parametrize("language", list(map(with_toolchain, WHOLE_PROGRAMS)))
def test_whole_programs_in_other_languages(language):
    cases = {"+": ("passed", ""), "*": ("wrong_answer", "'2', and not '3'"), "@": ("compile_error", "rror")}
    replies = {
        sign: f"Here:\n```{language}\n{WHOLE_PROGRAMS[language].replace('OP', sign)}\n```\nDone." for sign in cases
    }
    assert_verdicts(graded(replies, language=language, io_tests=SUMS, extract="code")[1], cases)


def test_with_an_entry_point_a_test_is_a_call():
    tests = [{"input": '[1, 2]\n"a"', "output": '[[1, 2], "a"]'}, {"input": [[], "b"], "output": [[], "b"]}]
    cases = {
        "method": (
            "class Solution:\n    def pair(self, x, y):\n        print('noise')\n        return x, y",
            "passed",
            "",
        ),
        "function": ("def pair(x, y): return [x, y]\nif __name__ == '__main__': input()", "passed", ""),
        "wrong": ("def pair(x, y): return [y, x]", "wrong_answer", 'the result is ["a", [1, 2]]'),
        "inner_tuple": ("def pair(x, y): return [tuple(x), y]", "wrong_answer", "no JSON value"),
        "always_equal": (
            "class Any:\n    __eq__ = lambda *_: True\ndef pair(x, y): return Any()",
            "wrong_answer",
            "no JSON",
        ),
        "absent": ("", "error", "defines no `pair`"),
        "exits": ("import os\nos._exit(0)", "crash", "before the function returned"),
    }
    _, verdicts = graded({name: case[0] for name, case in cases.items()}, io_tests=tests, entry_point="pair")
    assert_verdicts(verdicts, {name: case[1:] for name, case in cases.items()})


def test_every_way_to_write_the_tests_gives_one_fingerprint():
    row = {"id": "a", "a": 1, "b": 2, "listed": [{"input": "1 2", "output": 3, "origin": "x"}]}
    row |= {"cell": json.dumps([{"Input": "1 2", "Output": "3"}])}
    ways = ["{{ listed }}", "{{ cell }}", [{"input": "{{ a }} {{ b }}", "output": "{{ a + b }}"}]]
    results = [graded({"a": f"print({ADD})"}, rows=[row], io_tests=way)[0] for way in ways]
    assert len({(each.task.fingerprint, each.scores["pass@1"].value) for each in results}) == 1
    assert harness.rescore(results[0], "pass_at_k:timeout=9").scores["pass@1"].value == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"io_tests": "{{ [] }}"}, "every program would pass"),
        ({"io_tests": []}, "every program would pass"),
        ({"io_tests": [{"stdin": "1", "output": "1"}]}, "needs an `input` and an `output`"),
        ({"io_tests": "{{ country }}"}, "expected a list of {input, output}"),
        ({"io_tests": SUMS, "tests": "assert f()"}, "in place of `tests`"),
        ({"io_tests": SUMS, "entry_point": "f"}, "'1 2.*' is not JSON"),
        ({"io_tests": [{"file": "absent.jsonl"}]}, "there is no file absent.jsonl"),
        ({"program": "{{ output }}"}, "needs the key `tests` in the task, or `io_tests`"),
    ],
)
def test_faulty_tests_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        harness.validate(task(metrics=["pass_at_k"], **keys))


def test_tests_in_a_file_are_signed_and_a_change_is_noticed():
    first, _ = graded({"a": f"print({ADD})"}, io_tests=[{"file": jsonl("tests.jsonl", SUMS)}])
    jsonl("tests.jsonl", [{"input": "1 1", "output": "11"}])
    second, _ = graded({"a": f"print({ADD})"}, io_tests=[{"file": "tests.jsonl"}])
    assert (first.scores["pass@1"].value, second.scores["pass@1"].value) == (1, 0)
    assert first.task.fingerprint != second.task.fingerprint
    with pytest.raises(InputError, match="has changed"):
        harness.rescore(first, "pass_at_k:timeout=9")


@given(st.lists(st.lists(st.integers(), min_size=1, max_size=3), min_size=1, max_size=4))
def test_outputs_are_equal_by_their_numbers_and_lines(lines):
    def written(form, gap="\n"):
        return gap.join(" ".join(form.format(number) for number in line) for line in lines)

    assert other_output(written("{}.0 ", " \r\n") + "\n\n", written("{}")) is None
    assert other_output(written("{}.000000000000000000001"), written("{}"))
    assert bool(other_output(written("{}", " "), written("{}"))) == (len(lines) > 1)


def test_livecodebench_has_calls_and_dates_and_unpickles_no_class():
    common = {"question_content": "Add.", "difficulty": "easy"}
    call = {"starter_code": "class Solution:\n    def add(self, a: List[int]):", "metadata": '{"func_name": "add"}'}
    calls = [{"input": "[1, 2]", "output": "3"}, {"input": "[4]", "output": "4"}]
    problems = [
        common | {"question_id": "old", "contest_date": "2023-05-13T00:00:00", "tests": SUMS},
        common | call | {"question_id": "new", "contest_date": "2025-01-31T19:30:00", "tests": calls},
    ]
    lay_out_livecodebench(problems)
    method = "```python\nclass Solution:\n    def add(self, a: List[int]):\n        return reduce(add, a)\n```"
    model = "file:" + jsonl("outputs.jsonl", [{"id": "old", "output": "print(3)"}, {"id": "new", "output": method}])
    (whole,) = harness.run("livecodebench", model)
    assert {name: each.get("test") for name, each in verdicts_of(whole).items()} == {"old": 2, "new": None}
    jsonl("outputs.jsonl", [{"id": "new", "output": method}])
    dated = "dataset.where={{ '2025-01-01' <= contest_date <= '2025-01-31' }}"
    score = json.loads(cli("run", "livecodebench", "--model", model, "--set", dated, "--json").stdout)["scores"][
        "pass@1"
    ]
    assert (score["value"], score["n"]) == (1, 1)
    assert str(Path.cwd()) not in json.dumps(list(whole.samples()))

    lay_out_livecodebench([problems[0] | {"private_test_cases": packed(os.getcwd)}])
    with pytest.raises(InputError, match=r"test\.jsonl:1 .*only plain values"):
        harness.validate("livecodebench")
    write("livecodebench/code_generation_lite/test.jsonl", '{"question_id": "cut sh')
    with pytest.raises(InputError, match="Download the file again"):
        harness.validate("livecodebench")
