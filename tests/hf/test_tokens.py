"""Which tokens the model is given, and which are scored."""

import pytest

import harness
from harness import InputError, Prompt
from support.asking import adapter, direct_logprobs, generations, likelihoods
from support.files import choice_task, task
from support.models import PROSE, tiny_model, tiny_tokenizer

MODEL = tiny_model()
ids = tiny_tokenizer().encode


def assert_scores(answer, tokens, scored):
    assert answer.logprobs == pytest.approx(direct_logprobs(MODEL, tokens, scored), abs=1e-4)


def test_a_token_that_spans_the_join_is_scored():
    assert len(ids("on the")) == len(ids("on th"))
    assert_scores(likelihoods(adapter(MODEL), [("on th", "e")])[0], ids("on the"), 1)


def test_a_prompts_last_space_belongs_to_the_text():
    first, second = likelihoods(adapter(MODEL), [("on ", "the hill"), ("on", " the hill")])
    assert first == second
    assert_scores(first, ids("on the hill"), len(ids(" the hill")))


@pytest.mark.parametrize(
    ("template", "options", "prompt", "start"),
    [
        (None, {}, "on", []),
        ("<s> $A", {}, "on", [0]),
        ("<s> $A </s>", {}, "<s>on", [0]),
        ("<s> $A", {"bos": False}, "on", []),
        (None, {"bos": True}, "on", [0]),
    ],
)
def test_exactly_one_start_token_where_the_tokenizer_wants_one(template, options, prompt, start):
    model = adapter(MODEL, tiny_tokenizer(template), **options)
    assert_scores(likelihoods(model, [(prompt, " the")])[0], start + ids("on the"), 1)
    assert model.describe()["start_token"] == ("<s>" if start else None)


@pytest.mark.parametrize("template", [None, "<s> $A"])
def test_a_bare_text_follows_one_start_token(template):
    (answer,) = likelihoods(adapter(MODEL, tiny_tokenizer(template)), [("", "on the")])
    assert_scores(answer, [0, *ids("on the")], len(ids("on the")))


def test_a_chat_has_one_start_token_turns_for_shots_and_no_space_before_a_choice():
    model = adapter(MODEL, tiny_tokenizer("<s> $A"), chat=True, system="Be brief")
    (answer,) = likelihoods(model, [(Prompt("Q2", (("Q1", "A1"),)), "one")], delimiter=" ")
    chat = "<s><system>Be brief<|end|><user>Q1<|end|><assistant>A1<|end|><user>Q2<|end|><assistant>\n"
    assert_scores(answer, ids(chat + "one"), len(ids("one")))


def test_chat_and_plain_runs_have_different_fingerprints():
    variants = [{}, {"chat": True}, {"chat": True, "system": "Be brief"}]
    assert len({harness.run(choice_task(), adapter(MODEL, **each))[0].task.fingerprint for each in variants}) == 3


def test_max_tokens_past_the_window_is_refused():
    with pytest.raises(InputError, match="window of 128"):
        harness.run(task(generation={"max_tokens": 128}), adapter(MODEL))


def test_whole_shots_are_dropped_first():
    shots = tuple((line[:40], "yes") for line in PROSE[:4])
    fitting = Prompt("Last", shots[2:])
    model = adapter(MODEL, window=len(ids(fitting.plain())) + 6)
    for ask in (lambda p: generations(model, [p], max_tokens=4), lambda p: likelihoods(model, [(p, " the")])):
        (long,), (short,) = ask(Prompt("Last", shots)), ask(fitting)
        assert (long.truncated, short.truncated) == (True, False)
        assert [getattr(long, name, None) for name in ("text", "logprobs")] == [
            getattr(short, name, None) for name in ("text", "logprobs")
        ]


def test_all_choices_see_the_same_shots():
    prompt, texts = Prompt("Last", ((PROSE[0][:40], "yes"),)), (" the", " the other one, by far")
    model = adapter(MODEL, window=len(ids(prompt.plain())) + 1)
    short, _ = likelihoods(model, [(prompt, text) for text in texts], rivals=texts)
    assert_scores(short, ids("Last the"), 1)


def test_a_long_prompt_keeps_its_end_and_is_counted():
    (answer,) = likelihoods(adapter(MODEL, window=8), [(PROSE[0], " the")])
    assert_scores(answer, ids(PROSE[0] + " the")[-9:], 1)
    rows = [{"q": question, "options": ["a", "b"], "gold": 0} for question in ("Hi", PROSE[0])]
    (result,) = harness.run(choice_task(rows=rows), adapter(MODEL, window=8))
    assert result.counts["truncated"] == 1
    assert [sample.get("flags") for sample in result.samples()] == [None, ["truncated"]]


def test_rolling_windows_are_lm_evals():
    from lm_eval.utils import get_rolling_token_windows

    expected = []
    for inputs, targets in get_rolling_token_windows(ids(PROSE[0]), 0, 16, 1):
        expected += direct_logprobs(MODEL, inputs + targets[-1:], len(targets))
    (answer,) = likelihoods(adapter(MODEL, window=16), [("", PROSE[0])])
    assert answer.logprobs == pytest.approx(expected, abs=1e-4)
    assert not answer.truncated
