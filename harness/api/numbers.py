"""Numbers as they stand in running text and in LaTeX. This is the only parser of numbers in a reply."""

import re
import unicodedata
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

_WINDOW = 4000
"""The number of characters read before the last digit, so that a long reply costs no more than a short one."""
_CONTEXT = 80
_NEARBY = 200
_VULGAR = "¼-¾⅐-⅞"
_GAP = r"(?:[ ~\u00a0\u2009\u202f]|\\[,;: !])"
_COMMA = r"(?:[,，٬'’](?:\\[!,])?|\{,\})"
# In "on day 3 100 people came", the space is between two numbers.
_NO_ORDINAL = r"(?i:(?<!\bday[ ])(?<!\b(?:week|year|step|hour|part|page)[ ])(?<!\b(?:month|round)[ ]))"
_INTEGER = rf"""(?:
    \d{{1,3}}(?:{_COMMA}\d{{3}})+(?!\d)
  | \d{{1,2}}(?:,\d\d)+,\d{{3}}(?!\d)                            # lakhs and crores
  | {_NO_ORDINAL}[1-9]\d{{0,2}}(?:(?:{_GAP}|\{{\\,\}})\d{{3}})+(?!\d|[-/][^\W_])  # not "3 100-dollar bills"
  | \d+
)"""
_DECIMAL = rf"(?:{_INTEGER}(?:(?:[.．٫]|\{{,\}})\d+)?|(?<![\w.])\.\d+)"
_NUMBER = re.compile(
    rf"""
    (?:(?P<whole>\d{{1,9}})(?:[ ]and[ ]|{_GAP})?(?=\\[cdt]?frac|[{_VULGAR}]|(?<=\D)\d{{1,2}}[/⁄]\d))?
    (?:
        \\[cdt]?frac\ ?(?:\{{\ ?(?P<top>-?{_DECIMAL})\ ?\}}|(?P<top_digit>\d))
                    \ ?(?:\{{\ ?(?P<bottom>-?{_DECIMAL})\ ?\}}|(?P<bottom_digit>\d))
      | (?P<vulgar>[{_VULGAR}])
      | (?P<digits>{_DECIMAL})
        (?:
            [eE](?P<exponent>[-+−]?\d{{1,3}})(?!\d)
          | {_GAP}?(?:\\times|\\cdot|[×x*·]){_GAP}?10
            (?:(?:\^|\*\*)[{{(]?(?P<power>[-+−]?\d{{1,3}})(?!\d)[}})]?|(?P<superscript>⁻?[⁰¹²³⁴-⁹]{{1,3}}))
          | [/⁄](?P<denominator>[1-9]\d{{0,2}}(?:,\d{{3}})+|[1-9]\d*)(?!\.?\d)
        )?
    )
    """,
    re.VERBOSE,
)
_NUMERAL = re.compile(rf"[\d{_VULGAR}]")
# The digits of a unit's power (m^2, but not x^2) and of a subscript (CO_2) are no numbers.
_UNIT_POWER = re.compile(
    r"""
    (?P<unit>(?<![A-Za-z\\])(?:[A-Za-z]{1,11}[A-Wa-w]|[msgKLN])\ ?\}?)
    (?:\$?\^\{-?\d\}|\$?\^-?\d(?!\d)|⁻?[¹²³]|<sup>-?\d</sup>)
  | (?<=[A-Za-z}])_(?:\{\d{1,3}\}|\d{1,3})
  | \^\{?\\circ\}?
    """,
    re.VERBOSE,
)
# After a word, a number or a bracket a dash is no sign. Scripts that have no spaces are the exception.
_MINUS = re.compile(
    r"""
    (?: (?:(?<![\w)\]%-])|(?<=[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]))[-−–‐‑‒－﹣]
      | (?:(?<=[\s*:={$(])|\A)—
      | (?:(?<=[={$])|(?<=[={$][ ])|(?<=\\[(\[][ ]))[-−][ ]
      | \b[Nn]egative[ ]
    )
    (?:\*\*)?(?:\\?[$€£¥₩₹])?\Z
    """,
    re.VERBOSE,
)
# One character of a formula. A space belongs to it only beside an operator or a command of LaTeX.
_FORMULA = r"""(?:
    [A-Za-z\d\\{}()\[\]^_+*/√π∞×·⁰¹²³⁴-⁹−-] | \.(?=[\d\\]|\Z)
  | [ ](?=[-+−*/×·][ ]|\\(?:sqrt|pi|times|cdot|pm)|[√π])
  | (?:(?<=[ ][-+−*/×·])|(?<=\\(?:pm|ln))|(?<=\\(?:log|sin|cos|tan))|(?<=\\(?:sqrt|cdot))|(?<=\\times))[ ]
)"""
_FORMULA_BEFORE = re.compile(rf"{_FORMULA}*\Z", re.VERBOSE)
_FORMULA_AFTER = re.compile(rf"{_FORMULA}*", re.VERBOSE)
# What makes a formula more than a number. The sign # stands for the number itself.
_SYMBOLIC = re.compile(
    r"""
    \\(?:sqrt|pi|[cdt]?frac|log|ln|sin|cos|tan|binom|infty|pm|overline|bar|dot)(?![a-z]) | [√π∞^⁰¹²³⁴-⁹]
  | (?<![A-Za-z])(?:sqrt|log|ln)\( | (?<![A-Za-z])pi(?![A-Za-z])
  | (?<![A-Za-z\\])[xyz](?![A-Za-z\d]) | (?<![A-Za-z\\])[a-z]\ ?[+/]\ ?\# | \#i(?![A-Za-z])
  | \d(?:\*\*|[/.]|_\{?)\#
    """,
    re.VERBOSE,
)
_TIME_OR_DECIMAL_COMMA = re.compile(r"(?:\d:|(?<![\d,])\d+,)\Z")
_ARITHMETIC = re.compile(r"(?:[-+−*/×÷·(\[.\d ]|\\times|\\cdot|\\div|\\left|, |,(?=\Z)|[)\]])*")
_OPERATION = re.compile(r"[\d)] ?(?:[-+−*/×÷·]|\\[tcd]|, )|[(\[].*,")


