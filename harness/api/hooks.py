"""The hooks that a module in the entry-point group ``harness`` may implement."""

from collections.abc import Iterable
from dataclasses import dataclass

import pluggy

hookimpl = pluggy.HookimplMarker("harness")
_hookspec = pluggy.HookspecMarker("harness")


@dataclass(frozen=True)
class Record:
    """One thing that a plugin offers.

    ``target`` is ``"module:attribute"``, imported on first use, or the object itself. For a task or set it is
    ``"package:relative/file.yaml"`` or a ``Path``.
    """

    name: str
    summary: str
    target: object
    size: int | None = None
    """A task's number of samples, which `list` shows without reading the data."""


@_hookspec
def harness_metrics() -> Iterable[Record]:
    """Return records whose targets are subclasses of ``Metric``."""
    return ()


@_hookspec
def harness_models() -> Iterable[Record]:
    """Return records whose targets are subclasses of ``Model``. Each name is the ADAPTER of ``ADAPTER:NAME``."""
    return ()


@_hookspec
def harness_languages() -> Iterable[Record]:
    """Return records whose targets are instances of ``Language``. Each name is a value of a task's ``language``."""
    return ()


@_hookspec
def harness_recipes() -> Iterable[Record]:
    """Return records whose targets are subclasses of ``Recipe``, each named after the metric that it trains."""
    return ()


@_hookspec
def harness_perturbations() -> Iterable[Record]:
    """Return records whose targets are subclasses of ``Perturbation``, for the stress test."""
    return ()


@_hookspec
def harness_readers() -> Iterable[Record]:
    """Return records of functions that take a task's files, as a mapping of name to path, and return its rows.

    A function with a second parameter, ``folder``, gets a folder in which it can keep what it unpacks. A row names a
    file there as ``_unpacked/READER/FILE``. The file's name must change whenever its contents do.
    """
    return ()


@_hookspec
def harness_tasks() -> Iterable[Record]:
    """Return records whose targets are task and suite files."""
    return ()


@_hookspec
def harness_providers() -> Iterable[Record]:
    """Return records of functions that make tasks in Python. Each name is the PREFIX of ``PREFIX:NAME``.

    Each takes the name, the run's overrides by their dotted keys, and ``Resources``. It returns a ``Task`` or a list
    of them, and raises ``InputError`` for a name or an override that it does not know. If it also has a method
    ``search(glob, resources)``, which returns ``{name: summary}``, then ``harness list tasks PREFIX:PATTERN`` works.
    """
    return ()


@_hookspec
def harness_sets() -> Iterable[Record]:
    """Return records whose targets are files that define sets of human judgements, for `meta`."""
    return ()
