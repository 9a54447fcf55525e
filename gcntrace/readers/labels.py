"""Labels, from a file, from a column of the features, or from Python."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gcntrace.errors import GcntraceError, counted, listed, nearest, quoted
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import clean, clean_label, lookalikes, unguarded
from gcntrace.readers import binary, brackets, categories
from gcntrace.readers.nodes import gaps, label_table
from gcntrace.readers.nodes.node_file import open_table
from gcntrace.readers.samples import require_file
from gcntrace.readers.source import Source
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.numbers import is_number
from gcntrace.readers.tables.table import Table

_SPLITS = {"": "", "train": "train", "val": "val", "test": "test"}
_SPLITS |= {
    "training": "train",
    "valid": "val",
    "validation": "val",
    "dev": "val",
    "testing": "test",
}


@dataclass
class Labels:
    """For each node its class or "", and its split if there is one."""

    names: list[str]
    splits: list[str] | None = None
    origin: str = ""
    notes: list[str] = field(default_factory=list)
    file: Path | None = None


def read(graph: Graph, given: Any) -> tuple[Graph, Labels | None]:
    """The labels, if there are any, and the graph to go with them.

    That has no features from the labels' column, and has the nodes that only their file names.
    """
    given = graph.origin.labels if given is None or given is True else given
    if given is None:
        given = _usual_column(graph, headings.LABEL)
    if given is None:
        return graph, None
    graph, labels = _of_any(graph, given)
    _blank_unlabelled(labels, graph.origin.unlabelled)
    _warn_of_odd_classes(labels)
    return graph, labels


def _of_any(graph: Graph, given: Any) -> tuple[Graph, Labels]:
    if isinstance(given, os.PathLike):
        return _of_file(graph, Path(given))
    if not isinstance(given, str):
        return graph, _of_python(graph, given)
    if column := _text_column(graph, given):
        return _with_label_column(graph, column), _of_column(graph, column)
    if given in graph.numeric_names and given in graph.feature_names:
        return _of_any(categories.without(graph, [given]), given)
    if brackets.is_typed(given):
        labels = _of_python(graph, brackets.words(Source.of_typed("the typed labels", given)))
        return graph, replace(labels, origin="the typed labels")
    return _of_file(graph, Path(given))


def _text_column(graph: Graph, name: str) -> str | None:
    """The column of this name, in any case, unless a file has the name."""
    if os.path.isfile(name):
        return None
    if name in graph.columns:
        return name
    return {column.casefold(): column for column in graph.columns}.get(name.casefold())


def _warn_of_odd_classes(labels: Labels) -> None:
    classes = set(labels.names) - {""}
    if len(classes) > 2 and (odd := {"null", "NULL", "-"} & classes):
        labels.notes.append(
            f"Warning: {quoted(min(odd))} is a class. If it means no label, blank it."
        )
    for alike in lookalikes(classes)[:5]:
        labels.notes.append(
            f"Warning: {alike} differ only in case or form, but are separate classes."
        )


def _usual_column(graph: Graph, role: Sequence[re.Pattern[str]]) -> str | None:
    """The column with one of this role's usual names, unless --ignore names it."""
    names = [name for name in graph.columns if graph.origin.unused.get(name) != "ignored"]
    return next((names[j] for j in headings.find(role, names)), None)


def _with_label_column(graph: Graph, name: str) -> Graph:
    if name in graph.origin.encoded:
        graph = categories.explained(categories.without(graph, [name]), graph.origin.unused)
    twin = copy.copy(graph)
    twin.origin = replace(graph.origin, label_column=name)
    return twin


def _blank_unlabelled(labels: Labels, unlabelled: Sequence[str]) -> None:
    """Blank the labels that stand for none: those that the user names, and -1 among text."""
    classes, marks = set(labels.names) - {""}, set(map(clean_label, unlabelled)) - {""}
    for mark in sorted(marks - classes):
        offer = nearest(mark, sorted(classes)) if classes else ""
        labels.notes.append(f"Warning: --unlabelled {mark} matches no label. {offer}".strip())
    others = classes - marks - {"-1"}
    if "-1" in classes - marks and len(others) > 1 and not any(map(is_number, others)):
        marks.add("-1")
        nodes = counted(labels.names.count("-1"), "node")
        labels.notes.append(f"Among text labels, -1 means unlabelled: {nodes}.")
    if marks:
        labels.names = ["" if name in marks else name for name in labels.names]
    if all(labels.names) and "test" not in (labels.splits or ()):
        labels.notes.append(
            "Every node has a label. If one value stands for none, name it with --unlabelled VALUE."
        )


def _with_isolated(graph: Graph, nodes: list[str]) -> Graph:
    """With these nodes too. Their numbers are filled in by --missing, and their text is blank."""
    columns = list(graph.origin.encoded)
    graph = categories.without(graph, columns)
    X, notes = None, list[str]()
    if graph.has_features:
        X, notes = gaps.filled(graph.features, len(nodes), graph.origin.missing)
    twin = graph.with_isolated(nodes, X)
    twin.notes = [*graph.notes, *notes]
    return categories.explained(categories.encoded(twin, columns), graph.origin.unused)


