"""The `openai` adapter: models behind OpenAI's API, or a server that imitates it."""

from harness import Record, hookimpl


@hookimpl
def harness_models() -> list[Record]:
    summary = "A model on an OpenAI-compatible server: OpenAI, vLLM, llama.cpp, Ollama"
    return [Record("openai", summary, f"{__name__}.adapter:ServedModel")]
