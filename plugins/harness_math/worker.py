"""The process in which math-verify runs. It reads a question from each line of its input, and answers in two lines.

The first line says that the references have been parsed, and the second is the verdict. If either takes too long, the
process ends. math-verify's own limit is an exception, which neither a thread nor a long call into C would heed.
"""

import contextlib
import decimal
import faulthandler
import functools
import json
import logging
import re
import signal
import sys
from collections.abc import Iterator
from typing import Any

_MOST_BYTES = 4 << 30
_LONGEST_SHOWN = 200
_DELIMITED = re.compile(r"(?<!\\)\$|\\boxed|\\fbox|\\[(\[]")
_COMMAND = re.compile(r"\\(?:text\w*|math\w+|mbox|begin|end)\{[^{}]*\}|\\[A-Za-z]+")
_WORDS = re.compile(r"\b[^\W\d_]{3}|[^\W\d_]{2} [^\W\d_]|[^\W\d_]:")
_OPERANDS = re.compile(r"(?:[A-Za-z\d._!()\[\]{}|]| ?[-+*/^=<>,] ?)++")
"""With no command in it, a formula has spaces only round its operators."""
_EXPONENT_FORM = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][-+]\d{2,3}|[eE]\d{1,3}|E[-+]\d)")
_OTHER_BOX = re.compile(r"(?:<answer>|<\|begin_of_box\|>)([^<\n]{1,400})(?:</answer>|<\|end_of_box\|>)")
_PLAIN_NUMBER = re.compile(r"[-+\d.,/% ]*")


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """End the process after some CPU time, so that a busy machine changes no verdict. Windows counts the clock's."""
    if sys.platform == "win32":
        faulthandler.dump_traceback_later(seconds, exit=True)
        yield
        faulthandler.cancel_dump_traceback_later()
    else:
        signal.setitimer(signal.ITIMER_PROF, seconds)
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)


@functools.lru_cache(maxsize=256)
def _parsed(text: str) -> list[Any]:
    """Return the answer in a text as SymPy's expression and as text, or as many of those as math-verify finds."""
    from math_verify import parse

    return list(parse(text, parsing_timeout=None))


def _reference(text: str) -> list[Any]:
    if _EXPONENT_FORM.fullmatch(text.strip()):  # This is how JSON and Python write 0.00001. In LaTeX, e is a constant.
        text = f"{decimal.Decimal(text):f}"
    is_delimited = re.search(r"\\boxed|\A\s*(?:\$|\\[(\[])", text)
    return (_parsed(text) if is_delimited else []) or _parsed(f"${text}$")


def _is_a_bare_formula(output: str) -> bool:
    """Return whether an output is LaTeX alone with no delimiters, as `extract` leaves the content of a box."""
    text = output.strip()
    if "\n" in text or "**" in text or _DELIMITED.search(text) or _PLAIN_NUMBER.fullmatch(text):
        return False
    symbols, commands = _COMMAND.subn(" ", text)
    return not _WORDS.search(symbols) and bool(commands or _OPERANDS.fullmatch(symbols))


def _vote(answer: Any) -> str:
    """Return a text that equal answers share. Numbers are equal to six decimals, as math-verify rounds them."""
    with contextlib.suppress(Exception):  # SymPy fails in many ways on what is no real number.
        if answer.is_number and not (number := answer.doit()).is_Integer:
            return f"{float(number):.6f}".rstrip("0").rstrip(".")
    with contextlib.suppress(Exception):
        return str(answer.doit())[:_LONGEST_SHOWN]
    return str(answer)[:_LONGEST_SHOWN] if isinstance(answer, str) else ""


def _verdict(references: list[list[Any]], output: str, needs_vote: bool) -> dict[str, Any]:
    from math_verify import verify

    if "\\boxed" not in output and (tagged := _OTHER_BOX.findall(re.sub(r"(?<=>)\n|\n(?=<)", "", output))):
        output = tagged[-1]
    answer = _parsed(f"${output.strip()}$" if _is_a_bare_formula(output) else output)
    # The texts come last in each list and are compared first, since equal ones need no algebra.
    is_right = any(verify(each[::-1], answer[::-1], timeout_seconds=None) for each in references)
    vote = _vote(answer[0]) if answer and needs_vote and not is_right else None
    shown = next((each[:_LONGEST_SHOWN] for each in answer if isinstance(each, str)), None)
    return {"is_right": is_right, "is_found": bool(answer), "answer": shown, "vote": vote}


def main() -> None:
    logging.disable(logging.WARNING)
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # A lower limit is in force.
            resource.setrlimit(resource.RLIMIT_AS, (_MOST_BYTES, _MOST_BYTES))
    _parsed(r"$\frac{1}{2}$")  # The imports and the grammar are loaded outside any answer's time.
    print("true", flush=True)
    for line in sys.stdin:
        question = json.loads(line)
        with _time_limit(question["seconds"]):
            references = list(filter(None, map(_reference, question["references"])))
        print(json.dumps(bool(references)), flush=True)
        if references:
            with _time_limit(question["seconds"]):
                verdict = _verdict(references, question["output"], question["needs_vote"])
            print(json.dumps(verdict), flush=True)


if __name__ == "__main__":
    main()
