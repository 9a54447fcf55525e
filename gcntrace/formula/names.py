"""Read a name: letters with their accents, and what stands above and below them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from gcntrace.algebra.steps import superscript
from gcntrace.algebra.symbols import spelled
from gcntrace.formula.tokens import MARKS, Token, end_of_argument

_COUNT = re.compile(r"([A-Za-z]+)([-+][0-9]+)?")


class Count(NamedTuple):
    """This script counts layers, steps or terms, as the l+1 of H⁽ˡ⁺¹⁾ does."""

    letter: str
    offset: int


Script: TypeAlias = Count | int | str


class Name(NamedTuple):
    base: str  # such as D_hat or alpha
    scripts: tuple[Script, ...] = ()  # any raised one comes first
    raised: str = ""  # how: "index" in brackets, "power" without, or "factor" as in H(l)
    end: int = 0  # the position of the token after it

    @property
    def text(self) -> str:
        """Return its one plain spelling, which leaves out what counts.

        >>> Name("W", (0, "self")).text, Name("W", (Count("l", 0), 1)).text
        ('W0_self', 'W1')
        """
        parts = [str(x) for x in self.scripts if not isinstance(x, Count)]
        if parts and parts[0][0].isdigit():
            return self.base + "_".join(parts)
        return "_".join([self.base, *parts])

    @property
    def counter(self) -> Count | None:
        return next((x for x in self.scripts if isinstance(x, Count)), None)

    def with_script(self, position: int, script: Script) -> Name:
        scripts = (script if k == position else x for k, x in enumerate(self.scripts))
        return self._replace(scripts=tuple(scripts))

    def with_theta_as_w(self) -> Name:
        return self._replace(base=re.sub("^Theta", "W", self.base))

    def without(self, position: int) -> Name:
        return self._replace(scripts=self.scripts[:position] + self.scripts[position + 1 :])


def readings(found: Sequence[Token], start: int, counters: Collection[str]) -> Iterator[Name]:
    """Yield each name that starts here, from the shortest to the longest."""
    base, above, raised = "", "", ""
    below: list[str] = []
    at, is_open = start, True  # whether a letter that follows directly still belongs to it
    while True:
        token, after = found[at], at + 1
        runs_on = is_open and (at == start or not token.gap)
        if runs_on and (
            token.kind == "letter" or (token.kind == "number" and token.text.isdigit())
        ):
            if below:
                below[-1] += spelling([token])
            elif token.kind == "number":
                below.append(token.text)
            else:
                base += spelling([token])
        elif token.kind == "mark":
            base += spelling([token])
        elif token.kind == "_" and (script := _script(found, at + 1)):
            after = end_of_argument(found, at + 1)
            below += script.split(",")
            is_open = found[at + 1].kind != "{"
        elif not raised and (raised := _how_raised(found, at)):
            first = at + (raised != "factor")
            above, after = _script(found, first), end_of_argument(found, first)
            is_open = False
        else:
            return
        at = after
        accents = "".join(f"_{x}" for x in below if x in MARKS.values())
        scripts = [x for x in (above, *below) if x and x not in MARKS.values()]
        yield Name(base + accents, tuple(_classify(x, counters) for x in scripts), raised, at)


def spelling(found: Sequence[Token]) -> str:
    """Return the tokens as one text, in which Ã + I is A_tilde+I."""
    return "".join(f"_{x.text}" if x.kind == "mark" else _spelled(x) for x in found)


def _spelled(token: Token) -> str:
    return spelled(token.text) if token.kind == "letter" else token.text


def symbol_of(name: Name, typed: Sequence[Token]) -> str:
    """Return a name as it would be printed: D_hat is D̂, and H1 is H⁽¹⁾."""
    is_layered = name.base in ("H", "Z") or name.raised == "index"
    if is_layered and len(name.scripts) == 1 and isinstance(index := name.scripts[0], int):
        return symbol_of(Name(name.base), typed) + superscript(index)
    letter, *accents = name.base.split("_")
    if not set(accents) <= set(MARKS.values()) - {"star"}:
        return name.text
    if typed and spelling(typed[:1]) == letter:
        letter = typed[0].text  # which may be Greek
    marks = "".join(mark for word in accents for mark in MARKS if MARKS[mark] == word)
    return unicodedata.normalize("NFC", letter + marks) + name.text.removeprefix(name.base)


def _script(found: Sequence[Token], start: int) -> str:
    """Return the text of the script that starts here, unless it holds more than a name may."""
    text = spelling(found[start : end_of_argument(found, start)]).strip("{}()[]")
    return text if re.fullmatch(r"\w+(,\w+)*([-+][0-9]+)?", text, re.ASCII) else ""


def _how_raised(found: Sequence[Token], at: int) -> str:
    token = found[at]
    if token.kind == "(" and not token.gap:  # as --format ascii prints H⁽ˡ⁾
        return "factor" if re.fullmatch("[0-9]+|[lkt]([-+][0-9])?", _script(found, at)) else ""
    if token.kind != "^" or not (script := _script(found, at + 1)):
        return ""
    if {x.kind for x in found[at + 1 : at + 3]} & {"(", "["} and found[at + 1].kind in "{(":
        return "index"
    return "" if script == "T" else "power"


def _classify(script: str, counters: Collection[str]) -> Script:
    if script.isdigit():
        return int(script)
    count = _COUNT.fullmatch(script)
    return Count(count[1], int(count[2] or 0)) if count and count[1] in counters else script


def find_counters(found: Sequence[Token]) -> set[str]:
    """Return the letters that count: those in a script such as ⁽ˡ⁾ or t+1, and each sum's index."""
    counters = set()
    for at, token in enumerate(found[:-1]):
        how = _how_raised(found, at)
        if token.kind in ("^", "_") or how:
            first = at + (how != "factor")
            count = _COUNT.fullmatch(_script(found, first))
            script = found[first : end_of_argument(found, first)]
            is_letter = sum(x.kind == "letter" for x in script) == 1
            if count and is_letter and (count[2] or how in ("index", "factor")):
                counters.add(count[1])
        if token.text in ("∑", "Σ"):
            letters = (found[k + 1 : k + 3] for k in range(at, len(found)) if found[k].kind == "_")
            index = next((x for pair in letters for x in pair if x.kind == "letter"), None)
            counters |= {spelled(index.text)} if index else set()
    return counters
