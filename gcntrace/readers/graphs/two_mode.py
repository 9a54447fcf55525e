"""KONECT's two-mode edge list, marked `% bip`, whose two columns number different nodes."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from gcntrace.readers.graphs import edge_list
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing

_MARK = re.compile(r"%\s*bip\b")


def recognises(file: GraphFile) -> bool:
    return not file.matrix and bool(file.head and _MARK.match(file.head[0]))


def read(file: GraphFile) -> Listing:
    listing = edge_list.read(file)
    left, sources = np.unique(listing.edges.sources, return_inverse=True)
    right, targets = np.unique(listing.edges.targets, return_inverse=True)
    if len(left) + len(right) == len(listing.names):  # the two sides share no id
        return listing
    names = [f"u{listing.names[k]}" for k in left] + [f"v{listing.names[k]}" for k in right]
    edges = listing.edges._replace(sources=sources, targets=targets + len(left))
    listing.notes.append(
        f"{file.source.name} is two-mode (% bip), so its columns name different nodes: "
        f"{names[0]}, … in the first and {names[len(left)]}, … in the second."
    )
    return replace(listing, names=names, edges=edges, is_sorted=False)
