"""What else the same keys could mean, for `check` to try before it names a mistake."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gcntrace.errors import listed
from gcntrace.layers.base import Weighted
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.linear import Linear
from gcntrace.layers.sgc import Sgc
from gcntrace.weights.found import Weights

_HOPS = range(2, 11)


def in_brief(clauses: Sequence[str]) -> str:
    return "; ".join(clauses[:4]) + ("; and so on" if len(clauses) > 4 else "")


def layout_note(squares: Sequence[str]) -> str:
    return (
        f"A square matrix does not show which way round it lies. Assumed: {in_brief(squares)}. "
        "check tries both; --layers with the keys W0, W1, …, which are in×out, settles it."
    )


def turned(weights: Weights, keys: Sequence[str]) -> list[Weights]:
    """With these square matrices the other way round."""
    if not keys:
        return []
    arrays = weights.arrays | {key: weights.arrays[key].T for key in keys}
    return [_changed(weights, f"{listed(keys, 4)} the other way round")._replace(arrays=arrays)]


def with_other_hops(weights: Weights, places: Sequence[int]) -> list[Weights]:
    """With each other k for the SGC layers in these places of the list."""
    others = []
    for k in _HOPS if places else ():
        layers = tuple(
            replace(x, k=k) if place in places and isinstance(x, Sgc) else x
            for place, x in enumerate(weights.listed)
        )
        others.append(_changed(weights, f"k={k} for sgc")._replace(listed=layers))
    return others


def with_other_head(weights: Weights) -> Weights:
    """With a last linear layer as a graph layer, or the reverse."""
    *before, last = weights.listed
    assert isinstance(last, Weighted)
    kind = Gcn if isinstance(last, Linear) else Linear
    layers = (*before, kind(last.width, last.bias))
    return _changed(weights, f"the last layer as {kind.name}")._replace(listed=layers)


def offered(weights: Weights, others: Sequence[Weights], doubts: Sequence[str]) -> Weights:
    """The weights with a note on each doubt, and their other readings with a note each."""
    noted = []
    for other in others:
        note = (
            f"{weights.name} can be read in several ways. Your numbers agree with "
            f"{' and '.join(other.changes)}, so that is what is traced."
        )
        noted.append(other._replace(notes=(note,)))
    return weights._replace(notes=(*weights.notes, *doubts), others=tuple(noted))


def _changed(weights: Weights, change: str) -> Weights:
    return weights._replace(changes=(*weights.changes, change))
