"""Text that is safe to print."""


def harmless(text: str) -> str:
    """Escape unprintable characters. Names and outputs may hold escape codes, which a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
