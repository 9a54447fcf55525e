"""A whole model in a few lines of maths, written from the steps that compute it.

A step that is used once is written in its place. One that is used again, or that is part of a
recurrence, keeps its symbol and is defined after a comma. What differs only by a number is said
once.
"""

from __future__ import annotations

import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import reduce
from typing import NamedTuple

from gcntrace.algebra.axes import LEARNED, Role
from gcntrace.algebra.operations.arithmetic import Concat, Product, Sum, Transpose
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.steps import Step, downstream, named_operands, subscript, superscript, walk

_MOST_LINES = 6


class Layout(NamedTuple):
    """Where a model's headline departs from one line for each layer. Keys may be patterns."""

    lines: tuple[str, ...] = ()  # the keys of the steps that get a line, in place of the layers
    defined: tuple[str, ...] = ()  # of those that are always defined after a comma
    written_out: tuple[str, ...] = ()  # of the graph's matrices that are written in place
    is_general: bool = False  # whether it is for any depth and activation, even if one step runs
    is_repeated: bool = False  # whether every layer has the same options


def headline(output: Step, layout: Layout) -> list[str]:
    """Return the lines of the formula that ends in this step."""
    order = [step for step in walk([output]) if step.key]
    symbols = {x for x in _symbols(output) if not _matches(x, layout.written_out)}
    if layout.lines:
        results = [step for step in order if _matches(step, layout.lines)]
    else:
        by_layer = {step.layer: step for step in order if step not in symbols}
        results = [step for layer, step in by_layer.items() if layer is not None]
    defined = {step for step in order if _matches(step, layout.defined)}
    reused = _reused(walk([output], known=symbols))
    defined |= {step for step in reused if not _matches(step, layout.written_out)}
    kept = symbols | defined | set(results)

    lines = []
    earlier = symbols - defined
    for result in results:
        own = [x for x in walk([result], known=earlier) if x in defined or x is result]
        earlier |= {result}
        equations = [_equation(step, kept, layout) for step in own]
        lines.append(", ".join(reversed(_recurrences(equations, even_one=layout.is_general))))
    return _recurrences(lines) if layout.lines else _for_any_layer(lines, results, layout)


def _matches(step: Step, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(step.key, pattern) for pattern in patterns)


def _symbols(output: Step) -> set[Step]:
    """Return the steps that the headline takes as known: inputs, and the graph's matrices."""
    order = walk([output])
    computed = downstream(order, lambda step: step.role in (Role.FEATURES, *LEARNED))
    known = Role.FEATURES, Role.DESCRIPTOR, Role.MIXER, Role.STORED
    return {x for x in order if x.key and (x.is_given or x.role in known or x not in computed)}


def _reused(steps: Sequence[Step]) -> set[Step]:
    """Return the named steps that would be long or repeated if they were written in place."""
    uses = Counter(operand for step in steps for operand in set(step.operands))
    found = {step for step in steps if step.key and uses[step] > 1}
    for step in steps:
        if step.role is Role.MIXED and not isinstance(step.operation, Product):
            before = [x for x in named_operands(step) if _letters(x) == _letters(step)]
            if before:
                found |= {step, *before}
    return found.intersection(steps)


def _letters(step: Step) -> str:
    return step.key.rstrip("0123456789")


def _equation(step: Step, kept: Container[Step], layout: Layout) -> str:
    if layout.is_general and step.role is Role.HIDDEN and len(step.operands) == 1:
        return f"{step.symbol} = σ({_text(_operand(step.operands[0], kept))})"
    return f"{step.symbol} = {_text(_written_out(step, kept))}"


def _operand(step: Step, kept: Container[Step]) -> Step:
    return step if step in kept else _written_out(step, kept)


