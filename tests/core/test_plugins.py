"""Third parties' plugins, through real entry points, and what their metrics get for free."""

import json
import math
import statistics
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import harness
from harness import InputError, Metric, PartialRunError, RunError, Score
from support.command import command, install
from support.files import task, write

LENGTH = """
import harness

@harness.metric
def length(output, scale: float = 1.0):
    return len(output) * scale

@harness.hookimpl
def harness_metrics():
    return [harness.Record("length", "Characters", f"{__name__}:length")]
"""


def test_a_metric_plugin_works_beside_a_broken_one():
    install("good", LENGTH)
    install("bad", "import absent_module")
    outcome = command("score", "--outputs", write("a.txt", "ab\nabcd\n"), "--metric", "length:scale=2", "--json")
    result = json.loads(outcome.stdout)
    assert result["scores"]["length"]["low"] < result["scores"]["length"]["value"] == 6
    assert result["versions"]["good"] == "1.0"
    assert "plugin 'bad' (bad 1.0) is broken" in outcome.stderr
    listed = {each["name"]: each["error"] for each in json.loads(command("list", "plugins", "--json").stdout)}
    assert listed["good"] is None
    assert "absent_module" in listed["bad"]


def test_two_plugins_with_one_metric_name_are_both_named():
    install("first", LENGTH)
    install("second", LENGTH)
    texts = write("a.txt", "ab\n")
    outcome = command("score", "--outputs", texts, "--metric", "length")
    assert outcome.returncode == 2
    assert "'first' (first 1.0) and 'second' (second 1.0)" in outcome.stderr
    assert command("score", "--outputs", texts, "--references", texts, "--metric", "exact_match").returncode == 0


def test_a_key_in_a_models_options_reaches_no_file_or_message():
    install(
        "served",
        """
import harness

class ServedOptions(harness.Options):
    base_url: str
    api_key: str

class Served(harness.Model):
    options: ServedOptions

    def generate(self, requests):
        yield {index: harness.Generation("Paris") for index in range(len(requests))}

@harness.hookimpl
def harness_models():
    return [harness.Record("served", "", Served)]
""",
    )
    model = "served:m,api_key=hunter2,base_url=http://user:hunter2@example.invalid/v1?key=hunter2"
    outcome = command("run", task(), "--model", model, "--json")
    assert json.loads(outcome.stdout)["model"]["options"] == {"base_url": "http://example.invalid/v1"}
    stored = [path.read_bytes() for folder in ("results", "cache") for path in Path(folder).rglob("*.*")]
    assert len(stored) >= 4
    assert not any(b"hunter2" in content for content in [*stored, outcome.stderr.encode()])


def test_what_cannot_be_measured_is_missing_not_zero():
    @harness.metric
    def number(output):
        return {"none": None, "nan": math.nan}.get(output, 4.0)

    score = harness.score(["none", "nan", "a", "b"], metrics=number).scores["number"]
    assert (score.value, score.n, score.missing) == (4, 2, 2)
    with pytest.raises(PartialRunError, match="nothing could be measured") as caught:
        harness.score(["none"], metrics=number)
    assert caught.value.results[0].scores["number"].value is None


def test_a_failing_metric_does_not_lose_the_others():
    @harness.metric
    def broken(output):
        raise KeyError("oops")

    with pytest.raises(PartialRunError, match="broken failed: KeyError: 'oops', in sample '0'") as caught:
        harness.score(["a"], ["a"], metrics=[broken, "exact_match"])
    assert harness.load_result(caught.value.results[0].path).scores["exact_match"].value == 1


def test_a_metric_that_drops_a_row_is_an_error():
    class Short(Metric):
        def measure(self, batch):
            return [(1, 1)]

    with pytest.raises(RunError, match="1 rows for 2 samples"):
        harness.score(["a", "b"], ["a", "b"], metrics=Short)


def test_a_score_that_does_not_add_up():
    class Median(Metric):
        def needs(self, kind):
            return ["outputs"]

        def measure(self, batch):
            return [[len(sample.output)] for sample in batch]

        def summarize_rows(self, rows):
            return {self.name: statistics.median(row[0] for row in rows)}

    score = harness.score(["x" * size for size in (1, 2, 3, 4, 5, 6, 700)], metrics=Median).scores["Median"]
    assert score.low < score.value == 4 < score.high


