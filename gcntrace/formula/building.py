"""Turn a tree into steps: apply its signs and functions, and order the products."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.steps import by_key
from gcntrace.formula import messages, misfits, operators, tree
from gcntrace.formula.naming import Names, Part
from gcntrace.formula.operands import Operands, as_part
from gcntrace.formula.tree import Link, Node
from gcntrace.formula.vocabulary import GRAPH, INPUT, SIGMA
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
        self.formula, self.at, self.activation = formula, at, activation
        self.is_repeated = is_repeated
        self.names = Names(formula, at, is_repeated=is_repeated)
        self.known: dict[tree.Definition, Part] = {}
        self.operands = Operands(formula, at, widths, is_repeated=is_repeated)
        self.is_large = at.graph.nodes.size > storage.DENSE_NODES

    def body(self) -> Part:
        for name in self.formula.given:
            if name in GRAPH:
                self.at.taken.update(by_key([getattr(self.at.graph, name)]))
        for definition in self.formula.definitions:
            if not isinstance(definition.node, tree.Literal):  # which waits for its neighbours
                self.defined(definition, None)
        return self.draft(self.formula.body)

    def defined(self, definition: tree.Definition, rows: Axis | None) -> Part:
        """Return a named step. One that is the same in every run is built in the first alone."""
        if definition not in self.known:
            kept, number = self.at.graph.kept, self.formula.definitions.index(definition)
            is_once = not definition.varies and (definition.is_let or not self.formula.is_layer)
            if not (is_once and number in kept):
                if isinstance(definition.node, tree.Literal):
                    part = self.operands.literal(definition, rows)
                else:
                    part = self.draft(definition.node)
                kept[number] = self.names.define(part, definition, is_once=is_once)
            self.known[definition] = kept[number]
        return self.known[definition]

    def input(self, node: tree.Given) -> Part:
        """Return the result of an earlier run or, before there is one, a start."""
        stem = INPUT if self.is_repeated or self.formula.letter == INPUT else "X"
        starts = self.formula.starts
        if not starts or node.lag <= self.at.number:
            return as_part(self.at.inputs[-node.lag], node.place, stem)
        start = self.show(starts[self.at.number - node.lag])
        return as_part(start.step, node.place, stem) if self.is_repeated else start

    def show(self, node: Node, rows: Axis | None = None) -> Part:
        return self.names.show(self.draft(node, rows))

    def draft(self, node: Node, rows: Axis | None = None) -> Part:
        match node:
            case tree.Number():
                part = operators.number(node.value, node.place)
            case tree.Given(name=name) if name == INPUT:
                part = self.input(node)
            case tree.Given():
                part = self.operands.given(node, rows)
            case tree.Defined():
                part = self.defined(node.definition, rows)
            case tree.Parameter():
                part = self.operands.weight(node, rows)
            case tree.Transposed(base=tree.Parameter() as base):
                part = operators.transpose(self.operands.weight(base, rows))
            case tree.Transposed():
                part = operators.transpose(self.show(node.base))
                if node.may_be_power and operators.is_square(part.step):
                    raise node.place.error(
                        "T is a number here. Write .T to transpose, or the number for a power."
                    )
            case tree.Power():
                part = self.power(node, rows)
            case tree.Call(function="softmax over" | "max over"):
                part = self.over_edges(node)
            case tree.Call():
                function = self.activation if node.function == SIGMA else node.function
                part = self.call(function, [self.show(x, rows) for x in node.arguments])
            case tree.Sum():
                part = self.sum(node.links, rows)
            case tree.Product():
                part = self.multiply(self.factors(node.links, rows))
        return replace(part, place=node.place)

    def call(self, function: str, arguments: list[Part]) -> Part:
        if function == "softmax":
            self.require_row(arguments[0])
        return operators.call(function, arguments)

    def over_edges(self, node: tree.Call) -> Part:
        """On a large graph, the scores of softmax(H H^T, A) are worked out on A's edges alone."""
        inside, mask = node.arguments
        factors = self.open_factor(inside, None)
        edges = self.names.show(operators.mark_edges(self.show(mask)))
        is_sparse = self.is_large and node.function == "softmax over" and _compares_nodes(factors)
        part = self.on_edges(edges, factors) if is_sparse else self.multiply(factors)
        return operators.over_edges(node.function, self.names.show(part), edges)

    def require_row(self, scores: Part) -> None:
        """Refuse the softmax of a column that --let made one: it was meant to go down the nodes."""
        is_stated = any(x.is_let for x in self.formula.definitions)
        is_stated |= any(x.values for x in self.formula.known.values())
        if is_stated and scores.step.columns.size == 1 and scores.step.rows.size > 1:
            raise scores.place.error(messages.ONE_COLUMN)

    def sum(self, links: Sequence[Link], rows: Axis | None) -> Part:
        if self.operands.is_new_bias(links[0].node) and links[1].sign == "+":
            links = [links[1], links[0], *links[2:]]  # the bias needs the other's width
        total = self.draft(links[0].node, self.rows_in_sum(links[0].node, links, rows))
        for sign, node in links[1:]:
            total = self.names.show(total)
            if isinstance(node, tree.Parameter) and self.operands.is_new_bias(node):
                self.operands.add_bias(node, total.step)
            term = self.show(node, self.rows_in_sum(node, links, rows))
            total = self.entrywise(total, sign, term)
        return total

    def rows_in_sum(self, node: Node, links: Sequence[Link], rows: Axis | None) -> Axis | None:
        """A multiple of I is as large as what it is added to."""
        if _is_identity(node):
            for _, other in links:
                if not (
                    _is_identity(other)
                    or type(other) is tree.Number
                    or self.operands.is_new_bias(other)
                ):
                    return self.show(other, rows).step.rows
        return rows

    def entrywise(self, left: Part, sign: str, right: Part) -> Part:
        if sign in "+-":
            left, right = self.addend(left, right), self.addend(right, left)
        return operators.entrywise(left, sign, right, has_weights=bool(self.formula.weights))

    def addend(self, part: Part, other: Part) -> Part:
        """Make diag(M) the diagonal matrix where it is added to a square one."""
        if part.is_diag and operators.is_square(other.step):
            return self.names.show(operators.call("diag", [part]))
        return part

    def power(self, node: tree.Power, rows: Axis | None) -> Part:
        base, exponent = self.square(node, rows), node.exponent
        terms = [x.node for x in node.base.links] if isinstance(node.base, tree.Sum) else []
        has_number = any(isinstance(x, tree.Number) for x in terms)
        if exponent < 0 and has_number and operators.is_square(base.step):
            raise node.place.error(messages.NUMBER_FOR_I)
        if exponent == 0:
            return self.operands.given(tree.Given(node.place, "I"), base.step.rows)
        if exponent % 1:
            if not (base.is_diagonal or 1 in base.step.shape):
                raise node.place.error(misfits.not_diagonal(node, base.step))
            return operators.root(base, exponent)
        if exponent < 0:
            base = operators.inverse(base)
        if exponent < -1:
            base = self.names.show(base)
        power = base
        for k in range(2, abs(int(exponent)) + 1):
            power = operators.next_power(self.names.show(power), base, k)
        return power

    def square(self, node: tree.Power, rows: Axis | None) -> Part:
        base = replace(self.show(node.base, rows), place=node.place)
        is_of_each = 1 in base.step.shape and (node.exponent == -1 or node.exponent % 1)
        if base.step.rows.size != base.step.columns.size and node.exponent != 1 and not is_of_each:
            raise node.place.error(misfits.not_square(node, base.step))
        return base

    def factors(self, links: Sequence[Link], rows: Axis | None) -> list[Part]:
        """Return the matrices whose product this is, any number first. Their shapes fit."""
        factors: list[Part] = []
        for k, (sign, node) in enumerate(links):
            if sign != "@":
                factors = [self.mask(factors, node) if sign == "*" else self.divide(factors, node)]
                continue
            factors = [self.names.show(x) for x in factors]
            left = next((x for x in reversed(factors) if not x.is_number), None)
            if left and not self.is_large:  # from the left, as on paper
                left = self.names.show(self.multiply(factors))
                factors = [left]
            if not left and not rows and links[k + 1 :] and links[k + 1].sign == "@":
                rows = self.rows_from_the_right(node, links[k + 1].node)
            more = self.open_factor(node, left.step.columns if left else rows)
            if left:
                operators.require_product(left, more[0])
            factors += more
            if len(factors) > limits.FORMULA_STEPS:
                raise node.place.error(f"a product is limited to {limits.FORMULA_STEPS} factors.")
        return factors

    def rows_from_the_right(self, node: Node, right: Node) -> Axis | None:
        """Size a weight or an I that starts a product. A weight never mixes nodes unasked."""
        weight = tree.as_weight(node)
        is_open = weight and not weight.values and weight.name not in self.operands.parameters
        if tree.as_weight(right) or not (is_open or (_is_identity(node) and not self.is_large)):
            return None
        rows = self.show(right).step.rows
        return None if is_open and rows.is_nodes else rows

    def divide(self, left: Sequence[Part], node: Node) -> Part:
        top, bottom = self.names.show(self.multiply(left)), self.show(node)
        if top.role is Role.IDENTITY and operators.is_square(bottom.step):
            raise bottom.place.error("/ goes entry by entry. For an inverse, write (…)^-1.")
        return self.entrywise(top, "/", bottom)

    def open_factor(self, node: Node, rows: Axis | None) -> list[Part]:
        """Return one factor or, on a large graph, those of A^3 or (X X^T), to be reordered."""
        whole = range(2, limits.FORMULA_POWER + 1)
        if self.is_large and isinstance(node, tree.Power) and node.exponent in whole:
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
                weights = self.names.show(self.multiply(mask))
                edges = self.names.show(operators.mark_edges(weights))
                return self.entrywise(weights, "*", self.names.show(self.on_edges(edges, others)))
        a, b = (self.names.show(self.multiply(x)) for x in (left, right))
        return self.entrywise(a, "*", b)

    def on_edges(self, edges: Part, factors: Sequence[Part]) -> Part:
        show = self.names.show
        cut = min(range(1, len(factors)), key=lambda k: _waist(factors[k - 1]))
        left, right = (show(self.multiply(x)) for x in (factors[:cut], factors[cut:]))
        return operators.product_on_edges(edges, left, right)


def _is_identity(node: Node) -> bool:
    """Return whether it is I or a multiple of it."""
    factors = [x.node for x in node.links] if isinstance(node, tree.Product) else [node]
    matrices = [x for x in factors if not isinstance(x, tree.Number)]
    return len(matrices) == 1 and isinstance(matrices[0], tree.Given) and matrices[0].name == "I"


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
    matrices = [x.step for x in factors if not x.is_number] or [factors[0].step]
    is_square = matrices[0].rows.is_nodes and matrices[-1].columns.is_nodes
    return is_square and not all(x.columns.is_nodes for x in matrices)


def _waist(factor: Part) -> tuple[bool, int]:
    """Order the places at which to cut a product: after a matrix, and a narrow one."""
    return factor.is_number or factor.step.columns.is_nodes, factor.step.columns.size
