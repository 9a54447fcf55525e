"""The one value that the commands work on: a graph with X built from its table, and its labels."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data import brackets
from gcntrace.data.reading import FILL, Provenance, Reading, SavedReading, category_columns
from gcntrace.data.splits import Declared
from gcntrace.data.tables.numbers import Tally, is_number
from gcntrace.errors import GcntraceError, clipped, counted, listed, quoted
from gcntrace.graph import column_names
from gcntrace.graph.edges import is_log
from gcntrace.graph.graph import CODE, IN_MEMORY, Graph, NodeTable
from gcntrace.graph.names import (
    as_known,
    clean_category,
    find_lookalikes,
    is_blank,
    match_spellings,
    natural,
)

if TYPE_CHECKING:
    from gcntrace.data.labels import Labels

_NEARLY_ALL = 0.75  # of a column's filled cells
_MOST_VALUES = 1_000  # unless --categorical names the column


class Dataset(Graph):
    """A Graph whose X was built from its table by a Reading. Nothing changes it afterwards.

    `fit` passes `labels`, and then blank cells are filled in. With `takes_text`, columns of text
    become categories though no option names them.
    """

    def __init__(
        self,
        graph: Graph,
        reading: Reading,
        provenance: Provenance,
        labels: Labels | None = None,
        *,
        takes_text: bool = False,
    ) -> None:
        vars(self).update(vars(graph))
        self.as_read, self.reading, self.provenance = graph, reading, provenance
        self.labels = labels
        self._label_column = (labels and labels.column) or label_column(graph.table, reading)
        self.columns = Features(
            graph, reading, self._label_column, fills=labels is not None, takes_text=takes_text
        )
        self.set_features(self.columns.matrix, self.columns.names)
        self.notes = [*graph.notes, *self.columns.notes]

    def with_all_evidence(self) -> Dataset:
        """Return it with its columns of text as features, and its repeated edges counted."""
        graph = self.as_read
        if graph.duplicates == "auto" and is_log(graph.edge_list, len(graph.nodes)):
            graph = graph.with_merging(graph.directed, "sum")
        return Dataset(graph, self.reading, self.provenance, self.labels, takes_text=True)

    def unasked_flags(self) -> list[str]:
        """Return the options that ask for what was read with no option."""
        words = [word for name in self.columns.unasked for word in ("--categorical", name)]
        if self.duplicates == "sum" and self.reading.duplicates != "sum":
            words += ["--duplicates", "sum"]
        if self.provenance.unasked_columns:
            words += ["--columns", ",".join(self.provenance.unasked_columns)]
        return words

    def may_be_directed(self) -> bool:
        """Say whether it was read as undirected from rows whose order of ends could mean more."""
        edges, size = self.edge_list, len(self.nodes)
        is_settled = self.directed or self.provenance.says_undirected
        if is_settled or (edges.sources <= edges.targets).all():
            return False
        return not ((edges.sources >= edges.targets).all() or edges.is_symmetric(size))

    def arguments(self) -> list[str]:
        """Return the words of a command that reads the same graph and labels."""
        words = [self.provenance.path or "GRAPH", *self.reading.flags()]
        if isinstance(labels := self.reading.labels, str | Path):
            words += ["--labels", str(labels)]
        return [" ".join(word.split()) if brackets.is_typed(word) else word for word in words]

    def saved_reading(self) -> SavedReading:
        """Return what a model that is trained on this must know to read its like."""
        reading, before = self.reading, self.reading.model.reading
        columns = reading.columns or self.provenance.unasked_columns
        is_as_before = not (columns or reading.matrix or reading.two_mode is not None)
        edges = before if is_as_before else reading
        return SavedReading(
            directed=self.directed,
            duplicates=self.duplicates,
            missing=reading.missing,
            unlabelled=reading.unlabelled,
            blank=reading.blank,
            means=self.columns.means(),
            labels=self._label_column,
            id=reading.id or before.id,
            edge_header=before.edge_header if is_as_before else self.provenance.edge_header,
            columns=before.columns if is_as_before else columns,
            matrix=edges.matrix,
            two_mode=edges.two_mode,
            predates_format_3=before.predates_format_3,
        )


def label_column(table: NodeTable, reading: Reading) -> str | None:
    """Return the table's column of labels, unless --labels names a file or a list."""
    if reading.labels is None:
        return reading.label_column(table.header)
    is_file = isinstance(reading.labels, str) and os.path.isfile(reading.labels)
    return None if is_file else reading.label_column(table.option_names)


