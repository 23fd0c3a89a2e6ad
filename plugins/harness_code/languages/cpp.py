"""C++17 with GCC. The tests define `main`."""

import re

from harness import Language

# The linker sends the call of `main` here, so the tests keep their own `main`, with its implicit `return 0`.
_ENDING = """
#undef main
#include <stdio.h>
extern "C" int __real_main(int, char **, char **);
extern "C" int __wrap_main(int harness_count, char **harness_words, char **harness_variables) {
    if (__real_main(harness_count, harness_words, harness_variables)) {
        ::fputs("Assertion failed: the tests' main did not return 0\\n", stderr);
        return 1;
    }
    ::fputs("TOKEN", stdout);
    return ::fflush(stdout);
}
"""
_RESTORED_ASSERT = "#undef NDEBUG\n#include <assert.h>\n"


def files(program: str, tests: str | None, token: str) -> dict[str, str]:
    libraries = "-lcrypto" if "<openssl/" in program + (tests or "") else ""
    if tests is None:
        return {"solution.cpp": program, "flags": f"-O2 {libraries}"}
    between = _RESTORED_ASSERT if re.search(r"NDEBUG|define\s+assert\b", program) else ""
    source = f"{program}\n\n#undef main\n{between}{tests}\n{_ENDING.replace('TOKEN', token)}"
    return {"solution.cpp": source, "flags": f"-Wl,--wrap=main {libraries}"}


LANGUAGE = Language(
    labels=("c++", "cxx", "cc", "c"),
    files=files,
    build=("g++", "-std=gnu++17", "-w", "-fmax-errors=1", "-pipe", "solution.cpp", "-o", "solution", "@flags"),
    run=("./solution",),
    version=("g++", "--version"),
    package="the package g++",
    example=("#include <vector>\nint f() { return std::vector<int>(3).size(); }", "int main() { return f() != 3; }"),
    required_in_tests={r"\bmain\s*\(": "function `main`"},
    readable=("/usr/include", "/usr/local/include", "{prefix}/*-linux-gnu*"),
    stack_mib=128,
    failed_assertion=r"Assertion .*failed",
    missing_library=r"fatal error: \S+: No such file|cannot find -l",
)
