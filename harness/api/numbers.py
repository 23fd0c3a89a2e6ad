"""Numbers as they stand in running text."""

import re

_NUMBER = re.compile(
    r"""
    (?P<minus>(?<![\w)\]])[-−](?:\\?[$€£¥₩])?)?      # after a word or bracket, a dash is no sign
    (?P<digits>
        (?:\d{1,3}(?:(?:,(?:\\!)?|\{,\})\d{3})+(?!\d)|\d+)(?:\.\d+)?
      | (?<![\w.])\.\d+
    )
    (?P<rest>[eE][-+]?\d{1,3}(?!\d)|/[1-9]\d*(?!\.?\d))?
    """,
    re.VERBOSE,
)
_FRACTION = re.compile(r"(?<!\d)\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_POWER_OF_A_UNIT = re.compile(r"(?<=[^\W\d]|\})\^\{?\d\}?")


def last_number(text: str) -> str | None:
    """The last number in a text, without currency signs or thousands commas: ``-$1,200.50`` is ``-1200.50``.

    Decimals use a point. An exponent or a fraction's denominator is kept; the 2 of ``cm^2`` is no number.
    """
    found = _NUMBER.findall(_FRACTION.sub(r"\1/\2", _POWER_OF_A_UNIT.sub("", text)))
    if not found:
        return None
    minus, digits, rest = found[-1]
    return ("-" if minus else "") + re.sub(r"[{,}\\!]", "", digits) + str(rest)
