"""Work along the edges of the first operand M, and stay as sparse as M is.

M is a matrix of 1s that links nodes to nodes, or any other entities: with a row for each graph and
a column for each node, a graph's nodes are its neighbours.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations import (
    ENTRYWISE,
    Arithmetic,
    Call,
    Cell,
    Operation,
    Reads,
    Term,
    times,
)
from gcntrace.algebra.operations.activations import odds
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Value, edgewise

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values


class OnEdges(Operation):
    """The result has M's shape, with a number for each edge, and zeros elsewhere."""

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].rows, operands[0].columns

    def pattern(self, step: Step) -> Step:
        return step.operands[0]

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.OWN, Reads.OWN, Reads.NEIGHBOURS][: len(step.operands)]

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        is_edge = values[step.operands[0]][i, j] != 0
        return self.edge_terms(step, i, j, values) if is_edge else Arithmetic(())

    def edge_terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        raise NotImplementedError


class EdgeSum(OnEdges):
    """Compute s[i] + t[j] on each edge (i, j), from two columns."""

    precedence = ENTRYWISE

    def value(self, *operands: Value) -> Value:
        M, s, t = operands
        i, j = edgewise.edge_index(M)
        return edgewise.scatter(M, storage.dense(s)[i, 0] + storage.dense(t)[j, 0])

    def gradient(self, step: Step, G: Step, index: int) -> Step | None:
        if index == 0:
            return None
        on_edges = step.operands[0] * G
        return (on_edges if index == 1 else on_edges.T).apply(Total(1))

    def edge_terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        _, s, t = step.operands
        return Arithmetic((Term((Cell(s, i, 0),)), Term((Cell(t, j, 0),))))

    def notation(self, *operands: Step) -> list[str | Step]:
        M, s, t = operands
        return [M, "⊙", "(", s, "+", t.T, ")"]


class EdgeDot(OnEdges):
    """Compute U[i]·V[j] on each edge (i, j): U Vᵀ without its N×N cells."""

    precedence = ENTRYWISE

    def value(self, *operands: Value) -> Value:
        return edgewise.scatter(operands[0], edgewise.dot_ends(*operands))

    def gradient(self, step: Step, G: Step, index: int) -> Step | None:
        M, U, V = step.operands
        if index == 0:
            return None
        return (M * G) @ V if index == 1 else (M * G).T @ U

    def edge_terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        _, U, V = step.operands
        return Arithmetic(tuple(Term((Cell(U, i, k), Cell(V, j, k))) for k in range(U.shape[1])))

    def notation(self, *operands: Step) -> list[str | Step]:
        M, U, V = operands
        return [M, "⊙", "(", U, "·", V.T, ")"]


class EdgeSoftmax(OnEdges):
    """Take the softmax of each row of E, over that row's edges alone."""

    exact = False

    def value(self, *operands: Value) -> Value:
        M, E = operands
        rows, scores = edgewise.edge_index(M)[0], edgewise.gather(M, E)
        powers = np.exp(scores - edgewise.reduce_rows(M, np.maximum, scores)[rows])
        return edgewise.scatter(M, powers / edgewise.reduce_rows(M, np.add, powers)[rows])

    def gradient(self, step: Step, G: Step, index: int) -> Step | None:
        return step * G - step * (step * G).apply(Total(1)) if index == 1 else None

    def edge_terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        M, E = step.operands
        rivals = [Cell(E, i, k) for k in _neighbours(M, i, values)]
        return times(Call("1/", odds(rivals, Cell(E, i, j))))

    def notation(self, *operands: Step) -> list[str | Step]:
        M, E = operands
        return ["softmax(", E, "over", M, ")"]


class NeighbourMax(Operation):
    """Take the largest of a row's neighbours in each column of H, or 0 if it has none."""

    linear = True  # with the winners frozen

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].rows, operands[1].columns

    def value(self, *operands: Value) -> Value:
        return edgewise.neighbour_max(*operands)

    def gradient(self, step: Step, G: Step, index: int) -> Step | None:
        M, H = step.operands
        return M.apply(ToWinners(), H, step, G) if index == 1 else None

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        M, H = step.operands
        rivals, column = _neighbours(M, i, values), storage.column(values[H], j)
        if not rivals:
            return Arithmetic(())
        return times(Cell(H, max(rivals, key=lambda k: column[k]), j))

    def notation(self, *operands: Step) -> list[str | Step]:
        M, H = operands
        return ["max(", H, "over", M, ")"]

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.OWN, Reads.NEIGHBOURS]

    def links(self, step: Step) -> Step:
        return step.operands[0]


class ToWinners(Operation):
    """Pass a maximum's gradient G back to the neighbours that won, shared among ties."""

    exact = False

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[1].rows, operands[1].columns

    def value(self, *operands: Value) -> Value:
        return edgewise.pass_to_winners(*operands)

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        M, H, tops, G = step.operands
        column, terms = storage.column(values[H], j), []
        for k in np.flatnonzero(storage.column(values[M], i)).tolist():
            if values[tops][k, j] != column[i]:
                continue
            ties = np.count_nonzero(column[_neighbours(M, k, values)] == column[i])
            share = [Cell(constant(1 / ties, f"1/{ties}"), 0, 0)] if ties > 1 else []
            terms.append(Term((*share, Cell(G, k, j))))
        return Arithmetic(tuple(terms))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["winners(", operands[3], ")"]


def _neighbours(M: Step, i: int, values: Values) -> list[int]:
    return [int(k) for k in np.flatnonzero(storage.row(values[M], i))]
