"""The `harness` command: thin wrappers over the Python interface, which they import only when they run."""

from harness.cli.commands import main

__all__ = ["main"]
