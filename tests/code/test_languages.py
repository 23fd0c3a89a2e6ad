"""Languages other than Python: their toolchains, a plugin's own, and replies as chat models write them."""

import json
import os
import shutil

import pytest
from sandbox_probes import needs_containment, with_toolchain

import harness
from harness import InputError, RunError
from support.code_tasks import assert_verdicts, graded
from support.command import command, install
from support.fakes import Scripted
from support.files import jsonl, task, write

pytestmark = needs_containment

# Each prompt has a helper and opens a function. Every reply is right.
REPLIES = {
    "cpp": (
        "#include <vector>\nusing namespace std;\nint one() { return 1; }\n/* Add { one. */\nint next(int x){\n",
        "#include <assert.h>\nint main() { assert(next(1) == 2); }",
        [
            "    return x + one();\n}\n\nint main() {\n    return 7;\n}\nint cut_off(int y) {\n  if (",
            'Sure!\n```c++\n#include <cstdio>\nint next(int x) { return x + one(); }\n\nint main() { puts("}"); }\n```',
            "First:\n```cpp\nint next(int x) { return x; }\n```\nFixed:\n```cpp\nint one() { return 1; }\n"
            "int next(int x) { return x + one(); }\n```\nUse it so:\n```cpp\nint main() { next(2); }\n```",
            "```cpp\n    return x + 1;\n```",
            "```cpp\nint next(int x) { return x + 1; }\n```\nTest:\n```cpp\n#include <gtest/gtest.h>\n"
            "int main() {}\n```",
        ],
    ),
    "java": (
        "import java.util.*;\n\nclass Solution {\n    int one() { return 1; }\n    /** Add one. */\n"
        "    public int next(int x) {\n",
        "public class Main {\n    public static void main(String[] a) {\n"
        "        if (!List.of(2).contains(new Solution().next(1))) throw new AssertionError();\n    }\n}",
        [
            "        return x + one();\n    }\n\n    int cutOff(int y) {\n        if (",
            "```java\npackage demo;\nimport java.util.stream.*;\n\npublic class Solution {\n"
            "    public int next(int x) { return x + one(); }\n"
            "    public static void main(String[] a) { System.exit(3); }\n}\n\npublic class Main { }\n```",
            '```java\npublic class Main {\n  static int next(int x) { return "public class A".length() - 12; }\n}\n```',
            "        return x + 1;\n    }\n}\n\nimport java.util.*;\nclass Solution {\n /** next",
            "The method:\n\n```java\nimport java.math.*;\n\npublic int next(int x) {\n"
            "    return x + BigInteger.ONE.intValue();\n}\n```",
        ],
    ),
    "javascript": (
        "const one = () => 1\n/* Add one. */\nconst next = (x) => {\n",
        "const test = () => { console.assert(next(1) === 2) }\ntest()",
        [
            "  return x + one()\n}\n\nconsole.log(next(undefined).y.z)\nconst cutOff = (y) => {\n  if (",
            "```js\nfunction next(x) {\n  return /[}']/.test(`{`) ? 0 : x + one();\n}\n"
            "console.assert(next(1) === 5);\nmodule.exports = { next };\n```",
            "Here it is:\n\nconst next = x => x + 1;\n\nThis adds one to the number.",
            "A helper:\n```javascript\nconst plus = (a, b) => a + b;\n```\nThen:\n```javascript\n"
            "const next = (x) => plus(x, 1);\n```\n```\n2\n```",
            "  return `${[x].map((y) => `{${y}`)}`.length\n}\n\n/* The next problem\n >>> other(",
            "```js\nexport const next = (x) => x + 1;\nexport default next;\ndescribe('it', () => {});\n```\n"
            "Use:\n```js\nconst next = require('./next');\n```\nor\n```js\nconst next = (x) => {\n // ...\n}\n```",
            "  return x + 1;\n};\n```\nThat is all.",
        ],
    ),
}


@pytest.mark.parametrize("language", list(map(with_toolchain, REPLIES)))
def test_a_reply_may_continue_the_prompt_or_write_the_function_anew(language):
    prompt, tests, replies = REPLIES[language]
    rows = [{"id": str(number), "start": prompt, "tests": tests} for number in range(len(replies))]
    keys = {"language": language, "extract": "code", "program": "{{ start }}{{ output }}", "tests": "{{ tests }}"}
    result, verdicts = graded({str(number): each for number, each in enumerate(replies)}, rows=rows, **keys)
    assert_verdicts(verdicts, dict.fromkeys(verdicts, ("passed", "")))
    assert f"|{language}:" in result.scores["pass@1"].signature
    assert result.metrics[0].details["verdicts"]["compile_error"] == 0


