"""A formula means what it says, or is refused."""

import numpy as np
import pytest
from helpers import random_graph
from numpy.testing import assert_allclose

import gcntrace
from gcntrace import GcntraceError
from gcntrace.algebra import storage
from gcntrace.formula.layer import Formula

GRAPH = random_graph(0, 5, 2, directed=True)
A, X, I = GRAPH.adjacency, GRAPH.features, np.eye(5)
DEGREES = A.sum(1, keepdims=True)
A_HAT = (A + I) / np.sqrt((DEGREES + 1) @ (DEGREES + 1).T)
LOOPS = I * A_HAT


def last(formula, graph=GRAPH):
    return np.asarray([*gcntrace.forward(graph, formula=formula).values()][-1])


MEANINGS = [
    (r"2\frac{1}{2} X", X),
    (r"X / \frac{1}{2}", 2 * X),
    (r"\frac{2}{3}^2 X", 4 / 9 * X),
    (r"\frac{2}{3}^{-1} X", 1.5 * X),
    (r"\frac{1}{2}\frac{1}{3} X", X / 6),
    (r"A^2\frac{1}{2} X", A @ A @ X / 2),
    (r"A \frac{1}{2} X", A @ X / 2),
    (r"2\,3 X", 6 * X),
    (r"A^{2}3", 3 * A @ A),
    (r"A^{12} \mathbf{X}", np.linalg.matrix_power(A, 12) @ X),
    ("A^12", np.linalg.matrix_power(A, 12)),
    (r"\mathbf{A}\cdot\mathbf{X}", A @ X),
    ("(A^2)^3", np.linalg.matrix_power(A, 6)),
    ("A^T^2", A.T @ A.T),
    ("T = 2; X X^T / T", X @ X.T / 2),
    ("A 1", DEGREES),
    (r"A^2\mathbf{1}", A @ DEGREES),
    (r"A \mathbf{1}/5", DEGREES / 5),
    ("diag(A · 1) - A", I * DEGREES - A),
    ("A 1/2", A / 2),
    ("A * 1", A),
    (r"(\mathbf{1} - X) \odot X", (1 - X) * X),
    ("Â + 0.5 diag(Â)", A_HAT + LOOPS / 2),
    ("Q = diag(Â)^T/2; Q - Â", LOOPS / 2 - A_HAT),
    ("Â - diag(diag(Â))", A_HAT - LOOPS),
    ("diag(Â) * X", LOOPS @ X),
    ("Â + np_diag(Â)", A_HAT + np.diag(A_HAT)[:, None]),
    ("A = A + I; D = diag(rowsum(A)); D^-1 A X", (A + I) @ X / (DEGREES + 1)),
    ("A = D A; A X", DEGREES * A @ X),
    ("Ã = A + I; D̃^-1/2 Ã D̃^-1/2", A_HAT),
    ("H^(l+1) = A H^(l); A H^(l+1) + H^(0)", A @ A @ X + X),
    ("H^(l+1) = A H^(l); H^(l+1) + H^(l)", A @ X + X),
    ("H^(0) = A X; Â H + H^(0)", A_HAT @ A @ X + A @ X),
    ("H = A X; H + H0", A @ X + X),
    ("A H + X(0)", A @ X + X),
    (r"\frac{A}{2}^T", A.T / 2),
    (r"\frac12 X \frac1{3}", X / 6),
    (r"\frac{A X}{\mathbf{1} + A \mathbf{1}}", A @ X / (1 + DEGREES)),
    ("A / rowsum(A)", A / np.where(DEGREES, DEGREES, 1)),
    ("2 / (1 + A) X", 2 / (1 + A) @ X),
    (r"\frac{1}{|V|} \mathbf{1}^\top X", X.mean(0, keepdims=True)),
    (r"(I_N - \frac{1}{N} \mathbf{1}\mathbf{1}^T) X", X - X.mean(0)),
    ("1^T X", X.sum(0, keepdims=True)),
    (r"A (\frac{1}{5} \mathbf{1}_n)", DEGREES / 5),
    (r"X / \sqrt{2} + √3 X", X / 2**0.5 + 3**0.5 * X),
    ("K = 3; Â^K X + A^{K-3} X", A_HAT @ A_HAT @ A_HAT @ X + X),
    ("r = 0.3; D̃^{r-1} Ã D̃^{-r}", (DEGREES + 1) ** -0.7 * (A + I) * (DEGREES.T + 1) ** -0.3),
    ("(2 I + Â)^{-2}", np.linalg.matrix_power(2 * I + A_HAT, -2)),
    (r"\sum_{k=0}^{2} \frac{1}{k+1} A^k X + X", 2 * X + A @ X / 2 + A @ A @ X / 3),
    (r"\sum_{i=1}^2 \sum_{j=i}^2 A^j", A + 2 * A @ A),
    (r"[X, A X] + (X \| X)", np.c_[2 * X, A @ X + X]),
    (r"\left[ X \,\Vert\, A X \right]", np.c_[X, A @ X]),
    (r"2 \|X\|_F^2 X + |X|", 2 * (X * X).sum() * X + abs(X)),
    (r"\operatorname{Tr}(X^T L X)", np.trace(X.T @ (I * DEGREES - A) @ X).reshape(1, 1)),
    ("X (X^T X + 0.5 I)^-1", X @ np.linalg.inv(X.T @ X + np.eye(2) / 2)),
    ("X (2 I - X^T X)", X @ (2 * np.eye(2) - X.T @ X)),
    ("I X^T", X.T),
    (r"\max(0, X) + \ln(\exp(X)) - max(X)", np.maximum(X, 0) + X - X.max()),
    (r"{\displaystyle \mathbf{Y} = \tilde{\bf A} X - X.}", A @ X),
    (r"\begin{equation} Y = A X \in \mathbb{R}^{N \times F}, \label{eq:y} \end{equation}", A @ X),
    (r"Y = P X, \quad \text{where } P = D A", DEGREES * A @ X),
    ("P &= A A \\\\\nY &= A (A X) \\\\\n&= P X", A @ A @ X),
    (r"H^{(l+1)} = A H^{(l)}, \quad l = 0, 1, \dots, L-1", A @ X),
    ("x⁽ᵏ⁾ = A x⁽ᵏ⁻¹⁾; x⁽³⁾ - x⁽¹⁾", A @ A @ A @ X - A @ X),
    (r"{\| A - X X^T \|}_F", np.linalg.norm(A - X @ X.T).reshape(1, 1)),
    (r"S^{(l)} = A X; S^{(l)^T} X + S^{(l)\top} X + {S^{(l)}}^T X", 3 * X.T @ A.T @ X),
    (r"(2 I + Â)^{-\top}", np.linalg.inv(2 * I + A_HAT).T),
    ("D̃⁻¹ᐟ² Ã D̃^-½ + ½ XX⊤", A_HAT + X @ X.T / 2),
    (r"\frac{1}{2N} X - 1/2X", X / 10 - X / 2),
    ("f(Z) = A Z + Z; f(f(X))", (A + I) @ (A + I) @ X),
    ("norm = D A; 𝐀 norm", A @ (DEGREES * A)),
]


