"""Turn a tree into steps: find what each name stands for, and order the products."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Parameter
from gcntrace.algebra.steps import Step, by_key, make, superscript
from gcntrace.formula import messages, operators, tree
from gcntrace.formula.messages import Place
from gcntrace.formula.naming import Names, Part
from gcntrace.formula.tree import Link, Node
from gcntrace.formula.vocabulary import FEATURES, GRAPH, INPUT, SIGMA
from gcntrace.layers.scope import Scope
from gcntrace.system import limits


class Builder:
    """Build one run of a formula. `rows` is always the columns of what stands to the left."""

    def __init__(
        self,
        formula: tree.Tree,
        at: Scope,
        *,
        widths: Mapping[str, int],
        activation: str,
        is_repeated: bool,
    ) -> None:
        self.formula, self.at, self.widths, self.activation = formula, at, widths, activation
        self.names = Names(formula, at, is_repeated=is_repeated)
        self.known: dict[str, Part] = {}
        self.parameters: dict[str, Part] = {}
        self.is_large = at.graph.nodes.size > storage.DENSE_NODES

    def body(self) -> Part:
        for name, place in self.formula.given.items():
            if name in (*GRAPH, *FEATURES, INPUT):
                self.known[name] = self.given(name, place)
        for definition in self.formula.definitions:
            self.known[definition.name] = self.names.define(self.draft(definition.node), definition)
        return self.draft(self.formula.body)

    def given(self, name: str, place: Place) -> Part:
        if name in GRAPH:
            step: Step = getattr(self.at.graph, name)
            self.at.taken.update(by_key([step]))
        else:
            step = self.at.inputs[-1 if name == INPUT else 0]
        return Part(
            step=step,
            place=place,
            stem=name,
            symbol=step.symbol,
            role=step.role,
            is_fixed=name in GRAPH,
            is_diagonal=step.role in (Role.IDENTITY, Role.DEGREES),
        )

    def show(self, node: Node, rows: Axis | None = None) -> Part:
        return self.names.show(self.draft(node, rows))

    def draft(self, node: Node, rows: Axis | None = None) -> Part:
        match node:
            case tree.Number():
                part = operators.number(node.value, node.place)
            case tree.Name():
                part = self.known[node.name]
            case tree.Parameter():
                part = self.weight(node, rows)
            case tree.Transposed(base=tree.Parameter() as base):
                part = operators.transpose(self.weight(base, rows))
            case tree.Transposed():
                part = operators.transpose(self.show(node.base))
                if node.may_be_power and operators.is_square(part.step):
                    raise node.place.error(
                        "T is a number here. Write .T to transpose, or the number for a power."
                    )
            case tree.Power():
                part = self.power(node, rows)
            case tree.Call():
                function = self.activation if node.function == SIGMA else node.function
                part = operators.call(function, [self.show(x, rows) for x in node.arguments])
            case tree.Sum():
                part = self.sum(node.links, rows)
            case tree.Product():
                part = self.product(node.links, rows)
        return replace(part, place=node.place)

    def weight(self, node: tree.Parameter, rows: Axis | None) -> Part:
        if node.name in self.parameters:
            return self.parameters[node.name]
        if node.is_bias:
            raise node.place.error(f"the bias is added to a matrix, as in H W + {node.name}.")
        if rows is None:
            raise node.place.error(
                f"{node.name} takes its rows from a product's left, and nothing stands there. "
                f"Each node is a row of H, so write H {node.name}."
            )
        width = self.widths[node.name] or self.at.inputs[-1].columns.size
        is_last = node.name in self.formula.last_weights
        columns = self.at.columns(width) if is_last else Axis("column", width)
        axes = (columns, rows) if node.name in self.formula.transposed else (rows, columns)
        return self.parameter(node, *axes)

    def parameter(self, node: tree.Parameter, rows: Axis, columns: Axis) -> Part:
        letter, number = node.name[0], int(node.name[1:] or self.at.number)
        key, symbol = f"{letter}{number}", letter + superscript(number)
        role, title, start = Role.WEIGHT, "Weights", None
        if node.is_bias:
            role, title, start = Role.BIAS, "Bias", 0.0
        if self.formula.is_layer:
            title = f"Layer {number + 1}: {title.lower()}"
        step = make(Parameter(key, rows, columns, start))
        step = step.named(key, symbol, title, role=role, layer=self.at.number)
        part = Part(step=step, place=node.place, stem=node.name, symbol=symbol, role=role)
        self.parameters[node.name] = part
        return part

    def sum(self, links: Sequence[Link], rows: Axis | None) -> Part:
        if self.is_new_bias(links[0].node) and links[1].sign == "+":  # it needs the other's width
            links = [links[1], links[0], *links[2:]]
        total = self.draft(links[0].node, rows)
        for sign, node in links[1:]:
            total = self.names.show(total)
            if isinstance(node, tree.Parameter) and self.is_new_bias(node):
                self.parameter(node, SINGLE, total.step.columns)
            total = self.entrywise(total, sign, self.show(node, rows))
        return total

    def is_new_bias(self, node: Node) -> bool:
        return (
            isinstance(node, tree.Parameter) and node.is_bias and node.name not in self.parameters
        )

    def entrywise(self, left: Part, sign: str, right: Part) -> Part:
        if sign != "*":
            left, right = self.addend(left, right), self.addend(right, left)
        return operators.entrywise(left, sign, right, has_weights=bool(self.formula.weights))

    def addend(self, part: Part, other: Part) -> Part:
        """Make diag(M) the diagonal matrix where it is added to a square one."""
        if part.is_diag and operators.is_square(other.step):
            return self.names.show(operators.call("diag", [part]))
        return part

    def power(self, node: tree.Power, rows: Axis | None) -> Part:
        base = power = self.square(node, rows)
        if node.exponent < 1:
            return operators.inverse_or_root(base, node.exponent, node.place)
        for exponent in range(2, int(node.exponent) + 1):
            power = operators.next_power(self.names.show(power), base, exponent)
        return power

    def square(self, node: tree.Power, rows: Axis | None) -> Part:
        base = replace(self.show(node.base, rows), place=node.place)
        if node.exponent > 1 and base.step.rows.size != base.step.columns.size:
            raise node.place.error(messages.not_square(base.step))
        return base

    def product(self, links: Sequence[Link], rows: Axis | None) -> Part:
        return self.multiply(self.factors(links, rows))

    def factors(self, links: Sequence[Link], rows: Axis | None) -> list[Part]:
        """Return the matrices whose product this is, any number first. Their shapes fit."""
        factors: list[Part] = []
        for sign, node in links:
            if sign == "*":
                factors = [self.mask(factors, node)]
                continue
            factors = [self.names.show(x) for x in factors]
            left = next((x for x in reversed(factors) if not x.is_number), None)
            if left and not self.is_large:  # from the left, as on paper
                left = self.names.show(self.multiply(factors))
                factors = [left]
            more = self.open_factor(node, left.step.columns if left else rows)
            if left:
                operators.require_product(left, more[0])
            factors += more
            if len(factors) > limits.FORMULA_STEPS:
                raise node.place.error(f"a product is limited to {limits.FORMULA_STEPS} factors.")
        return factors

    def open_factor(self, node: Node, rows: Axis | None) -> list[Part]:
        """Return one factor or, on a large graph, those of A^3 or (X X^T), to be reordered."""
        if self.is_large and isinstance(node, tree.Power) and node.exponent > 1:
            return [self.square(node, rows)] * int(node.exponent)
        if self.is_large and isinstance(node, tree.Product):
            factors = [self.names.show(x) for x in self.factors(node.links, rows)]
            if factors[0].is_number:  # which must stay first, so the matrix after it takes it in
                factors[:2] = [self.names.show(self.multiply(factors[:2]))]
            return factors
        return [self.show(node, rows)]

    def multiply(self, factors: Sequence[Part]) -> Part:
        """Return the product, always taking next the two neighbours whose product is smallest."""
        factors = list(factors)
        while len(factors) > 1:
            sizes = [_size(left, right) for left, right in pairwise(factors)]
            k = sizes.index(min(sizes))
            factors[k : k + 2] = [operators.product(*map(self.names.show, factors[k : k + 2]))]
        return factors[0]

    def mask(self, left: Sequence[Part], node: Node) -> Part:
        """Return left * node. On a large graph, A * (H H^T) is worked out on A's edges alone."""
        right = (
            self.open_factor(node, None) if isinstance(node, tree.Product) else [self.show(node)]
        )
        for mask, others in ((left, right), (right, left)):
            if self.is_large and _is_mask(mask) and _compares_nodes(others):
                return self.on_edges(self.names.show(self.multiply(mask)), others)
        a, b = (self.names.show(self.multiply(x)) for x in (left, right))
        return self.entrywise(a, "*", b)

    def on_edges(self, mask: Part, factors: Sequence[Part]) -> Part:
        show = self.names.show
        cut = min(range(1, len(factors)), key=lambda k: _waist(factors[k - 1]))
        left, right = (show(self.multiply(x)) for x in (factors[:cut], factors[cut:]))
        edges = show(operators.mark_edges(mask))
        return self.entrywise(mask, "*", show(operators.product_on_edges(edges, left, right)))


def _size(left: Part, right: Part) -> int:
    """Return how many cells a product has. Scaling a sparse N×N matrix adds none."""
    for scale, other in ((left, right), (right, left)):
        if (scale.is_diagonal or scale.is_number) and other.step.is_node_by_node:
            return 0
    return (right if left.is_number else left).step.rows.size * right.step.columns.size


def _is_mask(factors: Sequence[Part]) -> bool:
    return all(x.is_fixed and (x.is_number or x.step.is_node_by_node) for x in factors)


def _compares_nodes(factors: Sequence[Part]) -> bool:
    """Return whether their product is N×N, but passes through fewer columns on the way."""
    matrices = [x.step for x in factors if not x.is_number]
    is_square = matrices[0].rows.is_nodes and matrices[-1].columns.is_nodes
    return is_square and not all(x.columns.is_nodes for x in matrices)


def _waist(factor: Part) -> tuple[bool, int]:
    """Order the places at which to cut a product: after a matrix, and a narrow one."""
    return factor.is_number or factor.step.columns.is_nodes, factor.step.columns.size
