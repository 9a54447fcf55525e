"""Cut a formula's text into tokens. LaTeX, Unicode and plain spellings of one thing end here.

Each letter is a token of its own, since only the names in use can tell AXW from ReLU. Fonts, sizes
and spacing leave no token. An accent follows its letter, and a raised or lowered character is a
^ or _ with braces.
"""

from __future__ import annotations

import re
import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcntrace.algebra.symbols import BAR, HAT, TILDE, on_the_line, spelled
from gcntrace.formula.messages import RUNS_ON, Place
from gcntrace.formula.vocabulary import find_function
from gcntrace.system import limits

MARKS = {HAT: "hat", TILDE: "tilde", BAR: "bar", "′": "prime", "^*": "star"}
CLOSING = {"(": ")", "[": "]", "{": "}"}

# Each kind of token, with its other spellings. The first is how LaTeX's is printed.
_SPELLINGS = {
    "@": r"· ⋅ × \cdot \times",
    "*": r"⊙ ∘ ∗ (*) \odot \circ \ast",
    "/": r"/ ÷ ⊘ \div \oslash",
    "-": "- − –",
    "=": r"= := ← ≈ \coloneqq \triangleq \equiv \approx \leftarrow \gets",
    "^": "^ **",
    "_": r"_ \_",
    "(": r"( \{ \lbrace",
    ")": r") \} \rbrace",
    "|": r"| ∣ \vert \lvert \rvert \mid",
    "‖": r"‖ ∥ || \| \Vert \lVert \rVert \parallel",
    "⊤": r"T ⊤ \top \intercal",
    "√": r"√ \sqrt",
    "∑": r"Σ ∑ \sum sum",
    "∈": r"∈ \in",
    "∀": r"∀ \forall",
    ",": ", where with and",
    "frac": r"\frac \dfrac \tfrac",
    "ones": "ones 𝟏 𝟙",
    "over": "over",
    **{sign: sign for sign in "+;[]"},
}
_KINDS = {text: kind for kind, texts in _SPELLINGS.items() for text in (kind, *texts.split())}
_ACCENTS = {"hat": HAT, "widehat": HAT, "tilde": TILDE, "widetilde": TILDE}
_ACCENTS |= {"bar": BAR, "overline": BAR}
_FONT = "math(?:bf|rm|it|cal|sf|tt|scr|bb|ds|frak|op|bin)|text(?:rm|bf|it|sf|sc|tt|normal)?"
_FONT += r"|boldsymbol|bm|pmb|operatorname\*?|mbox|bf|rm|cal|it|vec|boxed"
_AROUND = "equation|align|aligned|eqnarray|gather|gathered|split|multline|displaymath"
_LAYOUT = "left|right|middle|[bB]igg?[lrm]?|(?:text|display)style|(?:no)?limits|nonumber|notag"
_RAISED, _LOWERED = "⁰¹²³⁴-⁹⁺⁻ᐟᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴷᴸᴺ", "₀-₉₊₋ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"
_LEXEME = re.compile(
    rf"""
    (?P<newline> \n | \\\\ (?: \[ [0-9.]+ (?:pt|em|ex|mm) \] )? )
    | (?P<hyphen> (?i: (?<=leaky) [- ] (?=relu) | (?<=log) - (?=softmax) ) )
    | (?P<prime> ['’′] | \^ \s* (?: \\prime | \{{ \s* \\prime \s* \}} ) )
    | (?P<star> \^ (?: \* | \\ast | \\star | \{{ (?: \* | \\ast | \\star ) \}} ) )
    | (?P<tilde> (?<=[A-Za-z]) ~ )
    | (?P<hat> (?<=A) \^ (?= \^ | [ ]* (?: [HX=] | $ ) | [ ]P ) )  # as --format ascii prints Â
    | (?P<accent> [{HAT}{TILDE}{BAR}] )
    | (?P<space> [\s$&~] | \\ (?: [,;:\s\[\]()] | q?quad )
        | \\ (?: begin | end ) \{{ (?:{_AROUND}) \*? \}}
        | \\ (?: label | tag | hspace ) \{{ [^{{}}]* \}} )
    | (?P<ones> \\ (?: mathbf | boldsymbol | bm | mathbbm? | mathds | vec ) \s* \{{ \s* 1 \s* \}} )
    | (?P<layout> \\! | \\ (?:{_LAYOUT}) (?![A-Za-z]) )
    | (?P<font> \\ (?:{_FONT}) (?![A-Za-z]) ) [ ]*
    | (?P<number> (?<=frac) [0-9] | (?<=frac[0-9]) [0-9]
        | (?: [0-9]+ (?:\.[0-9]+)? | \.[0-9]+ ) (?: e [-+]? [0-9]{{1,3}} (?![0-9]) )? )
    | (?P<transpose> \.T | \^? ᵀ | (?<![\^{{-]) ⊤ )
    | (?P<vulgar> [½⅓¼] )
    | (?P<raised> ⁽ [{_RAISED}]+ ⁾ | [{_RAISED}]+ )
    | (?P<lowered> [{_LOWERED}]+ )
    | (?P<other> \\ (?: [A-Za-z]+ | [_|{{}}] ) | \*\* | \(\*\) | \|\| | :=
        | (?<![A-Za-z_]) (?: where | with | and | ones | over | Sigma ) (?![A-Za-z])
        | (?<![A-Za-z_]) sum (?=_) | . )
    """,
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # "letter", "mark", "number", "stray", "end", or a kind in _SPELLINGS or CLOSING
    text: str
    place: Place
    gap: str = ""  # before it: nothing, a space or a newline
    printed: str = ""


def tokens(text: str, flag: str = "--formula") -> list[Token]:
    r"""Return the tokens, and then one that marks the end.

    >>> [token.text for token in tokens(r"\tilde{\mathbf{D}}^{-1} Wᵀ")]
    ['D', 'tilde', '^', '{', '-', '1', '}', 'W', '^', '⊤', '']
    """
    fix = "Write one layer with H, and run it again with --repeat."
    limits.require(f"characters in {flag}", len(text), limits.FORMULA_LENGTH, fix)
    return _Lexer(text, flag).read()


class _Group(NamedTuple):
    """A pair of braces is open. It holds an argument, a font's text, or neither."""

    role: str
    place: Place
    first: int  # of the tokens in it


class _Lexer:
    def __init__(self, text: str, flag: str) -> None:
        self.text, self.place = text, Place(re.sub(r"\s", " ", text), 0, 0, flag)
        self.found: list[Token] = []
        self.groups: list[_Group] = []
        self.accents: list[str] = []  # that wait for their letter
        self.gap = self.last = ""
        self.denominator = -1  # where a fraction's second argument will start

    def read(self) -> list[Token]:
        for match in _LEXEME.finditer(self.text):
            self.place = self.place._replace(start=match.start(), end=match.end())
            self.add_lexeme(match.lastgroup or "", match[0])
            self.last = match.lastgroup or ""
        if self.groups:
            raise self.groups[-1].place.error("braces come in pairs. Add }.")
        if self.accents:
            raise self.place.error("an accent needs a letter, as in \\hat{A}.")
        end = Token("end", "", self.place._replace(start=self.place.end))
        return [*self.found, end]

    def add(self, kind: str, text: str, printed: str) -> None:
        self.found.append(Token(kind, text, self.place, self.gap, printed))
        self.gap = ""

    def add_lexeme(self, kind: str, text: str) -> None:
        match kind:
            case "newline":
                self.gap = "\n"
            case "space":
                self.gap = self.gap or " "
            case "hyphen":
                self.add("_", "_", "-")
            case "prime" | "star" | "tilde" | "hat" | "accent":
                usual = {"prime": "′", "star": "^*"}.get(kind, text)
                self.add("mark", MARKS.get(text, kind), usual)
            case "ones":
                self.add("ones", "1", " ones ")
            case "number":
                self.add_number(text)
            case "transpose":
                self.add("^", "^", text)
                self.add("⊤", "⊤", "")
            case "raised" | "lowered":
                sign = "^" if kind == "raised" else "_"
                self.add_spelled(f"{sign}{{{on_the_line(text).replace('ᐟ', '/')}}}", text)
            case "vulgar":
                self.add_spelled(f"({on_the_line(text).replace('⁄', '/')})", text)
            case "other":
                self.add_other(text)

    def add_number(self, text: str) -> None:
        before = self.found[-1] if self.found else None
        if before and before.kind in ("^", "_") and "\\" in self.text and text[1:2].isdigit():
            raise before.place.to(self.place).error(
                f"in LaTeX, {before.text} takes only one digit. Write {before.text}{{{text}}}."
            )
        is_argument = self.text[: self.place.start - 1].endswith("frac")
        runs_on = not self.gap or re.fullmatch("[0-9]{3}", text)  # as in 1 000
        if before and before.kind == "number" and runs_on and not is_argument:
            raise before.place.to(self.place).error(RUNS_ON)
        self.add("number", text, text)

    def add_spelled(self, plain: str, printed: str) -> None:
        """Add the tokens of a plain spelling, for what is printed in one piece."""
        for k, token in enumerate(tokens(plain)[:-1]):
            self.add(token.kind, token.text, "" if k else printed)

    def add_other(self, text: str) -> None:
        if text == "{":
            self.open()
        elif text == "}":
            self.close()
        elif kind := _KINDS.get(text) if text not in ("T", "Σ") else None:
            is_usual = text[0] == "\\" or kind == "∑"
            self.add(kind, kind, _SPELLINGS[kind].split()[0] if is_usual else text)
        elif text[0] == "\\" and text[1:] in _ACCENTS:
            self.accents.append(_ACCENTS[text[1:]])
        elif letters := _letters(text):
            for letter in letters:
                self.add("mark" if letter in MARKS else "letter", MARKS.get(letter, letter), letter)
            while self.accents:
                self.add("mark", MARKS[self.accents[-1]], self.accents.pop())
        else:
            self.add("stray", text, text)

    def open(self) -> None:
        kinds = [token.kind for token in self.found[-2:]]
        is_denominator = self.denominator == len(self.found) or kinds == ["frac", "number"]
        if kinds[-1:] in (["^"], ["_"], ["√"], ["frac"]) or is_denominator:
            self.groups.append(_Group(kinds[-1], self.place, len(self.found)))
            self.add("{", "{", "{")
        else:
            role = "accent" if self.accents else "font" if self.last == "font" else "plain"
            self.groups.append(_Group(role, self.place, len(self.found)))

    def close(self) -> None:
        if not self.groups:
            raise self.place.error("braces come in pairs. This one was never opened.")
        group = self.groups.pop()
        if group.role not in ("accent", "font", "plain"):
            self.add("}", "}", "}")
            if group.role == "^":
                self.part_transpose(group.first)
            if group.role == "frac":
                self.denominator = len(self.found)
        elif group.role != "font" and self.would_group(group):
            problem = "braces do not show in print, so they do not group. To group, use ( )."
            if group.role == "accent":
                problem = "an accent goes on one letter, as in \\hat{A} X."
            raise group.place.to(self.place).error(problem)

    def part_transpose(self, first: int) -> None:
        """Make the T of ^{(l)T} and of ^{-T} a script of its own."""
        script = "".join(token.text for token in self.found[first:])
        if found := re.fullmatch(r"\{(\(.+\)|-)\^?\{?[T⊤]\}?\}", script):
            del self.found[first - 1 :]
            plain = f"^{{{'-1' if found[1] == '-' else found[1]}}}^T"
            self.add_spelled(plain, plain)

    def would_group(self, group: _Group) -> bool:
        """Return whether these braces would change the meaning if they were brackets."""
        inside, after = self.found[group.first :], self.text[self.place.end :]
        kinds = [inside[k].kind for k in outermost(inside)]
        letters = len(re.findall("(?<![_^] )letter", " ".join(kinds)))
        if group.role == "accent":
            return letters > 1
        if kinds[1:] and kinds[0] == kinds[-1] in ("|", "‖"):
            return False
        if re.match(r"\s*\^", after) and letters > 1 and kinds[-1] not in (")", "]"):
            return True
        opens = not group.first or self.found[group.first - 1].kind in ("=", ",", ";", *CLOSING)
        closes = re.match(r"\s*($|[)\]}$,;=.]|\\right)", after)
        return not {"+", "-"}.isdisjoint(kinds[1:]) and not (opens and closes)


def _letters(text: str) -> str:
    """Return the Latin or Greek letters and accents that a character or a command prints."""
    if text[0] == "\\" or text == "Sigma":
        name = text.lstrip("\\").removeprefix("var")
        greek = {spelled(x): x for x in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"} | {"ell": "l"}
        return greek.get(name) or (name if find_function(name) else "")
    plain = unicodedata.normalize("NFKD", text)  # which also ends fonts, as in 𝐀 and ℓ
    return plain if re.fullmatch(f"[A-Za-zΑ-Ωα-ω][{HAT}{TILDE}{BAR}]*", plain) else ""


def outermost(found: Sequence[Token], start: int = 0) -> Iterator[int]:
    """Yield the positions outside all brackets that open from `start` on, and of those brackets."""
    depth = 0
    for position in range(start, len(found)):
        kind = found[position].kind
        if kind in CLOSING.values():
            depth -= 1
        if depth <= 0:
            yield position
        if kind in CLOSING:
            depth += 1


def end_of_argument(found: Sequence[Token], start: int) -> int:
    """Return the position after one token, or after the brackets that it opens."""
    if found[start].kind not in CLOSING:
        return min(start + 1, len(found) - 1)
    return next((k + 1 for k in outermost(found, start) if k > start), len(found) - 1)


def printed(found: Sequence[Token]) -> str:
    r"""Return the tokens on one line, as a paper prints them. It can be read again.

    >>> printed(tokens(r"\sigma\left(\frac{1}{1+K} \mathbf{D}^{-\frac{1}{2}} X W_{0}\right)"))
    'σ((1/(1+K)) D^{-1/2} X W_{0})'
    """
    ahead, line = deque(found), ""

    def argument() -> str:
        inside = [ahead.popleft() for _ in range(end_of_argument(ahead, 0))]
        text = printed(inside[1:-1] if len(inside) > 1 else inside)
        return text if re.fullmatch(r"[0-9.]+|\w", text) else f"({text})"

    ahead.append(Token("end", "", Place("", 0, 0)))
    while (token := ahead.popleft()).kind != "end":
        text = token.printed
        if token.kind == "frac":
            text = f"{argument()}/{argument()}"
            is_exponent = line.endswith(("{", "{-")) and ahead[0].kind == "}"
            text = text if is_exponent else f"({text})"
        elif token.kind == "√" and ahead[0].kind == "{":
            text += argument()
        line += " " * bool(token.gap) + text
    return unicodedata.normalize("NFC", " ".join(line.split()))
