"""A stranger's task file cannot use up the machine."""

import resource

import pytest

import harness
from harness import InputError
from harness.spec import sandbox
from harness.spec.templates import Template
from support.command import command
from support.fakes import Scripted
from support.files import write

ROW = {"text": "a b c " * 1000, "items": ["x", "y"], "n": 7, "pairs": {"k": 1}}
DOUBLED = "{{% set s = namespace(x={}) %}}{{% for i in range(60) %}}{}{{% endfor %}}"
RUNAWAYS = [
    "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    "{% macro f(d) %}{% if d %}{{ f(d - 1) }}{{ f(d - 1) }}{% endif %}{% endmacro %}{{ f(60) }}",
    DOUBLED.format("text", "{% set s.x = s.x ~ s.x %}"),
    DOUBLED.format("text", "{% set s.x = s.x + s.x %}"),
    DOUBLED.format("[1]", "{% set s.x = [s.x, s.x] %}"),
    DOUBLED.format("n", "{% set s.x = s.x * s.x %}"),
    DOUBLED.format("text", "{% set y %}{{ s.x }}{{ s.x }}{% endset %}{% set s.x = y %}"),
    "{% set y %}{% for i in range(99999) %}" + "x" * 100_000 + "{% endfor %}{% endset %}",
    "{{ 'x' | center(10**11) }}",
    "{{ items | map('center', 10**11) | list }}",
    "{{ text.ljust(10**11) }}",
    "{{ text | indent(10**11, true) }}",
    "{{ '%099999999999d' % n }}",
    "{{ '%*d' % (10**11, n) }}",
    "{{ '{:99999999999}'.format(n) }}",
    "{{ '{:{}}'.format(n, 10**11) }}",
    "{{ (text * 100).replace('', text * 100) }}",
    "{{ (text * 100) | replace(new=text * 100, old=' ') }}",
    "{{ range(99999) | join(text * 500) }}",
    "{{ (text * 500).join(text * 100) }}",
    "{{ items | batch(10**11, 0) | list }}",
    "{{ [text * 100] * 99999 }}",
    "{{ 9 ** (9 ** 9) }}",
    "{{ ('a' * 10**6).strip('b' * 10**6 + 'a') }}",
    "{{ range(99999) | select('in', range(99999) | list) | list }}",
    "{{ (text * 100) | regex_replace('(?=((?s).*))', '\\\\1') }}",
    "{{ ('a' * 60) | regex_replace('(a|aa)+$b', '') }}",
    "{{ text | regex_replace('(a{99999}){99999}', '') }}",
]


@pytest.fixture
def _short_time(monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.2)
    monkeypatch.setattr("harness.spec.patterns.MAX_SECONDS", 0.2)


@pytest.mark.usefixtures("_short_time")
@pytest.mark.parametrize("source", RUNAWAYS, ids=lambda source: source[-40:])
def test_a_runaway_template_is_refused(source):
    with pytest.raises(InputError, match=r"size limit|time limit|counted repeats"):
        Template(source, "here").value(ROW)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ '%03d' % n }}-{{ '{:.2f} {}'.format(n, 10**11) }}-{{ '%s!' | format(n) }}", "007-7.00 100000000000-7!"),
        (
            "{% for a, b in zip(items, range(9)) %}{{ loop.index ~ a ~ b }}{{ '' if loop.last else ',' }}{% endfor %}",
            "1x0,2y1",
        ),
        ("{{ items | map('upper') | join(', ') | indent(2, true) }}{{ '-'.join(items)[1:] * 2 }}", "  X, Y-y-y"),
        ("{% filter upper %}a{{ pairs | tojson }}{% endfilter %}{{ (n / 3) | round(2) }}", 'A{"K": 1}2.33'),
        ("{{ 'ab12' | regex_replace('(\\\\d)', '<\\\\1>') }} {{ text.replace('a', 'zz') | length }}", "ab<1><2> 7000"),
        ("{{ [items[0], n % 4] }}", ["x", 3]),
        ("{{ text.strip('abc ') }}{{ text.rsplit(' ', 5000) | length }}", "3001"),
        (DOUBLED.format("n", "{% set s.x = namespace(a=s.x, b=s.x) %}") + "{{ s.x | string }}", "namespace"),
    ],
)
def test_ordinary_templates_are_untouched(source, expected):
    assert Template(source, "here").value(ROW) == expected


def test_many_rows_share_one_limit():
    template = Template("{{ text * 2500 }}", "here")
    with pytest.raises(InputError, match="over all rows"):
        [len(template.value(ROW)) for _ in range(100)]


def task(more):
    write("rows.txt", "a\n")
    return write("t.yaml", f"name: t\nkind: generate\ndataset: rows.txt\nreferences: a\nmetrics: exact_match\n{more}\n")


@pytest.mark.usefixtures("_short_time")
def test_a_runaway_extraction_is_refused():
    with pytest.raises(InputError, match="time limit"):
        harness.run(task("prompt: '{{ text }}'\nextract: {regex: '(a|aa)+$b'}"), Scripted(lambda request: "a" * 60))


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("prompt: " + "x" * 2**20, "is over 1 MiB"),
        (f"description: &a {'x' * 100_000}\nprompt: [{'*a,' * 9000}]", "aliases expanded"),
        (f'prompt: "{RUNAWAYS[2]}"', "size limit"),
    ],
    ids=["size", "aliases", "template"],
)
def test_the_command_refuses_within_a_gibibyte(more, message):
    done = command("validate", task(more), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)))
    assert (done.returncode, message in done.stderr) == (2, True)
