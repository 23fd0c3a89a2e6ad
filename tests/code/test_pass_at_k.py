import itertools
import json
import sys
import tempfile
from pathlib import Path

import pytest
from human_eval.evaluation import estimate_pass_at_k
from hypothesis import given
from hypothesis import strategies as st
from sandbox_probes import needs_containment, working_in

import harness
from harness import InputError, RunError
from harness_code import grader
from harness_code.jail import pool, support
from harness_code.jail.messages import Program
from harness_code.pass_at_k import _estimate

RIGHT, WRONG = "def f(): return 1", "def f(): return 2"


def write(draws, tests="assert f() == 1", entry_point="f"):
    """A task with one sample for each list of outputs."""
    Path("rows.jsonl").write_text((json.dumps({"tests": tests}) + "\n") * len(draws))
    task = {"name": "tiny", "version": 1, "kind": "generate", "dataset": {"path": "rows.jsonl"}, "prompt": "Write f."}
    task |= {"program": "{{ output }}", "tests": "{{ tests }}", "entry_point": entry_point, "metrics": ["pass_at_k"]}
    Path("tiny.yaml").write_text(json.dumps(task))
    rows = [{"id": str(number), "output": output} for number, some in enumerate(draws) for output in some]
    Path("outputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def run(allow=(), **options):
    return harness.run("tiny.yaml", "file:outputs.jsonl", metrics={"name": "pass_at_k", **options}, allow=allow)[0]


def verdicts(result):
    return [[draw["verdict"] for draw in row["details"]["pass_at_k"]["verdicts"]] for row in result.samples()]


@pytest.fixture
def graded(monkeypatch):
    """The programs that reach the sandbox."""
    sources, original = [], pool.Pool.grade

    def grade(self, programs):
        sources.extend(each.source for each in programs)
        return original(self, programs)

    monkeypatch.setattr(pool.Pool, "grade", grade)
    return sources


def test_the_estimate_is_the_share_of_subsets_with_a_pass():
    for draws in range(1, 8):
        for passed, k in itertools.product(range(draws + 1), range(1, draws + 1)):
            subsets = list(itertools.combinations(range(draws), k))
            assert _estimate(draws, passed, k) == sum(min(each) < passed for each in subsets) / len(subsets)


@given(st.integers(1, 3000).flatmap(lambda n: st.tuples(st.just(n), st.integers(0, n), st.integers(1, n))))
def test_the_estimate_is_human_evals(counts):
    draws, passed, k = counts
    assert _estimate(draws, passed, k) == pytest.approx(estimate_pass_at_k(draws, [passed], k)[0], abs=1e-12)


@needs_containment
def test_scores_for_several_k():
    write([[RIGHT, WRONG, WRONG, WRONG], [WRONG] * 4, [RIGHT, RIGHT, WRONG, WRONG]])
    result = run(k=[4, 1, 2, 2])
    assert {name: score.value for name, score in result.scores.items()} == pytest.approx(
        {"pass@1": (1 / 4 + 2 / 4) / 3, "pass@2": (1 / 2 + 5 / 6) / 3, "pass@4": 2 / 3}
    )


@needs_containment
def test_failures_are_told_apart_and_counted():
    write([[RIGHT, WRONG, "def f(): return 1 / 0", "import time\ntime.sleep(600)", "import os\nos.abort()", RIGHT]])
    result = run(timeout=1)
    assert verdicts(result) == [["passed", "wrong_answer", "error", "timeout", "crash", "passed"]]
    assert next(result.samples())["details"]["pass_at_k"]["verdicts"][2]["message"].startswith("ZeroDivisionError")
    assert result.metrics[0].details == {
        "containment": "landlock+seccomp",
        "verdicts": {"passed": 2, "wrong_answer": 1, "error": 1, "timeout": 1, "crash": 1},
    }


@needs_containment
def test_a_sample_with_too_few_draws_left_is_missing():
    write([[RIGHT, WRONG], [WRONG, None]])
    score = run(k=2).scores["pass@2"]
    assert (score.value, score.n, score.missing) == (1, 1, 1)


def test_k_above_the_draws_is_refused():
    write([[RIGHT, WRONG]])
    with pytest.raises(InputError, match=r"pass@5 needs at least 5 outputs .* only 2"):
        run(k=5)


@pytest.mark.parametrize("options", [{"k": 0}, {"k": []}, {"timeout": 0}, {"memory": 1}, {"processes": 0}])
def test_senseless_options_are_refused(options):
    write([[RIGHT]])
    with pytest.raises(InputError, match=next(iter(options))):
        run(**options)


@needs_containment
def test_tests_that_do_not_compile_are_an_error_not_a_zero():
    write([[RIGHT]], "x = (\nassert f() == 1")
    with pytest.raises(RunError, match="`tests` are not valid Python"):
        run()


@needs_containment
def test_the_signature_follows_the_limits_but_not_k_or_processes():
    write([[RIGHT, WRONG]])
    options = [{}, {"k": [1, 2], "processes": 1}, {"timeout": 9}, {"memory": 999}]
    plain, same, *others = (run(**each).scores["pass@1"].signature for each in options)
    assert plain == same
    assert plain not in others
    assert "|python:{}.{}|containment:landlock+seccomp|".format(*sys.version_info) in plain


@needs_containment
@pytest.mark.parametrize(("has", "level"), [((0, False), "none"), ((0, True), "seccomp"), ((1, False), "landlock")])
def test_less_containment_takes_the_users_permission(has, level, monkeypatch, graded):
    write([[RIGHT, WRONG]])
    monkeypatch.setattr(support, "detect", lambda: support.Support(*has))
    with pytest.raises(InputError, match="--allow uncontained-code"):
        harness.validate("tiny.yaml")
    with pytest.raises(InputError, match="--allow uncontained-code"):
        run()
    assert graded == []
    result = run(allow=["uncontained-code"])
    assert verdicts(result) == [["passed", "wrong_answer"]]
    assert result.metrics[0].details["containment"] == level
    assert f"|containment:{level}|" in result.scores["pass@1"].signature


@needs_containment
@pytest.mark.parametrize(
    ("owner", "name", "value", "message"),
    [
        (sys, "executable", "/absent/python", "No such file"),
        (pool, "_BOOT", "raise SystemExit('out of order')", "out of order"),
        (pool, "_BOOT", "print('hello')", "a worker printed"),
        (pool, "_KNOWN_GOOD", Program("import absent_module", "assert True"), "a correct program got the verdict"),
    ],
)
def test_a_broken_executor_is_an_error_not_a_zero(owner, name, value, message, monkeypatch):
    write([[RIGHT]])
    with monkeypatch.context() as broken:
        broken.setattr(owner, name, value)
        with pytest.raises(RunError, match=f"the sandbox cannot grade programs: .*{message}"):
            run()
    assert run().scores["pass@1"].value == 1


@needs_containment
def test_each_distinct_program_runs_once(graded):
    slow = "import time\ntime.sleep(600)"
    write([[RIGHT, WRONG, RIGHT], [WRONG, slow, RIGHT]])
    first = run(timeout=1)
    assert sorted(graded) == sorted([RIGHT, WRONG, slow])
    graded.clear()
    again = run(timeout=1, k=[1, 2], processes=1)
    assert graded == []
    assert (verdicts(again), again.metrics[0].details) == (verdicts(first), first.metrics[0].details)


@needs_containment
def test_a_cached_verdict_is_never_stale():
    anything = "class Any:\n    def __eq__(self, other): return True\nf = lambda: Any()"
    draws = [[RIGHT, anything, RIGHT + "\nbytes(2**30)", RIGHT + "\nimport time\ntime.sleep(1.2)"]]
    write(draws)
    assert verdicts(run()) == [["passed", "wrong_answer", "passed", "passed"]]
    assert verdicts(run(memory=512))[0][2] == "error"
    assert verdicts(run(timeout=0.2))[0][3] == "timeout"
    write([draws[0][:2]], entry_point="other")
    assert verdicts(run()) == [["passed", "passed"]]
    write([[RIGHT]], "assert f() == 2")
    assert verdicts(run()) == [["wrong_answer"]]


@needs_containment
def test_a_change_of_surroundings_retires_verdicts(graded, monkeypatch, tmp_path):
    packages = tmp_path / "packages"
    packages.mkdir()
    monkeypatch.setattr(grader.site, "getsitepackages", lambda: [packages])
    write([["import absent_module"]])
    assert run().metrics[0].flags == {"missing_module": 1}
    changes = [
        (packages / "absent_module-1.0.dist-info").mkdir,
        lambda: monkeypatch.setattr(grader, "VERSION", 0),
        lambda: monkeypatch.setattr(sys, "version", sys.version + " "),
        lambda: monkeypatch.setattr(support, "detect", lambda: support.Support(0, False)),
    ]
    for count, change in enumerate(changes, 2):
        change()
        run(allow=["uncontained-code"])
        assert len(graded) == count


@needs_containment
@pytest.mark.parametrize("program", ["import os\nos.kill(os.getpid(), 9)", "raise OSError(28, 'No space left')"])
def test_a_verdict_that_may_be_the_machines_fault_is_flagged_and_not_cached(program, graded):
    write([[program]])
    assert [run().metrics[0].flags for _ in range(2)] == [{"disturbed": 1}] * 2
    assert graded == [program] * 2


@needs_containment
def test_a_run_leaves_nothing_behind(tmp_path, monkeypatch):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    write([[f"import os\nassert os.getcwd().startswith({str(temporary)!r})\nopen('litter', 'w')\n{RIGHT}"]])
    assert verdicts(run()) == [["passed"]]
    assert (list(temporary.iterdir()), working_in(temporary)) == ([], [])
