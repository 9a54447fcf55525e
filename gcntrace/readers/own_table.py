"""The table of nodes that a graph's own file holds."""

from __future__ import annotations

from gcntrace.readers import nodes
from gcntrace.readers.choices import Choices, category_columns
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.nodes import NodeTable
from gcntrace.readers.source import Source


def read(
    source: Source, listing: Listing, missing: str, label: str | None, choices: Choices
) -> NodeTable:
    if listing.features is not None:
        table = nodes.of_array(source, listing.features, listing.names, missing, choices)
        table.columns |= listing.columns
        table.notes.clear()  # that its rows have no ids is no news in a bundle
        return table
    drawing = _not_asked_for(listing.drawing, label, choices)
    choices = choices._replace(ignore=(*choices.ignore, *drawing))
    table = nodes.read(source, listing.names, missing, label, choices)
    table.unused |= dict.fromkeys(drawing, "for drawing")
    return table


def _not_asked_for(columns: list[str], label: str | None, choices: Choices) -> list[str]:
    """Those that neither an option nor a saved model names."""
    asked = {name for _, names in choices.given() for name in names.split(",")}
    asked |= {label or "", *choices.model_features}
    asked |= set(category_columns(choices.model_features, columns).values())
    return [name for name in dict.fromkeys(columns) if name not in asked]
