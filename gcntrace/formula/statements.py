"""Part a formula into statements and clauses, and read each clause's left side."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from gcntrace.formula import messages
from gcntrace.formula.lets import Matrix
from gcntrace.formula.messages import Place
from gcntrace.formula.names import Name, readings
from gcntrace.formula.tokens import Token, outermost

_ENDS_A_LINE = "letter", "mark", "number", "ones", "⊤", ")", "]", "}", "|", "‖", "stray"


@dataclass(eq=False)
class Clause:
    """A clause gives a name its meaning. Its right side is parsed when the name is first used."""

    name: Name  # with no letters, if the left side is missing or is no name
    place: Place  # of the name
    tokens: Sequence[Token]  # of the right side, with an end
    left: Sequence[Token] = ()
    parameters: tuple[str, ...] = ()  # if it defines a function
    matrix: Matrix | None = None  # which stands in the place of tokens
    origin: str = "clause"  # "let"; or "step", if it stands alone before a semicolon
    scope: dict[str, Clause] = field(default_factory=dict)  # what its right side sees
    outer: dict[str, Clause] = field(default_factory=dict)  # where its own name is looked up

    @property
    def key(self) -> str:
        return key_of(self.name, is_rule=bool(self.name.counter))


def key_of(name: Name, *, is_rule: bool) -> str:
    """A name that counts, as x⁽ᵏ⁾ does, is a rule for all its indices, and stands beside x."""
    return name.text + "[]" * is_rule


def read_statements(found: Sequence[Token], counters: Collection[str]) -> list[list[Clause]]:
    """Return each statement's clauses. A name that is defined again starts a new statement."""
    require_matrix_form(found)
    statements = []
    for statement in _split(found, (k for k in outermost(found) if found[k].kind == ";")):
        statements.append(list[Clause]())
        for part in _split_clauses(statement):
            if statements[-1] and _is_range(part, counters):
                break
            clauses = read_clause(part, counters)
            if clauses[0].name.base and any(x.key == clauses[0].key for x in statements[-1]):
                statements.append([])
            statements[-1] += clauses
    return [x for x in statements if x]


def _is_range(part: Sequence[Token], counters: Collection[str]) -> bool:
    """Return whether it is like the "l = 0, 1, …", "k ∈ {…}" or "∀ k" after an equation."""
    first, *texts = (token.text for token in part[:-1])
    is_counted = texts in (["=", "0"], ["=", "1"]) or texts[:1] == ["∈"]
    return first == "∀" or (first in counters and is_counted)


def _split(found: Sequence[Token], signs: Iterable[int]) -> Iterator[list[Token]]:
    """Yield what stands between these signs, with an end, unless that is nothing."""
    for before, after in pairwise([-1, *signs, len(found) - 1]):
        part = list(found[before + 1 : after])
        if part and part[-1].text == ".":
            part.pop()
        if part:
            place = part[-1].place
            yield [*part, Token("end", "", place._replace(start=place.end))]


def _split_clauses(found: list[Token]) -> Iterator[list[Token]]:
    """Split at each comma, and before each line that has a left side of its own."""
    outside = list(outermost(found))
    lines = [k for k in outside if k and found[k].gap == "\n"]
    for start, end in reversed([*pairwise([*lines, len(found)])]):
        kinds = [found[k].kind for k in outside if start <= k < end]
        has_left = "=" in kinds and {"+", "-"}.isdisjoint(kinds[: kinds.index("=")])
        if has_left and kinds[0] == "letter" and found[start - 1].kind in _ENDS_A_LINE:
            found = [*found[:start], Token(",", ",", found[start].place), *found[start:]]
    return _split(found, (k for k in outermost(found) if found[k].kind == ","))


def read_clause(found: Sequence[Token], counters: Collection[str]) -> list[Clause]:
    """Return the clause. Of a chain such as Z = f(X, A) = …, only the ends say anything.

    So does a name in between, as in Z⁽⁰⁾ = H = X W, which gets a clause of its own.
    """
    *lefts, right = _split_sides(found)
    shape = next((k for k in outermost(right) if right[k].kind in ("∈", "∀")), None)
    if shape is not None:
        right = [*right[:shape], right[-1]]
    if stray := next((token for token in right if token.kind == "stray"), None):
        raise stray.place.error(messages.stray(stray.text))
    clauses = [_read_left(left, right, counters) for left in lefts]
    named = [x for x in clauses[1:] if x.name.base and not x.parameters]
    if named:
        clauses[0].tokens = named[0].left
    return [*clauses[:1], *named[:1]] or [Clause(Name(""), right[0].place, right)]


def _split_sides(found: Sequence[Token]) -> list[list[Token]]:
    signs = [k for k in outermost(found) if found[k].kind == "="]
    sides = list(_split(found, signs))
    if len(sides) <= len(signs):
        raise found[signs[-1]].place.error("a side of this equation is missing.")
    return sides


def _read_left(left: list[Token], right: list[Token], counters: Collection[str]) -> Clause:
    place = left[0].place.to(left[-2].place)
    for name in reversed([*readings(left, 0, counters)]):
        rest = left[name.end : -1]
        letters = tuple(x.text for x in rest[1:-1:2] if x.kind == "letter")
        kinds = "".join(x.kind for x in rest)
        if not rest or kinds == f"({','.join(['letter'] * len(letters))})":
            return Clause(name, place, right, left, letters)
    return Clause(Name(""), place, right, left)


def require_matrix_form(found: Sequence[Token]) -> None:
    """Refuse a formula for one node, which names its neighbours as u ∈ N(v)."""
    for at, token in enumerate(found[:-1]):
        texts = "".join(x.text for x in found[at + 1 : at + 12])
        if token.kind == "∈" and messages.NEIGHBOURHOOD.match(texts):
            raise found[max(at - 1, 0)].place.to(found[at + 1].place).error(messages.PER_NODE)
