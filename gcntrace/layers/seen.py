"""What a layer may look at when it remarks on a step."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.steps import Step
from gcntrace.graph.graph import Graph


@dataclass
class Seen:
    """A trace, up to the step that has just been computed."""

    graph: Graph
    steps: Mapping[str, Step]  # all of them, by key
    values: Values
    is_exact: bool
    is_random: bool  # whether the weights were drawn, so that another seed gives others
    largest: dict[Step, float] = field(default_factory=dict)  # each step's largest magnitude
    rounded: set[Step] = field(default_factory=set)  # whose whole numbers cannot be trusted
    _said: set[str] = field(default_factory=set)

    def once(self, topic: str) -> bool:
        """True the first time that it is asked."""
        is_new = topic not in self._said
        self._said.add(topic)
        return is_new
