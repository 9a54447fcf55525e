"""What an error about a formula advises works, when it is taken from the message and followed."""

import re
import shlex

import pytest

from gcntrace.system import limits

FORWARD, FIT = "forward --show none", "fit --show none --epochs 1"


def advice(said, pattern):
    """The pattern's group, from what follows the pointer at the formula."""
    found = re.search(pattern, said.split('": ', 1)[-1].strip())
    assert found, said
    return found[1]


WRITE = r".*[Ww]rite (.+)\.$"
AS_IN = r".*as in (.+)\.$"
FITS = r"\. (.+) would fit"
STEPS = "add after it: (.+)"


@pytest.mark.parametrize(
    ("formula", "pattern", "rewritten"),
    [
        ("(A X + X)^2", WRITE, "{}"),
        (r"(\hat{A} \mathbf{X})^2", WRITE, "{}"),
        ("(D^-1/2 A D^-1/2 X + A A X + L X)^2", WRITE, "{}"),
        ("X^1/2", WRITE, "{}"),
        ("(A + I)^1/2", WRITE, "{}"),
        ("(A A^T + I)^-1/2 X", "write (.+) for it", "{}^-1/2 X"),
        ("‖A H W + H V‖", WRITE, "{}"),
        ("‖X‖_1", WRITE, "{}"),
        ("diag(A H)", FITS, "{}"),
        ("X + X^T", FITS, "{}"),
        (r"\frac{A X}{X^T A}", FITS, "{}"),
        ("max(X, X^T)", FITS, "{}"),
        ("(X X^T) * X", "product, (.+), would", "{}"),
        ("softmax(X, A)", AS_IN, "{}"),
        ("exp(-0.5 L) X", r"first: (.+)\.$", "{} X"),
        ("(1 - 0.1 A)^-1", r"write (.+)\.$", "α = 0.1; ({})^-1"),
        ("W H", "write (.+?),", "{}"),
        ("W H", r", or (.+?)\. ", "{}"),
        ("b X", AS_IN, "{}"),
        ("relu X", AS_IN, "{}"),
        ("(H, A H)", WRITE, "{}"),
        ("A X; X", "as in (.+)", "{} P X"),
        ("A^2^3", AS_IN, "{}"),
        ("2^X", WRITE, "{}"),
        (r"\sqrt[3]{D}", AS_IN, "{}"),
        (r"\hat{AX}", AS_IN, "{}"),
        (r"A^12 \mathbf{X}", WRITE, r"A{} \mathbf{{X}}"),
        ("D^-3/2 X", r"write (.+?)\. ", "D^{} X"),
        ("m = 3; A/2m", WRITE, "m = 3; A{}"),
        ("D-1A", r"Write (\S+)", "D{}A"),
        ("T = 3; A^T X", r"Write (\S+)", "T = 3; A{} X"),
        ("A X W^1", "as in (.+?),", "A X {}"),
        ("A' X", r"write (\S+)\.", "A{} X"),
        ("rleu(A X)", r"mean (\w+)", "{}(A X)"),
        ("A = 2 A; D X", STEPS, "A = 2 A; {} D X"),
        ("A = 2 A; L X", STEPS, "A = 2 A; {} L X"),
        ("A = 2 A; Â X", STEPS, "A = 2 A; {} Â X"),
        ("Ã = A + 2 I; Â X", STEPS, "Ã = A + 2 I; {} Â X"),
        (r"\sum_{u \in N(v)} h_u", AS_IN, "{}"),
        (r"\sum_k A^k X", r"as in (.+?)\. ", "K = 2; {} A^k X"),
        ("x_k = A x_{k+1}; x_2", AS_IN, "{}; x_2"),
    ],
)
def test_a_rewritten_formula_runs(cli, formula, pattern, rewritten):
    said = cli.error(FORWARD, "--formula", formula)
    cli(FORWARD, "--formula", rewritten.format(advice(said, pattern)))


@pytest.mark.parametrize(
    ("formula", "wrong", "more"),
    [
        ("diag(X X^T)^-1/2 X", "diag(X X^T)", []),
        ("I / (I + L)", "I / (I + L)", []),
        ("softmax(X a)", "softmax(X a)", ["--let", "a=[1,2]"]),
    ],
)
def test_advice_with_a_gap_runs_once_that_is_filled(cli, formula, wrong, more):
    said = cli.error(FORWARD, "--formula", formula, *more)
    inside = re.search(r"\((.+)\)", wrong)[1]
    right = advice(said, WRITE).replace("…", inside)
    cli(FORWARD, "--formula", formula.replace(wrong, right), *more)


