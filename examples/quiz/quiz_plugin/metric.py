import harness


@harness.metric(bounds=(0, 1))
def mentions(output: str, references: tuple[str, ...]) -> bool:
    return any(text.strip() and text.strip().casefold() in output.casefold() for text in references)
