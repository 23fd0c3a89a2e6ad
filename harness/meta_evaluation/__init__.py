"""Judging metrics by people, and systems by a judge. A package named `meta` would hide the function `harness.meta`."""