@pytest.mark.parametrize(
    ("formula", "more"),
    [
        ("X A", ""),
        ("X (A H + H)", ""),
        ("0.5 X A", ""),
        ("X/2 A", ""),
        ("-X W · A", "--dims 2"),
        ("rowsum(A)^-1 X", ""),
        (r"\mathbf{X} \tilde{\mathbf{A}}", ""),
        ("H W A", "--dims 2"),
        ("X W", "--let W=[[1,2],[3,4],[5,6]]"),
        ("X (D^-1/2 A D^-1/2 + A A + L L + Â)", ""),
    ],
)
def test_each_product_that_would_fit_does(cli, formula, more):
    said = cli.error(f"{FORWARD} {more} --formula", formula)
    for product in advice(said, FITS).removesuffix(" (entry by entry)").split(" or "):
        cli(f"{FORWARD} {more} --formula", product)


LAST_LET = r'.*(--let "[^"]+")'


@pytest.mark.parametrize(
    ("formula", "pattern"),
    [
        (r"\alpha A X", LAST_LET),
        ("X / n", LAST_LET),
        ("A^k X", LAST_LET),
        (r"\sum_{k=0}^{K} A^k X", LAST_LET),
        ("S X", LAST_LET),
        ("A Y", LAST_LET),
        ("Z' = A Z + H", LAST_LET),
        ("MLP(A X)", LAST_LET),
        ("MLP(A X)", r"add (--let \S+),"),
        ("D̂^-1/2 Â D̂^-1/2 X", r"(--let .+)\.$"),
    ],
)
def test_the_let_for_an_unknown_name_runs(cli, formula, pattern):
    said = cli.error(FORWARD, "--formula", formula)
    cli(FORWARD, "--formula", formula, *shlex.split(advice(said, pattern)))


@pytest.mark.parametrize(
    ("line", "pattern", "followed"),
    [
        ("--formula 'T_k = T_{k-1} + T_{k-2}'", 'as in "(.+)"', "{line} --let '{}'"),
        ('--formula "r\' = A r" --let r=1', WRITE, "--formula \"r' = A r\" --let 'r={}'"),
        ("--formula 'A X' --repeat 2", "has H, as in (.+?), or", "--formula '{}' --repeat 2"),
        ("--formula 'X W' --dims 4,2", "letter, as in (.+?),", '--formula "{} W" --dims 4,2'),
        ("--formula 'A H' --dims 2", r"use (\S+) N", "--formula 'A H' {} 2"),
        ("--formula ''", 'such as "(.+)"', "--formula '{}'"),
        ("--formula 'α X' --let α", "such as (.+?),", "--formula 'α X' --let {}"),
    ],
)
def test_other_options_run(cli, line, pattern, followed):
    said = cli.error(FORWARD, *shlex.split(line))
    cli(FORWARD, *shlex.split(followed.format(advice(said, pattern), line=line)))


@pytest.mark.parametrize(
    ("line", "pattern", "followed"),
    [
        ("--formula colmean(XW)", AS_IN, "--formula '{}'"),
        ("--formula AX", "as in (.+?),", "--formula '{}'"),
        ("--formula relu(AHW) --dims 4,7", r"--dims in (\d+)", "--formula relu(AHW) --dims 4,{}"),
        ("--layers gat:heads=3", r"with (\S+)\.$", "--layers gat:heads=3:{}"),
        ("--layers gcn:4,residual,gcn", r"layer (\d+) columns", "--layers gcn:{},residual,gcn"),
    ],
)
def test_advice_on_widths_lets_fit_run(cli, line, pattern, followed):
    said = cli.error(f"{FIT} {line}")
    cli(FIT, *shlex.split(followed.format(advice(said, pattern))))


def test_the_series_for_a_large_inverse_approaches_it(cli, monkeypatch):
    formula = "(I - 0.1 A)^-1 X"
    inverse = cli.json("forward --formula", formula)["steps"][-1]["values"]
    monkeypatch.setattr(limits, "INVERSE_ROWS", 2)
    said = cli.error("forward --formula", formula)
    series = cli.json("forward", *shlex.split(advice(said, r"use (--formula .+)\.$")))
    assert series["steps"][-1]["values"] == [pytest.approx(row) for row in inverse]
