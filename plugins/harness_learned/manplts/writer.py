"""Trains and runs the generator, which writes the end of a story from its opening and the plot of the rest."""

import random
import statistics
from collections.abc import Sequence

from harness import Corpus, GenerationRequest, ModelClient, Prompt, RunError
from harness_learned.manplts.plots import Manipulator, Plot, plot_of, plot_text
from harness_learned.stories.text import PASSAGE, Story, story_of, written
from harness_learned.training.loop import Figures, Plan, Stage, micro_batches
from harness_learned.training.network import Network, Tokens
from harness_learned.training.options import TrainingOptions
from harness_learned.training.recipe import LoopRecipe

_KEPT = 0.6
"""This share of a story's sentences is given as its opening: three of five."""


def _kept(story: Story) -> int:
    return round(_KEPT * len(story))


def _prompt(story: Story, plot: Plot) -> str:
    return f"{written(story[: _kept(story)])} Then: {plot_text(plot[_kept(story) :])}"


def _size(pair: Sequence[Tokens]) -> int:
    return sum(map(len, pair))


class WriterOptions(TrainingOptions):
    stories_sha256: str
    """A generator is continued only on the same stories."""


class WriterRecipe(LoopRecipe):
    """Trains the generator. It is handed its stories, so that none of them is also one that it must corrupt."""

    stories: Sequence[Story]
    given: Sequence[Corpus]

    def corpora(self) -> list[Corpus]:
        return list(self.given)

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        network = Network(self.options, self.backbone, writes=True)
        train, test = (
            [
                network.encode([_prompt(story, plot_of(story)), written(story[_kept(story) :])], PASSAGE // 2)
                for story in part
            ]
            for part in self.split(self.stories, lambda story: story[0])
        )

        def measure() -> Figures:
            log_probabilities = (
                network.log_probabilities(batch).tolist() for batch in micro_batches(network, test, _size)
            )
            return {"story_nats": -statistics.fmean(value for values in log_probabilities for value in values)}

        stage = Stage("generator", train, lambda batch: -network.log_probabilities(batch).mean(), _size)
        return Plan(network, [stage], measure)


def candidates(
    writer: ModelClient, stories: Sequence[Story], manipulator: Manipulator, draws: int, rng: random.Random
) -> list[list[Story]]:
    """Return, for each story, the distinct stories that were written from one manipulation of its plot."""
    requests = []
    for story in stories:
        prompt = Prompt(_prompt(story, manipulator.manipulated(plot_of(story), _kept(story), rng)))
        # Requests with equal limits share a batch, so the limit is a round number.
        max_tokens = 48 if len(" ".join(story[_kept(story) :])) < 130 else 96
        seeds = (rng.getrandbits(60) for _ in range(draws))
        requests += [GenerationRequest(prompt, max_tokens, temperature=0.8, top_k=50, seed=seed) for seed in seeds]
    answers, by_story = writer.generate(requests), []
    if error := next((answer.error for answer in answers if answer.error), None):
        raise RunError(f"the generator failed: {error}. The same command goes on.")
    for number, story in enumerate(stories):
        # A classifier would learn to spot a cut sentence, or a missing one.
        story_answers = answers[number * draws : (number + 1) * draws]
        endings = (story_of(answer.text)[: None if answer.finish_reason == "stop" else -1] for answer in story_answers)
        completed = dict.fromkeys((*story[: _kept(story)], *ending)[: len(story)] for ending in endings)
        by_story.append([text for text in completed if len(text) == len(story) and text != tuple(story)])
    return [list(texts) for texts in by_story]
