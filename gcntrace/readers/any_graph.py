"""The graph that a function was given: a path, an object, or nothing, which means a sample."""

from __future__ import annotations

import os
from typing import Any

from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.readers import brackets, objects, samples
from gcntrace.readers.loading import load


def read(given: Any, sample: str, options: dict[str, Any]) -> Graph:
    """`options` are those of `load`."""
    features = options.get("features")
    if features is not None and not brackets.is_typed(features):
        _require_both_or_neither_in_files(given, features)
    if isinstance(given, str | os.PathLike):
        return load(given, **options)
    if isinstance(given, samples.StandIn):
        said = f'There is no {given.name}.csv here, so this is the sample "{given.name}".'
        graph = _sample(given.name, said, options)
        graph.origin.arguments[0] = f"{given.name}.csv"
        return graph
    if given is None:
        said = f'No file given: sample "{sample}".'
        if features:
            said += f" Features: {'as typed' if brackets.is_typed(features) else features}."
        return _sample(sample, said, options)
    return objects.read(given, options)


def _sample(name: str, description: str, options: dict[str, Any]) -> Graph:
    graph = load(samples.folder() / f"{name}.csv", **options)
    graph.origin.description, graph.origin.is_sample = description, True
    return graph


def _require_both_or_neither_in_files(graph: Any, features: Any) -> None:
    is_file = graph is None or isinstance(graph, str | os.PathLike | samples.StandIn)
    if is_file != isinstance(features, str | os.PathLike):
        raise GcntraceError(
            "give the graph and features= both as files, or both in memory. "
            "load(path).adjacency is a file's graph in memory."
        )
