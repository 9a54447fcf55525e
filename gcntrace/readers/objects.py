"""A graph from Python's objects, with the reading options that files have."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

from gcntrace.errors import GcntraceError
from gcntrace.graph.attributes import cells_of
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import clean
from gcntrace.readers import brackets, categories
from gcntrace.readers.choices import Choices, words
from gcntrace.readers.live.data import graph_of, is_data


def read(given: Any, options: dict[str, Any]) -> Graph:
    """From a Graph, a PyG Data, or whatever Graph is built from."""
    options = dict(options)
    choices = Choices.of(*(options.pop(name, None) for name in ("categorical", "ignore", "id")))
    unlabelled = words(options.pop("unlabelled", None))
    if not (isinstance(given, Graph) or is_data(given)):
        graph, choices = _built(given, options, choices)
    elif options:
        raise GcntraceError(
            f"{next(iter(options))}= is for reading a file. Give it to load or Graph."
        )
    else:
        graph = graph_of(given) if is_data(given) else given
    if unlabelled:
        graph = copy.copy(graph)
        graph.origin = replace(graph.origin, unlabelled=unlabelled)
    return categories.as_chosen(graph, choices)


def _built(given: Any, options: dict[str, Any], choices: Choices) -> tuple[Graph, Choices]:
    """The graph, and the choices that are still to be applied to it."""
    features: Any = options.pop("features", None)
    if brackets.is_typed(features):
        features = brackets.numbers(brackets.opened(features, "matrix of features", None))
    if not (hasattr(features, "iloc") and features.ndim == 2 and choices.given()):
        return Graph(given, features, **options), choices

    header = list(map(clean, features.columns))
    found = choices.among(header, "the table")
    if found.id is not None:
        features = features.set_index(features.columns[found.id], drop=False)
    # These columns may have gaps, which features may not, so they go in as text.
    apart = {header[j]: features.iloc[:, j] for j in found.as_text if j != found.id}
    kept = [j for j in range(len(header)) if j not in found.as_text and j != found.id]
    graph = Graph(given, features.iloc[:, kept], **options)
    graph.columns |= {name: cells_of(graph.joined(column)) for name, column in apart.items()}
    categorical = tuple(header[j] for j in found.categorical)
    return graph, Choices(categorical, tuple(header[j] for j in found.ignored if j != found.id))
