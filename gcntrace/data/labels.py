"""Labels and their split: where they come from, which values are classes, and which are none."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gcntrace.data import binary, brackets, splits
from gcntrace.data.dataset import label_column
from gcntrace.data.joining import isolated_note
from gcntrace.data.nodes import id_column, name_columns, open_table
from gcntrace.data.reading import Provenance, Reading
from gcntrace.data.samples import require_file
from gcntrace.data.source import Source
from gcntrace.data.splits import Declared
from gcntrace.data.tables import Table, as_text
from gcntrace.data.tables.numbers import is_number
from gcntrace.errors import GcntraceError, counted, listed, nearest, quoted
from gcntrace.graph import column_names
from gcntrace.graph.graph import Graph, NodeTable
from gcntrace.graph.names import (
    INTEGER,
    clean,
    clean_label,
    find_lookalikes,
    is_blank,
    match_spellings,
    natural,
    unguarded,
)
from gcntrace.system import command_line

_DOUBTFUL = ("na", "none", "missing", "-", "-1")  # a class to some people, and no label to others
_SEVERAL = re.compile(r"\s*[;|,]\s*")
_MOST_FRACTIONS = 20  # such as stars from 0.5 to 5


@dataclass(frozen=True)
class Labels:
    """For each node its class or "", and its part of the split if there is one."""

    names: list[str]
    splits: Sequence[str] | None = None
    origin: str = ""  # empty if there are no labels
    notes: Sequence[str] = ()
    file: Path | None = None
    column: str | None = None  # of the nodes' table, if they are one
    absent: frozenset[int] = frozenset()  # the rows of the nodes that the input has no cell for


def read_labels(graph: Graph, reading: Reading, provenance: Provenance) -> tuple[Graph, Labels]:
    """Return the labels, and the graph with any nodes that only their file names."""
    beside, is_sample = provenance.labels_file, provenance.is_sample
    table, given = graph.table, reading.labels
    ignored = reading.chosen("ignore", table.option_names, table.name)
    categorical = reading.chosen("categorical", table.option_names, table.name)
    column = label_column(table, reading)
    if given is None and column is None and (beside is None or provenance.is_table_named):
        column = _find_usual_column(table, ignored, is_sure=beside is None)
    if column is not None:
        labels = _read_column(table, column, len(graph.nodes), ignored + categorical)
    elif given is None and beside is None:
        return graph, Labels([""] * len(graph.nodes))
    elif brackets.is_typed(given):
        cells = brackets.read_words(Source.of_typed("the typed labels", given))
        labels = _read_object(graph, cells, "the typed labels")
    elif given is None or isinstance(given, str | os.PathLike):
        graph, labels = _read_file(graph, Path(given or beside or ""), reading, is_sample=is_sample)
    else:
        labels = _read_object(graph, given, "the labels given")
    if labels.splits is None and column is None:
        declared = Declared(table, len(graph.nodes), ignored + categorical)
        labels = replace(labels, splits=declared.split())
    return graph, _clean_classes(labels, reading, are_classes=column in categorical)


def _find_usual_column(table: NodeTable, ignored: Sequence[str], *, is_sure: bool) -> str | None:
    """Return the column named like labels. Gephi's Label holds names, which beat no file."""
    header = [
        name for name in table.header if name not in ignored and table.unused.get(name) != "an id"
    ]
    for name in column_names.find_names(column_names.LABEL, header):
        cells = table.cells(name, 0)
        filled = {cell for cell in cells if not is_blank(cell)}
        if is_sure or 1 < len(filled) < 0.9 * len(cells):
            return name
    return None


def _read_column(table: NodeTable, column: str, size: int, ignored: Sequence[str] = ()) -> Labels:
    cells = table.cells(column, size)
    declared, notes = Declared(table, size, [x for x in ignored if x != column]), []
    if column == "label" and any(filled_in := declared.filled_in(cells)):
        cells = ["" if is_guess else x for x, is_guess in zip(cells, filled_in, strict=True)]
        notes.append(
            f"{table.name} was written by fit, so the {counted(sum(filled_in), 'label')} that it "
            "filled in do not count as given."
        )
    split = None if declared.columns.get(column) == "the split" else declared.split()
    absent = frozenset(range(len(table.cells(column, 0)), size))
    origin = f"column {column} of {table.name}".replace("column column ", "column ")
    return Labels(cells, split, origin, notes, column=column, absent=absent)