def _written_out(step: Step, kept: Container[Step]) -> Step:
    """Return the step without its name, and without any name behind it that is not kept."""
    operation, bare = step.operation, step.unnamed()
    if isinstance(operation, Transpose):
        return _operand(step.operands[0], kept).T
    if isinstance(operation, Combination):
        h, *_, last = step.operands
        return _shown_as(step, f"Σ {h.symbol}ₖ {re.sub(_STEP.pattern, '⁽ᵏ⁾', last.symbol)}")
    if isinstance(operation, Product) and step.operands[0] in kept:
        (M, H), power = step.operands, 1
        while H not in kept and isinstance(H.operation, Product) and H.operands[0] is M:
            H, power = H.operands[1], power + 1
        return (_shown_as(M, f"{M.symbol}^{power}") if power > 1 else M) @ _operand(H, kept)
    if _adds(step):
        terms = list(step.operands)
        while _adds(terms[0]) and terms[0] not in kept:
            terms[:1] = terms[0].operands
        texts = _said_once([_text(_operand(x, kept)) for x in terms], _TERM, prefix="Σ ")
        return reduce(operator.add, (_shown_as(step, text) for text in texts))
    operands = [_operand(x, kept) for x in step.operands]
    if isinstance(operation, Concat):
        operands = [_shown_as(step, text) for text in _said_once([*map(_text, operands)], _HEAD)]
    return replace(bare, operands=tuple(operands))


def _adds(step: Step) -> bool:
    return isinstance(step.operation, Sum) and step.operation.sign > 0


def _shown_as(step: Step, text: str) -> Step:
    return replace(step, key="", symbol=text)


def _text(step: Step) -> str:
    return step.symbol or step.named("y").formula.removeprefix("y = ")


class _Index(NamedTuple):
    """A way of numbering symbols, and the marks for any number, the one before, and so on."""

    pattern: str
    mark: Callable[[int], str]
    general: tuple[str, ...]

    def number(self, mark: str) -> int:
        return int(unicodedata.normalize("NFKC", mark).strip("()"))

    def renumbered(self, text: str, number: int, marks: Sequence[str]) -> str:
        """Return the text with these marks for `number` and those just before it."""

        def change(found: re.Match[str]) -> str:
            back = number - self.number(found[0])
            is_start = back == number != 1  # as P⁽⁰⁾ is, in every step of PageRank
            return marks[back] if 0 <= back < len(marks) and not is_start else found[0]

        return re.sub(self.pattern, change, text)


_STEP = _Index("⁽[⁰¹²³⁴-⁹]+⁾", superscript, ("⁽ᵏ⁾", "⁽ᵏ⁻¹⁾", "⁽ᵏ⁻²⁾"))
_TERM = _Index("[₀-₉]+", subscript, ("ⱼ", "ⱼ₋₁", "ⱼ₋₂"))
_HEAD = _Index("[₀-₉]+", subscript, ("ₕ",))


def _recurrences(equations: Sequence[str], *, even_one: bool = False) -> list[str]:
    by_term = _said_once(equations, _TERM)
    return _said_once(by_term, _STEP, even_one=even_one)


def _said_once(
    texts: Sequence[str], index: _Index, *, prefix: str = "", even_one: bool = False
) -> list[str]:
    """Return the texts with each run that counts upwards as one general text.

    >>> _said_once(["H W₀", "T₁ W₁", "T₂ W₂", "b"], _TERM, prefix="Σ ")
    ['H W₀', 'Σ Tⱼ Wⱼ', 'b']
    """
    pending, found = list(texts), []
    while pending:
        text = pending.pop()
        mark = re.search(index.pattern, text.partition(" = ")[0])
        if mark and not text.startswith("H⁽"):  # layers are numbered by _for_any_layer
            number, count = index.number(mark[0]), 1
            while pending:
                marks = [index.mark(number - count - back) for back in range(len(index.general))]
                if pending[-1] != index.renumbered(text, number, marks):
                    break
                pending.pop()
                count += 1
            if count > 1 or even_one:
                text = prefix + index.renumbered(text, number, index.general)
        found.append(text)
    return found[::-1]


def _for_any_layer(lines: list[str], results: Sequence[Step], layout: Layout) -> list[str]:
    """Return one line if the layers are all alike, and else the first few."""
    general = {
        line.replace(superscript(k + 1), "⁽ˡ⁺¹⁾").replace(superscript(k), "⁽ˡ⁾")
        for k, line in enumerate(lines)
    }
    is_layered = all(step.role is Role.HIDDEN for step in results)
    if len(general) == 1 and is_layered and (layout.is_general or layout.is_repeated):
        return list(general)
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], "…"]
