"""Evaluate language models and generated text.

The names in ``__all__`` are the public interface, for users and plugins alike. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.analysis.calibrate import calibrate
    from harness.analysis.compare import Comparison, compare
    from harness.analysis.gate import gate
    from harness.analysis.leaderboard.build import leaderboard
    from harness.analysis.leaderboard.parts import Leaderboard
    from harness.analysis.ranking import rank_samples
    from harness.analysis.verify import Verification, verify
    from harness.api.errors import HarnessError, InputError, RunError
    from harness.api.hooks import Record, hookimpl
    from harness.api.language import Language
    from harness.api.metric import Measurement, Metric, Score, TaskInfo, metric
    from harness.api.model import Identity, Model
    from harness.api.numbers import last_number
    from harness.api.options import ModelRef, Options
    from harness.api.perturbation import Perturbation
    from harness.api.recipe import Recipe
    from harness.api.requests import (
        Distributions,
        Generation,
        GenerationRequest,
        Likelihood,
        LikelihoodRequest,
        Prompt,
        Tokenized,
        TokenizeRequest,
    )
    from harness.api.resources import ModelClient, Resources
    from harness.api.sample import Sample
    from harness.api.task import Membership, Prediction, Task
    from harness.api.thinking import Thinking
    from harness.authoring.conformance import check_plugin
    from harness.commands.catalog import catalog
    from harness.commands.evaluator import Evaluator
    from harness.commands.fetch import fetch
    from harness.commands.merge import merge
    from harness.commands.reproduce import Reproduction, reproduce
    from harness.commands.rescore import rescore
    from harness.commands.run import run, validate
    from harness.commands.score import score, score_systems
    from harness.commands.train import train
    from harness.data.rows import read_rows
    from harness.meta_evaluation.arena import arena
    from harness.meta_evaluation.stress import stress
    from harness.meta_evaluation.study import meta
    from harness.report.leaderboard import format_leaderboard
    from harness.result.kinds import ArenaResult, MetaResult, StressResult
    from harness.result.read import load_result
    from harness.result.schema import Result
    from harness.runner.outcome import PartialRunError, Results
    from harness.spec.corpus import Corpus, read_corpus
    from harness.spec.rated import Rated

__all__ = [
    "ArenaResult",
    "Comparison",
    "Corpus",
    "Distributions",
    "Evaluator",
    "Generation",
    "GenerationRequest",
    "HarnessError",
    "Identity",
    "InputError",
    "Language",
    "Leaderboard",
    "Likelihood",
    "LikelihoodRequest",
    "Measurement",
    "Membership",
    "MetaResult",
    "Metric",
    "Model",
    "ModelClient",
    "ModelRef",
    "Options",
    "PartialRunError",
    "Perturbation",
    "Prediction",
    "Prompt",
    "Rated",
    "Recipe",
    "Record",
    "Reproduction",
    "Resources",
    "Result",
    "Results",
    "RunError",
    "Sample",
    "Score",
    "StressResult",
    "Task",
    "TaskInfo",
    "Thinking",
    "TokenizeRequest",
    "Tokenized",
    "Verification",
    "arena",
    "calibrate",
    "catalog",
    "check_plugin",
    "compare",
    "fetch",
    "format_leaderboard",
    "gate",
    "hookimpl",
    "last_number",
    "leaderboard",
    "load_result",
    "merge",
    "meta",
    "metric",
    "rank_samples",
    "read_corpus",
    "read_rows",
    "reproduce",
    "rescore",
    "run",
    "score",
    "score_systems",
    "stress",
    "train",
    "validate",
    "verify",
]

# Imported on first use, so that `harness --help` and a plugin's hooks load neither pydantic nor NumPy.
_HOMES = {
    "analysis.calibrate": "calibrate",
    "analysis.compare": "Comparison compare",
    "analysis.leaderboard.build": "leaderboard",
    "analysis.leaderboard.parts": "Leaderboard",
    "analysis.gate": "gate",
    "commands.evaluator": "Evaluator",
    "commands.merge": "merge",
    "commands.reproduce": "Reproduction reproduce",
    "analysis.verify": "Verification verify",
    "analysis.ranking": "rank_samples",
    "api.errors": "HarnessError InputError RunError",
    "api.hooks": "Record hookimpl",
    "api.metric": "Measurement Metric Score TaskInfo metric",
    "api.model": "Identity Model",
    "api.numbers": "last_number",
    "api.options": "ModelRef Options",
    "api.perturbation": "Perturbation",
    "api.recipe": "Recipe",
    "api.requests": (
        "Distributions Generation GenerationRequest Likelihood LikelihoodRequest Prompt TokenizeRequest Tokenized"
    ),
    "api.resources": "ModelClient Resources",
    "api.language": "Language",
    "api.sample": "Sample",
    "api.task": "Membership Prediction Task",
    "api.thinking": "Thinking",
    "authoring.conformance": "check_plugin",
    "data.rows": "read_rows",
    "meta_evaluation.arena": "arena",
    "meta_evaluation.study": "meta",
    "meta_evaluation.stress": "stress",
    "commands.catalog": "catalog",
    "report.leaderboard": "format_leaderboard",
    "result.kinds": "ArenaResult MetaResult StressResult",
    "result.read": "load_result",
    "result.schema": "Result",
    "commands.rescore": "rescore",
    "runner.outcome": "PartialRunError Results",
    "commands.fetch": "fetch",
    "commands.run": "run validate",
    "commands.score": "score score_systems",
    "commands.train": "train",
    "spec.corpus": "Corpus read_corpus",
    "spec.rated": "Rated",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(import_module(f"harness.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'harness' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
