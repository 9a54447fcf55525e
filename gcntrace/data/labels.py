"""Labels and their split, from a file, from a column of the nodes' table, or from Python."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gcntrace.data import binary, brackets, classes
from gcntrace.data.nodes import label_table
from gcntrace.data.reading import Provenance, Reading, match_column
from gcntrace.data.samples import require_file
from gcntrace.data.source import Source
from gcntrace.data.splits import Declared
from gcntrace.data.tables import headings
from gcntrace.errors import GcntraceError, counted, listed, nearest, quoted
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import clean, clean_label, is_blank, respelled, unguarded
from gcntrace.graph.table import NodeTable


@dataclass(frozen=True)
class Labels:
    """For each node its class or "", and its part of the split if there is one."""

    names: list[str]
    splits: Sequence[str] | None = None
    origin: str = ""  # empty if there are no labels
    notes: Sequence[str] = ()
    file: Path | None = None
    unlisted: frozenset[int] = frozenset()  # the rows of the nodes that the input has no cell for


def label_column(table: NodeTable, reading: Reading) -> str | None:
    """Return the column that --labels names, or else the one that a saved model learned."""
    if isinstance(reading.labels, str) and not os.path.isfile(reading.labels):
        return match_column(reading.labels, table.titles or table.header)
    saved = reading.model.reading.labels
    return saved if reading.labels is None and saved in table.header else None


def read(graph: Graph, reading: Reading, provenance: Provenance) -> tuple[Graph, Labels]:
    """Return the labels, and the graph with any nodes that only their file names."""
    beside, is_sample = provenance.labels_file, provenance.is_sample
    table, given = graph.table, reading.labels
    ignored = reading.chosen("ignore", table.titles or table.header, table.name)
    categorical = reading.chosen("categorical", table.titles or table.header, table.name)
    column = label_column(table, reading)
    if given is None and column is None and (beside is None or provenance.is_table_named):
        column = _usual_column(table, ignored, is_sure=beside is None)
    if column is not None:
        labels = _of_column(table, column, len(graph.nodes), ignored + categorical)
    elif given is None and beside is None:
        return graph, Labels([""] * len(graph.nodes))
    elif brackets.is_typed(given):
        cells = brackets.words(Source.of_typed("the typed labels", given))
        labels = _of_python(graph, cells, "the typed labels")
    elif given is None or isinstance(given, str | os.PathLike):
        graph, labels = _of_file(graph, Path(given or beside or ""), reading, is_sample=is_sample)
    else:
        labels = _of_python(graph, given, "the labels given")
    if labels.splits is None and column is None:
        labels = replace(
            labels, splits=Declared(table, len(graph.nodes), ignored + categorical).split()
        )
    return graph, _as_classes(labels, reading, are_classes=column in categorical)


def _usual_column(table: NodeTable, ignored: Sequence[str], *, is_sure: bool) -> str | None:
    """Return the column named like labels. Gephi's Label holds names, which beat no file."""
    header = [
        name for name in table.header if name not in ignored and table.unused.get(name) != "an id"
    ]
    for j in headings.find(headings.LABEL, header):
        cells = table.cells(header[j], 0)
        filled = {cell for cell in cells if not is_blank(cell)}
        if is_sure or 1 < len(filled) < 0.9 * len(cells):
            return header[j]
    return None


def _of_column(table: NodeTable, column: str, size: int, ignored: Sequence[str] = ()) -> Labels:
    cells = table.cells(column, size)
    declared, notes = Declared(table, size, [x for x in ignored if x != column]), []
    if column == "label" and any(filled_in := declared.filled_in(cells)):
        cells = ["" if is_guess else x for x, is_guess in zip(cells, filled_in, strict=True)]
        notes.append(
            f"{table.name} was written by fit, so the {counted(sum(filled_in), 'label')} that it "
            "filled in do not count as given."
        )
    split = None if declared.columns.get(column) == "the split" else declared.split()
    unlisted = frozenset(range(len(table.cells(column, 0)), size))
    origin = f"column {column} of {table.name}".replace("column column ", "column ")
    return Labels(cells, split, origin, notes, unlisted=unlisted)


