"""Migrate formulas in saved models of format 2, whose text was read more loosely than it is now."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from itertools import pairwise
from typing import Any

from gcntrace.algebra.symbols import BAR, HAT, TILDE, on_the_line, spelled
from gcntrace.errors import GcntraceError
from gcntrace.formula.messages import Place
from gcntrace.formula.reading import parse
from gcntrace.formula.tree import Definition
from gcntrace.formula.vocabulary import DERIVED, FEATURES, GRAPH, INPUT, find_function, sources_of

_ACCENTS = {"hat": HAT, "widehat": HAT, "tilde": TILDE, "widetilde": TILDE, "bar": BAR}
_COMMANDS = {"cdot": "·", "odot": "⊙", "top": "T", "left": "", "right": "", "big": "", "Big": ""}
_COMMANDS |= {"sigma": "σ", "Theta": "Θ", "alpha": "α", "beta": "β", "epsilon": "ε", "tanh": "tanh"}
_FONT = r"\\(?:math(?:bf|rm|it)|boldsymbol|bm|text(?:rm)?|operatorname)\s*\{([^{}]*)\}"
_MARKS = {HAT: "_hat", "^": "_hat", TILDE: "_tilde", "~": "_tilde", BAR: "_bar", "'": "_prime"}
_NOW_TAKEN = re.compile("ones|over|where|with|and|sum_.*|[HX]_0|X0")  # free names in format 2
_LAYER = r"(?: [0-9]+ | [lk] (?: [-+]1 )? )"
_LAYER_MARK = rf"""
    ⁽ (?: [⁰¹²³⁴-⁹]+ | [ˡᵏ] (?: [⁺⁻]¹ )? ) ⁾
    | (?<=[HWVbZΘ]) (?: \^\{{\( {_LAYER} \)\}} | \^?\( {_LAYER} \) )
