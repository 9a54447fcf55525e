"""A mean readout, written from docs/architecture.md alone."""

from dataclasses import dataclass
from fractions import Fraction

from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.steps import constant
from gcntrace.layers.base import Layer


@dataclass(frozen=True)
class Readout(Layer):
    name = "readout"
    title = "average the nodes"

    def __call__(self, H, at):
        return constant(Fraction(1, H.rows.size), f"1/{H.rows.size}") * H.apply(Total(0))