@pytest.mark.parametrize(("formula", "expected"), MEANINGS, ids=[x for x, _ in MEANINGS])
def test_a_formula_and_its_print_mean_what_they_say(formula, expected):
    assert_allclose(last(formula), expected, atol=1e-12, strict=True)
    assert_allclose(last(Formula(formula).describe()), expected, atol=1e-12, strict=True)


def test_ones_and_diagonals_on_a_sparse_graph():
    graph = random_graph(0, 210, 2, directed=True)
    B = storage.dense(graph.adjacency) @ storage.dense(graph.adjacency)
    expected = (B + np.diag(np.diag(B))).sum(1, keepdims=True)
    assert_allclose(last("(A^2 + diag(A^2)) 1", graph), expected)


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        (r"\mathbf{2}\mathbf{3} X", "one thing or a product"),
        (r"1\,000 X", "one thing or a product"),
        (r"X \mathbf{W}_{1}2", "one thing or a product"),
        ("D^-1/2.5", "may belong to this power"),
        (r"A^12 \mathbf{X}", r"Write \^\{12\}"),
        ("{2}{3} X", "one thing or a product"),
        ("{A + I} A", "To group"),
        ("{A X}^T", "To group"),
        (r"\hat{AX}", "on one letter"),
        ("exp(-0.5 L) X", "matrix exponential"),
        (r"\|X\|_2", "several norms"),
        (r"\|X\|_1", "Frobenius"),
        ("I − D−1/2AD−1/2", r"a power that lost its \^ in copying"),
        ("D-1A", r"a power that lost its \^ in copying"),
        ("(I − 0.1A)−1", r"a power that lost its \^ in copying"),
        ("m = 3; A/2m", r"Write /\(2m\)"),
        ("(1 - 0.1 A)^-1", "write I - αA"),
        (r"\frac{I}{I + L}", "For an inverse"),
        (r"\begin{bmatrix} A & A \end{bmatrix}", r"\[A, B\]"),
        (r"\langle X, L X \rangle", r"command \\langle"),
        ("LN(X)", "no name"),
        ("X^{(k)} = A^k X", 'no name "k"'),
        ("X' = A X \\\\ A' = A A", "only one"),
        (r"\mathbf{A X", "in pairs"),
        (r"\frac{1}{0} X", "divides by 0"),
        ("A^2^3", "needs brackets"),
        ("A²^{3}", "needs brackets"),
        ("D^3/2", "may belong to this power"),
        ("T = 3; A^T X", "T is a number"),
        ("A = A + I; D^-1 A X", r">>D<<.*D = diag\(rowsum\(A\)\);"),
        ("A = 2 A; Â X", "replaced A"),
        ("A = 2 A; D = diag(rowsum(A)); L X", "L = D - A;"),
        ("D = D + I; L X", "replaced D"),
        ("I = 2 I; Ã X", "replaced I"),
        ("Ã = A + 2 I; D̃^-1 Ã X", "replaced A_tilde"),
        ("X = 2 X; A H", "replaced X"),
        ("H^(l) + H^(l-1)", r"H\^\(l\) and H\^\(l-1\) would share"),
        ("X⁽ˡ⁾ + X⁽ˡ⁻¹⁾", "would share"),
        ("H^(l+1) = A H^(l-1)", "needs 2 starting values"),
        ("X W_1 + A X W^{(1)}", "would share"),
        ("H W^(l) + A H W^(l-1)", "would share"),
        ("relu(A X W^1) W^2", "a layer's number"),
        ("X^(1) + X", 'no name "X1"'),
        ("k = 2; A H^(k)", 'no name "H2"'),
        ("Σ(A X)", "finite range"),
        ("LReLU(A X)", "no name"),
        ("Â + sigmoid(diag(Â))", "a matrix or a column"),
        ("Â * diag(Â)", "a matrix or a column"),
        ("X + diag(Â)", "a matrix or a column"),
    ],
)
def test_a_formula_with_two_readings_is_refused(formula, said):
    with pytest.raises(GcntraceError, match=said):
        last(formula)
