"""What else the same keys could mean, for `check` to try before it names a mistake."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from gcntrace.errors import listed
from gcntrace.layers.base import Weighted
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.linear import Linear
from gcntrace.layers.sgc import Sgc
from gcntrace.weights.binding import Weights

_HOPS = range(2, 11)


def transposed(weights: Weights, keys: Sequence[str]) -> list[Weights]:
    """Return the reading that has these square matrices transposed, if there are any."""
    arrays = weights.arrays | {key: weights.arrays[key].T for key in keys}
    change = f"{listed(keys, 4)} the other way round"
    return [_changed(weights, change, arrays=arrays)] if keys else []


def with_other_hops(weights: Weights, places: Sequence[int]) -> list[Weights]:
    """Return a reading for each other k of the SGC layers in these places of the list."""
    others = []
    for k in _HOPS if places else ():
        layers = tuple(
            replace(x, k=k) if place in places and isinstance(x, Sgc) else x
            for place, x in enumerate(weights.layers)
        )
        others.append(_changed(weights, f"k={k} for sgc", layers=layers))
    return others


def with_other_head(weights: Weights) -> Weights:
    """Return the reading that has a last linear layer as a graph layer, or the reverse."""
    *before, last = weights.layers
    assert isinstance(last, Weighted)
    kind = Gcn if isinstance(last, Linear) else Linear
    layers = (*before, kind(last.width, last.bias))
    return _changed(weights, f"the last layer as {kind.name}", layers=layers)


def _changed(weights: Weights, change: str, **fields: Any) -> Weights:
    changes = (*weights.changes, change)
    note = (
        f"{weights.name} can be read in several ways. Your numbers agree with "
        f"{' and '.join(changes)}, so that is what is traced."
    )
    return weights._replace(changes=changes, notes=(note,), **fields)


def join_briefly(clauses: Sequence[str]) -> str:
    return "; ".join(clauses[:4]) + ("; and so on" if len(clauses) > 4 else "")


def layout_notes(squares: Sequence[str]) -> list[str]:
    """Return a note on how these square matrices were assumed to lie, if there are any."""
    note = (
        "A square matrix may be stored in×out or out×in, and its shape does not show which. "
        f"Assumed: {join_briefly(squares)}. check tries both. To be sure, list the --layers, and "
        "give the matrices in×out under the keys W0, W1, …"
    )
    return [note] if squares else []
