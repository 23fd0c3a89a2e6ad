"""What is installed: a new plugin, the example, and the harness's own wheel."""

import json
import re
import shlex
import shutil
import subprocess
import tarfile
import zipfile
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner

from harness.authoring.schemas import FOLDER, schemas
from harness.cli import main
from support.command import cli, command
from support.files import write
from support.models import saved, tiny_model
from support.packages import pip_install, python

ROOT = Path(__file__).parents[2]
SOURCES = {"harness": "harness", "plugins": "", "tasks": "harness_tasks", "weights": "harness_weights"}


def test_three_commands_lead_to_a_score_and_each_starter_passes_its_tests():
    write("outputs.txt", "a cat\nthe dog\n"), write("references.txt", "a cat\na dog\n")
    *_, install, score = cli("plugin", "new", "recall").stdout.splitlines()
    others = [
        cli("plugin", "new", f"my-{kind}", "--kind", kind) and f"./my-{kind}" for kind in ("model", "reader", "task")
    ]
    pip_install(shlex.split(install)[-1], *others)
    found = json.loads(command(*shlex.split(score)[1:], "--json").stdout)["scores"]["recall"]
    assert found["low"] < found["value"] == 0.75 < found["high"]
    assert "5 passed" in python("-m", "pytest", "recall", *others, "--ignore-glob", "*/build/*")


@pytest.mark.parametrize(("name", "message"), [("bleu", "taken"), ("../up", "cannot name"), ("here", "exists")])
def test_a_bad_name_is_refused(name, message):
    write("here/mine.py", "")
    done = cli("plugin", "new", name)
    assert (done.exit_code, message in done.stderr, sorted(Path().rglob("*.*"))) == (2, True, [Path("here/mine.py")])


def test_the_example_does_what_its_page_says():
    pip_install(shutil.copytree(ROOT / "examples/quiz", Path("copy").absolute()))
    lines = re.findall(r"(?m)^harness (.*)", (ROOT / "examples/quiz/README.md").read_text())
    done = [command(*shlex.split(line)) for line in lines]
    assert [each.returncode for each in done] == [0] * 5
    assert re.search(r"last.*0\.6667.*\n.*longest.*0\.5000", done[3].stdout)
    assert re.search(r"words:3 +plain, count=30, subset 10 +exact_match +1\.0000", done[2].stdout)


def test_the_sdist_makes_a_wheel_with_every_file_that_runs_elsewhere():
    listed = subprocess.run(["git", "ls-files", *SOURCES], cwd=ROOT, capture_output=True, text=True).stdout.split()
    if not listed:
        pytest.skip("needs a git checkout")
    for name in (*listed, "pyproject.toml", "README.md", "LICENSE"):
        write(f"copy/{name}", (ROOT / name).read_bytes())
    python("-c", "from setuptools import build_meta; build_meta.build_sdist('..')", cwd="copy")
    with tarfile.open(next(Path().glob("*.tar.gz"))) as archive:
        archive.extractall(filter="data")
    python("-c", "from setuptools import build_meta; build_meta.build_wheel('..')", cwd=next(Path().glob("metric*/")))
    with zipfile.ZipFile(next(Path().glob("*.whl"))) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info" not in name}
    assert held == {Path(SOURCES[top], *rest).as_posix() for top, *rest in (Path(name).parts for name in listed)}
    pip_install(next(Path().glob("*.whl")))
    assert str(Path("site").absolute()) in python("-c", "import harness_tasks; print(harness_tasks.__file__)")
    assert command("run", "demo", "--model", saved(model=tiny_model(n_positions=512))).returncode == 0
    assert command("leaderboard", "results", "--suite", "demo", "--output", "board.html").returncode == 0
    assert "demo_facts" in Path("board.html").read_text()


def test_the_schemas_are_current():
    assert {file.name: file.read_text() for file in FOLDER.iterdir()} == schemas()


def test_an_editors_schema_accepts_every_bundled_file_and_no_misspelt_key():
    checkers = {
        kind: jsonschema.Draft202012Validator(json.loads(cli("schema", kind).stdout))
        for kind in ("task", "suite", "set")
    }
    for path in files("harness_tasks").rglob("*.yaml"):
        data = yaml.safe_load(path.read_text())
        checker = checkers["set" if "human" in data else "suite" if "tasks" in data else "task"]
        checker.validate(data)
        assert not checker.is_valid(data | {"verison": 1})


def test_the_shell_completes_names():
    def offered(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split()) - 1), "_HARNESS_COMPLETE": "bash_complete"}
        return CliRunner().invoke(main, prog_name="harness", env=words).stdout.split()

    assert offered("harness run stories_") == ["plain,stories_long", "plain,stories_short"]
    assert offered("harness score --metric chr") == ["plain,chrf"]
    for line in ("run ./my", "merge ./my", "score --outputs ./my", "plugin new x --out ./my"):
        assert offered(f"harness {line}") == ["file,./my"]
