"""Parse tokens into a tree, by a method for each rule. Arithmetic on numbers is done at once.

formula = (word "=" sum ";")* (word "=")? sum
sum     = product (("+" | "-") product)*
product = factor (("@" | "*" | "/")? factor | "@"? ones)*
factor  = "-" factor | atom power*
atom    = number | fraction | name | function "(" sum ("," sum)* ")" | "(" sum ")"
"""

from __future__ import annotations

import math
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile

from gcntrace.errors import quoted
from gcntrace.formula import messages, tree
from gcntrace.formula.messages import Place
from gcntrace.formula.tokens import Token, tokens
from gcntrace.formula.tree import Link, Node, Number
from gcntrace.formula.vocabulary import (
    DERIVED,
    FEATURES,
    FUNCTIONS,
    GRAPH,
    INPUT,
    PARAMETER,
    find_function,
    find_replaced_source,
)
from gcntrace.system import limits

_CLOSING = {"(": ")", "[": "]"}
_STARTS_A_FACTOR = ("word", "name", "function", "number", "fraction", "ones", *_CLOSING)
_ROOTS = Fraction(1, 2), Fraction(-1, 2)
_OTHER_ACTIVATION = re.compile("[CGLPS](?i:r?elu)")  # LReLU is not L times ReLU
_MOST_BITS = 1000  # of a number's numerator or denominator: float64 ends at 1024


@lru_cache(maxsize=16)
def parse(text: str) -> tree.Tree:
    return _Parser(text).formula()


