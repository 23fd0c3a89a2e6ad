"""SmolLM2 behind llama.cpp and Ollama, beside the same weights in the `hf` adapter."""

import csv
import os
import shutil

import pytest

import harness
from harness import InputError, Prompt
from support.command import cli
from support.files import task
from support.hub_sets import lay_out
from support.llama_cpp import running, write_gguf
from support.models import hub_model
from support.ollama import running_ollama
from support.stub_server import generated, served_model

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    hub_model(SMOLLM2)
    path = tmp_path_factory.mktemp("gguf") / "smol.gguf"
    yield write_gguf(SMOLLM2, path)
    path.unlink()


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server on PATH")
def test_llama_server_generates_what_hf_does_and_is_refused_for_likelihoods(weights):
    file = task(prompt="The capital of {{ country }} is", generation={"max_tokens": 10, "stop": "."})
    with running("llama-server", "-m", weights, "-c", "1024", "-np", "2", "-t", "1") as url:
        # With no system prompt, the server leaves out the default one that the model's template has.
        for options in ("chat=true,system=Be brief.", "chat=false"):
            (served,), (local,) = (
                harness.run(file, f"{model},{options}") for model in (f"openai:smol,base_url={url}", f"hf:{SMOLLM2}")
            )
            assert [each["outputs"] for each in served.samples()] == [each["outputs"] for each in local.samples()]
            assert served.usage["openai:smol"]["output_tokens"] >= 3
        assert (
            "cannot score texts" in cli("run", "demo_facts", "--model", f"openai:smol,base_url={url},retries=2").stderr
        )
        served, local = (
            harness.score(
                ["It is fine."], metrics={"name": "judge", "model": model, "method": "weighted", "steps": False}
            ).scores["judge"]
            for model in (f"openai:smol,base_url={url},system=Judge.", f"hf:{SMOLLM2},chat=true,system=Judge.")
        )
    assert "method:weighted" in served.signature
    assert served.value == pytest.approx(local.value, abs=0.3)  # The server lists only its 20 likeliest tokens.


@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server on PATH")
def test_llama_server_follows_a_conversation_continues_a_turn_and_is_refused_tools_that_it_drops(weights):
    turns = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "My name is Ada."},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": "What is my name?"},
        {"role": "assistant", "content": "Your name is"},
    ]
    with running("llama-server", "-m", weights, "-c", "512", "-t", "1", "--no-prefill-assistant") as url:
        model = served_model(url)
        assert "Ada" in generated(model, Prompt.from_messages(turns[:-1]), max_tokens=8).text
        assert generated(model, Prompt.from_messages(turns), max_tokens=2).text.startswith(" Ada")
        with pytest.raises(InputError, match="ignores tools"):
            model.check_capability("tools")
        assert "a window of 512 tokens" in cli("run", "reasoning", "--model", f"openai:smol,base_url={url}").stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server on PATH")
def test_the_chat_suite_gives_one_table_through_llama_server_and_hf(weights, data):
    lay_out(data("hub/TIGER-Lab"))
    with running("llama-server", "-m", weights, "-c", "8192", "-t", "1") as url:
        for model in (f"openai:smol,base_url={url}", f"hf:{SMOLLM2},chat=true,tools_in_system=true"):
            done = cli("run", "chat", "--model", model, "--subset", 1, "--max-tokens", 16)
            assert done.exit_code == 0, done.output
    rows = list(csv.reader(cli("show", "results", "--format", "csv").stdout.splitlines()))[1:]
    # The server's template has no place for tools, so it has no `bfcl` and no average.
    assert ([row[0] for row in rows if not all(row[3:5])], len(rows)) == (["bfcl", "chat"], 14)


@pytest.mark.skipif(not os.environ.get("LLAMA_CPP_PYTHON"), reason="needs LLAMA_CPP_PYTHON, a Python with that package")
def test_llama_cpp_python_gives_hfs_likelihoods_with_a_start_token_and_is_refused_without(weights, data):
    data("arc/arc_easy_test.jsonl")
    command = [os.environ["LLAMA_CPP_PYTHON"], "-m", "llama_cpp.server", "--model", weights, "--n_ctx", "512"]
    command += ["--n_threads", "1", "--n_threads_batch", "1", "--interrupt_requests", "false"]
    with running(*command) as url:
        assert "other positions" in cli("run", "demo_facts", "--model", f"openai:smol,base_url={url}").stderr
    with running(*command, "--kv_overrides", "tokenizer.ggml.add_bos_token=bool:true") as url:
        results = [
            harness.run("arc_easy", model, limit=10)[0]
            for model in (f"openai:smol,base_url={url},concurrency=1", f"hf:{SMOLLM2},bos=true")
        ]
    served, local = ([total for sample in each.samples() for total in sample["loglikelihoods"]] for each in results)
    gap = max(abs(a - b) for a, b in zip(served, local, strict=True))
    print(f"the largest gap in {len(local)} log-likelihoods is {gap:.4f}")
    assert gap < 0.1
    assert results[0].scores == results[1].scores


@pytest.mark.skipif(not shutil.which("ollama"), reason="needs ollama on PATH")
def test_ollama_is_recognised_outside_its_library_and_answers_gsm8k(weights, data):
    data("gsm8k/test.jsonl")
    long = task("long.yaml", prompt="one two " * 300 + "{{ country }}", generation={"max_tokens": 2})
    with running_ollama() as ollama:
        ollama.create("team/smol", weights)
        model = f"openai:team/smol,base_url={ollama.url}"
        (result,) = harness.run("gsm8k", model, limit=2)
        print(f"{result.scores['numeric_match'].value} of the answers are right; the tokens were {result.usage}")
        assert result.model.details["server"] == "ollama"
        assert (result.scores["numeric_match"].n, result.counts["failed"], result.counts["truncated"]) == (2, 0, 0)
        assert all(sample["outputs"][0] for sample in result.samples())
        assert harness.run("gsm8k", model, limit=2)[0].cache["computed"] == 0
        assert "applies the model's chat template" in cli("run", task(), "--model", f"{model},chat=false").stderr
        assert "cannot score texts" in cli("run", "demo_facts", "--model", model).stderr
        ollama.create("team/smol", weights, num_ctx=128)
        (shortened,) = harness.run(long, model, limit=1)
    assert shortened.model.revision != result.model.revision
    assert shortened.counts["truncated"] == 1