@pytest.mark.parametrize("language", [with_toolchain("javascript")])
def test_a_program_cannot_get_past_javascripts_tests(language):
    cases = {
        "patched": ("console.assert = () => {}; const f = () => 2", "wrong_answer", "console.assert"),
        "open_comment": ("const f = () => 2 /*", "compile_error", "SyntaxError"),
        "swallowed": ("process.on('unhandledRejection', () => {}); const f = () => { throw 1 }", "crash", "before the"),
        "never_resolves": ("const f = () => new Promise(() => {})", "crash", "before the tests ended"),
        "late": ("const f = () => new Promise((done) => setTimeout(done, 20, 2))", "wrong_answer", "console.assert"),
        "late_and_right": ("const f = async () => 1", "passed", ""),
        "own_syntax_error": ("const f = () => JSON.parse('{')", "error", "SyntaxError"),
        "library": ("const f = require('no-such-library')", "error", "Cannot find module"),
    }
    programs = {name: case[0] for name, case in cases.items()}
    result, verdicts = graded(programs, language="JS", tests="console.assert(await f() === 1)")
    assert_verdicts(verdicts, {name: case[1:] for name, case in cases.items()})
    assert result.metrics[0].flags == {"missing_module": 1}
    unawaited = graded(programs, language=language, tests="Promise.resolve(f()).then((x) => console.assert(x === 1))")
    assert [name for name, each in unawaited[1].items() if each["verdict"] == "passed"] == ["late_and_right"]
    with pytest.raises(InputError, match="they have no `assert` or `throw`"):
        graded(programs, language=language, tests="console.log(f() === 1)")
    with pytest.raises(InputError, match="an empty program fails none"):
        graded(programs, language=language, tests="const test = () => console.assert(f() === 1)")


def test_a_missing_or_broken_toolchain_is_refused_before_the_model_is_asked(monkeypatch, tmp_path):
    file, model = task(language="C++", program="{{ output }}", tests="int main() {}", metrics=["pass_at_k"]), Scripted()
    monkeypatch.setenv("PATH", str(tmp_path / "tools/bin"))
    with pytest.raises(InputError, match=r"need `g\+\+`, which is not on PATH. Install the package g\+\+"):
        harness.run(file, model)
    os.chmod(write("tools/bin/g++", '#!/bin/sh\necho "g++ 1.0"; [ "$1" = --version ]'), 0o755)  # noqa: PTH101
    with pytest.raises(RunError, match="a correct program in cpp got the verdict compile_error"):
        harness.run(file, model)
    assert model.asked == []
    with pytest.raises(InputError, match="Did you mean 'javascript'"):
        harness.validate(task(language="javscript"))


SHELL = """
import harness

def files(program, tests, token):
    return {"solution.sh": program if tests is None else f"{program}\\nset -e\\n{tests}\\necho {token}\\n"}

@harness.hookimpl
def harness_languages():
    language = harness.Language(
        files=files, run=("bash", "solution.sh"), version=("bash", "--version"), package="the package bash",
        example=("f() { echo 1; }", '[ "$(f)" = 1 ]'), labels=("sh",),
    )
    return [harness.Record("bash", "The shell", language)]
"""


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash on PATH")
def test_a_plugin_adds_a_language_and_workers_grade_in_it():
    install("shell", SHELL)
    replies = ["Try:\n```sh\nf() { echo 1; }\n```", "f() { echo 2; }", "exit 0"]
    outputs = jsonl("outputs.jsonl", [{"output": reply} for reply in replies])
    file = task(language="bash", extract="code", program="{{ output }}", tests='[ "$(f)" = 1 ]', metrics=["pass_at_k"])
    done = command("run", file, "--model", f"file:{outputs}", "--json", "--workers", "2")
    verdicts = json.loads(done.stdout)["metrics"][0]["details"]["verdicts"]
    assert {name: count for name, count in verdicts.items() if count} == {"passed": 1, "error": 1, "crash": 1}
