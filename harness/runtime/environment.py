"""The software and the machine that made a result."""

import contextlib
import os
import platform
from collections.abc import Iterable
from importlib import metadata
from typing import Any

from harness.runtime.client import Client
from harness.runtime.metrics import BoundMetric


def versions(metrics: Iterable[BoundMetric], model: Client | None) -> dict[str, str]:
    clients = [client for each in metrics for client in each.models.named] + ([model] if model else [])
    parts = [(each.plugin, each.metric.libraries) for each in metrics]
    parts += [(client.plugin, client.model.libraries) for client in clients]
    names = {"numpy", "jinja2"}.union(*(libraries for _, libraries in parts))
    names.update(plugin.distribution for plugin, _ in parts if plugin)
    found = {"python": platform.python_version()}
    for name in ["metric-harness", *sorted(names)]:
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    # An adapter's version can change its answers, such as the draw that a seed gives.
    return found | {f"{each.adapter} adapter": str(each.model.version) for each in clients if each.model.version != 1}


def hardware() -> dict[str, Any]:
    """Describe the machine, with no host or user name, because results are published.

    The model's details name its accelerator.
    """
    return {"system": platform.system(), "machine": platform.machine(), "cpus": os.cpu_count()}