def _of_python(graph: Graph, given: Any) -> Labels:
    if hasattr(given, "iloc"):  # a pandas Series goes by its index, unless that only counts rows
        only_counts = list(given.index) == list(range(len(given)))
        names_nodes = set(graph.nodes).issuperset(map(clean, given.index))
        given = given.astype(object).where(given.notna(), None)
        given = dict(given.items()) if names_nodes or not only_counts else given
    if isinstance(given, Mapping):
        by_node = {clean(node): label for node, label in given.items()}
        for unknown in by_node.keys() - set(graph.nodes):
            graph.row_of(unknown)
        given = [by_node.get(node) for node in graph.nodes]
    cells = given.tolist() if hasattr(given, "tolist") else list(given)
    if len(cells) != len(graph.nodes):
        raise GcntraceError(f"there are {len(cells)} labels for {len(graph.nodes)} nodes.")
    return Labels(list(map(clean_label, cells)), origin="the labels given")


def _of_column(graph: Graph, name: str) -> Labels:
    origin = graph.origin
    labels = Labels(_cleaned(graph.columns[name]), origin=f"column {name} of {origin.table}")

    def place(row: int) -> str:
        return origin.table + ("" if origin.lines is None else f", line {origin.lines[row]}")

    if split := _usual_column(graph, headings.SPLIT):
        labels.splits = _splits(graph.columns[split], place)
    return labels


def _cleaned(cells: Sequence[str]) -> list[str]:
    labels = {cell: clean_label(unguarded(cell)) for cell in set(cells)}
    return list(map(labels.__getitem__, cells))


def _splits(cells: Sequence[str], place: Callable[[int], str]) -> list[str] | None:
    meaning = {cell: _SPLITS.get(clean_label(cell).casefold()) for cell in dict.fromkeys(cells)}
    if unknown := [cell for cell, split in meaning.items() if split is None]:
        cell = unknown[0]
        raise GcntraceError(
            f"{place(cells.index(cell))}, column split: {quoted(cell)} is no split. "
            "Write train, val or test, or leave it blank."
        )
    return [meaning[cell] or "" for cell in cells] if any(meaning.values()) else None


def _of_file(graph: Graph, path: Path) -> tuple[Graph, Labels]:
    if not path.exists() and not path.suffix and str(path) != "-":
        names = [*graph.columns, *(graph.feature_names if graph.has_features else ())]
        offer = nearest(str(path), names) if names else "Name the nodes' table with --features."
        raise GcntraceError(f"--labels {path} is neither a file nor a column. {offer}")
    require_file(path)
    name = path.name if graph.origin.is_sample else str(path)
    labels = Labels([""] * len(graph.nodes), origin=name, file=path)
    source = Source(path, graph.origin.encoding)
    if source.suffix == ".npy":
        labels.names = _of_python(graph, binary.read_npy(source).ravel()).names
        return graph, labels
    text = binary.as_table(source, labels.notes)
    if brackets.holds_matrix(text):
        labels.names = _of_python(graph, brackets.words(text)).names
        return graph, labels
    return _of_table(graph, open_table(text), labels), labels


def _of_table(graph: Graph, table: Table, labels: Labels) -> Graph:
    """Fill in the labels. The graph gains the nodes that only the table names."""
    found = label_table.read(table, list(graph.nodes))
    known = set(graph.nodes)
    if unknown := [name for name in found.ids if name not in known]:
        if problem := _why_unknown(graph, unknown, len(found.ids)):
            line = found.lines[found.ids.index(unknown[0])]
            raise table.error(line, found.id_column or 0, problem)
        graph = _with_isolated(graph, unknown)
        labels.notes.append(
            f"{counted(len(unknown), 'node')} in {table.name} but in no edge, so isolated: "
            f"{listed(unknown)}."
        )

    def by_row(values: list[str]) -> list[str]:
        value_of = dict(zip(found.ids, values, strict=True))
        return [value_of.get(node, "") for node in graph.nodes]

    labels.names = by_row(_cleaned(found.labels))
    if splits := _splits(found.splits, lambda k: table.source.place(found.lines[k])):
        labels.splits = by_row(splits)
    labels.notes[:0] = table.notes
    return graph


def _why_unknown(graph: Graph, unknown: list[str], rows: int) -> str:
    """Why the nodes that only a labels file names cannot be isolated ones, or "" if they can."""
    name = unknown[0]
    problem = f"there is no node {quoted(name)} in the graph. {nearest(name, graph.nodes)}"
    if 2 * len(unknown) >= rows:
        return problem
    if set(graph.numeric_names) & set(graph.feature_names) and graph.origin.missing == "error":
        return (
            f"{problem} If it is a node with no edge, give it a row in {graph.origin.table}, or "
            "use --missing zero or --missing mean."
        )
    return ""
