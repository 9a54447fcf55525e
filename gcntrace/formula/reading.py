"""Read a whole formula, with its `--let`, into a tree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from gcntrace.errors import GcntraceError
from gcntrace.formula import folding, lets, messages, tree
from gcntrace.formula.definitions import Frame
from gcntrace.formula.meanings import Meanings
from gcntrace.formula.names import Name, find_counters, symbol_of
from gcntrace.formula.statements import Clause, read_clause, read_statements, require_matrix_form
from gcntrace.formula.tokens import Token, printed, tokens
from gcntrace.formula.vocabulary import INPUT, split_parameter

ANY_NODES = 97  # stands for N where no graph is at hand, and cancels with no usual number


class _LeftOver(GcntraceError):
    """The formula has a meaning, but one that leaves out a clause."""


@lru_cache(maxsize=16)
def parse(text: str, let: str = "", nodes: int = ANY_NODES) -> tree.Tree:
    """Return the tree. Of the last statement's clauses, the result is the one that needs the rest.

    That is the first in "y = …, S = …", and the last in lines that lead up to it.
    """
    reader = _Reader(text, let, nodes)
    clauses = reader.statements[-1]
    first, last = clauses[0], clauses[-1]
    is_on_lines = last.left and last.left[0].gap == "\n"
    problems = []
    for result in dict.fromkeys([last, first] if is_on_lines else [first, last]):
        try:
            return reader.read(result)
        except GcntraceError as problem:
            problems.append(problem)
    raise min(problems, key=lambda problem: isinstance(problem, _LeftOver))


class _Reader:
    def __init__(self, text: str, let: str, nodes: int) -> None:
        self.tokens, self.nodes = tokens(text), nodes
        held = [
            (tokens(f"{name}={'0' if isinstance(value, lets.Matrix) else value}", "--let"), value)
            for name, value in lets.load(let)
        ]
        self.counters = find_counters(self.tokens).union(*(find_counters(x) for x, _ in held))
        self.statements = read_statements(self.tokens, self.counters)
        if not self.statements:
            raise GcntraceError('--formula is empty. Give one such as "relu(D^-1 A H W)".')
        self.lets = [self._read_let(*pair) for pair in held]
        sides = [self.tokens, *(x.tokens for x in self.lets)]
        self.has_w = any(token.text == "W" for side in sides for token in side)
        for clause in (*self.lets, *(x for clauses in self.statements for x in clauses)):
            clause.name = clause.name if self.has_w else clause.name.with_theta_as_w()

    def _read_let(self, found: Sequence[Token], value: str | lets.Matrix) -> Clause:
        require_matrix_form(found)
        clause = read_clause(found, self.counters)[0]
        if isinstance(value, lets.Matrix):
            place = clause.place._replace(formula=f"{value.name}=…")
            clause = replace(clause, matrix=value, tokens=found[-1:], place=place)
        if not clause.name.base:
            raise clause.place.error("this is not a name. Write one as alpha, A_hat or W^{(0)}.")
        return replace(clause, origin="let")

    def read(self, result: Clause) -> tree.Tree:
        """An H that nothing defines is the input, even where the left side names another."""
        found, stray = self._read(result, result.name)
        if stray:
            try:
                return self._read(result, None)[0]
            except GcntraceError:
                if INPUT not in found.given:
                    raise
                problem = messages.unknown_name(INPUT, stray, [], is_called=False)
                raise stray.error(problem) from None
        return found

    def _read(self, result: Clause, left: Name | None) -> tuple[tree.Tree, messages.Place | None]:
        meanings = Meanings(self.counters, left, self.nodes, has_w=self.has_w)
        scope = _open_scope(self.lets, {})
        for clauses in self.statements[:-1]:
            if len(clauses) == 1:
                clauses[0].origin = "step"
            scope = _open_scope(clauses, scope)
            for clause in clauses:  # a step shows even if unused; a rule waits for an index
                if not (clause.name.counter or meanings.find_function(clause.name, Frame(scope))):
                    meanings.definitions.use(clause, clause.place)
        others = [x for x in self.statements[-1] if x is not result]
        frame = Frame(_open_scope(others, scope))
        node = folding.as_matrix(meanings.parse(result.tokens, frame))
        if isinstance(node, tree.Number):
            raise node.place.error("this is only a number. A formula gives a matrix, such as A X.")
        for clause in others:
            if clause not in meanings.definitions.used:
                raise _LeftOver(f"{clause.place.pointer}: {messages.TWO_RESULTS}")
        _require_own_keys(meanings.parameters)
        return self._tree(node, meanings, result), meanings.stray_h

    def _tree(self, node: tree.Node, meanings: Meanings, result: Clause) -> tree.Tree:
        letter, legend = meanings.input.letter, list(meanings.definitions.legend.values())
        unused = [x for x in self.lets if x not in meanings.definitions.used]
        is_open = any(not x.values and not x.is_bias for x in meanings.parameters.values())
        for clause in unused:
            if clause.matrix and is_open:  # most likely it was meant for that weight
                raise clause.place.error(messages.unused_matrix(list(meanings.parameters)))
        symbol = symbol_of(Name(letter), [x for x in result.left[:1] if x.kind == "letter"])
        if INPUT in meanings.given and (letter != INPUT or meanings.input.starts):
            start = "as given" if meanings.input.starts else "as the features"
            legend.insert(0, f"{symbol} is the layer's input, and starts {start}")
        return tree.Tree(
            definitions=tuple(meanings.definitions.made),
            result=node,
            letter=symbol if INPUT in meanings.given else INPUT,
            starts=tuple(meanings.input.starts),
            given=meanings.given,
            known=meanings.parameters,
            transposed=frozenset(meanings.transposed),
            functions=frozenset(meanings.functions),
            legend=tuple(legend),
            unused=tuple(printed(x.left) for x in unused),
            printed=_print(self.statements),
            has_unrolled=meanings.definitions.has_unrolled,
        )


def _open_scope(clauses: Sequence[Clause], outer: dict[str, Clause]) -> dict[str, Clause]:
    """Return the names with these clauses' too. They see each other, in whatever order."""
    scope = dict(outer)
    for clause in clauses:
        if not clause.name.base:
            raise clause.place.error("a step before the last needs a name, as in P = D^-1 A;")
        if scope.get(clause.key) in clauses:
            raise clause.place.error("this name is given twice. Keep one.")
        scope[clause.key], clause.scope, clause.outer = clause, scope, outer
    return scope


def _require_own_keys(parameters: dict[str, tree.Parameter]) -> None:
    for name, parameter in parameters.items():
        letter, number, label = split_parameter(name)
        if not number and f"{letter}0{label}" in parameters:
            raise parameter.place.error(
                f"{name} has no number, but {letter}0{label} has. Number all, or none."
            )


def _print(statements: Sequence[Sequence[Clause]]) -> str:
    def clause(x: Clause) -> str:
        return " = ".join(map(printed, filter(None, [x.left, x.tokens])))

    return "; ".join(", ".join(map(clause, clauses)) for clauses in statements)