def _of_python(graph: Graph, given: Any, origin: str) -> Labels:
    if hasattr(given, "iloc"):  # a pandas Series goes by its index, unless that only counts rows
        only_counts = list(given.index) == list(range(len(given)))
        names_nodes = set(graph.nodes).issuperset(map(clean, given.index))
        given = given.astype(object).where(given.notna(), None)
        given = dict(given.items()) if names_nodes or not only_counts else given
    unlisted: frozenset[int] = frozenset()
    if isinstance(given, Mapping):
        by_node = {clean(node): label for node, label in given.items()}
        for unknown in by_node.keys() - set(graph.nodes):
            graph.row_of(unknown)
        given = [by_node.get(node) for node in graph.nodes]
        unlisted = frozenset(k for k, node in enumerate(graph.nodes) if node not in by_node)
    cells = given.tolist() if hasattr(given, "tolist") else list(given)
    if len(cells) != len(graph.nodes):
        raise GcntraceError(f"there are {len(cells)} labels for {len(graph.nodes)} nodes.")
    return Labels(list(map(clean_label, cells)), origin=origin, unlisted=unlisted)


def _of_file(
    graph: Graph, path: Path, reading: Reading, *, is_sample: bool
) -> tuple[Graph, Labels]:
    if not path.exists() and not path.suffix and str(path) != "-":
        names = graph.table.header
        offer = nearest(str(path), names) if names else "Name the nodes' table with --features."
        raise GcntraceError(f"--labels {path} is neither a file nor a column. {offer}")
    require_file(path)
    origin, source = path.name if is_sample else str(path), Source(path, reading.encoding)
    notes: list[str] = []
    if source.suffix == ".npy":
        labels = _of_python(graph, binary.read_npy(source).ravel(), origin)
    elif brackets.holds_matrix(text := binary.as_table(source, notes)):
        labels = _of_python(graph, brackets.words(text), origin)
    else:
        graph, labels = _of_table(graph, label_table.read(text, list(graph.nodes)))
    return graph, replace(labels, origin=origin, file=path, notes=[*notes, *labels.notes])


def _of_table(graph: Graph, found: label_table.LabelTable) -> tuple[Graph, Labels]:
    listed_labels = _of_column(found.table, found.column, len(found.ids))
    known, notes = set(graph.nodes), [*found.notes, *listed_labels.notes]
    if unknown := [name for name in found.ids if name not in known]:
        if 2 * len(unknown) >= len(found.ids):
            place = found.table.place(found.ids.index(unknown[0]), found.id_column)
            raise GcntraceError(
                f"{place}: there is no node {quoted(unknown[0])} in the graph. "
                f"{nearest(unknown[0], graph.nodes)}"
            )
        graph = graph.with_table(graph.table, [*graph.nodes, *unknown])
        notes.append(
            f"{counted(len(unknown), 'node')} in {found.table.name} but in no edge, so isolated: "
            f"{listed(unknown)}."
        )
    row_of = {name: row for row, name in enumerate(found.ids)}
    rows = [row_of.get(node) for node in graph.nodes]

    def in_node_order(cells: Sequence[str]) -> list[str]:
        return ["" if row is None else cells[row] for row in rows]

    return graph, Labels(
        in_node_order(listed_labels.names),
        listed_labels.splits and in_node_order(listed_labels.splits),
        notes=notes,
        unlisted=frozenset(k for k, row in enumerate(rows) if row is None),
    )


def _as_classes(labels: Labels, reading: Reading, *, are_classes: bool) -> Labels:
    """Return the labels with "" for none. The test rows have no say in what a value means."""
    cleaned = {cell: clean_label(unguarded(cell)) for cell in set(labels.names)}
    if reading.model.classes:
        spelling = respelled(
            [x for x in cleaned.values() if not is_blank(x)], reading.model.classes
        )
        cleaned = {cell: spelling.get(value, value) for cell, value in cleaned.items()}
    names = list(map(cleaned.__getitem__, labels.names))
    splits = labels.splits or ["train"] * len(names)
    rows = [k for k, part in enumerate(splits) if part != "test" and k not in labels.unlisted]
    counts = Counter(names[k] for k in rows)
    marks, notes = classes.blanks(
        counts, reading, labels.origin, others_lack_labels=len(rows) < len(names)
    )
    if reading.blank is None:
        marks |= {x for x in cleaned.values() if is_blank(x) and x not in counts} - {
            *reading.model.classes
        }
    names = ["" if name in marks else name for name in names]
    if not (reading.model.classes or are_classes):
        notes += classes.require_classes([names[k] for k in rows], labels.origin)
    if all(names) and "test" not in splits:
        notes.append(
            "Every node has a label. If one value stands for none, name it with --unlabelled VALUE."
        )
    return replace(labels, names=names, notes=[*labels.notes, *notes])