def _read_object(graph: Graph, given: Any, origin: str) -> Labels:
    if hasattr(given, "iloc"):  # a pandas Series goes by its index, unless that only counts rows
        only_counts = list(given.index) == list(range(len(given)))
        names_nodes = set(graph.nodes).issuperset(map(clean, given.index))
        given = given.astype(object).where(given.notna(), None)
        given = dict(given.items()) if names_nodes or not only_counts else given
    absent: frozenset[int] = frozenset()
    if isinstance(given, Mapping):
        by_node = {clean(node): label for node, label in given.items()}
        for unknown in by_node.keys() - set(graph.nodes):
            graph.row_of(unknown)
        given = [by_node.get(node) for node in graph.nodes]
        absent = frozenset(k for k, node in enumerate(graph.nodes) if node not in by_node)
    cells = given.tolist() if hasattr(given, "tolist") else list(given)
    if len(cells) != len(graph.nodes):
        raise GcntraceError(
            f"there are {len(cells)} labels for {len(graph.nodes)} nodes. Give one for each node, "
            "with None where it has no label."
        )
    return Labels(list(map(clean_label, cells)), origin=origin, absent=absent)


def _read_file(
    graph: Graph, path: Path, reading: Reading, *, is_sample: bool
) -> tuple[Graph, Labels]:
    if not path.exists() and not path.suffix and str(path) != "-":
        names = graph.table.header
        hint = nearest(str(path), names) if names else "Name the nodes' table with --features."
        raise GcntraceError(f"--labels {path} is neither a file nor a column. {hint}")
    require_file(path)
    origin, source = path.name if is_sample else str(path), Source(path, reading.encoding)
    notes: list[str] = []
    if source.suffix == ".npy":
        labels = _read_object(graph, binary.read_npy(source).ravel(), origin)
    elif brackets.holds_matrix(text := as_text(source, notes)):
        labels = _read_object(graph, brackets.read_words(text), origin)
    else:
        table = _settle_header(open_table(text), list(graph.nodes))
        graph, labels = _read_table(graph, table)
    return graph, replace(labels, origin=origin, file=path, notes=[*notes, *labels.notes])


def _read_table(graph: Graph, table: Table) -> tuple[Graph, Labels]:
    """Return the labels in a table of node,label[,split], and the graph with any new nodes."""
    ids, found, label, node = _read_columns(table, list(graph.nodes))
    by_row = _read_column(found, label, len(ids))
    known, notes = set(graph.nodes), [*table.notes, *by_row.notes]
    if unknown := [name for name in ids if name not in known]:
        if 2 * len(unknown) >= len(ids):
            raise GcntraceError(
                f"{found.place(ids.index(unknown[0]), node)}: there is no node "
                f"{quoted(unknown[0])} in the graph. {nearest(unknown[0], graph.nodes)}"
            )
        graph = graph.with_table(graph.table, [*graph.nodes, *unknown])
        notes.append(isolated_note(unknown, table.name))
    row_of = {name: row for row, name in enumerate(ids)}
    rows = [row_of.get(name) for name in graph.nodes]

    def in_node_order(cells: Sequence[str]) -> list[str]:
        return ["" if row is None else cells[row] for row in rows]

    return graph, Labels(
        in_node_order(by_row.names),
        by_row.splits and in_node_order(by_row.splits),
        notes=notes,
        absent=frozenset(k for k, row in enumerate(rows) if row is None),
    )


def _read_columns(table: Table, nodes: list[str]) -> tuple[list[str], NodeTable, str, str]:
    """Return each row's id, the columns about labels, and the titles of the labels and the ids."""
    titles = name_columns(table)
    about = [j for j, x in enumerate(titles) if splits.may_declare(x)] if table.header else []
    node, label = _choose_columns(table, about)
    if not table.header and table.width > 2:
        titles[2], about = "split", [2]
    about += [j for j in range(table.width) if splits.names_parts(table.head_column(j))]
    lines, cells, _ = table.read(sorted({label, *about, *([] if node is None else [node])}), [])
    if node is None:
        ids = _ids_by_position(table, len(lines), nodes)
    else:
        ids = id_column.as_nodes(cells.pop(node), nodes)
        if (kind := id_column.find_of_one_kind(table, nodes)) and kind[0] == node:
            ids = [kind[1] + name for name in ids]
        others = [j for j in range(table.width) if j != node and j not in cells]
        if (match := id_column.find_only_match(table, ids, others, nodes)) is not None:
            node, ids = match, id_column.as_nodes(table.read_texts([match])[match], nodes)
        ids = table.ids(ids, lines, node)
    texts = {titles[j]: column for j, column in cells.items()}
    found = NodeTable(name=table.name, texts=texts, titles=titles, lines=lines)
    used = {titles[label], *Declared(found, len(ids)).columns}
    if unused := [x for j, x in enumerate(titles) if j != node and x not in used]:
        table.notes.append(
            f"{table.name}: labels from {titles[label]}; not used: {listed(unused)}."
        )
    return ids, found, titles[label], titles[node or 0]


