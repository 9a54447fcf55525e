"""The same readout as a graphs × nodes matrix, whose rows are an axis of their own."""

from dataclasses import dataclass

import numpy as np

from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations import Cell, Operation, times
from gcntrace.algebra.steps import constant
from gcntrace.layers.base import Layer

GRAPHS = Axis("graph", ["whole"])


class Membership(Operation):
    exact = False

    def axes(self, A):
        return GRAPHS, A.columns

    def value(self, A):
        return np.full((1, A.shape[1]), 1 / A.shape[1])

    def gradient(self, step, G, index):
        return None

    def terms(self, step, i, j, values):
        return times(Cell(constant(1 / step.columns.size), 0, 0))

    def notation(self, A):
        return ["members(", A, ")"]


@dataclass(frozen=True)
class Pool(Layer):
    name = "pool"

    def __call__(self, H, at):
        return at.show(at.graph.A.apply(Membership()), "B", "share of each node") @ H
