"""Code as chat models write it, through the sandbox."""

import pytest
from sandbox_probes import needs_containment

import harness
from support.fakes import Scripted
from support.files import jsonl, task
from support.golden import REPLY_CASES

pytestmark = needs_containment
NAME = "greatest_common_divisor"
PROMPT = f'\n\ndef {NAME}(a: int, b: int) -> int:\n    """Return the greatest common divisor."""\n'
BODY = "    while b:\n        a, b = b, a % b\n    return a\n"
RIGHT, WRONG = f"def {NAME}(a, b):\n{BODY}", f"def {NAME}(a, b):\n    return min(a, b)\n"
TESTS = f"def check(candidate):\n    assert candidate(4, 6) == 2\n    assert candidate(49, 14) == 7\ncheck({NAME})"


def fenced(*blocks):
    return "Here:\n" + "\nAnd then:\n".join(f"```python\n{block}```" for block in blocks) + "\nThat is all."


WHOLE = [
    fenced(WRONG, RIGHT, f"print({NAME}(4, 6))\n"),
    fenced(f"def {NAME}(a, b):\n    ...\n", RIGHT, f"def {NAME}(a, b):\n    pass\n"),
    fenced("import no_such_module\n" + WRONG, RIGHT),
    fenced(f"def {NAME}(a, b):\n    return step(a, b)\n", f"def step(a, b):\n{BODY}"),
    fenced(f"def step(a, b):\n    return 0\ndef {NAME}(a, b):\n    return step(a, b)\n", f"def step(a, b):\n{BODY}"),
    fenced("from math import *\n", f"def {NAME}(a, b):\n    return gcd(a, b)\n"),
    fenced("import functools\nSIZE = 8\n", f"@functools.lru_cache(SIZE)\n{RIGHT}"),
    fenced(RIGHT, f"from gcd import {NAME}\nimport pytest\ndef test_it():\n    assert {NAME}(1, 1) == 2\ntest_it()\n"),
    fenced(RIGHT, f"def {NAME}(a, b):\n    return (\n"),
    fenced(f"{RIGHT}\na, b = map(int, input().split())\nresult = {NAME}(a, b)\nprint(result)\n"),
    fenced(f"{RIGHT}\ndef main():\n    print({NAME}(int(input()), 2))\n\nmain()\n"),
    fenced(f"{RIGHT}\nfor a, b, c in [(1, 2, 3)]:\n    assert {NAME}(a, b) == c\n"),
    fenced(f"import unittest\n{RIGHT}\nclass T(unittest.TestCase):\n"
           "    def test(self):\n        self.fail()\nunittest.main()\n"),
    fenced(f"import math\ndef {NAME}(a, b):\n    return TABLE[a, b]\nTABLE = {{}}\nfor a in range(50):\n"
           "    for b in range(50):\n        TABLE[a, b] = math.gcd(a, b)\nassert False\n"),
    fenced(f"{RIGHT}x = 1; assert x == 2\n"),
    fenced(f'def {NAME}(a, b):\n    """Use it so:\n\n    ```python\n    f(1)\n    ```\n    """\n{BODY}'),
    fenced(f'def {NAME}(a, b):\n    """Use it so:\n```\nf(1)\n```\n    """\n{BODY}'),
    fenced(f"from __future__ import annotations\ndef {NAME}(a: Unknown, b):\n{BODY}"),
    f"```python\n{WRONG}\nNo, wait:\n```python\n{RIGHT}```",
    f"```python\n{RIGHT.rstrip()}```",
    f"``` python title=\"gcd.py\"\n{RIGHT}```",
    "> ```python\n" + "".join(f"> {line}\n" for line in RIGHT.splitlines()) + "> ```",
    f"Sure! Here is the function:\n\n{RIGHT}\nThis uses Euclid's way.\n\n1. It loops.\n   - Until b is 0.\n",
    f"{RIGHT}\n**Explanation:** it loops.",
    f"Here it is:\n{RIGHT}\nassert {NAME}(1, 1) == 2\n\nRun it with:\n```bash\npython gcd.py\n```",
    f"{fenced(RIGHT)}\nA common mistake is to write:\n```python\n{WRONG}```\nwhich is wrong.",
    f"{fenced(RIGHT)}\nYour original buggy code was:\n```python\n{WRONG}```",
    f"{fenced(WRONG)}\nHere is the fix for the buggy code:\n```python\n{RIGHT}```",
    fenced(RIGHT, f"def {NAME}(a, b):\n    # your code\n    return None\nassert {NAME}(3, 5) == 1\n"),
    fenced("import math\nT = {}\ndef fill():\n    assert not T\n    T['f'] = math.gcd\nfill()\n"
           f"def {NAME}(a, b):\n    return T['f'](a, b)\n"),
    f"[PYTHON]\n{RIGHT}[/PYTHON]",
    f"<answer>{RIGHT}</answer>",
    f"````markdown\n{fenced(RIGHT)}\n````",
    f"<think>Hm.</think>\n{RIGHT}\nassert {NAME}(1, 1) == 2\n",
]  # fmt: skip
AFTER_THE_PROMPT = [
    f"{RIGHT}\nassert {NAME}(1, 1) == 2\n",
    fenced("import math\n", "    return math.gcd(a, b)\n"),
    fenced("    return min(a, b)\n", BODY),
    fenced("while b:\n    a, b = b, a % b\nreturn a\n"),
    f"<think>Hm.</think>\n{BODY}\nThat is Euclid's way.",
    f"    text = '</think>'\n{BODY}",
]


