"""Reading a graph: choose the file's reader, then join the features to the nodes by id."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, repeat
from pathlib import Path
from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted, listed, quoted, require_choice
from gcntrace.graph.edges import AS_UNDIRECTED, DUPLICATES, Adjacency, build_adjacency
from gcntrace.graph.graph import Graph, Origin
from gcntrace.graph.names import natural
from gcntrace.readers import brackets, categories
from gcntrace.readers.choices import Choices, Columns, position, words
from gcntrace.readers.graphs import forms
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.nodes import forms as node_forms
from gcntrace.readers.nodes import gaps, own_table
from gcntrace.readers.nodes.node_file import NodeFile, NodeTable
from gcntrace.readers.source import Source
from gcntrace.readers.tables import large
from gcntrace.system import limits, threads
from gcntrace.system.files import PathLike, os_errors
from gcntrace.system.progress import Progress, silent

_MANY_EDGES = 1_000_000


@os_errors("read")
def load(
    path: PathLike,
    *,
    features: PathLike | None = None,
    labels: Any = None,
    columns: str | Sequence[str | int] | None = None,
    matrix: bool = False,
    directed: bool = False,
    duplicates: str = "max",
    missing: str = "error",
    encoding: str | None = None,
    categorical: Columns = None,
    ignore: Columns = None,
    id: str | int | None = None,
    unlabelled: Any = None,
    model_features: Sequence[str] = (),
    progress: Progress = silent,
) -> Graph:
    """Read an edge list, an adjacency matrix or a graph format, with its features.

    NAME.features.csv and NAME.labels.csv beside the file are used unless others are named.
    `labels` is a file, or a column of the features that is then kept out of X. `model_features`
    are those of a saved model, whose columns of categories are then read as text.
    """
    require_choice("--duplicates", duplicates, DUPLICATES)
    require_choice("--missing", missing, gaps.MISSING_RULES)
    chosen = columns.split(",") if isinstance(columns, str) else columns or ()
    chosen = [str(name).strip() for name in chosen]
    if chosen and matrix:
        raise GcntraceError("--columns is for an edge list and --matrix for a matrix. Give one.")
    origin = Origin(encoding=encoding, labels=labels, missing=missing, unlabelled=words(unlabelled))
    choices = Choices.of(categorical, ignore, id)._replace(model_features=model_features)
    origin.arguments = _arguments(
        path,
        flags={"--matrix": matrix, "--directed": directed},
        options={
            "--features": features,
            "--columns": ",".join(chosen),
            "--encoding": encoding,
            "--duplicates": None if duplicates == "max" else duplicates,
            "--missing": None if missing == "error" else missing,
        },
    )
    origin.arguments += [word for pair in choices.given() for word in pair]
    origin.arguments += [word for value in origin.unlabelled for word in ("--unlabelled", value)]

    def opened(given: PathLike, what: str) -> Source:
        source = brackets.opened(given, what, encoding, progress)
        origin.files += source.files
        return source

    source = opened(path, "matrix")
    listing = forms.read(GraphFile(source, chosen, matrix, directed))
    limits.require(f"nodes in {source.name}", len(listing.names), limits.NODES, "Use fewer.")
    origin.description = f"Read {source.name}: {listing.description}."
    companion = _companion(source, "labels")
    if companion:
        origin.files.append(companion)
    origin.labels = companion if labels is None else labels

    features = features or _companion(source, "features")
    table_source = opened(features, "matrix of features") if features else listing.attributes
    adjacency_in = _start_adjacency(listing, directed, duplicates)
    table = NodeTable(None, None, [])
    choices, new_names = (choices, None) if features else choices.for_attributes()
    if table_source:
        label = labels if isinstance(labels, str) and not os.path.exists(labels) else None
        first_ids = _first_ids(listing, source)
        file = NodeFile(table_source, listing.names, missing, label, choices, first_ids)
        file.has_float_ids = listing.has_float_ids
        table = node_forms.read(file) if features else own_table.read(file, listing)
        origin.table, origin.lines, origin.header = table_source.name, table.lines, table.header
        if table.names or table.categorical:
            name = "as typed" if table_source.is_typed else table_source.name
            origin.description += f" Features: {name}."
    else:
        Choices.of(categorical, ignore, id).among([], source.name)
    as_read = table.values
    nodes, rows = _in_row_order(listing, table, source, origin.table, missing)
    origin.negative_edges = _negative_edges(listing, rows, source)

    graph = Graph(
        adjacency_in(rows, len(nodes)),
        table.values if table.names else None,
        nodes=nodes,
        feature_names=table.names,
        directed=directed,
        duplicates=duplicates,
    )
    if listing.directed and not directed and not graph.looks_directed:
        graph.notes.append(f"{source.name} calls itself directed. {AS_UNDIRECTED}")
    graph.notes[:0] = listing.notes + table.notes
    graph.origin, graph.columns = origin, table.columns
    if table.names:
        graph.numeric = as_read
    if new_names is not None:
        column = table.header[position("--id", new_names, table.header, source.name)]
        graph, table.unused[column] = graph.with_names(graph.columns[column], column), "an id"
    return categories.explained(categories.encoded(graph, table.categorical), table.unused)


def _arguments(path: PathLike, flags: dict[str, bool], options: dict[str, Any]) -> list[str]:
    """The words of a command that reads the same graph."""
    words = [str(path), *(flag for flag, is_given in flags.items() if is_given)]
    for option, value in options.items():
        if value:
            words += [option, str(value)]
    return [" ".join(word.split()) if brackets.is_typed(word) else word for word in words]


def _start_adjacency(
    listing: Listing, directed: bool, duplicates: str
) -> Callable[[Array, int], Adjacency]:
    """A function that gives A, once each listed node's row and the number of rows are known."""
    edges = listing.edges
    if directed and listing.directed is False:
        edges = edges.both_ways()
    build = partial(build_adjacency, directed=directed, duplicates=duplicates)
    is_large = len(edges.sources) > _MANY_EDGES
    if is_large and not listing.is_sorted:  # they will move, which costs less before A is built
        return lambda rows, size: build(edges.renumbered(rows), size)
    as_listed = partial(build, edges, len(listing.names))
    # Sorting the edges frees the GIL, so it can go on while the features are parsed.
    built = threads.meanwhile(as_listed) if is_large else as_listed
    return lambda rows, size: built().renumbered(rows, size)


