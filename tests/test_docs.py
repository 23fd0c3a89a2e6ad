"""The manual's examples and links work."""

import graphlib
import re
import shlex
import shutil
from pathlib import Path

import grimp
import pytest

import harness
from harness.cli import main
from harness.spec.find import find
from harness_instructions.checks import KINDS
from support.code_tasks import database
from support.command import cli
from support.files import jsonl, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These need a model, a server, an install or data that takes long, and have their tests elsewhere.
NOT_QUICK = re.compile(
    r"hf:|openai:|bertscore|bartscore|ctc|t5score|unieval|union|RESULT|humaneval|fetch|alice|recall|reproduce|meta "
    r"|view|prune|baseline|card|manplts|blend"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def commands(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("harness ")]


@pytest.mark.parametrize("page", [each for each in PAGES if commands(each)], ids=lambda page: page.name)
def test_the_commands_parse_and_the_quick_ones_run(page):
    shutil.copytree(ROOT / "results", "results")
    for name in ("a.txt", "b.txt", "ref1.txt", "ref2.txt", "answers.txt"):
        write(name, "".join(f"it is {number}\n" for number in range(16)))
    write("table.csv", "summary,reference\na,a\n")
    for words in commands(page):
        command, rest = main, words
        while hasattr(command, "commands"):
            command, rest = command.commands[rest[0]], rest[1:]
        command.make_context("harness", list(rest))
        if not NOT_QUICK.search(" ".join(words)):
            done = cli(*(found for word in words for found in (Path().glob(word) if "*" in word else [word])))
            assert done.exit_code == 0, (words, done.output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https://)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for file, anchor in re.findall(r"\]\((?!https://)([^)#]*)#([^)]+)\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / file if file else page).read_text())
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_python_examples_run(capsys):
    for example in blocks("plugins.md", "python"):
        exec(example, {"__name__": "example"})
    first, second, third = capsys.readouterr().out.splitlines()
    assert (first.split()[0], second.split()[0], third) == ("100.0", "value=1.0", "1.0")


def test_the_example_of_reading_a_reply_runs(capsys):
    exec(blocks("replies.md", "python")[0])
    assert capsys.readouterr().out == "36000\n"


def test_the_functions_of_distributions_run(capsys):
    exec(blocks("metrics.md", "python")[0])
    assert capsys.readouterr().out.startswith("1.0 ")


def test_the_example_task_is_valid():
    write("capitals.csv", "code,country,capital\nfr,France,Paris\npe,Peru,Lima\nke,Kenya,Nairobi\n")
    assert harness.validate(write("capitals.yaml", blocks("tasks.md", "yaml")[0])) == [("capitals", 3)]


def test_the_task_for_lm_evals_users_is_valid():
    jsonl("tools.jsonl", [{"goal": "Cut paper", "sol1": "a spoon", "sol2": "scissors", "label": 1}])
    assert harness.validate(write("tools.yaml", blocks("lm-eval.md", "yaml")[0])) == [("tools", 1)]


def test_every_metric_is_in_the_manual():
    manual = (ROOT / "docs/metrics.md").read_text()
    assert [each["name"] for each in harness.catalog("metrics") if each["name"] not in manual] == []


def test_every_bundled_task_and_set_is_in_the_manual():
    for kind, pages in {"tasks": "suites.md model-card.md", "sets": "meta.md", "perturbations": "meta.md"}.items():
        text = "".join((ROOT / "docs" / each).read_text() for each in pages.split())
        names = [each["name"] for each in harness.catalog(kind) if not each["name"].startswith("demo_")]
        assert [name for name in names if f"`{name}`" not in text] == []


def test_the_example_set_is_valid():
    write("ratings.csv", "article,model,summary,gold,clarity\nA,x,a b,a b,5\nA,y,c,a b,1\n")
    (result,) = harness.meta(write("mine.yaml", blocks("meta.md", "yaml")[0]), "chrf")
    assert result.agreement[0].pearson.value == pytest.approx(1)


def test_the_examples_of_conversations_are_valid():
    write("capitals.csv", "country,capital\nFrance,Paris\n")
    jsonl("held_out.jsonl", [{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Ho"}]}])
    files = [write(f"{number}.yaml", text) for number, text in enumerate(blocks("conversations.md", "yaml"))]
    exec(blocks("conversations.md", "python")[0], names := {"__name__": "example"})
    assert harness.validate(files, metrics=names["keeps_its_answer"]) == [("held_out", 1), ("second_thoughts", 1)]


def test_the_examples_of_settings_are_valid():
    extending, suite = (find(write(f"{n}.yaml", text)) for n, text in enumerate(blocks("settings.md", "yaml")))
    assert (extending.spec.shots, extending.spec.generation.samples) == (0, 8)
    assert [each.spec.generation.max_tokens for each in suite.tasks] == [8192] * 3


def test_the_architecture_page_uses_the_codes_own_names():
    source = "".join(path.read_text() for path in (ROOT / "harness").rglob("*.py"))
    steps = (ROOT / "docs/architecture.md").read_text().partition("1. **Plan")[2].partition("## The core")[0]
    names = {name.rpartition(".")[2] for name in re.findall(r"`([\w.]+)`", steps)} - {"yaml", "jsonl", "numeric_match"}
    assert [name for name in names if not re.search(rf"(class|def) {name}\b", source)] == []


def test_the_core_has_no_import_circle():
    graph = grimp.build_graph("harness", exclude_type_checking_imports=True, cache_dir=None)
    imports = {each: graph.find_modules_directly_imported_by(each) for each in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_the_examples_of_graders_run(capsys):
    write("capitals.csv", "country,capital\nFrance,Paris\n")
    files = [write(f"{number}.yaml", text) for number, text in enumerate(blocks("graders.md", "yaml"))]
    assert harness.validate(files) == [("house_style", 1), ("weather_calls", 1)]
    exec(example := blocks("graders.md", "python")[0], {})
    assert example.endswith(f"# {capsys.readouterr().out}")
    assert [kind for kind in KINDS if f"`{kind}`" not in (ROOT / "docs/graders.md").read_text()] == []


@pytest.mark.skipif(not shutil.which("node"), reason="needs node on PATH")
def test_the_examples_of_programs_and_sql_are_valid():
    jsonl("problems.jsonl", [{"statement": "Add.", "tests": [{"input": "1 2", "output": "3"}]}])
    jsonl("questions.jsonl", [{"question": "How many?", "query": "SELECT count(*) FROM fruit"}])
    database("shop.sqlite")
    examples = blocks("programs.md", "yaml") + blocks("sql.md", "yaml")
    files = [write(f"{number}.yaml", text) for number, text in enumerate(examples)]
    assert harness.validate(files, allow=["uncontained-code"]) == [("sums", 1), ("doubles", 1), ("shop", 1)]
