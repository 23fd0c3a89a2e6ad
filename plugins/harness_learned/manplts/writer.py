"""The generator, which writes the end of a story from its opening and the plot of the rest."""

import random
import statistics
from collections.abc import Sequence

from harness import Corpus, GenerationRequest, ModelClient, Prompt, RunError
from harness_learned.manplts.plots import Manipulator, Plot, plot_of, plot_text
from harness_learned.stories.text import PASSAGE, Story, story_of, written
from harness_learned.training.loop import Figures, Plan, Stage, portions
from harness_learned.training.network import Network, Tokens
from harness_learned.training.options import TrainingOptions
from harness_learned.training.recipe import LoopRecipe

_KEPT = 0.6
"""Of a story's sentences: three of five."""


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
    """It is given its stories, so that none of them is also one that it must spoil."""

    stories: Sequence[Story]
    given: Sequence[Corpus]

    def corpora(self) -> list[Corpus]:
        return list(self.given)

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        network = Network(self.options, self.backbone, writes=True)
        taught, unseen = (
            [network.encode([_prompt(e, plot_of(e)), written(e[_kept(e) :])], PASSAGE // 2) for e in part]
            for part in self.split(self.stories, lambda story: story[0])
        )

        def measure() -> Figures:
            found = (network.log_probabilities(some).tolist() for some in portions(network, unseen, _size))
            return {"story_nats": -statistics.fmean(each for some in found for each in some)}

        stage = Stage("generator", taught, lambda batch: -network.log_probabilities(batch).mean(), _size)
        return Plan(network, [stage], measure)


def candidates(
    writer: ModelClient, stories: Sequence[Story], manipulator: Manipulator, draws: int, chance: random.Random
) -> list[list[Story]]:
    """For each story, the distinct ones that were written from one manipulation of its plot."""
    requests = []
    for story in stories:
        prompt = Prompt(_prompt(story, manipulator.manipulated(plot_of(story), _kept(story), chance)))
        # Requests with equal limits share a batch, so the limit is a round number.
        most = 48 if len(" ".join(story[_kept(story) :])) < 130 else 96
        seeds = (chance.getrandbits(60) for _ in range(draws))
        requests += [GenerationRequest(prompt, most, temperature=0.8, top_k=50, seed=seed) for seed in seeds]
    answers, found = writer.generate(requests), []
    if error := next((each.error for each in answers if each.error), None):
        raise RunError(f"the generator failed: {error}. The same command goes on.")
    for number, story in enumerate(stories):
        # A classifier would learn to spot a cut sentence, or a missing one.
        own = answers[number * draws : (number + 1) * draws]
        endings = (story_of(each.text)[: None if each.finish_reason == "stop" else -1] for each in own)
        whole = dict.fromkeys((*story[: _kept(story)], *ending)[: len(story)] for ending in endings)
        found.append([each for each in whole if len(each) == len(story) and each != tuple(story)])
    return [list(some) for some in found]