class Features:
    """Which columns become X, and why the others do not. A saved model has decided already."""

    def __init__(
        self, graph: Graph, reading: Reading, label: str | None, *, fills: bool, takes_text: bool
    ) -> None:
        self._table, self._nodes, self._reading = graph.table, graph.nodes, reading
        self._fills_blanks = fills or bool(reading.model.reading.means)
        self._warnings: list[str] = []
        self._values: dict[str, list[str]] = {}  # each node's, in each column of categories
        self._categories: dict[str, list[str]] = {}  # the values that are features
        self.unasked: list[str] = []  # the columns of categories that no option named

        table = graph.table
        categorical, ignored = (
            reading.chosen(option, table.option_names, table.name)
            for option in ("categorical", "ignore")
        )
        if both := [name for name in categorical if name in ignored]:
            raise GcntraceError(
                f"--categorical and --ignore both name the column {quoted(both[0])}. Drop one."
            )
        declared = Declared(table, len(graph.nodes), [*ignored, *categorical]).columns
        self._unused = {**table.unused, **declared, **dict.fromkeys(ignored, "ignored")}
        usual = column_names.find_names(column_names.LABEL + column_names.SPLIT, table.header)
        self._labels = {label, *usual}  # which need no note

        if reading.model.features:
            self.matrix, self.names = self._build_for_model(barred={label, *ignored})
            return
        self._numeric = [x for x in self._keep_usable(table.numeric) if x not in categorical]
        for column in categorical:
            if column != label:
                self._add_categories(column)
        if takes_text:
            self._take_text()
        self.matrix, self.names = self._join_columns()

    def _keep_usable(self, columns: Sequence[str]) -> list[str]:
        return [x for x in columns if x not in self._unused and x not in self._labels]

    def values(self, column: str) -> list[str]:
        """Return each node's category in a column."""
        if column not in self._values:
            cells = self._table.cells(column, len(self._nodes))
            value_of = {cell: clean_category(cell) for cell in set(cells)}
            self._values[column] = list(map(value_of.__getitem__, cells))
        return self._values[column]

    def _add_categories(self, column: str) -> None:
        self._categories[column] = sorted(set(self.values(column)), key=natural)
        for alike in find_lookalikes(self._categories[column])[:3]:
            self._warnings.append(
                f"Warning: {alike} differ only in case or form, but are two values of {column}."
            )

    def _take_text(self) -> None:
        for column in self._table.texts:
            is_free = self._unused.get(column, "text") in ("text", CODE)
            if is_free and column not in self._labels and column not in self._categories:
                if why := self._why_no_categories(column):
                    self._unused[column] = why
                else:
                    self._add_categories(column)
                    self.unasked.append(column)

    def _why_no_categories(self, column: str) -> str:
        if column_names.has_role(column_names.NODE, column):
            return "an id"
        counts = Counter(self.values(column))
        filled = {value: count for value, count in counts.items() if not is_blank(value)}
        numbers = sum(count for value, count in filled.items() if is_number(value))
        if len(counts) == 1:
            return "one value"
        if 2 * numbers >= sum(filled.values()) and self._unused.get(column) != CODE:
            return "numbers with gaps"
        if len(filled) > max(1, _NEARLY_ALL * sum(filled.values())):
            return "nearly all distinct"
        if len(filled) > _MOST_VALUES:
            return f"over {_MOST_VALUES} values"
        if not {f"{column}={value}" for value in counts}.isdisjoint(self._numeric):
            return "other columns have its values' names"
        return ""

    def _build_for_model(self, barred: set[str | None]) -> tuple[Value, Sequence[str]]:
        model, table = self._reading.model, self._table
        header = dict.fromkeys(name for name in table.header if name not in barred)
        column_of = category_columns(model.features, header)
        self._numeric = [name for name in model.features if name in header]
        if len(self._numeric) + len(column_of) < len(model.features):
            return self._build_identity(
                [x for x in model.features if x not in header and x not in column_of]
            )
        for feature, column in column_of.items():
            self._categories.setdefault(column, []).append(feature.removeprefix(f"{column}="))
        for column in self._categories:
            self._match_categories(column)
        used = {*self._numeric, *self._categories}
        if others := [name for name in self._keep_usable(table.numeric) if name not in used]:
            self._warnings.append(f"{model.name} does not use the features {listed(others)}.")
        X, names = self._join_columns()
        return _take_columns(X, names, model.features), model.features

    def _build_identity(self, absent: list[str]) -> tuple[Value, Sequence[str]]:
        """Return X = I with its columns in a saved model's order, if those name the nodes."""
        model, nodes, self._numeric = self._reading.model, set(self._nodes), []
        names = [as_known(feature, nodes) for feature in model.features]
        if nodes.issuperset(names):
            if others := sorted(nodes.difference(names)):
                self._warnings.append(f"{model.name} does not use the features {listed(others)}.")
            if tuple(names) == self._nodes:
                return None, ()
            return _take_columns(storage.identity(len(nodes)), self._nodes, names), names
        numeric = self._keep_usable(self._table.numeric)
        absent = absent if numeric else [x for x in absent if as_known(x, nodes) not in nodes]
        raise GcntraceError(
            f"{model.name} needs features that this graph lacks: {listed(absent)}. It has "
            f"{listed(numeric) or 'no features (X = I)'}. "
            + (self._describe_columns() or "Name its table with --features.")
        )

    def _match_categories(self, column: str) -> None:
        model, known = self._reading.model.name, self._categories[column]
        spelling = match_spellings(set(self.values(column)), set(known))
        self._values[column] = list(map(spelling.__getitem__, self.values(column)))
        counts = Counter(self._values[column])
        new = sorted(counts.keys() - known, key=natural)
        if any(not is_blank(x) for x in new) and all(x in new or is_blank(x) for x in counts):
            raise GcntraceError(
                f"{model} knows none of the values in the column {quoted(column)} of "
                f"{self._table.name}: {listed(new)}. The model knows: {listed(known)}."
            )
        if new:
            cells = counted(sum(counts[value] for value in new), "cell")
            names = listed([f"{column}={value}" for value in new])
            self._warnings.append(
                f"{model} never saw {names} ({cells}), which is read as all zeros."
            )

    def _join_columns(self) -> tuple[Value, Sequence[str]]:
        """Return the numeric columns, then a column of 0s and 1s for each category."""
        names = list(self._numeric)
        blocks = [self._fill_blanks(self._read_numbers())] if names else []
        for column, values in self._categories.items():
            blocks.append(_one_hot(self.values(column), values))
            names += [f"{column}={value}" for value in values]
        if len(set(names)) < len(names):
            raise GcntraceError(
                f"{self._table.name}: two features would be named "
                f"{quoted(Counter(names).most_common(1)[0][0])}. Rename a column, or leave one "
                "out with --ignore."
            )
        if len(blocks) > 1:
            return storage.compact(storage.side_by_side(blocks)), names
        return (blocks[0] if blocks else None), names

    def _read_numbers(self) -> Value:
        """Return the numeric columns, with NaN for a blank and no row for a node that has none."""
        table, numeric = self._table, set(self._table.numeric)
        for name in self._numeric:
            if name in table.faults:
                raise GcntraceError(table.faults[name])
        names = [name for name in self._numeric if name in numeric]
        blocks = [_take_columns(table.numbers, table.numeric, names)] if names else []
        texts = [name for name in self._numeric if name not in numeric]
        if not texts:
            return blocks[0]
        X = storage.side_by_side([*blocks, *map(self._parse_text, texts)])
        return _take_columns(X, names + texts, self._numeric)

    def _parse_text(self, column: str) -> Array:
        """Return a column that a saved model knows as numbers, though here it is True and False."""
        cells, tally = self._table.texts[column], Tally()
        spelling = match_spellings(set(cells), ["0", "1"])
        numbers = tally.parse([spelling[cell] for cell in cells], np.arange(len(cells)))
        if bad := tally.problem(commas_are_decimal=tally.comma_is_decimal):
            place = self._table.place(bad.line, column)
            raise GcntraceError(f"{place}: {quoted(bad.text)} {bad.problem}")
        return numbers[:, None]

    def _fill_blanks(self, X: Value) -> Value:
        """Return X with a row for every node and a number in every cell, as --missing says."""
        rule, absent = self._reading.missing, len(self._nodes) - X.shape[0]
        blanks = int(np.count_nonzero(np.isnan(storage.stored(X))))
        if not (blanks or absent):
            return X
        holes = _mark_blanks(X)
        if blanks and (rule == "error" or not (rule or self._fills_blanks)):
            rows, columns, _ = storage.entries(holes)
            place = self._table.place(rows[0], self._numeric[columns[0]])
            node = quoted(self._nodes[rows[0]])
            raise GcntraceError(f"{place}: node {node} has no number. Fill it in, or {FILL}")
        if absent and rule in (None, "error"):
            raise GcntraceError(
                f"{self._table.describe_absent(self._nodes[X.shape[0] :])} Add a row, or {FILL}"
            )
        fill, what = np.zeros((1, X.shape[1])), "0"
        if rule != "zero":
            means = self._compute_means(X)
            fill = np.array([[means[name] for name in self._numeric]])
            what = "their column's mean"
            if self._reading.model.reading.means:
                what += f", as saved in {self._reading.model.name}"
        self._warnings.append(
            f"Filled {counted(blanks + absent * X.shape[1], 'missing feature')} with {what}."
        )
        X = storage.add(storage.entrywise(np.nan_to_num, X), storage.multiply(holes, fill))
        return storage.stack([X, storage.compact(np.broadcast_to(fill, (absent, X.shape[1])))])

    def means(self) -> dict[str, float]:
        """Return the mean of each numeric feature, or the one that a saved model holds."""
        return self._compute_means(self._read_numbers()) if self._numeric else {}

    def _compute_means(self, X: Value) -> dict[str, float]:
        blanks = storage.total(_mark_blanks(X), 0)
        shares = storage.multiply(X, 1 / np.maximum(X.shape[0] - blanks, 1))  # a sum could overflow
        means = storage.total(storage.entrywise(np.nan_to_num, shares), 0)[0].tolist()
        return {**dict(zip(self._numeric, means, strict=True)), **self._reading.model.reading.means}

    @property
    def notes(self) -> list[str]:
        return list(filter(None, [*self._warnings, self._describe_columns()]))

    def used(self) -> list[str]:
        return [*self._numeric, *self._categories]

    def left_out(self) -> list[str]:
        """Return each column that is no feature, with the reason."""
        taken = {*self.used(), *self._labels}
        return [f"{clipped(x)} ({why})" for x, why in self._unused.items() if x not in taken]

    def _describe_columns(self) -> str:
        used = [f"{name} ({counted(len(x), 'value')})" for name, x in self._categories.items()]
        unused = self.left_out()
        parts = [f"as categories: {listed(used, 12)}"] if used else []
        parts += [f"not features: {listed(unused, 12, clip=False)}"] if unused else []
        table = "The nodes' columns" if self._table.name == IN_MEMORY else self._table.name
        return f"{table}: {'; '.join(parts)}." if parts else ""


def _mark_blanks(X: Value) -> Value:
    return storage.entrywise(lambda x: np.isnan(x).astype(float), X)


def _take_columns(X: Value, names: Sequence[str], wanted: Sequence[str]) -> Value:
    if tuple(names) == tuple(wanted):
        return X
    position = {name: j for j, name in enumerate(names)}
    return storage.compact(storage.take(X, columns=[position[name] for name in wanted]))


def _one_hot(values: Sequence[str], categories: Sequence[str]) -> Value:
    """Return a 1 where a node's value is the category's. Any other value leaves its row all 0."""
    position = {category: j for j, category in enumerate(categories)}
    places = np.array([position.get(value, -1) for value in values])
    rows = np.flatnonzero(places >= 0)
    shape = len(values), len(categories)
    return storage.compact(storage.from_entries(rows, places[rows], np.ones(len(rows)), shape))
