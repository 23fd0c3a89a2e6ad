"""One program from a prompt that opens a function and a reply, which may continue that function or write it anew."""

import re

from harness.extract.braces import Part, defined, joined, parts

MAX_CHARACTERS = 60_000
_IMPORT = re.compile(r"\s*(?:import|package|using|#)")


def program(before: str, output: str, after: str, tests: str) -> str:
    """Join the texts. What the reply defines replaces the prompt's, and its own demonstration is dropped."""
    is_closed_later = any(part.open_braces < 0 for part in parts(after + tests))
    if is_closed_later or len(output) > MAX_CHARACTERS:
        return before + output + after
    opened = open_names(before)
    merged = _merged(before, output, opened) if opened else before + output
    testing = defined(parts(tests))
    calls = "|".join(map(re.escape, {*opened, *testing, "describe", "it"}))
    demonstration = re.compile(rf"\s*(?:console\.|assert\b|(?:{calls}|test(?:[A-Z]\w*)?)\s*\()")

    def is_kept(part: Part) -> bool:
        return part.name not in testing & {"main", "Main"} and (bool(part.name) or not demonstration.match(part.code))

    return joined(list(filter(is_kept, parts(merged)))) + after


def open_names(text: str) -> list[str]:
    """Return the names of the definitions that a text leaves open, from the outside in."""
    last = parts(text)[-1:]
    if not last or last[0].open_braces <= 0 or not (name := last[0].name):
        return []
    return [name, *open_names(last[0].opened()[1])]


def _merged(before: str, output: str, opened: list[str]) -> str:
    *earlier, unfinished = parts(before)
    reply = parts(output)
    is_class = len(opened) > 1
    if is_class and opened[0] not in defined(reply):
        reply = [_renamed(part, *opened[:2]) for part in reply]
    names = defined(reply)
    if not names & set(opened) or reply[-1].open_braces < 0:
        first, *later = parts(unfinished.text + output)
        return joined(earlier) + _closed(first, opened) + _sequel(later, {*opened, *defined(earlier)})
    kept = joined([part for part in earlier if part.name not in names]) + "\n"
    header, members = unfinished.opened()
    if opened[0] in names:
        return kept + "".join(_with_members(e, members) if is_class and e.name == opened[0] else e.text for e in reply)
    imports = [part for part in reply if _IMPORT.match(part.code)]
    rest = joined([part for part in reply if not _IMPORT.match(part.code)])
    return f"{kept}{joined(imports)}\n{header}{_merged(members, rest, opened[1:])}\n}}\n"


def _renamed(part: Part, class_name: str, method: str) -> Part:
    """Give the prompt's name to a class that holds the method under another."""
    if not (part.name and "{" in part.code and part.name != method and method in defined(parts(part.opened()[1]))):
        return part
    return parts(re.sub(rf"\b{part.name}\b", class_name, part.text))[0]


def _sequel(later: list[Part], taken: set[str]) -> str:
    """Return what a base model wrote after the function, without the part in which it was cut off."""
    if later and (later[-1].open_braces or not later[-1].code.rstrip().endswith(("}", ";"))):
        later = later[:-1]
    return joined([part for part in later if part.name not in taken and not part.code.lstrip().startswith("import ")])


def _with_members(rewritten: Part, members: str) -> str:
    """Give a class that the reply wrote anew the prompt's helper methods, where it left them out."""
    if "{" not in rewritten.code:
        return rewritten.text
    header, body = rewritten.opened()
    names = defined(parts(body))
    return header + joined([part for part in parts(members)[:-1] if part.name not in names]) + body


def _closed(part: Part, opened: list[str]) -> str:
    """Close the braces that the prompt opened, if the reply did not. Braces of the reply's own are not mended."""
    if part.open_braces <= 0:
        return part.text
    if len(opened) == 1:
        return part.text + "\n}\n" if part.open_braces == 1 else part.text
    header, body = part.opened()
    *members, last = parts(body) or [Part("", "")]
    if last.open_braces > 0 and last.name == opened[1]:
        return f"{header}{joined(members)}{_closed(last, opened[1:])}\n}}\n"
    return f"{header}{_sequel([*members, last], set())}\n}}\n"
