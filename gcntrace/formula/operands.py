"""Make the matrices that a formula starts from: the graph's, those of `--let`, and the weights.

`rows` is always the columns of what stands to the left, if anything does.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Literal, Parameter
from gcntrace.algebra.steps import Step, make
from gcntrace.algebra.storage import Value
from gcntrace.formula import messages, tree
from gcntrace.formula.messages import Place
from gcntrace.formula.naming import Part, weight_symbol
from gcntrace.formula.vocabulary import GRAPH, ONES, parameter_key
from gcntrace.layers.scope import Scope


class Operands:
    def __init__(
        self, formula: tree.Tree, at: Scope, widths: Mapping[str, int], *, is_repeated: bool
    ) -> None:
        self.formula, self.at, self.widths, self.is_repeated = formula, at, widths, is_repeated
        self.parameters: dict[str, Part] = {}

    def given(self, node: tree.Given, rows: Axis | None) -> Part:
        name, nodes = node.name, self.at.graph.nodes
        if name == ONES:
            step = self.constant(ONES, ONES, np.ones((nodes.size, 1)), nodes, SINGLE)
        elif name == "I" and rows and rows is not SINGLE and rows.size != nodes.size:
            step = self.constant(f"I{rows.size}", "I", storage.identity(rows.size), rows, rows)
        else:
            step = getattr(self.at.graph, name) if name in GRAPH else self.at.inputs[0]
        part = as_part(step, node.place, name)
        return replace(
            part,
            is_fixed=name in (*GRAPH, ONES),
            is_diagonal=name == "I" or step.role is Role.DEGREES,
        )

    def constant(self, key: str, symbol: str, value: Value, rows: Axis, columns: Axis) -> Step:
        self.at.taken.add(key)
        step = make(Literal(value, rows, columns))
        title = "Ones" if key == ONES else "Identity"
        return self.at.graph.once(f"constant {key}", lambda: step.named(key, symbol, title))

    def literal(self, definition: tree.Definition, rows: Axis | None) -> Part:
        """Return a matrix of `--let`. A side as long as the nodes are many has their names."""
        assert isinstance(definition.node, tree.Literal)
        matrix, nodes = definition.node.matrix, self.at.graph.nodes
        height, width = matrix.shape
        axes = [_axis(size, nodes if matrix.nodes else None) for size in matrix.shape]
        starts = [x.definition for x in self.formula.starts if isinstance(x, tree.Defined)]
        if height == width and not matrix.is_adjacency:  # as many features as nodes
            if rows and rows.size == height and not rows.is_nodes:
                axes = [rows, _axis(width)]
            elif definition.key == "X" or definition in starts:
                axes[1] = _axis(width)
        values = matrix.in_order_of(*axes)
        step = make(Literal(storage.compact(values), *axes))
        has_rows = step.rows.is_nodes and step.is_by_node
        role = Role.MIXER if step.is_node_by_node else Role.DESCRIPTOR if has_rows else Role.OTHER
        is_diagonal = np.count_nonzero(values) == np.count_nonzero(values.diagonal())
        return Part(
            step=step,
            place=definition.place,
            stem=definition.key,
            symbol=definition.symbol,
            title="given",
            role=role,
            is_fixed=not has_rows,
            is_diagonal=is_diagonal and height == width > 1,
        )

    def weight(self, node: tree.Parameter, rows: Axis | None) -> Part:
        if node.name in self.parameters:
            return self.parameters[node.name]
        if node.values:
            return self.given_weight(node, rows)
        if node.is_bias:
            raise node.place.error(
                f"a bias can only be added to a matrix, as in H W + {node.name}."
            )
        if rows is None:
            raise node.place.error(messages.no_rows(node.name))
        width = self.widths[node.name] or self.at.inputs[-1].columns.size
        columns = self.columns(node, width)
        axes = (columns, rows) if node.name in self.formula.out_by_in else (rows, columns)
        return self.parameter(node, *axes, None)

    def given_weight(self, node: tree.Parameter, rows: Axis | None) -> Part:
        if len(node.values) > 1 and self.at.number >= len(node.values):
            raise node.place.error(
                f"--let gives this weight for only {len(node.values)} runs. Give it for each run."
            )
        values = node.values[self.at.number % len(node.values)].values
        if values.ndim == 1:  # a flat list lies as its place needs
            is_row = (node.is_bias or rows is None) != (node.name in self.formula.transposed)
            values = values[None] if is_row else values[:, None]
        height, width = values.shape
        if node.is_bias:
            axes = _axis(height), _axis(width)
        elif node.name in self.formula.transposed:
            axes = self.columns(node, height), _axis(width, rows)
        else:
            axes = _axis(height, rows), self.columns(node, width)
        return self.parameter(node, *axes, values)

    def columns(self, node: tree.Parameter, width: int) -> Axis:
        is_last = node.name in self.formula.last_weights
        return self.at.columns(width) if is_last else Axis("column", width)

    def parameter(self, node: tree.Parameter, rows: Axis, columns: Axis, start: Value) -> Part:
        key = parameter_key(node.name, self.at.number, is_repeated=self.is_repeated)
        role, title = (Role.BIAS, "Bias") if node.is_bias else (Role.WEIGHT, "Weights")
        if self.formula.is_layer or self.is_repeated:
            title = f"Layer {self.at.number + 1}: {title.lower()}"
        step = make(Parameter(key, rows, columns, start))
        step = step.named(key, weight_symbol(key), title, role=role, layer=self.at.number)
        self.at.taken.add(key)
        self.parameters[node.name] = as_part(step, node.place, node.name)
        return self.parameters[node.name]

    def is_new_bias(self, node: tree.Node) -> bool:
        if not isinstance(node, tree.Parameter):
            return False
        return node.is_bias and not node.values and node.name not in self.parameters

    def add_bias(self, node: tree.Parameter, to: Step) -> None:
        """Make a bias that fits what it is added to: a row, or a column where nodes are columns."""
        is_by_column = self.formula.out_by_in and to.is_by_node and to.columns.is_nodes
        axes = (to.rows, SINGLE) if is_by_column else (SINGLE, to.columns)
        self.parameter(node, *axes, 0.0)


def as_part(step: Step, place: Place, stem: str) -> Part:
    return Part(step=step, place=place, stem=stem, symbol=step.symbol, role=step.role)


def _axis(size: int, like: Axis | None = None) -> Axis:
    if like and like.size == size:
        return like
    return SINGLE if size == 1 else Axis("column", size)
