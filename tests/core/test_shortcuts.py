"""The quick ways through hashing, templates and samples give what the plain ways give."""

import dataclasses

from hypothesis import given
from hypothesis import strategies as st

from harness import GenerationRequest, LikelihoodRequest, Prompt, Sample
from harness.api.sample import copied
from harness.digest import digest, digests
from harness.spec.templates import Template

TEXTS = st.text(max_size=4)
PROMPTS = st.builds(Prompt, TEXTS, st.lists(st.tuples(TEXTS, TEXTS), max_size=2).map(tuple), ending=st.none() | TEXTS)


@given(st.lists(PROMPTS, max_size=3), st.lists(st.sampled_from([0, 0.0, 1, 1.0, True]), max_size=3), TEXTS)
def test_many_digests_are_each_ones_own(prompts, temperatures, text):
    values = [GenerationRequest(prompt, temperature=each) for prompt in prompts for each in temperatures]
    values += [LikelihoodRequest(prompt, choice, rivals=(text,)) for prompt in prompts for choice in (text, "b")]
    values += [tuple(prompts), (*prompts, text), Sample(id=text, row={"b": prompts, "a": None}), {"key": text}, text]
    assert digests(["space", value] for value in values) == [digest(["space", value]) for value in values]


def test_a_template_follows_every_change_of_its_columns():
    rows = [{"a": "x", "b": "y"}, {"a": "x", "b": "y"}, {"a": "x", "b": "z"}, {"a": "x", "b": 1}, {"a": "x", "b": True}]
    for source in ("{{ a }}-{{ b }}", "{{ row.a }}-{{ row['b'] }}"):
        assert list(map(Template(source, "here").value, rows)) == ["x-y", "x-y", "x-z", "x-1", "x-True"]
    assert Template("{{ a }}", "here").value({"a": ("x", "y")}) == ["x", "y"]
    assert Template("{{ output }}!", "here").value({"output": "column"}, output="reply") == "reply!"


def test_a_copied_sample_is_a_replaced_one():
    sample = Sample(id="1", prompt="Why?", outputs=("a", "b"), row={"x": 1})
    assert copied(sample, outputs=("c",)) == dataclasses.replace(sample, outputs=("c",)) != sample
