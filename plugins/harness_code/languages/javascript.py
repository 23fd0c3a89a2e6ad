"""JavaScript with Node.js, as CommonJS. The tests see the program's top-level names."""

import json
import re

from harness import Language

# Node's own `console.assert` only prints. The tests are compiled apart from the program, which cannot then skip them.
_RUNNER = """
const { writeSync } = require("fs"), { Script } = require("vm"), exit = process.reallyExit.bind(process);
const fail = (text) => { writeSync(2, `${text}\\n`); exit(1); };
let hasAsserted = !TESTS.includes("console.assert");
const assert = (holds, ...words) => {
  hasAsserted = true;
  if (!holds) fail(`AssertionError: console.assert ${words.join(" ")}`);
};
process.on("uncaughtExceptionMonitor", (error) => fail(error instanceof Error ? error.stack : `Error: ${error}`));
const testConsole = new Proxy({}, { get: (_, name) => (name === "assert" ? assert : () => {}) });
const compiled = (source, filename) => {
  try { return new Script(source, { filename }); } catch (error) { fail(`cannot be compiled: ${error}`); }
};
const program = compiled(PROGRAM, "solution.js");
const tests = compiled(`(async (console) => {${TESTS}\\n})`, "tests.js");
Object.assign(globalThis, { require, __filename, __dirname, module: { exports: {} }, exports: {} });
program.runInThisContext();
tests.runInThisContext()(testConsole).then(() => process.on("beforeExit", () => hasAsserted && writeSync(1, TOKEN)));
"""
_EXPORT = re.compile(r"(?m)^export (?:\{[\w, ]*\};?|default \w+;?$|default |(?=const|let|var|function|async|class))")


def files(program: str, tests: str | None, token: str) -> dict[str, str]:
    if tests is None:
        return {"solution.js": program}
    program = _EXPORT.sub("", program)  # The tests see its names anyway.
    texts = f"const PROGRAM = {json.dumps(program)}, TESTS = {json.dumps(tests)}, TOKEN = {json.dumps(token)};"
    return {"solution.js": f"{texts}\n{_RUNNER}"}


LANGUAGE = Language(
    labels=("js", "node", "nodejs", "jsx"),
    files=files,
    run=("node", "--max-old-space-size={memory}", "--v8-pool-size=1", "--stack-size=32000", "solution.js"),
    version=("node", "--version"),
    package="the package nodejs",
    example=("const f = () => require('path').basename('a/b');", "console.assert(f() === 'b');"),
    required_in_tests={r"(?i)assert|throw|exit": "`assert` or `throw`"},
    readable=("/usr/share/nodejs", "/usr/share/node_modules"),
    environment={"OPENSSL_CONF": "/dev/null", "NODE_PATH": "{prefix}/lib/node_modules:/usr/local/lib/node_modules"},
    stack_mib=64,
    reserves_memory=True,
    failed_assertion=r"(?m)^AssertionError",
    syntax_error=r"(?m)(?<=^cannot be compiled: )|^SyntaxError: (?=.*\n +at (?:wrapSafe|[\w.]*[cC]ompileFunction))",
    missing_library=r"Cannot find module",
)
