"""LaTeX blocks fit the slide that they are pasted into, and Markdown leaves the maths alone."""

import re
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from helpers import program
from markdown_it import MarkdownIt

from gcntrace.display.document import Heading, Text
from gcntrace.display.formats import equations, latex, markdown

COMMANDS = [
    "forward",
    "forward --exact --explain H1:0,0 --node 1",
    "forward probe.csv --weights probe.weights.json --convention dgl",
    "forward --layers gat:2:heads=2,relu,sage:2,cheb:2 --init glorot",
    "forward karate.csv --full --show A",
    "laplacian",
    "laplacian pixels.csv -k 1",
    "fit colors.csv --backward",
    "fit karate.csv --labels --model gcn --epochs 2 --node 8",
]


def blocks(document):
    body = document.split("\\begin{document}")[1].removesuffix("\\end{document}\n")
    return [x for x in body.strip().split("\n\n") if not re.match(r"\\(sub)?section", x)]


def overfull(pasted):
    """With each block in a frame of its own, and no package but what Beamer loads."""
    search = [program("kpsewhich"), "beamer.cls", "pgfmath.sty"]
    if subprocess.run(search, capture_output=True).returncode:
        pytest.skip("needs Beamer and PGF")
    frames = "".join(f"\\begin{{frame}}{{Title}}\n{x}\n\\end{{frame}}\n" for x in pasted)
    head = r"\documentclass{beamer}\beamertemplatenavigationsymbolsempty"  # they are slow to draw
    source = f"{head}\n\\begin{{document}}\n{frames}\\end{{document}}\n"
    Path("slides.tex").write_text(source, encoding="utf-8")
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "slides.tex"]
    done = subprocess.run(command, capture_output=True)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-1500:]
    return re.findall("Overfull.*", log)


@pytest.mark.slow
def test_the_samples_blocks_fit_a_frame(cli, samples):
    pasted = [x for command in COMMANDS for x in blocks(cli(command, "--format", "latex"))]
    assert len(pasted) > 100
    assert overfull(dict.fromkeys(pasted)) == []


@pytest.mark.slow
def test_wide_names_fit_a_frame_and_half_of_one(cli, write):
    names = ["W" * 90, "Department of Mathematics and Statistics", "M_" * 30, "W" * 24, "Zoë"]
    write("g.csv", "from,to\n" + "".join(f"{a},{b}\n" for a, b in pairwise(names)))
    write("g.features.csv", f"node,{'W' * 50},y\n" + "".join(f"{x},{len(x)},1\n" for x in names))
    write("g.labels.csv", f"node,label\n{names[0]},{'M' * 70}\nZoë,b\n")
    pasted = [
        *blocks(cli("forward g.csv --format latex --node", names[0])),
        *blocks(cli("forward g.csv --format latex --explain", f"H1:{names[0]},0")),
        *blocks(cli("forward g.csv --format latex --explain", f"A_hat:{names[3]},{names[3]}")),
        *blocks(cli("fit g.csv --labels --epochs 2 --show none --format latex")),
    ]
    displays = [x for x in pasted if x.startswith("\\[")]
    halves = [f"\\begin{{minipage}}{{.5\\textwidth}}\n{x}\n\\end{{minipage}}" for x in displays]
    assert overfull(displays + halves) == []
    paragraphs = [x for x in pasted if x not in displays]  # these may run on past a frame's foot
    assert [x for x in overfull(paragraphs) if "hbox" in x] == []


def test_only_numbers_are_inside_the_brackets(cli):
    (block,) = [x for x in blocks(cli("forward --show I --format latex")) if "{array}" in x]
    labels, inside = block.split(r"\left[")
    above, *rows = inside.split("\\end{array}")[0].split(" \\\\\n")
    assert re.findall(r"\\text\{(.)\}", labels) == ["0", "1", "2"]
    assert r"\noalign{\kern-" in above
    assert [row.strip() for row in rows] == ["1 & 0 & 0", "0 & 1 & 0", "0 & 0 & 1"]


def test_latex_prints_no_step_key(cli):
    printed = re.sub(" % .*", "", cli("forward --format latex")).replace("\\_", "_")
    assert not re.search("A_tilde|D_inv_sqrt|A_hat|AH0|W0|Z1", printed)


def test_the_models_formula_is_display_maths():
    block = Text("H⁽ˡ⁺¹⁾ = σ(ÂH⁽ˡ⁾)", "formula")
    tex = r"H^{(l+1)} = {\sigma}(\hat{A}H^{(l)})"
    assert f"$$\n{tex}\n$$" in markdown.format_document("", [block])
    (shown,) = blocks(latex.format_document("", [block]))
    assert shown.startswith("\\[")
    assert tex in shown


def markup_in_maths(document):
    """What a Markdown parser that knows no maths finds between the $$."""
    parser = MarkdownIt().enable("strikethrough")
    displays = re.findall(r"^\$\$\n.*?\n\$\$$", document, re.DOTALL | re.MULTILINE)
    assert displays
    assert "~" not in "".join(displays)  # GitHub strikes out between single ones too
    found = {x.type for display in displays for x in parser.parseInline(display)[0].children}
    return found - {"text", "softbreak"}


@pytest.mark.parametrize("command", COMMANDS)
def test_markdown_finds_no_markup_in_the_maths(cli, samples, command):
    assert markup_in_maths(cli(command, "--format", "markdown")) == set()


@pytest.mark.parametrize("formula", ["D̃in A D̃out⁽⁰⁾ h₀", "a*b*c", "[a](b)", "a <b> c"])
def test_no_formula_is_markup(formula):
    assert markup_in_maths(markdown.format_document("", [Heading("", f"Z = {formula}")])) == set()


@pytest.mark.parametrize(
    ("formula", "tex"),
    [
        ("W - 5e-06 dW", r"W - 5\times 10^{-6} dW"),
        ("max(H over C)", r"\mathrm{max}(H~\mathrm{over}~C)"),
    ],
)
def test_small_numbers_and_words_in_a_formula(formula, tex):
    assert equations.format_maths(formula) == tex
