"""The order in which a state dict's modules run, as far as their names and shapes tell it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice, permutations

from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.names import natural
from gcntrace.weights.groups import family

Shapes = Mapping[str, Sequence[tuple[int, int]]]  # each module's in×out, the likeliest first
_MOST_ORDERS = 50_000


def in_order(name: str, shapes: Shapes, features: int, *, is_ordered: bool) -> list[str]:
    """By the numbers in their names; else as the file lists them, or as their shapes chain."""
    families: dict[str, list[str]] = {}
    for module in sorted(shapes, key=natural):
        families.setdefault(family(module), []).append(module)
    if len(families) == 1:
        return sorted(shapes, key=natural)

    likeliest = {module: options[:1] for module, options in shapes.items()}
    for tried in (likeliest, shapes):
        if is_ordered and _chains(list(shapes), tried, features):
            return list(shapes)
        # Modules that share a name but for its number keep their order, and move as one.
        orders = ([x for part in parts for x in part] for parts in permutations(families.values()))
        fitting = [x for x in islice(orders, _MOST_ORDERS) if _chains(x, tried, features)]
        if len(fitting) > 1:
            raise GcntraceError(
                f"{name}: the order of the layers {listed([x.rstrip('.') for x in shapes])} is "
                "ambiguous, as their shapes fit in several. Number them in their names, list them "
                "with --layers, or export an .npz, which keeps the order."
            )
        if fitting:
            return fitting[0]
    return list(shapes)


def _chains(order: Sequence[str], shapes: Shapes, columns: int) -> bool:
    for module in order:
        widths = [width for inputs, width in shapes[module] if inputs == columns]
        if not widths:
            return False
        columns = widths[0]
    return True
