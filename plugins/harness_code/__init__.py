"""Measures functional correctness, by running generated programs and queries in a sandbox."""

from harness import Record, hookimpl

_LANGUAGES = {"cpp": "C++17, built by g++", "java": "Java, built by javac", "javascript": "JavaScript, run by Node.js"}


@hookimpl
def harness_metrics() -> list[Record]:
    summary = "The chance that one of k generated programs passes the tests, run in a sandbox"
    return [
        Record("pass_at_k", summary, "harness_code.pass_at_k:PassAtK"),
        Record(
            "sql_execution", "The query gives the reference query's rows", "harness_code.sql_execution:SqlExecution"
        ),
    ]


@hookimpl
def harness_languages() -> list[Record]:
    return [Record(name, summary, f"harness_code.languages.{name}:LANGUAGE") for name, summary in _LANGUAGES.items()]
