"""How long each reader takes on a reply of 1 MB that loops: `python -m benchmarks.replies`.

The exit status is 1 if any reading, with its thinking and stop strings, takes over a second.
"""

import sys
import time
from collections.abc import Callable

from harness import GenerationRequest, Prompt, Thinking, last_number
from harness.extract.code import CodeContext, code
from harness.extract.final_answer import final_answer
from harness.extract.letter import letter
from harness.extract.short_answer import short_answer
from harness_judge.verdicts import final_verdict

SIZE = 10**6
LIMIT_SECONDS = 1
LOOPS = [
    *("Wait, let me check that again. ", "The answer is (B). ", "Answer: ", "answer ", "答案是", "A. ", "A\n", "I "),
    *("9", "1,", "1 ", "1 000", "0.", "1/", "-", "2^", "m^2 ", "\\frac{1}{", "\\boxed{", "\\boxed{7} ", "$", "("),
    *("\n", " ", "*", "`", "'", '"\\', '"""', "```\n", "```python\n", "> ", "x = 1\n", "    return 1\n", "# a\n"),
    *("```python\ndef f(x):\n    return {n}\n```\nNo:\n", "def f{n}(x):\n    return x\n", "So:\ndef f(): pass\n"),
    *("<think>", "</think>", "<think>a</think>b", "'</think>' ", "a </think> b", "[[7]] ", "Rating: ", "Score: 1 "),
]
READERS: dict[str, Callable[[str], object]] = {
    "thinking and stops alone": lambda answer: None,
    "last_number": last_number,
    "final_answer": final_answer,
    "short_answer": short_answer,
    "letter": letter,
    "code": lambda answer: code(answer, CodeContext("assert f(1)", "f", continues_prompt=True, is_chat=True)),
    "code, from a base model": lambda answer: code(answer, CodeContext("assert f(1)")),
    "the judge's verdict": lambda answer: final_verdict(answer, ["a reply"]),
}


def seconds(reader: Callable[[str], object], reply: str) -> float:
    start = time.process_time()
    cut = reply[: GenerationRequest(Prompt(), stop=("Question:",)).stop_index(reply)]
    reader(Thinking().answer(cut) or "")
    return time.process_time() - start


def main() -> None:
    replies = {loop: "".join(loop.replace("{n}", str(n)) for n in range(SIZE // len(loop) + 1)) for loop in LOOPS}
    slowest = 0.0
    for name, reader in READERS.items():
        taken = {loop: seconds(reader, reply[:SIZE]) for loop, reply in replies.items()}
        worst = max(taken, key=taken.__getitem__)
        print(f"{name:26}{taken[worst]:6.2f} s at most, on {worst!r}")
        slowest = max(slowest, taken[worst])
    sys.exit(slowest > LIMIT_SECONDS)


if __name__ == "__main__":
    main()
