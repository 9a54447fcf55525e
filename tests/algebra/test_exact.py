import re

import numpy as np
import pytest
from helpers import random_graph, random_weights

import gcntrace
from gcntrace.algebra.exact import NotExact, Surd


def root(number):
    return Surd.of(number).inverse_root()


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (root(6), "1/√6"),
        (root(8), "1/(2√2)"),
        (root(4), "1/2"),
        (root(6) * -2, "-2/√6"),
        (root(2) * 2, "√2"),
        (root(0.5) * root(9), "√2/3"),
        (Surd.of(0.1) - root(3), "1/10 - 1/√3"),
        (root(2) * root(3) - root(6), "0"),
    ],
)
def test_written_as_in_a_textbook(number, text):
    assert str(number) == text


def test_the_sign_is_right_where_floats_cancel():
    assert root(2) * 2 * 1311738121 - 1855077841 > 0  # by 3e-10, in numbers of 2e9


@pytest.mark.parametrize(
    "make", [lambda: Surd.of(2**0.5), lambda: root(10**11 + 3), lambda: root(-2)]
)
def test_what_is_not_exact_is_refused(make):
    with pytest.raises(NotExact):
        make()


@pytest.mark.parametrize("seed", range(4))
def test_two_layers_agree_with_sympy(seed):
    sympy = pytest.importorskip("sympy")
    graph, weights = random_graph(seed, 4, 2), random_weights(seed, 2, 2, 1)
    trace = gcntrace.forward(graph, weights=weights, exact=True)

    def typed(m):
        return sympy.Matrix(np.atleast_2d(m).tolist()).applyfunc(
            lambda x: sympy.Rational(f"{float(x):.6f}")
        )

    A, H = typed(graph.adjacency) + sympy.eye(4), typed(graph.features)
    D = sympy.diag(*[1 / sympy.sqrt(sum(A.row(i))) for i in range(4)])
    for k in range(2):
        Z = (
            D * A * D * H * typed(weights[f"W{k}"]) + sympy.ones(4, 1) * typed(weights[f"b{k}"])
        ).expand()
        H = Z.applyfunc(lambda z: z if z > 0 else 0)
        texts = [
            re.sub(r"√(\d+)", r"sqrt(\1)", re.sub(r"(\d)√", r"\1*√", x))
            for row in trace[f"H{k + 1}"].exact
            for x in row
        ]
        assert [(sympy.sympify(x) - y).expand() for x, y in zip(texts, H, strict=True)] == [
            0
        ] * len(H)


def test_a_rounded_value_is_never_exact(cli):
    assert gcntrace.forward(exact=True, activation="sigmoid")["H1"].exact is None
    assert gcntrace.forward(exact=True, init="glorot")["Z1"].exact is None
    assert "≈0.5832" in cli("forward --exact --activation sigmoid --show H1")


def test_exact_by_default_only_up_to_a_hat():
    assert gcntrace.forward()["H1"].exact is None
    assert gcntrace.forward(exact=True)["H1"].exact[0][0] == "1/20 + 7/(10√6)"
    assert gcntrace.forward(exact=False)["A_hat"].exact is None


def test_refuses_a_large_graph():
    with pytest.raises(gcntrace.GcntraceError, match="too large for --exact"):
        gcntrace.forward(random_graph(0, 100), exact=True)


@pytest.mark.parametrize("depth", [50, pytest.param(400, marks=pytest.mark.slow)])
def test_exact_values_stop_where_they_would_be_too_long(cli, depth):
    deep = cli.json("forward --exact --init 0.123456789 --dims", ",".join(["2"] * depth))["steps"]
    assert "exact" in deep[9]
    assert "exact" not in deep[-1]


@pytest.mark.slow
def test_exact_values_stop_where_they_would_cost_too_much(monkeypatch):
    products = []
    multiply = Surd.__mul__
    monkeypatch.setattr(Surd, "__mul__", lambda a, b: products.append(1) or multiply(a, b))
    gcntrace.forward(random_graph(0, 12), dims=[128, 128]).save("wide.html")
    assert 0 < len(products) < 20_000