"""
_EXPONENT = r"(?: T | -? [ ]* (?: 1/[0-9]+ | [0-9]+ (?:\.[0-9]+)? ) )"
_TOKEN = rf"""
    (?P<word> (?i: leaky-relu | log-softmax ) | [A-Za-zΑ-Ωα-ω] (?: [A-Za-zΑ-Ωα-ω0-9₀-₉_~'′]
        | [{HAT}{TILDE}{BAR}] | {_LAYER_MARK} | (?<=A) \^ (?= [ ]* (?: [HX=] | $ ) ) )* )
    | (?P<number> (?: [0-9]+ (?:\.[0-9]+)? | \.[0-9]+ ) (?: e [-+]? [0-9]{{1,3}} (?![0-9]) )? )
    | (?P<power> \.T | ᵀ | ⁻?[⁰¹²³⁴-⁹]+ | \^ᵀ
        | (?: \^ | \*\* ) [ ]* (?: {_EXPONENT} | \( {_EXPONENT} \) | \{{ {_EXPONENT} \}} ) )
    | [^ ]
"""


def from_format_2(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a formula layer's settings, with a text that gives the numbers that it gave then.

    A text that still means the same is kept as it is.

    >>> from_format_2({"text": "A = A + I; D^-1 A X W", "dims": "2"})
    {'text': 'D = D; A = A + I ; D ^{-1} A X W', 'dims': '2'}
    """
    words = [*_spell_out(_replace_latex(settings["text"]))]
    last = max((k + 1 for k, x in enumerate(words[:-1]) if x == ";"), default=0)
    if words[last + 1 : last + 2] == ["="]:  # the result's left side meant nothing
        del words[last : last + 2]
    words = [f"step_{x}" if _NOW_TAKEN.fullmatch(x) else x for x in words]
    text = " ".join(words)
    if _meaning(text) is None or "H0 =" in text:
        text = _keep_given_matrices(words) + text
    is_same = _meaning(text) == _meaning(settings["text"])
    return dict(settings) if is_same else {**settings, "text": text}


def _replace_latex(text: str) -> str:
    """Replace each command by its print and let the results run together, as format 2 did."""
    text = re.sub(_FONT, r"\1", re.sub(r"\s|\$|\\[,;! ]", " ", text))
    accent = rf"\\({'|'.join(_ACCENTS)})(?: *\{{ *(\w) *\}}| +(\w))"
    text = re.sub(accent, lambda x: (x[2] or x[3]) + _ACCENTS[x[1]], text)
    text = re.sub(_FONT, r"\1", re.sub(r"\\[td]?frac *\{(\d+)\} *\{(\d+)\}", r"\1/\2", text))
    text = re.sub(r"_\{([0-9]+)\}", r"_\1", text)
    text = re.sub(r"\\([A-Za-z]+)", lambda x: _COMMANDS.get(x[1], x[0]), text)
    return unicodedata.normalize("NFD", text).translate(str.maketrans("−–×⋅∗∘⊤’ϵ", "--··*⊙ᵀ'ε"))


def _spell_out(text: str) -> Iterator[str]:
    """Yield each token in a form that has only the meaning that format 2 gave it."""
    names, was_power = [*GRAPH, *FEATURES, INPUT], False
    for found in re.finditer(_TOKEN, text, re.VERBOSE):
        rest = text[found.end() :]
        if found["word"] and rest.lstrip().startswith("="):
            names.append(_plain(found[0]))
            yield names[-1]
        elif found["word"]:
            yield from _split(_plain(found[0]), names, rest)
        elif found["power"]:
            exponent = re.sub(r"^\.|[ ^*(){}]", "", on_the_line(found[0]))
            if exponent != "1":
                yield ".T" if exponent == "T" else "^T^T" * was_power + f"^{{{exponent}}}"
        else:
            yield f"({found[0]})" if found["number"] else found[0]  # so that a 1 is no vector
        was_power = bool(found["power"])


def _plain(word: str) -> str:
    word = re.sub(_LAYER_MARK, lambda x: _layer_number(x[0]), word, flags=re.VERBOSE)
    word = "".join(_MARKS.get(x) or spelled(x) for x in on_the_line(word).replace("′", "'"))
    return re.sub(r"(?<=[WVb])_(?=[0-9])", "", word.replace("Theta", "W"))


def _layer_number(mark: str) -> str:
    return x if (x := on_the_line(mark).strip("^{()}")).isdecimal() else ""


def _split(word: str, names: list[str], rest: str) -> Iterator[str]:
    """Split AXW into A, X and W. The longest name won, and a function could only come last."""
    while word:
        function = find_function(word.lower()) if word not in names else None
        if function and rest.lstrip().startswith("("):
            is_of_sums = re.match(r" *\( *(row|col)sum\([^()]*\) *\)", rest)
            yield "np_diag" if function == "diag" and not is_of_sums else function
            return
        starts = [x for x in names if word.startswith(x)] + re.findall("^[WVb][0-9]*", word)
        name = max(starts, key=len, default=word)
        word = word.removeprefix(name)
        yield name


def _keep_given_matrices(words: list[str]) -> str:
    """Name D, L and the like first, since they kept their values when A was replaced."""
    named = {word for word, sign in pairwise(words) if sign == "="}
    sources = {x: sources_of(x) for x in DERIVED} | {"H0": ["X"], INPUT: ["X", "H0"]}
    kept = [x for x in reversed(sources) if x in words and named.intersection(sources[x])]
    return "".join(f"{x} = {x}; " for x in kept)


def _meaning(text: str) -> object:
    """Return a formula's tree without its places, or None if it is refused."""

    def bare(x: object) -> object:
        if isinstance(x, Definition):
            return tree.definitions.index(x)
        if is_dataclass(x):
            return type(x), bare(tuple(vars(x).values()))
        if isinstance(x, Place):
            return None
        return tuple(map(bare, x)) if isinstance(x, tuple) else x

    try:
        tree = parse(text)
    except GcntraceError:
        return None
    steps = [(x.key, bare(x.node)) for x in tree.definitions]
    return steps, bare(tree.result), tree.letter, bare(tree.starts)
