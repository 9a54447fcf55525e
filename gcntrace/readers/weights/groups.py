"""Another library's keys, grouped into its modules."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.algebra.storage import Array
from gcntrace.graph.names import natural
from gcntrace.layers import LAYERS
from gcntrace.layers.filled import Arrays


def grouped(arrays: Arrays) -> dict[str, Arrays]:
    """Each module's arrays by suffix, under its prefix, in natural order: convs.2, convs.10."""
    groups = dict(_modules("", arrays))
    return {prefix: groups[prefix] for prefix in sorted(groups, key=natural)}


def kinds(group: Arrays) -> list[str]:
    """The layers whose keys these are."""
    return [name for name, kind in LAYERS.items() if kind.is_listed and kind().from_library(group)]


def _modules(prefix: str, arrays: Arrays) -> Iterator[tuple[str, Arrays]]:
    """The outermost that are one layer each, so that conv.lin is never taken for a linear."""
    if kinds(arrays):
        yield prefix, arrays
        return
    own: dict[str, Array] = {}
    children: dict[str, dict[str, Array]] = {}
    for key, x in arrays.items():
        child, dot, suffix = key.partition(".")
        if dot:
            children.setdefault(child, {})[suffix] = x
        else:
            own[key] = x
    if own and not kinds(own):  # a layer that we lack: its parts are no layers either
        yield prefix, arrays
        return
    if own:  # such as GIN's eps, beside its network
        yield prefix, own
    for child, inner in children.items():
        yield from _modules(f"{prefix}{child}.", inner)