EDITED = """
import harness

def note(word):
    with open("calls.txt", "a") as file:
        print(word, file=file)

class Part(harness.{base}):
    costly = True

    def generate(self, requests):
        note("generate")
        yield {{index: harness.Generation("x" * {size}) for index in range(len(requests))}}

    def measure(self, batch):
        note("measure")
        return [({size}, 1) for sample in batch]

@harness.hookimpl
def harness_{kind}():
    return [harness.Record("part", "", Part)]
"""


@pytest.mark.parametrize(
    ("base", "kind", "model", "metric"),
    [("Model", "models", "part:m", "length"), ("Metric", "metrics", "file:outputs.txt", "part")],
)
def test_a_plugin_edited_without_a_new_version_gets_nothing_stale(base, kind, model, metric):
    install("good", LENGTH)
    write("outputs.txt", "a\nb\nc\n")
    found = []
    # The sizes differ in digits, so that Python's own cache of bytecode sees the edit.
    for size in (1, 1, 20):
        install("edited", EDITED.format(base=base, kind=kind, size=size))
        outcome = command("run", task(), "--model", model, "--metric", metric, "--json")
        found.append(json.loads(outcome.stdout)["scores"][metric]["value"])
    assert found == [1, 1, 20]
    assert len(Path("calls.txt").read_text().split()) == 2


def test_costly_rows_are_cached_until_the_corpus_changes():
    measured = []

    class Share(Metric):
        costly = True

        def needs(self, kind):
            return ["outputs"]

        def scores(self):
            return [Score("share")]

        def prepare(self, corpus):
            self.total = sum(len(sample.output) for sample in corpus)

        def measure(self, batch):
            measured.extend(batch)
            return [(len(sample.output) / self.total, 1) for sample in batch]

    def first(outputs):
        return next(harness.score(outputs, metrics=Share).samples())["scores"]["share"]

    assert (first(["a", "bbb"]), first(["a", "bbb"]), len(measured)) == (0.25, 0.25, 2)
    assert first(["a", "b"]) == 0.5


@pytest.mark.parametrize(
    ("given", "options"),
    [
        ("bleu", {"order": 4, "lowercase": False}),
        ("bleu:order=2, lowercase=true", {"order": 2, "lowercase": True}),
        ("bleu:tokenize='none',lowercase=false", {"tokenize": "none", "lowercase": False}),
        ({"name": "bleu", "tokenize": "char"}, {"tokenize": "char"}),
    ],
)
def test_options(given, options):
    assert options.items() <= harness.score(["a"], ["a"], metrics=given).metrics[0].options.items()


def test_lists_quotes_and_model_options():
    from harness.spec.selector import Origin, metric_selector, model_selector

    origin = Origin.user("test")
    selector = metric_selector("""m:v=[1, 2,L,"a,]"],p="a, b=c",model=hf:x/y,model.dtype=bfloat16""", origin)
    assert selector.options == {
        "v": ["1", "2", "L", "a,]"],
        "p": "a, b=c",
        "model": {"name": "hf:x/y", "dtype": "bfloat16"},
    }
    assert model_selector("file:a,b.txt,stop=true", origin).name == "file:a,b.txt"
    for wrong, message in [("m:a=1,a=2", "twice"), ("m:a", "key=value"), ("m,a=1", "colon"), ("m:a=[1", "key=value")]:
        with pytest.raises(InputError, match=message):
            metric_selector(wrong, origin)
    with pytest.raises(InputError, match="such as hf:gpt2"):
        model_selector("gpt2", origin)


def test_torch_is_required_at_a_version_that_has_the_arguments_that_we_pass():
    """`torch.accelerator.current_accelerator` takes `check_available` from 2.7 on."""
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    (torch,) = (each for each in map(Requirement, project["dependencies"]) if each.name == "torch")
    assert "2.6.0" not in torch.specifier