def _negative_edges(listing: Listing, rows: Array, source: Source) -> dict[int, str]:
    """For each row with an edge of negative weight, the place of its first one."""
    edges = listing.edges
    places: dict[int, str] = {}
    if edges.weights is not None and listing.lines is not None:
        for k in np.flatnonzero(edges.weights < 0)[::-1].tolist():
            ends = rows[[edges.sources[k], edges.targets[k]]].tolist()
            places |= dict.fromkeys(ends, source.place(listing.lines[k]))
    return places


def _companion(source: Source, kind: str) -> Path | None:
    if source.is_typed or str(source.path) == "-":
        return None
    stem = (Path(source.path.stem) if source.packed else source.path).stem
    paths = (source.path.with_name(f"{stem}.{kind}.{ending}") for ending in ("csv", "csv.gz"))
    return next((path for path in paths if os.path.isfile(path)), None)


def _first_ids(listing: Listing, source: Source) -> tuple[int, ...]:
    """What the first node may be called, if the graph's file could leave out isolated ones."""
    if listing.edges.from_matrix:
        return ()
    if source.path.name.removesuffix(".gz").endswith("_A.txt"):  # the TU datasets count from 1
        return (0,) if "0" in listing.names else (1,)
    return (0, 1)


def _in_row_order(
    listing: Listing, table: NodeTable, source: Source, table_name: str, missing: str
) -> tuple[list[str], Array]:
    """The nodes as the table lists them, else in natural order. And each listed node's row."""
    names = listing.names
    nodes = table.ids or (names if listing.is_sorted else sorted(names, key=natural))
    rows: Array = np.arange(len(names), dtype=np.int32)
    absent: list[str] = []
    if nodes != names:
        rows = _rows(listing, nodes)
        lacking = sorted(np.flatnonzero(rows < 0).tolist(), key=lambda k: natural(names[k]))
        absent = [names[k] for k in lacking]
        if absent and table.names and missing == "error":
            raise _no_row(listing, absent, source, table_name, nodes)
        rows[lacking] = len(nodes) + np.arange(len(lacking))
        uses = np.bincount(rows, minlength=len(nodes))
        if alone := [nodes[row] for row in np.flatnonzero(uses == 0)]:
            table.notes.append(
                f"{counted(len(alone), 'node')} in {table_name} but in no edge, so isolated: "
                f"{listed(alone)}."
            )
    if table.names:
        table.values, notes = gaps.filled(table.values, len(absent), missing)
        table.notes += notes
    for cells in table.columns.values():
        cells += [""] * len(absent)
    return nodes + absent, rows


def _rows(listing: Listing, nodes: list[str]) -> Array:
    """Where each listed name is among the nodes, or -1."""
    if listing.uses_polars:
        return large.positions(listing.names, nodes)
    row_of = dict(zip(nodes, count()))
    return np.fromiter(map(row_of.get, listing.names, repeat(-1)), np.int32)


def _no_row(
    listing: Listing, absent: list[str], source: Source, table: str, ids: list[str]
) -> GcntraceError:
    place, node = source.name, listing.names.index(absent[0])
    uses = (listing.edges.sources == node) | (listing.edges.targets == node)
    if listing.lines is not None and uses.any():
        place = source.place(listing.lines[uses.argmax()])
    others = f", nor have {len(absent) - 1} more" if len(absent) > 1 else ""
    fix = "Add a row, or use --missing zero or --missing mean."
    if len(absent) == len(listing.names):
        fix = f"Its ids are {listed(ids, 3)}; ids are matched as text, so spell them alike."
    return GcntraceError(f"{place}: node {quoted(absent[0])} has no row in {table}{others}. {fix}")
