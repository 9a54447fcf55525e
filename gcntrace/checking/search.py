"""Replaying the GCN with one or two things changed, until it gives the user's numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.functions import ACTIVATIONS
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.steps import Step, by_key
from gcntrace.checking.mistakes import CONVENTIONS, MISTAKES, Mistake, commit
from gcntrace.checking.targets import Target
from gcntrace.graph.edges import build_adjacency
from gcntrace.graph.graph import Graph
from gcntrace.models.model import Model
from gcntrace.system.progress import Progress

USUAL_ENDINGS = ("none", "softmax", "log-softmax")


class Suspect(NamedTuple):
    """Up to two departures from the model as it was asked for."""

    convention: str | None = None
    mistakes: tuple[Mistake, ...] = ()

    @property
    def ids(self) -> list[str]:
        convention = [f"convention-{self.convention}"] if self.convention else []
        return convention + [mistake.id for mistake in self.mistakes]

    def parts(self) -> list[Suspect]:
        convention = [Suspect(self.convention)] if self.convention else []
        return convention + [Suspect(None, (mistake,)) for mistake in self.mistakes]


class Search:
    """The formula ends at the last Z, so that each last activation can be tried on it cheaply."""

    def __init__(
        self,
        graph: Graph,
        model: Model,
        values: Values,
        targets: Mapping[str, Target],
        endings: Sequence[str],
    ) -> None:
        self.targets, self.endings, self.model = targets, endings, model
        self.last = f"H{len(model.dims)}"
        self._formulas = {}
        for name in CONVENTIONS:
            open_ended = replace(model, convention=name, last_activation="none", classes=())
            self._formulas[name] = by_key(open_ended.formula(graph.node_axis))
        size = len(graph.nodes)
        order = np.arange(size), graph.listed.first_seen(size), np.ones(size)
        self._values = values.fork(
            {
                "A as listed": build_adjacency(graph.listed, size, True, graph.duplicates).matrix,
                "edge order": storage.from_entries(*order, (size, size)),
            }
        )
        for steps in self._formulas.values():  # most suspects leave Â alone
            self._values[steps["A_hat"]]

    def singles(self) -> list[Suspect]:
        others = [Suspect(name) for name in CONVENTIONS if name != self.model.convention]
        return others + [Suspect(None, (mistake,)) for mistake in MISTAKES]

    def pairs(self) -> list[Suspect]:
        found = []
        for a, b in combinations(self.singles(), 2):
            # Two rewrites of Â from its factors are just the later one.
            rivals = [x.id for x in a.mistakes + b.mistakes if x.keys == "A_hat"]
            if not b.convention and (len(rivals) < 2 or rivals[1] == "laplacian-for-a-hat"):
                found.append(Suspect(a.convention, a.mistakes + b.mistakes))
        return found

    def matching(self, suspects: Sequence[Suspect], progress: Progress) -> dict[Suspect, str]:
        """Those that give the user's numbers, each with the last activation that it needs."""
        found = {}
        for done, suspect in enumerate(suspects):
            progress("Trying known mistakes", done, len(suspects))
            if ending := next(self._endings_that_match(suspect), None):
                found[suspect] = ending
        return found

    def _formulas_of(self, suspect: Suspect) -> Iterator[dict[str, Step]]:
        sigma = ACTIVATIONS[self.model.activation]
        asked = self._formulas[self.model.convention]
        for changes in product(*(mistake.changes for mistake in suspect.mistakes)):
            steps = self._formulas[suspect.convention or self.model.convention]
            rebuilt = False
            for mistake, change in zip(suspect.mistakes, changes, strict=True):
                if mistake.keys == "A_hat" and rebuilt and change is not mistake.changes[0]:
                    break  # this way starts again from Ã, and undoes the other mistake
                rebuilt |= mistake.keys == "A_hat"
                steps = commit(steps, mistake, change, self.last, sigma)
            else:
                yield asked | steps

    def _endings_that_match(self, suspect: Suspect) -> Iterator[str]:
        endings = list(self.endings)
        if any(mistake.may_skip_ending for mistake in suspect.mistakes):
            endings.append("none")
        earlier = [key for key in self.targets if key != self.last]
        for steps in self._formulas_of(suspect):
            quick = by_key([weights_first(steps[self.last])])
            steps |= {key: step for key, step in quick.items() if key[0] in "ZH"}
            values = self._values.fork({})
            fitting = endings
            if self.last in self.targets:
                outputs = {x: values[steps[self.last].apply(ACTIVATIONS[x])] for x in endings}
                fitting = [x for x in endings if not self.targets[self.last].wrong(outputs[x])]
            cheapest_first = sorted(earlier, key=lambda key: math.prod(steps[key].shape))
            if fitting and not any(self.targets[k].wrong(values[steps[k]]) for k in cheapest_first):
                yield fitting[0]

    def closest_ending(self) -> str:
        """The last activation under which the model as asked for is least far off."""
        if self.last not in self.targets:
            return self.endings[0]
        Z = self._formulas[self.model.convention][self.last]

        def distance(ending: str) -> float:
            gaps = self.targets[self.last].gaps(self._values[Z.apply(ACTIVATIONS[ending])])
            return float(np.nan_to_num(storage.stored(gaps), posinf=0).sum())

        theirs = storage.dense(self.targets[self.last].values)
        with np.errstate(all="ignore"):
            sums = {"softmax": theirs.sum(1), "log-softmax": np.exp(theirs).sum(1)}
        possible = [x for x in self.endings if np.allclose(sums.get(x, 1), 1, atol=0.01)]
        return next((x for x in possible if x in sums), min(possible or self.endings, key=distance))

    def entry(self, suspect: Suspect) -> str:
        """The key of the first step that one mistake or convention changes."""
        steps, values = next(self._formulas_of(suspect)), self._values.fork({})
        for key, step in self._formulas[self.model.convention].items():
            with np.errstate(all="ignore"):
                gap = storage.largest(storage.add(values[step], values[steps[key]], -1))
            if not gap <= 1e-9 * storage.largest(values[step]):
                return key
        return self.last
