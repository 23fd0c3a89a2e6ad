"""Java with a JDK. The tests define a class with a `main` method, and share a file with the program and its imports."""

import re

from harness import Language

_RUNNER = """
final class HarnessRunner {
    public static void main(java.lang.String[] words) throws java.lang.Throwable {
        CLASS.main(words);
        new java.io.FileOutputStream(java.io.FileDescriptor.out).write("TOKEN".getBytes());
        java.lang.Runtime.getRuntime().halt(0);
    }
}
"""
_HIDDEN = r"""//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|"{3}(?s:.*?)(?:"{3}|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])'"""
"""Comments and literals."""
_TYPE = r"(?:(?:final|abstract)\s+)?(?:class|interface|enum|record)\s+(\w+)"
# A run this short is over before a second collector thread or a statistics file would pay.
_FLAGS = ("-XX:+UseSerialGC", "-XX:-UsePerfData", "-XX:MaxRAM={memory}m", "-XX:MaxRAMPercentage=60", "-Xshare:auto")


def _main_class(source: str) -> str:
    """Return the top-level class that holds the last `main` method."""
    depth, outer, found = 0, "Main", "Main"
    for match in re.finditer(rf"{_HIDDEN}|[{{}}]|\b{_TYPE}|\bvoid\s+main\s*\(", source):
        depth += (match[0] == "{") - (match[0] == "}")
        outer = match[1] if match[1] and not depth else outer
        found = outer if match[0].startswith("void") else found
    return found


def files(program: str, tests: str | None, token: str) -> dict[str, str]:
    source = re.sub(r"(?m)^package [\w.]+;", "", program)
    if tests is not None:
        imports = re.compile(r"(?m)^import [\w.* ]+;")
        source = f"{' '.join(imports.findall(tests))} {source}\n{imports.sub('', tests)}".lstrip(" ")
    # A public class would need a file of its own name.
    source = re.sub(rf"({_HIDDEN})|\bpublic\s+(?={_TYPE})", lambda match: match[1] or "", source)
    main = _main_class(source)
    if tests is None:
        return {"Main.java": source, "arguments": main}
    runner = _RUNNER.replace("CLASS", main).replace("TOKEN", token)
    return {"Main.java": source + runner, "arguments": "-ea -XX:TieredStopAtLevel=1 HarnessRunner"}


LANGUAGE = Language(
    files=files,
    build=(
        "javac",
        *(f"-J{flag}" for flag in (*_FLAGS, "-XX:TieredStopAtLevel=1")),
        *("-encoding", "UTF-8", "-proc:none", "-nowarn", "Main.java"),
    ),
    run=("java", *_FLAGS, "-Dfile.encoding=UTF-8", "-Djava.io.tmpdir=.", "-cp", ".", "@arguments"),
    version=("java", "-version"),
    package="the package default-jdk-headless, or another JDK of version 11 or later",
    example=(
        "class Solution { int f() { return java.util.List.of(1).size(); } }",
        "public class Main { public static void main(String[] a) { assert new Solution().f() == 1; } }",
    ),
    required_in_tests={r"\bmain\s*\(": "method `main`", r"(?i)assert|throw|exit": "`assert` or `throw`"},
    readable=("{prefix}/conf", "{prefix}/release", "/etc/java*", "/etc/crypto-policies", "/usr/share/javazi*"),
    reserves_memory=True,
    failed_assertion=r"java\.lang\.AssertionError",
    missing_library=r"error: package [a-z]\w*\.[\w.]+ does not exist",
)
