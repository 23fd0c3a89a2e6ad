"""A model whose answers the test decides."""

from harness import Generation, Identity, Likelihood, Model, Options


class Scripted(Model):
    """``answer`` maps a request to its answer: a bare text is a generation, a number one token's log-probability."""

    def __init__(self, answer=lambda request: "Paris", name="scripted"):
        super().__init__(name, Options())
        self.answer = answer
        self.asked = []

    def generate(self, requests):
        return self._answers(requests, lambda given: Generation(given) if isinstance(given, str) else given)

    def loglikelihood(self, requests):
        return self._answers(requests, lambda given: given if isinstance(given, Likelihood) else Likelihood((given,)))

    def _answers(self, requests, complete):
        for index, request in enumerate(requests):
            self.asked.append(request)
            yield {index: complete(self.answer(request))}


class Chatting(Scripted):
    """It stands for a chat model, which takes tools and continues an open turn."""

    supports = ("tools", "open_turn")

    def identify(self, resources):
        return Identity({"name": self.name}, prompt_format="chat")
