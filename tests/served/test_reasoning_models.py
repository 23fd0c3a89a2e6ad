"""Served models that think, and the layouts in which their replies come."""

import pytest

import harness
from support.command import cli
from support.stub_server import numbers, reply, says_it

LINE = {"stop": ["\n", "Question:"]}


def cut(body, text):
    """Apply the stop strings as a server does: to the raw text, before any parser of reasoning."""
    return text[: min((text.index(stop) for stop in body.get("stop", ()) if stop in text), default=None)]


def inline(opening, closing):
    return lambda body, request: cut(body, f"{opening}\nQuestion: is it 99?\nNo.\n{closing}\n\n{says_it(body)}\nDone.")


def in_a_field(field):
    def answer(body, request):
        thinking, _, content = (
            inline("<think>", "</think>")(body, request).removeprefix("<think>").partition("</think>")
        )
        return reply(body, content or None, **{field: thinking or None})

    return answer


def run(stub, options="", count=3):
    (result,) = harness.run(numbers(count, generation=LINE), stub.model(options))
    return result


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        (in_a_field("reasoning"), ""),
        (in_a_field("reasoning_content"), ""),
        (in_a_field("reasoning"), "thinking_open=true"),
        (inline("<think>", "</think>"), ""),
        (inline("[THINK]", "[/THINK]"), ""),
        (inline("Let me see.", "</think>"), ""),
        (inline("<plan>", "</plan>"), "thinking_markers=[<plan>,</plan>]"),
        (inline("<plan>", "</plan>"), """thinking_markers='["<plan>", "</plan>"]'"""),
        (lambda body, request: cut(body, f"\n\n{says_it(body)}\nDone."), ""),
        (inline("<think>", "</think>"), "chat=false"),
        (inline("\n[THINK]", "[/THINK]"), "chat=false"),
        (lambda body, request: cut(body, f"<think>Easy.</think>\n{says_it(body)}\nDone."), "chat=false"),
        (inline("Let me see.", "</think>"), "chat=false,thinking_open=true"),
    ],
)
def test_a_stop_string_in_the_thinking_does_not_cost_the_answer(serve, answer, options):
    assert run(serve(answer), options).scores["exact_match"].value == 1


def test_a_chat_endpoint_is_sent_no_stop_string_and_a_plain_one_four(serve):
    stub = serve(says_it)
    for options in ("chat=true", "chat=false"):
        (result,) = harness.run(numbers(2, generation={"stop": list("abcd1")}), stub.model(options))
        assert [sample["outputs"] for sample in result.samples()] == [["0"], [""]]
    assert [body.get("stop") for body in stub.bodies] == [None, None, list("abcd"), list("abcd")]


def test_a_thought_that_the_template_opened_is_not_credited_and_saying_so_costs_no_request(serve):
    stub = serve(lambda body, request: reply(body, f"{says_it(body)}\nor is it", "length"))
    unaware, result = run(stub), run(stub, "thinking_open=true")
    assert (result.scores["exact_match"].value, result.counts["unfinished_thinking"], len(stub.bodies)) == (0, 3, 3)
    assert result.scores["exact_match"].signature == unaware.scores["exact_match"].signature
    assert harness.reproduce(result).reproduced


def test_open_thinking_is_inferred_from_the_replies_that_close_it(serve):
    def answer(body, request):
        return reply(body, "0\nor", "length") if says_it(body) == "0" else f"Hm.\n</think>\n\n{says_it(body)}"

    assert [sample["scores"]["exact_match"] for sample in run(serve(answer)).samples()] == [0, 1, 1]


def test_plain_completions_that_were_cut_in_open_thinking_are_asked_again(serve):
    stub = serve(inline("Let me see.", "</think>"))
    scores = [run(stub, each).scores["exact_match"].value for each in ("chat=false", "chat=false,thinking_open=true")]
    assert scores == [0, 1]


@pytest.mark.parametrize("markers", ["[<a>]", "[<a>,<a>]"])
def test_thinking_markers_are_two_different_texts(serve, markers):
    outcome = cli("run", numbers(1), "--model", serve(says_it).model(f"thinking_markers={markers}"))
    assert (outcome.exit_code, "thinking_markers" in outcome.stderr, "Known:" in outcome.stderr) == (2, True, False)


def text(words, **more):
    return {"type": "text", "text": words, **more}


@pytest.mark.parametrize(
    ("parts", "raw"),
    [
        ([text(""), text("0")], "0"),
        (["0", {"type": "reference", "reference_ids": [1]}], "0"),
        ([{"type": "thinking", "thinking": [text("9?\n"), text("No.")]}, text("0")], "<think>9?\nNo.</think>0"),
        ([{"type": "thinking", "thinking": "9?", "signature": "x"}, text("0")], "<think>9?</think>0"),
        ([{"type": "reasoning", "summary": [text("9?")]}, text("0", type="output_text")], "<think>9?</think>0"),
        ([text("9?", thought=True), text("0")], "<think>9?</think>0"),
        ([{"type": "redacted_thinking", "data": "x"}, text("0")], "0"),
    ],
)
def test_content_may_be_a_list_of_parts(serve, parts, raw):
    (sample,) = run(serve(lambda body, request: reply(body, parts)), count=1).samples()
    assert (sample["scores"]["exact_match"], sample.get("raw", sample["outputs"])) == (1, [raw])


def spent(reasoning_tokens):
    return {"usage": {"completion_tokens": 256, "completion_tokens_details": {"reasoning_tokens": reasoning_tokens}}}


@pytest.mark.parametrize(
    ("answer", "flag"),
    [
        (lambda body: reply(body, "", "length") | spent(256), "unfinished_thinking"),
        (lambda body: reply(body, None, "length") | spent(256), "unfinished_thinking"),
        (lambda body: reply(body, "\n", "length") | spent(255), "unfinished_thinking"),
        (lambda body: {"choices": [{"finish_reason": "MAX_TOKENS"}]}, "unfinished_thinking"),
        (lambda body: reply(body, [{"type": "thinking", "thinking": "0"}], "length"), "unfinished_thinking"),
        (lambda body: reply(body, None, "length", reasoning="0"), "unfinished_thinking"),
        (lambda body: reply(body, "", "length") | spent(0), "empty_output"),
        (lambda body: reply(body, "") | spent(200), "empty_output"),
        (lambda body: reply(body, [{"type": "refusal", "refusal": "No."}]), "finish_refusal"),
        (lambda body: reply(body, []), "finish_no_content"),
        (lambda body: reply(body, None, "tool_calls"), "finish_tool_calls"),
        (lambda body: reply(body, "1 1 1", "repetition"), "finish_repetition"),
    ],
)
def test_a_reply_with_no_answer_is_counted_under_its_cause(serve, answer, flag):
    stub = serve(lambda body, request: answer(body) if says_it(body) == "0" else says_it(body))
    counts = run(stub).counts
    assert (counts.get(flag), "unfinished_thinking" in counts) == (1, flag == "unfinished_thinking")
