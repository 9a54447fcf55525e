"""A new letter is drawn in every format with no table entry."""

import subprocess

import pytest
from helpers import program

from gcntrace.algebra.symbols import Notation, transposed
from gcntrace.display import notation
from gcntrace.display.document import Flow, Heading, Text
from gcntrace.display.formats import equations, latex
from gcntrace.display.formats.page.markup import format_sections

DRAWN = [  # as typed, ASCII, TeX, HTML
    ("λ", "lambda", r"{\lambda}", "λ"),
    ("Σ", "Sigma", r"{\Sigma}", "Σ"),
    ("L̃", "L~", r"\tilde{L}", "L̃"),
    ("X̂", "X^", r"\hat{X}", "X̂"),
    ("Ŷ", "Y^", r"\hat{Y}", "Ŷ"),
    ("μ̄", "mubar", r"\bar{{\mu}}", "μ̄"),
    ("α₂⁽¹⁾", "alpha_2(1)", r"{\alpha}_{2}^{(1)}", "α<sub>2</sub><sup>(1)</sup>"),
    ("H⁽ˡ⁺¹⁾", "H(l+1)", "H^{(l+1)}", "H<sup>(l+1)</sup>"),
    ("Pⱼ₋₁′", "P_(j-1)'", "P_{j-1}{}'", "P<sub>j−1</sub>′"),
    ("h₀x", "h_0 x", "h_{0}x", "h<sub>0</sub>x"),
    ("Lᵏ", "L^k", "L^{k}", "L<sup>k</sup>"),
    ("A^3", "A^3", "A^{3}", "A<sup>3</sup>"),
    ("D^1/2", "D^1/2", "D^{1/2}", "D<sup>1/2</sup>"),
    ("D⁽⁰⁾^-1", "D(0)^-1", "D^{(0)}{}^{-1}", "D<sup>(0)</sup><sup>−1</sup>"),
    ("Aᵀ^2", "A^T^2", r"A{}^{\top}{}^{2}", "A<sup>T</sup><sup>2</sup>"),
    ("a_src⁽⁰⁾", "a_src(0)", r"a_{\mathrm{src}}^{(0)}", "a<sub>src</sub><sup>(0)</sup>"),
    ("D̃in", "D~in", r"\tilde{D}_{\mathrm{in}}", "D̃<sub>in</sub>"),
    ("dPH", "dPH", "dPH", "dPH"),
    (
        "ELU(A ‖ B)ᵀ",
        "ELU(A || B)^T",
        r"\mathrm{ELU}(A \Vert  B){}^{\top}",
        "ELU(A ‖ B)<sup>T</sup>",
    ),
]
GREEK = "αβγδεζηθικλμνξοπρστυφχψω"
LETTERS = [
    x + accent for x in f"{GREEK}{GREEK.upper()}Cx" for accent in ("", *"\u0302\u0303\u0304")
]
ALL = [*(row[0] for row in DRAWN), *LETTERS, "LeakyReLU(concat(T₁⁽⁰⁾, γ W₂⁽⁰⁾′ᵀ))", "αβW"]


@pytest.mark.parametrize("typed, plain, tex, html", DRAWN)
def test_each_format(typed, plain, tex, html):
    assert notation.to_ascii(typed) == plain
    assert equations.format_maths(typed) == tex
    assert f'<span class="formula">{html}</span>' in format_sections([Heading("", typed)])


def test_every_letter_has_its_own_ascii():
    drawn = [notation.to_ascii(x) for x in ALL]
    assert "".join(drawn).isascii()
    assert len(set(drawn)) == len(set(ALL))


@pytest.mark.slow
def test_pdflatex_sets_them_in_maths_and_in_prose(tmp_path):
    blocks = [block for x in ALL for block in (Heading(x, x), Text(f"Of {x}."), Flow([x, x], [x]))]
    source = latex.format_document("Symbols", blocks)
    assert source.isascii()  # so none is printed as a code point
    (tmp_path / "symbols.tex").write_text(source)
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "symbols.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-1500:]
    assert b"Missing character" not in (tmp_path / "symbols.log").read_bytes()


def test_a_key_in_prose_stays_as_it_is_typed():
    assert latex.escape("D_inv_sqrt or dW0") == r"D\_inv\_sqrt or dW0"
    assert notation.to_ascii("D_inv_sqrt or dW0") == "D_inv_sqrt or dW0"


def test_only_a_product_is_bracketed_to_transpose_it():
    for symbol in ("D̃out", "a_src⁽⁰⁾", "α₂⁽¹⁾", "dx⁽⁰⁾", "D^-1/2"):
        assert transposed(symbol) == f"{symbol}ᵀ"
    for symbol in ("ÂH⁽⁰⁾", "dÂH", "αH", "Lx", "PHW"):
        assert transposed(symbol) == f"({symbol})ᵀ"


def test_a_note_is_translated_only_if_it_says_that_it_is_ours():
    text = "α is 2×4."
    assert notation.translate(notation.fence_note(text), notation.to_ascii) == text
    assert (
        notation.translate(notation.fence_note(Notation(text)), notation.to_ascii)
        == "alpha is 2x4."
    )
