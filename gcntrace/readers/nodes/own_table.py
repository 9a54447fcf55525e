"""The table of nodes that a graph's own file holds."""

from __future__ import annotations

from dataclasses import replace

from gcntrace.readers.choices import category_columns
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.nodes import forms, matrix
from gcntrace.readers.nodes.node_file import NodeFile, NodeTable


def read(file: NodeFile, listing: Listing) -> NodeTable:
    if listing.features is not None:
        table = matrix.as_table(file, listing.features, ids=listing.names)
        table.columns |= listing.columns
        return table
    drawing = _not_asked_for(listing.drawing, file)
    choices = file.choices._replace(ignore=(*file.choices.ignore, *drawing))
    table = forms.read(replace(file, choices=choices))
    table.unused |= dict.fromkeys(drawing, "for drawing")
    return table


def _not_asked_for(columns: list[str], file: NodeFile) -> list[str]:
    """Those that neither an option nor a saved model names."""
    of_model = file.choices.model_features
    asked = {name for _, names in file.choices.given() for name in names.split(",")}
    asked |= {file.label or "", *of_model, *category_columns(of_model, columns).values()}
    return [name for name in dict.fromkeys(columns) if name not in asked]
