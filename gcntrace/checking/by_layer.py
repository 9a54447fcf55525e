"""Holding each layer of a live model to what was meant, on the input that it really had."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice, product
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import Step, downstream, walk, with_role
from gcntrace.algebra.storage import Value
from gcntrace.checking.result import Departure, OtherMixer
from gcntrace.checking.search import FEWEST_NODES, Search
from gcntrace.checking.suspects import Suspect
from gcntrace.layers.operators import CONVENTIONS
from gcntrace.recording.lowering import Lowering
from gcntrace.recording.sources import module_of
from gcntrace.recording.stages import is_mixing, main_path
from gcntrace.system import silent
from gcntrace.tracing.trace import Trace

_MOST_WAYS = 256  # of putting together the layers' causes


class Cause(NamedTuple):
    """It is what one layer does in the place of what was meant."""

    layer: int
    suspect: Suspect
    search: Search
    ending: str


class ByLayer:
    def __init__(self, theirs: Lowering, search: Search, results: list[Step]) -> None:
        """`results` are the H of each layer that was meant."""
        self._theirs, self._search, self._results = theirs, search, results
        self._failed: set[tuple[int, Step | None]] = set()
        self._stuck: tuple[Search, Step | None] | None = None  # at the first layer that departs

    def find_causes(self) -> list[list[Cause]]:
        """Return each smallest set of mistakes with which all the layers give their numbers."""
        layers = self._explain(0, {}, self._theirs.features) or []
        ways = list(islice(product(*layers), _MOST_WAYS)) if layers else []
        sizes = [len({x for cause in way for x in cause.suspect.ids}) for way in ways]
        return [list(way) for way, size in zip(ways, sizes, strict=True) if 0 < size == min(sizes)]

    def _explain(
        self, number: int, inputs: Mapping[str, Value], start: Step | None
    ) -> list[list[Cause]] | None:
        """Return the causes that each layer from this one on may have, or None if one has none."""
        if number == len(self._results):
            return []
        if (number, start) in self._failed:
            return None
        is_last = number == len(self._results) - 1
        search = self._search.narrowed(inputs, "" if is_last else self._results[number].key)
        for suspects in self._list_suspects(search):
            found: dict[Step, list[Cause]] = {}
            for suspect in suspects:
                for result, ending in islice(self._reached(search, suspect, start), 1):
                    found.setdefault(result, []).append(Cause(number, suspect, search, ending))
            is_clean = suspects == [Suspect()]
            if is_clean and not found:
                self._stuck = self._stuck or (search, start)
            for result, causes in found.items():
                given = {**inputs, self._results[number].key: self._theirs.recorded(result)}
                if (later := self._explain(number + 1, given, result)) is not None:
                    return [causes, *later]
            if is_clean and found:
                break
        self._failed.add((number, start))
        return None

    def _list_suspects(self, search: Search) -> Iterator[list[Suspect]]:
        yield [Suspect()]
        yield search.singles()
        if self._theirs.nodes.size < FEWEST_NODES:
            yield search.pairs()

    def _reached(
        self, search: Search, suspect: Suspect, start: Step | None
    ) -> Iterator[tuple[Step, str]]:
        """Yield the model's own steps that a layer gives under this suspect."""
        if search.targets:
            yield from (
                (self._theirs.output, x) for x in search.find_matches([suspect], silent).values()
            )
            return
        for value in search.list_outputs(suspect):
            if step := self._theirs.find(value, after=start):
                yield step, ""

    def find_other_mixer(self, convention: str) -> OtherMixer | None:
        """Return the model's own matrix, if the first layer that departs agrees with that in it."""
        if self._stuck is None:
            return None
        (search, start), at = self._stuck, self._theirs
        later = downstream(main_path(at), lambda step: step is start) - {start}
        theirs = _mixers(x for x in main_path(at) if x in later)
        ours = [x for x in _mixers(walk([search.output])) if x.key]
        if not 0 < len(ours) <= len(theirs):
            return None
        used = {M.key: at.recorded(other) for M, other in zip(ours, theirs, strict=False)}
        if not any(self._reached(search.narrowed(used), Suspect(), start)):
            return None
        for M in ours:
            if not at.is_close(meant := search.value(M), used[M.key]):
                gathers = CONVENTIONS[convention].oriented(M) is M
                lists = _compare(
                    meant, used[M.key], M, at.recording.tolerance, is_reversed=not gathers
                )
                return OtherMixer(M.key, used[M.key], *lists)
        return None


def _mixers(steps: Iterable[Step]) -> list[Step]:
    found = (step.operands[0] for step in steps if is_mixing(step))
    return [M for M in dict.fromkeys(found) if M.is_node_by_node]


def _compare(
    ours: Value, theirs: Value, M: Step, tolerance: float, *, is_reversed: bool
) -> list[list[tuple[int, int, str]]]:
    """Return the cell and the name of each edge that is missing, extra, or weighted otherwise."""
    i, j, gaps = storage.entries(storage.add(ours, theirs, -1))
    is_other = ~(np.abs(gaps) <= tolerance * storage.largest(ours))
    cells = i[is_other].tolist(), j[is_other].tolist()
    in_ours, in_theirs = (storage.at(m, *cells) != 0 for m in (ours, theirs))
    names = M.rows.labels
    edges = [
        (i, j, f"{names[j]}→{names[i]}" if is_reversed else f"{names[i]}→{names[j]}")
        for i, j in zip(*cells, strict=True)
    ]
    kinds = ~in_theirs, ~in_ours, in_ours & in_theirs
    return [[edges[k] for k in np.flatnonzero(kind)] for kind in kinds]


def find_departure(trace: Trace, at: Lowering) -> Departure | None:
    """Return the first layer whose result is none of the matrices that the model computed."""
    steps: list[Step] = []
    last, numbers = at.features, count(1)
    for H in with_role(trace.steps.values(), Role.SCORE, Role.HIDDEN):
        steps.append(H)
        if H.role is not Role.HIDDEN:
            continue
        found = [at.find(trace.value(step), after=last) for step in steps]
        # What stands before the block's last result may be hidden inside one of their steps.
        last = next(filter(None, reversed(found)), last)
        number = next(numbers)
        if found[-1]:
            steps = []
            continue
        step, block = steps[found.index(None)], trace.model.blocks[H.layer or 0]
        layers = H.formula if block[0].name == "formula" else ", ".join(x.describe() for x in block)
        users = (
            x
            for x in at.results
            if last in walk([x], known={*at.results} - {x, last}) and x is not last
        )
        where = next((f" Look at {_place(at, x)}" for x in users), "")
        return Departure(
            step.key,
            f"Your model first differs in layer {number} ({layers}): none of its matrices equals "
            f"{step.key}.{where}",
        )
    return None


def _place(at: Lowering, step: Step) -> str:
    op = at.results[step][0]
    is_inside = op.call is not None and op.call.owner.outer is not None
    return f"{module_of(op, at)}." if is_inside or not op.code else f"this line: {op.code}"
