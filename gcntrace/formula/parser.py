"""Parse one side of an equation into a tree, by a method for each rule of the grammar.

formula  = statement (";" statement)*                       in statements.py
statement = clause (("," | newline) clause)*
clause   = (left "=")* row ("∈" anything)?
row      = sum ("‖" sum)*
sum      = "+"? product (("+" | "-") product)*
product  = factor (("@" | "*" | "/")? factor)*
factor   = "-" factor | atom ("^" exponent)*
exponent = "⊤" | "-"? (number | "1/" number | argument)
atom     = number | ones | name | function "(" row (("," | "over") row)* ")"
         | "(" row ")" | "[" row ("," row)* "]" | "|" sum "|" | "‖" sum "‖" "_F"?
         | frac argument argument | "√" argument | "∑" range? product
argument = "{" row "}" | "(" row ")" | number | letter
range    = "_" letter | "_{" letter "=" sum "}^" argument
name     = letter+ (mark | digits | "_" script | "^" script)*   in names.py
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING

from gcntrace.algebra.symbols import spelled
from gcntrace.errors import quoted
from gcntrace.formula import folding, messages, tree
from gcntrace.formula.messages import Place
from gcntrace.formula.names import Name, readings
from gcntrace.formula.tokens import CLOSING, Token, end_of_argument, outermost
from gcntrace.formula.tree import Link, Node, Number
from gcntrace.formula.vocabulary import FEATURES, INPUT
from gcntrace.system import limits

if TYPE_CHECKING:
    from gcntrace.formula.definitions import Frame
    from gcntrace.formula.meanings import Meanings
    from gcntrace.formula.statements import Clause

_STARTS_A_FACTOR = "letter", "number", "ones", "frac", "√", "∑", "(", "["
_OTHER_ACTIVATION = re.compile("[CGLPS](?i:r?elu)")  # LReLU is not L times ReLU
_WITH_A_SECOND = {
    ("softmax", ","): "softmax over",
    ("softmax", "over"): "softmax over",
    ("max", "over"): "max over",
    ("max", ","): "max",
}


class Parser:
    def __init__(self, tokens: Sequence[Token], meanings: Meanings, frame: Frame) -> None:
        self.tokens, self.meanings, self.frame = tokens, meanings, frame
        self.at = 0
        self.bars: list[str] = []  # the | and ‖ that are open

    @property
    def next(self) -> Token:
        return self.tokens[self.at]

    def take(self, *kinds: str) -> Token | None:
        if self.next.kind not in kinds:
            return None
        self.at += 1
        return self.tokens[self.at - 1]

    def since(self, start: int) -> Place:
        return self.tokens[start].place.to(self.tokens[self.at - 1].place)

    def whole(self) -> Node:
        node = self.row()
        if self.next.kind != "end":
            raise self.next.place.error(_unexpected(self.next))
        return node

    def row(self) -> Node:
        start, parts = self.at, [self.sum()]
        while self.bars[-1:] != ["‖"] and self.take("‖"):
            parts.append(self.sum())
        return folding.call(self.since(start), "concat", parts) if parts[1:] else parts[0]

    def sum(self) -> Node:
        self.take("+")
        links = [Link("+", self.product())]
        while sign := self.take("+", "-"):
            if not isinstance(links[-1].node, Number):
                self.require_no_lost_power(sign)
            links.append(Link(sign.kind, self.product()))
        return folding.total(links)

    def require_no_lost_power(self, sign: Token) -> None:
        """Refuse the D−1A that D⁻¹A becomes when it is copied from a PDF."""
        after = sign.place.formula[sign.place.start :]
        is_copied = after.startswith("−1") and self.tokens[self.at - 2].text not in "XH"
        if not sign.gap and (is_copied or re.match(r"[-−]1(/2)?[^\W\d]", after)):
            raise sign.place.to(self.next.place).error(
                "this looks like a power that lost its ^ in copying. Write ^-1 or ^-1/2. To "
                "subtract, put spaces around the minus."
            )

    def product(self) -> Node:
        links = [Link("@", self.factor())]
        while (sign := self.take("@", "*", "/")) or self.starts_a_factor():
            kind = sign.kind if sign else "@"
            if kind == "@" and not all(type(x.node) is Number for x in links) and self.is_ones():
                left = folding.product(links)
                rowsum = tree.Call(left.place.to(self.atom().place), "rowsum", (left,))
                links = [Link("@", rowsum)]
                continue
            is_tight = not (sign or self.next.gap)
            links.append(Link(kind, self.factor()))
            if is_tight and links[-2].sign == "/" and isinstance(links[-1].node, Number):
                place = links[-2].node.place.to(links[-1].node.place)
                raise place.error(
                    f"it is unclear how much of this is below the /. Write /({place.text})."
                )
            if kind == "*" and not any(isinstance(x.node, Number) for x in links[-2:]):
                self.meanings.explain("*")
        return folding.product(links)

    def starts_a_factor(self) -> bool:
        """A bar opens unless it closes. ‖ also joins, so it opens only if its partner has a _F."""
        kind = self.next.kind
        if kind not in ("|", "‖") or self.bars[-1:] == [kind]:
            return kind in _STARTS_A_FACTOR
        ahead = outermost(self.tokens, self.at + 1)
        partner = next((k for k in ahead if self.tokens[k].kind == kind), None)
        return partner is not None and (kind == "|" or self.tokens[partner + 1].kind in ("_", "^"))

    def is_ones(self) -> bool:
        """Return whether a 1 is next that is a column of ones, as it is unless it starts 1/2."""
        if self.next.kind != "ones" and self.next.text != "1":
            return False
        following = self.tokens[self.at + 1]
        is_fraction = self.next.kind == "number" and following.kind == "/" and not following.gap
        return following.kind != "^" and not is_fraction

    def factor(self) -> Node:
        with self.deeper():
            if minus := self.take("-"):
                return folding.product(
                    [Link("@", Number(minus.place, Fraction(-1))), Link("@", self.factor())]
                )
            return self.powers(self.at, self.atom())

    def powers(self, start: int, node: Node, *, is_raised: bool = False) -> Node:
        sign = self.take("^")
        if not sign:
            return node
        end = end_of_argument(self.tokens, self.at)
        script = "".join(x.text for x in self.tokens[self.at : end]).strip("{}()")
        if script in ("T", "⊤"):
            self.at = end
            node = self.transposed(self.since(start), node, script)
        elif is_raised:
            raise sign.place.error("a power of a power needs brackets, as in (A^2)^3.")
        else:
            exponent = self.exponent()
            _require_power(self.since(start), node, exponent)
            node = folding.power(self.since(start), node, exponent)
        with self.deeper():
            return self.powers(start, node, is_raised=script not in ("T", "⊤"))

    def transposed(self, place: Place, base: Node, script: str) -> Node:
        if isinstance(base, Number) and base.place.text == "1":
            base = replace(base, is_ones=True)
        if isinstance(base, tree.Parameter) and base.is_first:
            self.meanings.transposed.add(base.name)
        is_number = self.meanings.definitions.number_of(script, self.frame) is not None
        return folding.transposed(place, base, may_be_power=is_number)

    def exponent(self) -> Node:
        start, minus = self.at, self.take("-")
        links = [Link("@", Number(minus.place, Fraction(-1)))] if minus else []
        links.append(Link("@", self.argument()))
        slash, *below = self.tokens[self.at : self.at + 2]
        is_fraction = slash.kind == "/" and not slash.gap and below[0].kind == "number"
        if is_fraction and self.tokens[self.at - 1].kind == "number" and not below[0].gap:
            top = self.tokens[self.at - 1].text
            if top == "1" and below[0].text.isdigit():
                self.take("/")
                links.append(Link("/", self.atom()))
            elif top == "1" or (top in "3579" and self.tokens[start - 2].text in ("D", "tilde")):
                place = self.since(start).to(below[0].place)
                raise place.error(
                    f"the /{below[0].text} may belong to this power. If it does, write "
                    f"{{{place.text}}}. If not, put a space before the /."
                )
        return folding.product(links)

    def argument(self) -> Node:
        if self.next.kind == "letter":  # which is one letter, whatever follows
            alone = [self.next, self.tokens[-1]]
            self.at += 1
            return self.meanings.parse(alone, self.frame)
        if opening := self.take("{"):
            return self.inside(opening)
        return self.atom()

    def atom(self) -> Node:
        self.meanings.count_work(self.next.place)
        start, token = self.at, self.next
        is_sigma = token.text == "Σ" and not self.frame.has("Sigma")
        if token.kind == "letter" and not is_sigma:
            return self.name()
        self.at += token.kind != "end"
        match token.kind:
            case "number":
                return folding.number(token.place, Fraction(token.text))
            case "ones":
                if self.take("_"):  # its length, which follows anyway
                    self.at = end_of_argument(self.tokens, self.at)
                return Number(token.place, Fraction(1), is_ones=True)
            case "(" | "[":
                return self.inside(token)
            case "|" | "‖":
                return self.between_bars(start)
            case "frac":
                top, bottom = self.argument(), self.argument()
                quotient = folding.product([Link("@", top), Link("/", bottom)])
                return replace(quotient, place=self.since(start))
            case "√" if self.next.kind != "[":
                inside = self.name() if self.next.kind == "letter" else self.argument()
                return folding.call(self.since(start), "sqrt", [inside])
            case "∑" | "letter":
                return self.series(token)
        raise token.place.error(_missing(token))

    def inside(self, opening: Token) -> Node:
        start, (parts, _) = self.at - 1, self.listed(opening)
        if parts[1:] and opening.kind != "[":
            raise self.since(start).error("to set matrices side by side, write [H, A H].")
        if parts[1:]:
            return folding.call(self.since(start), "concat", parts)
        return replace(parts[0], place=self.since(start))

    def listed(self, opening: Token) -> tuple[list[Node], str]:
        """Return what stands in the brackets, and the sign between its parts."""
        bars, self.bars = self.bars, []
        parts, between = [self.row()], ""
        while sign := self.take(",", "over"):
            parts.append(self.row())
            between = sign.kind
        self.bars = bars
        if self.take(CLOSING[opening.kind]):
            return parts, between
        if self.next.kind not in ("end", *CLOSING.values()):
            raise self.next.place.error(_unexpected(self.next))
        raise opening.place.error(f"this bracket is never closed. Add {CLOSING[opening.kind]}.")

    def between_bars(self, start: int) -> Node:
        bar = self.tokens[start]
        is_nodes = [x.text for x in self.tokens[start : start + 3]] == ["|", "V", "|"]
        if is_nodes and not self.frame.has("V"):
            self.at += 2
            return self.meanings.node_count(self.since(start))
        self.bars.append(bar.kind)
        inside = self.sum()
        self.bars.pop()
        if not self.take(bar.kind):
            raise bar.place.error(f"this bar is never closed. Add {bar.kind}.")
        function = "abs" if bar.kind == "|" else "length"
        if bar.kind == "‖" and self.take("_"):
            first, self.at = self.at, end_of_argument(self.tokens, self.at)
            which = "".join(x.text for x in self.tokens[first : self.at]).strip("{}")
            if which not in ("F", "2"):
                raise self.since(first).error("only the Frobenius norm is known. Write ‖X‖_F.")
            function = "norm" if which == "F" else "length"
        return folding.call(self.since(start), function, [inside])

    # Names and functions

    def name(self) -> Node:
        """Return the longest name here that has a meaning."""
        start = self.at
        names = list(readings(self.tokens, start, self.meanings.counters))
        for longer, name in zip([None, *names[:0:-1]], names[::-1], strict=True):
            if self.goes_on(start, name, longer):
                continue
            self.at = name.end
            if function := self.meanings.find_function(name, self.frame):
                if self.next.kind in ("(", "["):
                    return self.call(start, function)
                if name is names[-1]:
                    place = self.since(start)
                    raise place.error(f"a function needs brackets, as in {place.text}(A X).")
            elif node := self.meanings.find(name, self.since(start), self.frame):
                return node
        raise self.unknown(start, names)

    def goes_on(self, start: int, name: Name, longer: Name | None) -> bool:
        """Return whether what follows can only be more of this name, as a subscript must."""
        following = self.tokens[name.end]
        if longer is None:
            if following.kind == "number" and not following.gap and not name.raised:
                raise self.tokens[start].place.to(following.place).error(messages.RUNS_ON)
            return False
        if following.kind == "letter":
            return bool(_OTHER_ACTIVATION.fullmatch(self.word(start)))
        if following.kind == "(" or longer.raised == "index" != name.raised:
            is_layered = name.base in (*FEATURES, INPUT, "W", "V", "b", "Theta", "Z")
            return is_layered or "⁽" in following.printed
        return following.kind != "^"

    def word(self, start: int) -> str:
        """Return the letters from here to the next token of another kind."""
        end = start + 1
        while self.tokens[end].kind == "letter" and not self.tokens[end].gap:
            end += 1
        return "".join(x.text for x in self.tokens[start:end])

    def unknown(self, start: int, names: Sequence[Name]) -> Exception:
        """Point at a whole word, but at one letter of a product such as QKᵀ."""
        first = start
        while first and self.tokens[first - 1].kind == "letter" and not self.tokens[first].gap:
            first -= 1
        word = self.word(first)
        if word.isascii() and len(word) > 2 and not word.isupper():
            start, names = first, list(readings(self.tokens, first, self.meanings.counters))
        elif self.tokens[first + len(word)].kind != "(" or len(word) < 3:
            names = [x for x in names if x.base.partition("_")[0] == names[0].base]
        name = [x for x in names if x.raised not in ("power", "factor") or x is names[0]][-1]
        self.at = name.end
        is_called = self.next.kind in ("(", "[") and not self.next.gap
        return self.meanings.unknown(name, self.since(start), self.frame, is_called=is_called)

    def call(self, start: int, function: str | Clause) -> Node:
        self.at += 1
        arguments, between = self.listed(self.tokens[self.at - 1])
        place = self.since(start)
        if not isinstance(function, str):
            return self.meanings.definitions.apply(function, arguments, place)
        if len(arguments) == 2 and (function, between) in _WITH_A_SECOND:
            function = _WITH_A_SECOND[function, between]
        elif arguments[1:] and function != "concat":
            most = "one or two matrices" if function in ("max", "softmax") else "one matrix"
            raise arguments[-1].place.error(f"{function} takes {most}.")
        self.meanings.functions.add(function)
        self.meanings.explain(function)
        return folding.call(place, function, arguments)

    # Sums

    def series(self, sign: Token) -> Node:
        """Return the sum of a term, which is read once for each value of its index."""
        letter, values = self.range(sign)
        start, links, outer = self.at, [], self.frame
        for value in values:
            self.at, self.frame = start, outer.binding(letter, folding.number(sign.place, value))
            links.append(Link("+", self.product()))
        self.frame = outer
        return replace(folding.total(links), place=sign.place.to(self.since(start)))

    def range(self, sign: Token) -> tuple[str, Iterable[int]]:
        scripts: dict[str, int] = {}
        while self.next.kind not in scripts and (mark := self.take("_", "^")):
            scripts[mark.kind], self.at = self.at, end_of_argument(self.tokens, self.at)
        term, place = self.at, sign.place.to(self.tokens[self.at - 1].place)
        below = self.tokens[scripts["_"] :][:3] if "_" in scripts else []
        if [x.kind for x in below] == ["{", "letter", "="] and "^" in scripts:
            self.at = scripts["_"] + 3
            first = self.bound(self.inside(below[0]))
            self.at = scripts["^"]
            last = self.bound(self.argument())
            self.at = term
            if not 0 <= last - first < limits.FORMULA_TERMS:
                raise place.error(
                    f"this runs from {first} to {last}, but a sum has from 1 to "
                    f"{limits.FORMULA_TERMS} terms."
                )
            return spelled(below[1].text), range(first, last + 1)
        kinds = [x.kind for x in below]
        is_bare = kinds[:1] in ([], ["letter"]) or kinds == ["{", "letter", "}"]
        if is_bare and "^" not in scripts:
            letters = [spelled(x.text) for x in below[:2] if x.kind == "letter"][:1]
            for letter, values in self.frame.indices(self.names_in_term()):
                if letters in ([], [letter]):
                    return letter, values
        raise place.error(messages.NO_RANGE)

    def bound(self, node: Node) -> int:
        if not isinstance(node, Number) or node.value % 1:
            raise node.place.error("a sum must start and end at whole numbers.")
        if re.search(r"N|\|", node.place.text) and not self.frame.has("N"):
            raise node.place.error(messages.PER_NODE)
        return int(node.value)

    def names_in_term(self) -> Iterator[Name]:
        ends = "+", "-", "end", ",", "‖"
        ahead = outermost(self.tokens, self.at)
        end = next((k for k in ahead if self.tokens[k].kind in ends), len(self.tokens) - 1)
        for start in range(self.at, end):
            if self.tokens[start].kind == "letter":
                for name in readings(self.tokens, start, self.meanings.counters):
                    yield self.meanings.resolved(name, self.frame)

    @contextmanager
    def deeper(self) -> Iterator[None]:
        if self.meanings.depth >= limits.FORMULA_DEPTH:
            raise self.next.place.error(
                f"the nesting is past the limit of {limits.FORMULA_DEPTH} deep. Name a part first, "
                "as in P = D^-1 A; P X."
            )
        self.meanings.depth += 1
        try:
            yield
        finally:
            self.meanings.depth -= 1


def _require_power(place: Place, base: Node, exponent: Node) -> None:
    is_layered = isinstance(base, tree.Parameter) or (
        isinstance(base, tree.Given) and base.name in (*FEATURES, INPUT)
    )
    if is_layered and re.fullmatch(r"\{?[01]\}?", exponent.place.text):
        raise place.error(
            "this may be a power or a layer's number. Put every layer's number in brackets, as in "
            f"W^{{({exponent.place.text.strip('{}')})}}, since W^2 is read as W times W."
        )


def _missing(token: Token) -> str:
    if token.kind == "√":
        return "for a root other than the square root, write a power, as in D^{1/3}."
    return "a matrix or a number is missing here."


def _unexpected(token: Token) -> str:
    if token.kind in CLOSING.values():
        return "this bracket was never opened."
    if token.kind in ("_", "mark"):
        return "only a name takes an accent, a prime or a subscript. To transpose, write ^T."
    return f"{quoted(token.place.text)} cannot stand here."