def _ids_by_position(table: Table, height: int, nodes: list[str]) -> list[str]:
    if height != len(nodes):
        raise GcntraceError(
            f"{table.name} has {counted(height, 'label')} for {len(nodes)} nodes, and no ids. "
            "Write each row as node,label."
        )
    table.notes.append(f"{table.name} has no id column, so its rows follow the graph's.")
    return nodes


def _settle_header(table: Table, nodes: list[str]) -> Table:
    """Return the table with its first row as the header just if that row names no node."""
    if table.is_headed_by_node(nodes):
        table = table.without_header()
    first, *rest = table.head
    if table.header or not rest or table.width < 2 or len(first.cells) < table.width:
        return table
    (name,) = id_column.as_nodes([clean(first.cells[0])], nodes)
    if name in nodes or first.cells[1] in table.head_column(1)[1:]:
        return table
    return table.with_header(
        f"{table.source.place(first.line)} names no node, so it is the header."
    )


def _choose_columns(table: Table, taken: list[int]) -> tuple[int | None, int]:
    """Return the positions of the ids and of the labels."""
    node, label = table.find_first(column_names.NODE), table.find_first(column_names.LABEL)
    free = [j for j in range(table.width) if j not in (node, label)]
    needed = [node, label].count(None)
    if table.header and not table.header[0] and len(free) > needed:
        free = free[1:]  # a row index
    # A column such as status or score is the label only where there is no other.
    is_split = table.find(column_names.SPLIT)
    plain = [j for j in free if j not in taken]
    free = plain if len(plain) >= needed else [j for j in free if j not in is_split]
    spare = free if label is not None else free[1:]
    if node is None and spare:
        node = free.pop(0)
    if label is None and not free:
        raise GcntraceError(f"{table.name} has no column of labels. Write each row as node,label.")
    return node, free[0] if label is None else label


def _clean_classes(labels: Labels, reading: Reading, *, are_classes: bool) -> Labels:
    """Return the labels with "" for none. The test rows have no say in what a value means."""
    cleaned = {cell: clean_label(unguarded(cell)) for cell in set(labels.names)}
    if reading.model.classes:
        spelling = match_spellings(
            [x for x in cleaned.values() if not is_blank(x)], reading.model.classes
        )
        cleaned = {cell: spelling.get(value, value) for cell, value in cleaned.items()}
    names = list(map(cleaned.__getitem__, labels.names))
    parts = labels.splits or ["train"] * len(names)
    rows = [k for k, part in enumerate(parts) if part != "test" and k not in labels.absent]
    counts = Counter(names[k] for k in rows)
    marks, notes = _find_blanks(
        counts, reading, labels.origin, others_lack_labels=len(rows) < len(names)
    )
    if reading.blank is None:
        only_held_out = {x for x in cleaned.values() if is_blank(x) and x not in counts}
        marks |= only_held_out.difference(reading.model.classes)
    names = ["" if name in marks else name for name in names]
    if not (reading.model.classes or are_classes):
        notes += _require_classes([names[k] for k in rows], labels.origin)
    if all(names) and "test" not in parts:
        notes.append(
            "Every node has a label. If a value means unlabelled, name it with --unlabelled VALUE."
        )
    return replace(labels, names=names, notes=[*labels.notes, *notes])