def verdicts(replies, program="{{ prompt }}{{ output }}", entry_point=NAME, tests=TESTS):
    rows = [{"n": n, "prompt": PROMPT} for n in range(len(replies))]
    keys = {"prompt": "{{ n }}", "references": None, "program": program, "tests": tests, "entry_point": entry_point}
    file = task(rows=rows, extract="code", metrics=["pass_at_k"], **keys)
    (result,) = harness.run(file, "file:" + jsonl("o.jsonl", replies))
    found = [sample["details"]["pass_at_k"]["verdicts"][0]["verdict"] for sample in result.samples()]
    return dict(zip(replies, found, strict=True))


@pytest.mark.parametrize("entry_point", [NAME, None])
def test_the_golden_replies(entry_point):
    expected = {case["output"]: case["expected"] for case in REPLY_CASES if case["method"] == "code"}
    assert verdicts(list(expected), entry_point=entry_point) == expected


@pytest.mark.parametrize("entry_point", [NAME, None])
@pytest.mark.parametrize("program", ["{{ prompt }}{{ output }}", "{{ output }}"])
def test_a_right_solution_passes_whatever_stands_round_it(program, entry_point):
    replies = WHOLE + (AFTER_THE_PROMPT if "prompt" in program else [])
    assert [reply for reply, verdict in verdicts(replies, program, entry_point).items() if verdict != "passed"] == []


def test_a_wrong_correction_fails():
    assert list(verdicts([fenced(RIGHT, WRONG)]).values()) == ["wrong_answer"]


def test_a_plain_continuation_runs_as_it_is():
    continuations = [f"{BODY}\nassert False\n", f"{BODY}\nThat is all.", f"{BODY}\nprint({NAME}("]
    assert list(verdicts(continuations).values()) == ["wrong_answer", "error", "error"]
    whole = [f"{RIGHT}\nassert False\n", f"{RIGHT}\nprint({NAME}("]
    assert list(verdicts(whole, "{{ output }}").values()) == ["wrong_answer", "error"]


def extracted(reply, **keys):
    (result,) = harness.run(task(extract="code", **keys), Scripted(lambda _: reply), limit=1, cache=False)
    return next(result.samples())["extracted"][0]


@pytest.mark.parametrize(
    "program",
    ["n = int(input())\nprint(2 * n)\n", "import sys\ndef main():\n    print(sys.stdin.read())\n\nmain()\n"],
)
def test_a_program_that_reads_standard_input_stays_whole(program):
    assert extracted(fenced("n = input()\n", program) + "\n```\n4\n```") == program
    assert extracted(fenced(program), program="{{ output }}", tests="assert captured == '4'") == program


@pytest.mark.parametrize(
    ("reply", "block"),
    [
        ("Here:\n```sql\nSELECT 1;\n```\nIt gives:\n```\n1\n```", "SELECT 1;\n"),
        ('Here:\n```json\n{"a": 1}\n```', '{"a": 1}\n'),
        ("```bash\nnpm i\n```\n```js\nf(1)\n```\nNo:\n```js\nf(2)\n```", "f(2)\n"),
        ("Here: ```sql SELECT 1```", "SELECT 1"),
        ("Run:\n```bash\nls\n```", "ls\n"),
    ],
)
def test_a_block_in_another_language_is_the_code(reply, block):
    assert extracted(reply) == block
