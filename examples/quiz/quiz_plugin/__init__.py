"""The hooks. They name the code, which is imported on first use."""

import harness


@harness.hookimpl
def harness_metrics() -> list[harness.Record]:
    return [harness.Record("mentions", "The output holds a reference", "quiz_plugin.metric:mentions")]


@harness.hookimpl
def harness_models() -> list[harness.Record]:
    return [harness.Record("guess", "A baseline that answers with a word of the question", "quiz_plugin.adapter:Guess")]


@harness.hookimpl
def harness_readers() -> list[harness.Record]:
    return [harness.Record("quiz_cards", "Lines of `question = answer / answer`", "quiz_plugin.reader:cards")]


@harness.hookimpl
def harness_tasks() -> list[harness.Record]:
    return [harness.Record("quiz", "Questions that offer two answers", "quiz_plugin:quiz.yaml")]


@harness.hookimpl
def harness_providers() -> list[harness.Record]:
    return [harness.Record("words", "Say the last of NAME words", "quiz_plugin.provider:words")]
