"""What any long-running program needs: files, threads, limits, progress and the shell."""

from importlib import import_module
from typing import Any


def imported(name: str) -> Any:
    """Return a member of a module, such as "data.graphs.gml.read_gml", importing it if need be.

    Registries name their members in this way, so that a command loads only what it runs.
    """
    module, _, member = name.rpartition(".")
    return getattr(import_module(f"gcntrace.{module}"), member)