def _find_blanks(
    counts: Counter[str], reading: Reading, origin: str, *, others_lack_labels: bool
) -> tuple[set[str], list[str]]:
    """Return the values that stand for no label, and notes.

    A file has one mark for none. So a doubtful value is that mark only if nothing else is.
    `others_lack_labels` says that there are nodes to predict which these cells do not cover.
    """
    named = set(map(clean_label, [*reading.unlabelled, *(reading.blank or ())])) - {""}
    notes = []
    for mark in sorted(named - counts.keys()):
        if mark in map(clean_label, reading.unlabelled) and not reading.model.name:
            hint = nearest(mark, sorted(counts.keys() - {""})) if any(counts) else ""
            notes.append(f"Warning: --unlabelled {mark} matches no label. {hint}".strip())
    if reading.blank is not None:
        return {"", *named}, notes

    values = [x for x in counts if x not in named and x not in reading.model.classes]
    doubtful = sorted(x for x in values if x.casefold() in _DOUBTFUL)
    marks = {x for x in values if is_blank(x) and x not in doubtful} | (named & counts.keys())
    if reading.model.classes:
        return {"", *marks, *doubtful}, notes
    classes = counts.keys() - marks - set(doubtful)
    for value in sorted(doubtful, key=lambda x: _DOUBTFUL.index(x.casefold())):
        is_mark = _is_mark(value, counts, classes, bool(marks), others_lack_labels)
        if is_mark is None:
            raise GcntraceError(
                f"{origin}: {quoted(value)} could be a class, or stand for no label. Say which: "
                f"{command_line(['--blank', ''])} if it is a class, or --unlabelled={value} if not."
            )
        if is_mark:
            marks.add(value)
        meaning = "means unlabelled" if is_mark else "is a class"
        if is_mark != (value.casefold() == "na"):  # the less usual of the two
            notes.append(
                f"Among these labels, {value} {meaning}: {counted(counts[value], 'node')}."
            )
    return {"", *marks, *named}, notes


def _is_mark(
    value: str,
    counts: Counter[str],
    classes: Collection[str],
    has_mark: bool,
    others_lack_labels: bool,
) -> bool | None:
    """Say whether a doubtful value stands for no label, or return None if it may be either."""
    if value.casefold() == "na":
        is_like_the_classes = value == "NA" and all(x.isupper() for x in classes)
        if is_like_the_classes and any(len(x) > 1 for x in classes):  # as EU and APAC are
            return False if has_mark else (None if others_lack_labels else True)
        return None if has_mark else True
    if len(classes) < 2:  # -1 beside 1, or none beside some
        return False
    if value == "-1" and not any(map(is_number, classes)):
        return True
    if has_mark or others_lack_labels or any(x.startswith("-") for x in classes):
        return False
    is_commonest = counts[value] >= max(counts[x] for x in classes)
    if value == "-1":
        return True if is_commonest or set(classes) != {"0", "1"} else None
    if value in ("None", "-"):
        return True if is_commonest else None
    return False


def _require_classes(names: Sequence[str], origin: str) -> list[str]:
    """Refuse labels that are quantities or lists. Return warnings about classes that look alike."""
    counts = Counter(filter(None, names))
    classes = sorted(counts, key=natural)
    if _are_quantities(counts):
        raise GcntraceError(
            f"{origin} looks like a quantity, not classes: {len(classes)} different numbers, from "
            f"{classes[0]} to {classes[-1]}. Group them into a few ranges first. If they are "
            "classes, keep them in a column of the features, and name it with both --labels and "
            "--categorical."
        )
    if several := _find_several_labels(classes):
        raise GcntraceError(
            f"{origin} has several labels in a cell ({listed(several, 3)}), and fit gives each "
            "node one. Keep one, or make a column of yes and no for each and fit them in turn."
        )
    return [
        f"Warning: {alike} differ only in case or form, but are separate classes."
        for alike in find_lookalikes(classes)[:5]
    ]


def _are_quantities(counts: Counter[str]) -> bool:
    """Say whether the labels are numbers that are neither small codes nor each used often."""
    if len(counts) < 3 or not all(map(is_number, counts)):
        return False
    are_rare = len(counts) > 0.75 * counts.total()
    if not all(x.isdecimal() or INTEGER.fullmatch(x) for x in counts):
        return are_rare or len(counts) > _MOST_FRACTIONS
    numbers = [int(x[:18]) for x in counts]
    are_codes = min(numbers) <= 10 and max(numbers) <= max(100, 3 * len(counts))  # unlike ages
    is_seldom_used = counts.total() < 5 * len(counts) if len(counts) > _MOST_FRACTIONS else are_rare
    return is_seldom_used and not are_codes and len(counts) > _MOST_FRACTIONS / 2


def _find_several_labels(classes: Sequence[str]) -> list[str]:
    """Return the classes that list others, such as red;blue beside red, or beside blue;green."""
    parts = {x: {y.strip("[]{}()'\" ") for y in _SEVERAL.split(x)} for x in classes}
    alone = {y for found in parts.values() if len(found) == 1 for y in found}
    lists = {x: found for x, found in parts.items() if len(found) > 1 and not is_number(x)}
    uses = Counter(y for found in lists.values() for y in found)

    def is_label(part: str, cell: str) -> bool:
        return part in alone or (uses[part] > 1 and "," not in cell)  # not the OR of Salem, OR

    return [x for x, found in lists.items() if any(is_label(y, x) for y in found)]