class _Parser:
    def __init__(self, text: str) -> None:
        self.ahead = deque(tokens(text))
        self.defined: dict[str, Node] = {}
        self.given: dict[str, Place] = {}
        self.replaced: set[str] = set()  # the defined names that no longer mean what they did
        self.spellings: dict[str, Token] = {}  # of each name, where it was defined or first used
        self.transposed: set[str] = set()
        self.functions: set[str] = set()
        self.depth = 0

    def formula(self) -> tree.Tree:
        definitions = []
        while True:
            label = self.label()
            restates = label and self.restates(label.text)
            node = self.sum()
            has_semicolon = self.take(";")
            if self.ahead[0].kind == "end":
                break
            if not has_semicolon:
                raise self.ahead[0].place.error(_unexpected(self.ahead[0]))
            if not label:
                raise node.place.error("a step before the last needs a name, as in P = D^-1 A;")
            self.defined[label.text], self.spellings[label.text] = node, label
            if not restates and not (label.text == "H0" and INPUT in self.given):  # H came first
                self.replaced.add(label.text)
            if not isinstance(node, Number):
                definitions.append(tree.Definition(label.place, label.text, node))
        if isinstance(node, Number):
            raise node.place.error("this is only a number. A formula gives a matrix, such as A X.")
        _require_one_numbering(self.given)
        before = label and self.spellings.get(label.text)
        if label and before and "+1" in label.variant and "-1" in before.variant:
            raise before.place.error(f"this is two layers before {label.place.text}, not one.")
        return tree.Tree(
            tuple(definitions),
            node,
            self.given,
            frozenset(self.transposed),
            frozenset(self.functions),
        )

    def label(self) -> Token | None:
        if self.ahead[0].kind != "word" or self.ahead[1].kind != "=":
            return None
        label, _ = self.ahead.popleft(), self.ahead.popleft()
        if find_function(label.text):
            raise label.place.error("this is a function. Give the step another name.")
        return label

    def restates(self, name: str) -> bool:
        """Return whether the step ahead only says what the name means anyway, as Ã = A + I does."""
        step = [x.text for x in takewhile(lambda x: x.kind not in (";", "end"), self.ahead)]
        return any(step == [x.text for x in tokens(usual)[:-1]] for usual in DERIVED.get(name, ()))

    def sum(self) -> Node:
        links = [Link("+", self.product())]
        while sign := self.take("+", "-"):
            links.append(Link(sign.kind, self.product()))
        if len(links) == 1:
            return links[0].node
        place = links[0].node.place.to(links[-1].node.place)
        numbers = [x.value if sign == "+" else -x.value for sign, x in links if type(x) is Number]
        if len(numbers) == len(links):
            return _number(place, sum(numbers), links)
        return tree.Sum(place, tuple(links))

    def product(self) -> Node:
        links = [Link("@", self.factor())]
        while (sign := self.take("@", "*", "/")) or self.ahead[0].kind in _STARTS_A_FACTOR:
            if sign and sign.kind == "/":
                links.append(Link("@", _reciprocal(self.factor())))
            elif (not sign or sign.kind == "@") and (ones := self.ones(links)):
                left = _product(links)
                links = [Link("@", tree.Call(left.place.to(ones.place), "rowsum", (left,)))]
            else:
                links.append(Link(sign.kind if sign else "@", self.factor()))
        return _product(links)

    def ones(self, left: list[Link]) -> Token | None:
        """Take a 1 that follows a matrix, which is a column of ones unless it starts 1/2."""
        if self.ahead[0].text != "1" or all(isinstance(x.node, Number) for x in left):
            return None
        one, following = self.ahead[0], self.ahead[1]
        if following.kind == "power" or one.place.formula.startswith("1/", one.place.start):
            return None
        return self.take("number", "ones")

    def factor(self) -> Node:
        outside = self.depth
        self.descend(self.ahead[0])
        if minus := self.take("-"):
            node = _product(
                [Link("@", Number(minus.place, Fraction(-1))), Link("@", self.factor())]
            )
        else:
            node, before = self.atom(), "T"
            while power := self.take("power"):
                self.descend(power)
                if "T" not in (before, power.text):
                    raise power.place.error("a power of a power needs brackets, as in (A^2)^3.")
                node, before = self.apply_power(node, power), power.text
        self.depth = outside
        return node

    def apply_power(self, base: Node, power: Token) -> Node:
        place = base.place.to(power.place)
        if power.text != "T":
            return _power(place, base, power)
        if not isinstance(base, Number):
            return tree.Transposed(place, base, isinstance(self.defined.get(power.variant), Number))
        if base.is_ones or base.place.text == "1":
            raise place.error(messages.ONES)
        return base

    def atom(self) -> Node:
        if word := self.take("word"):
            self.ahead.extendleft(reversed(self.split(word)))
        token = self.ahead.popleft()
        if token.kind == "number":
            return _number(token.place, Fraction(token.text))
        if token.kind == "ones":
            return Number(token.place, Fraction(1), is_ones=True)
        if token.kind == "fraction":
            top, bottom = (_number(token.place, int(x)) for x in token.text.split("/"))
            return _number(token.place, top.value * _reciprocal(bottom).value)
        if token.kind == "name":
            return self.name(token)
        if token.kind == "function":
            return self.call(token)
        if token.kind in _CLOSING:
            inside = self.sum()
            return replace(inside, place=token.place.to(self.close(token)))
        raise token.place.error("a matrix or a number is missing here.")

    def name(self, token: Token) -> Node:
        self.require_one_meaning(token)
        if token.text in self.defined:
            node = self.defined[token.text]
            if isinstance(node, Number):
                return replace(node, place=token.place)
            return tree.Name(token.place, token.text)
        if source := find_replaced_source(token.text, self.replaced):
            raise token.place.error(messages.out_of_date(token.text, source))
        is_transposed = (self.ahead[0].kind, self.ahead[0].text) == ("power", "T")
        if is_transposed and PARAMETER.fullmatch(token.text) and token.text not in self.given:
            self.transposed.add(token.text)
        self.given.setdefault(token.text, token.place)
        if PARAMETER.fullmatch(token.text):
            return tree.Parameter(token.place, token.text)
        return tree.Name(token.place, token.text)

    def require_one_meaning(self, name: Token) -> None:
        """Refuse a name whose marks say more than is read: H^(l) and H^(l-1) are both H here."""
        first = self.spellings.setdefault(name.text, name)
        if first.variant != name.variant:
            raise name.place.error(messages.two_spellings(name.text, first.place, name.place))
        if self.defined.keys() & re.findall("[lk]", name.variant):
            raise name.place.error("this letter counts the layers, but is also defined. Rename it.")
        index = re.match(r"[(\[][0-9]+[)\]]", name.place.formula[name.place.end :])
        if index and not isinstance(self.defined.get(name.text), Number):
            raise name.place.error(
                f"this takes no index such as {index[0]}. To multiply, put the number first."
            )

    def call(self, function: Token) -> Node:
        opening = self.take("(")
        if not opening:
            raise function.place.error(f"a function needs brackets, as in {function.text}(A X).")
        self.functions.add(function.text)
        arguments = [self.sum()]
        while comma := self.take(","):
            if function.text != "concat":
                raise comma.place.error(f"{function.text} takes one matrix.")
            arguments.append(self.sum())
        for argument in arguments:
            if isinstance(argument, Number):
                raise argument.place.error(f"{function.text} takes a matrix, not a number.")
        return tree.Call(function.place.to(self.close(opening)), function.text, tuple(arguments))

    def split(self, word: Token) -> list[Token]:
        """Split AXW into A, X and W. The longest name wins, and a function can only come last."""
        names = [*self.defined, *GRAPH, *FEATURES, INPUT]
        pieces: list[Token] = []
        rest = word.text
        while rest:
            if function := find_function(rest):
                return [*pieces, Token("function", function, word.place)]
            starts = [name for name in names if rest.startswith(name)]
            if parameter := PARAMETER.match(rest):
                starts.append(parameter[0])
            if not starts or (rest not in names and _OTHER_ACTIVATION.fullmatch(rest)):
                known = FUNCTIONS if self.is_called(word) else [*names, "W", "V", "b", *FUNCTIONS]
                raise word.place.error(messages.unknown_name(word.text, known))
            name = max(starts, key=len)
            rest = rest.removeprefix(name)
            pieces.append(Token("name", name, word.place, "" if rest else word.variant))
        return pieces

    def is_called(self, word: Token) -> bool:
        return self.ahead[0].kind == "(" and self.ahead[0].place.start == word.place.end

    def take(self, *kinds: str) -> Token | None:
        return self.ahead.popleft() if self.ahead[0].kind in kinds else None

    def close(self, opening: Token) -> Place:
        if closing := self.take(_CLOSING[opening.kind]):
            return closing.place
        if self.ahead[0].kind == ",":
            raise self.ahead[0].place.error(_unexpected(self.ahead[0]))
        raise opening.place.error(f"this bracket is never closed. Add {_CLOSING[opening.kind]}.")

    def descend(self, token: Token) -> None:
        self.depth += 1
        if self.depth > limits.FORMULA_DEPTH:
            raise token.place.error(
                f"the nesting is past the limit of {limits.FORMULA_DEPTH} deep. Name a part first, "
                "as in P = D^-1 A; P X."
            )


