"""From what a function was given to a Dataset: a path, a Python object, or nothing for a sample."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from gcntrace.data import brackets, joining, samples
from gcntrace.data.dataset import Dataset
from gcntrace.data.pyg import graph_of, is_data
from gcntrace.data.reading import NO_IDS, Columns, Expected, Provenance, Reading, find_column
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import clean, require_ids
from gcntrace.system import Progress, silent
from gcntrace.system.files import PathLike, os_errors

_FOR_A_GRAPH = {"features", "directed", "duplicates"}
_FOR_A_FILE = {"columns", "matrix", "two_mode", "encoding"}


@os_errors("read")
def load(
    path: PathLike,
    *,
    features: PathLike | None = None,
    labels: Any = None,
    columns: str | Sequence[str | int] | None = None,
    matrix: bool = False,
    directed: bool | None = None,
    two_mode: bool | None = None,
    duplicates: str | None = None,
    missing: str | None = None,
    encoding: str | None = None,
    categorical: Columns = None,
    ignore: Columns = None,
    id: str | int | None = None,
    unlabelled: Any = None,
    blank: Any = None,
    model_features: Sequence[str] = (),
    progress: Progress = silent,
) -> Graph:
    """Read an edge list, an adjacency matrix or a graph format, with its features.

    NAME.features.csv and NAME.labels.csv beside the file are used unless others are named.
    `labels` is a file, or a column of the features that is then kept out of X. `model_features`
    makes X just those features, as a model that knows them would.
    """
    given = locals()
    options = {x.name: given[x.name] for x in fields(Reading) if x.name in given}
    model = Expected(name="the model", features=model_features) if model_features else None
    return read_dataset(path, options, model=model, progress=progress)


def read_dataset(
    given: Any,
    options: Mapping[str, Any],
    *,
    sample: str = "graph",
    model: Expected | None = None,
    with_labels: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """Return the Dataset of a graph in any form. `options` are those of `load`."""
    is_file = given is None or isinstance(given, str | os.PathLike | samples.StandIn)
    features = options.get("features")
    is_typed = features is None or brackets.is_typed(features)
    if not is_typed and is_file != isinstance(features, str | os.PathLike):
        raise GcntraceError(
            "give the graph and features= both as files, or both in memory. "
            "load(path).adjacency is a file's graph in memory."
        )
    if is_file:
        reading = Reading().with_options(options).for_model(model or Expected())
        graph, provenance = _read_files(given, sample, reading, progress)
    else:
        graph, reading, provenance = _read_object(given, options, model or Expected())
    if not with_labels:
        return Dataset(graph, reading, provenance)
    from gcntrace.data.labels import read_labels

    graph, found = read_labels(graph, reading, provenance)
    if found.file:
        provenance = provenance._replace(files=(*provenance.files, found.file))
    return Dataset(graph, reading, provenance, found)


def _read_files(
    given: Any, sample: str, reading: Reading, progress: Progress
) -> tuple[Graph, Provenance]:
    if isinstance(given, str | os.PathLike):
        return joining.read_files(given, reading, progress)
    said = f'No file given: sample "{sample}".'
    if given is not None:
        sample = given.name
        said = f'There is no {sample}.csv here, so this is the sample "{sample}".'
    elif reading.features:
        said += (
            f" Features: {'as typed' if brackets.is_typed(reading.features) else reading.features}."
        )
    graph, provenance = joining.read_files(samples.folder() / f"{sample}.csv", reading, progress)
    path = provenance.path if given is None else f"{sample}.csv"
    return graph, provenance._replace(description=said, path=path, is_sample=True)


def _read_object(
    given: Any, options: Mapping[str, Any], model: Expected
) -> tuple[Graph, Reading, Provenance]:
    """Read a Graph, a PyG Data, or whatever a Graph is built from."""
    is_built = isinstance(given, Graph) or is_data(given)
    for name in options.keys() & (_FOR_A_FILE | _FOR_A_GRAPH if is_built else _FOR_A_FILE):
        fix = "Drop it." if name in _FOR_A_FILE else "Give it to load or Graph instead."
        raise GcntraceError(f"{name}= is for reading a file, but the graph is in memory. {fix}")
    if isinstance(given, Dataset):
        graph, reading, provenance = given.as_read, given.reading, given.provenance
    else:
        graph = _build_graph(given, options)
        reading, provenance = Reading().with_options(graph.options), Provenance()
    reading = reading.with_options({**options, "features": None}).for_model(model)

    if options.get("id") is not None and not _is_table(options.get("features")):
        graph = joining.rename_nodes(graph, clean(options["id"]))
    directed = graph.directed if reading.directed is None else reading.directed
    merging = directed, reading.duplicates or graph.duplicates
    if merging != (graph.directed, graph.duplicates):  # as a saved model wants it
        graph = graph.with_merging(*merging)
    return graph, reading, provenance


def _is_table(features: Any) -> bool:
    return hasattr(features, "iloc") and features.ndim == 2


def _build_graph(given: Any, options: Mapping[str, Any]) -> Graph:
    if isinstance(given, Graph):
        return given
    if is_data(given):
        return graph_of(given)
    features, key = options.get("features"), options.get("id")
    if brackets.is_typed(features):
        features = brackets.numbers(brackets.opened(features, "matrix of features", None))
    if features is not None and _is_table(features) and key not in (None, NO_IDS):
        header = list(map(clean, features.columns))
        column = features.columns[
            header.index(find_column("--id", clean(key), header, "the table"))
        ]
        require_ids(features[column], str(column))
        features = features.set_index(column)
    settings = {name: options.get(name) for name in ("directed", "duplicates")}
    return Graph(given, features, **settings)
