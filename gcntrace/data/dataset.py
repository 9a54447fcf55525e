"""The one value that the commands work on: a graph with its features chosen and its labels read."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from gcntrace.data import brackets
from gcntrace.data.features import Features
from gcntrace.data.reading import Provenance, Reading, SavedReading
from gcntrace.graph.graph import Graph, NodeTable

if TYPE_CHECKING:
    from gcntrace.data.labels import Labels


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
        self._label_column = label_column(graph.table, reading)
        self.columns = Features(
            graph, reading, self._label_column, fills=labels is not None, takes_text=takes_text
        )
        self._set_features(self.columns.matrix, self.columns.names)
        self.notes = [*graph.notes, *self.columns.notes]

    def with_categories(self) -> Dataset:
        """Return it with its columns of text as features too."""
        return Dataset(self.as_read, self.reading, self.provenance, self.labels, takes_text=True)

    def arguments(self) -> list[str]:
        """Return the words of a command that reads the same graph and labels."""
        words = [self.provenance.path or "GRAPH", *self.reading.flags()]
        if isinstance(labels := self.reading.labels, str | Path):
            words += ["--labels", str(labels)]
        return [" ".join(word.split()) if brackets.is_typed(word) else word for word in words]

    def saved_reading(self) -> SavedReading:
        """Return what a model that is trained on this must know to read its like."""
        reading, before = self.reading, self.reading.model.reading
        is_as_before = not (reading.columns or reading.matrix or reading.two_mode is not None)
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
            columns=edges.columns,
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