def _unexpected(token: Token) -> str:
    if token.kind in _CLOSING.values():
        return "this bracket was never opened."
    if token.kind == ",":
        return "a comma belongs only in concat(H, A H). Steps end in a semicolon."
    return f"{quoted(token.text)} follows one name that starts a step, as in P = D^-1 A; P X."


def _number(place: Place, value: Fraction | int, parts: Sequence[Link] = ()) -> Number:
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > _MOST_BITS:
        raise place.error("this number has too many digits. Keep it between 1e-300 and 1e300.")
    return Number(place, Fraction(value), any(_is_ones(x.node) for x in parts))


def _is_ones(node: Node) -> bool:
    return isinstance(node, Number) and node.is_ones


def _product(links: list[Link]) -> Node:
    if len(links) == 1:
        return links[0].node
    place = links[0].node.place.to(links[-1].node.place)
    numbers = [node.value for _, node in links if isinstance(node, Number)]
    if len(numbers) == len(links):
        return _number(place, math.prod(numbers), links)
    if any(_is_ones(link.node) for link in links):
        raise place.error(messages.ONES)
    matrices = [link for link in links if not isinstance(link.node, Number)]
    matrices[0] = Link("@", matrices[0].node)
    if numbers:  # it is all one where they stand, so 1/2 A and A/2 are the same
        matrices.insert(0, Link("@", _number(place, math.prod(numbers))))
    return tree.Product(place, tuple(matrices))


def _reciprocal(node: Node) -> Number:
    if not isinstance(node, Number):
        raise node.place.error("only a number can divide. To divide rows by degrees, write D^-1 A.")
    if not node.value:
        raise node.place.error("this divides by 0.")
    return Number(node.place, 1 / node.value)


def _power(place: Place, base: Node, power: Token) -> Node:
    exponent = _exponent(power)
    name = base.name if isinstance(base, tree.Name | tree.Parameter) else ""
    is_index = exponent == 1 or re.fullmatch(r"\^\([0-9]+\)", power.place.text)
    if is_index and (name in (*FEATURES, INPUT) or isinstance(base, tree.Parameter)):
        raise place.error(
            "this may be a power or a layer's number. Write W^2 for a power, and W2 for a layer."
        )
    if name in ("D", "D_tilde") and re.match(r"\^[3579]/2\b", place.formula[power.place.start :]):
        raise place.error("the /2 may belong to this power, as in D^1/2. To halve, put 1/2 first.")
    if not isinstance(base, Number):
        return tree.Power(place, base, exponent)
    if exponent in _ROOTS:
        if base.value < 0:
            raise place.error("a negative number has no root.")
        raise place.error("a root is taken only of a diagonal matrix. Type this one as a decimal.")
    if exponent < 0:
        return _reciprocal(replace(base, place=place))
    return _number(place, base.value ** int(exponent))


def _exponent(power: Token) -> Fraction:
    _, is_fraction, denominator = power.text.partition("/")
    if not is_fraction or denominator == "2":
        exponent = Fraction(power.text)
        if exponent in (-1, *_ROOTS) or exponent in range(1, limits.FORMULA_POWER + 1):
            return exponent
    raise power.place.error(
        f"a power is a whole number from 1 to {limits.FORMULA_POWER}, or -1, -1/2 or 1/2."
    )


def _require_one_numbering(given: dict[str, Place]) -> None:
    parameters = list(filter(PARAMETER.fullmatch, given))
    plain = [name for name in parameters if len(name) == 1]
    if 0 < len(plain) < len(parameters):
        raise given[plain[0]].error("other weights here have numbers. Number all of them, or none.")