class Number(NamedTuple):
    """A number at a place in a text."""

    start: int
    end: int
    value: str | None
    """The number in a form that ``Fraction`` reads, or None if it is only a part of an expression."""


def last_number(text: str) -> str | None:
    """Return the last number in a text, with no currency sign or thousands separator: ``-$1,200.50`` is ``-1200.50``.

    Decimals use a point. A fraction comes as ``7/2``, also for ``3½``, and a power of ten as ``4.2e3``. The 2 of
    ``cm^2`` is passed over. If the last number is part of a time, or of an expression such as ``5√2``, there is none.
    """
    if not (last := _NUMERAL.search(text[:-_WINDOW:-1]) or _NUMERAL.search(text[::-1])):
        return None
    end = len(text) - last.start()
    # No number spans lines, so the last few settle it, unless all their digits belong to units.
    if (start := text.rfind("\n", max(0, end - _WINDOW), max(0, end - _NEARBY))) > 0:
        found = list(_NUMBER.finditer(window := without_units(text[start : end + _CONTEXT])))
        if found and found[-1].start() > 2 * _CONTEXT:
            return _number(found[-1], window).value
    start = len(text[: max(0, end - _WINDOW)].rstrip("0123456789"))
    found = list(_NUMBER.finditer(window := without_units(text[start : end + _CONTEXT])))
    return _number(found[-1], window).value if found else None


def without_units(text: str) -> str:
    """Return the text without the powers of its units and its subscripts, ready for ``numbers_in``."""
    return _UNIT_POWER.sub(lambda found: found["unit"] or "", text)


def numbers_in(text: str) -> Iterator[Number]:
    """Yield the numbers of a short text in order."""
    return (_number(found, text) for found in _NUMBER.finditer(text))


def _number(found: re.Match[str], text: str) -> Number:
    start, end = found.span()
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    if minus := _MINUS.search(before):
        start, before = start - len(minus[0]), before[: minus.start()]
    value = None if _is_in_an_expression(before, after, start <= _CONTEXT) else _magnitude(found)
    if value and minus:
        value = value[1:] if value.startswith("-") else f"-{value}"
    return Number(start, end, value)


def _is_in_an_expression(before: str, after: str, is_near_the_start: bool) -> bool:
    left, right = _FORMULA_BEFORE.search(before), _FORMULA_AFTER.match(after)
    assert left
    assert right
    is_a_multiple = re.match(r"x [a-z]{2}", after)  # As in "3x bigger".
    if _SYMBOLIC.search(f"{left[0]}#{'' if is_a_multiple else right[0]}") or _TIME_OR_DECIMAL_COMMA.search(before):
        return True
    # In a sentence, the last term of a sum is still the last number, as in lm-eval. As the whole answer it is not.
    _, box, inside = before.rpartition("\\boxed{")
    is_whole = bool(box) or (is_near_the_start and not after.strip(" \n)]"))
    return is_whole and bool(_ARITHMETIC.fullmatch(inside) and _OPERATION.search(inside))


def _magnitude(found: re.Match[str]) -> str | None:
    if found["vulgar"]:
        top, bottom = unicodedata.normalize("NFKC", found["vulgar"]).split("⁄")
    elif found["digits"] is None or found["denominator"]:
        top = _plain(found["top"] or found["top_digit"] or found["digits"])
        bottom = _plain(found["bottom"] or found["bottom_digit"] or found["denominator"])
    else:
        exponent = found["exponent"] or found["power"] or found["superscript"]
        return _plain(found["digits"]) + (f"e{_plain(exponent)}" if exponent else "")
    try:
        fraction = Fraction(top) / Fraction(bottom)
    except (ZeroDivisionError, ValueError):
        return None
    if found["whole"] and 0 < fraction < 1:
        return str(int(found["whole"]) + fraction)
    if found["whole"] and not found["denominator"]:
        return None  # Before an improper fraction, a number is a factor.
    return f"{top}/{bottom}" if top.lstrip("-").isdigit() and bottom.isdigit() else str(fraction)


def _plain(numeral: str) -> str:
    """Return a numeral in ASCII digits, with a decimal point and with nothing between its thousands."""
    numeral = re.sub(r"[．٫]|\{,\}(?!\d{3}(?!\d))", ".", re.sub("[−⁻]", "-", numeral))
    if numeral.isascii():
        return re.sub(r"[^-+.\d]", "", numeral)
    return "".join(str(unicodedata.digit(char)) if char.isdigit() else char * (char in "-+.") for char in numeral)
