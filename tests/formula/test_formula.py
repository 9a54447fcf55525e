"""Typed formulas: what they compute, how their steps are named, and what they say of a slip."""

import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from helpers import arrays, random_graph
from numpy.testing import assert_allclose

import gcntrace
from gcntrace import GcntraceError
from gcntrace.algebra import storage
from gcntrace.tracing.reach import Reach

GRAPH = random_graph(0, 5, 2, directed=True)
A, X, I = GRAPH.adjacency, GRAPH.features, np.eye(5)
LABELS = {0: "a", 1: "b", 2: "c"}
W, V, U = np.random.default_rng(0).normal(size=(3, 2, 2))
b = np.array([0.5, -1])
P = np.linalg.pinv(np.diag(A.sum(1))) @ A
A_HAT = (A + I) / np.sqrt(np.outer((A + I).sum(1), (A + I).sum(1)))


def relu(x):
    return np.maximum(x, 0)


def last(formula, graph=GRAPH, **options):
    return np.asarray([*gcntrace.forward(graph, formula=formula, **options).values()][-1])


def keys(formula, **options):
    return list(gcntrace.forward(GRAPH, formula=formula, **options))


@pytest.mark.parametrize(
    ("formula", "weights", "expected"),
    [
        ("σ(D^-1 A H W^T + H V^T)", [W, V], relu(P @ X @ W.T + X @ V.T)),  # CS224W
        ("relu(A H W + H V + b)", [W, V, b], relu(A @ X @ W + X @ V + b)),  # Hamilton
        ("(0.5 I + 0.25 L - L^2) X", None, lambda L: (I / 2 + L / 4 - L @ L) @ X),  # Distill
        ("relu(concat(H, D^-1 A H) W)", [np.r_[W, V]], relu(X @ W + P @ X @ V)),  # GraphSAGE
        ("ε = 0.1; relu(((1 + ε) H + A H) W) V", [W, V], relu((1.1 * X + A @ X) @ W) @ V),  # GIN
        ("H + relu(Â H W)", [W], X + relu(A_HAT @ X @ W)),
        ("colmean(relu(A X W))", [W], relu(A @ X @ W).mean(0, keepdims=True)),
        ("Z = X W; sigmoid(Z Zᵀ)", [W], 1 / (1 + np.exp(-X @ W @ W.T @ X.T))),
        (
            "A_hat = A + I; D = diag(colsum(A_hat)); D^-1 A_hat",
            None,
            ((A + I).T / (A + I).sum(0)).T,
        ),
        ("H1 = relu(AXW0); A H1 W1", [W, V], A @ relu(A @ X @ W) @ V),
        ("relu(A H W)", [W, V, U], relu(A @ relu(A @ relu(A @ X @ W) @ V) @ U)),
        ("A * A X", None, (A * A) @ X),
        ("A A * A", None, (A @ A) * A),
        ("-X/2 - 1", None, -X / 2 - 1),
        ("b + X W", {"W": W, "b": b}, X @ W + b),
    ],
)
def test_the_formulas_of_courses(formula, weights, expected):
    if callable(expected):
        expected = expected(np.diag(A.sum(1)) - A)
    assert_allclose(last(formula, weights=weights), expected, atol=1e-12)


def test_label_propagation_returns_to_x_at_each_run():
    Y = X
    for _ in range(4):
        Y = 0.9 * A_HAT @ Y + 0.1 * X
    assert_allclose(last("α = 0.9; α Â H + (1 − α) X", repeat=4), Y)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    "formula",
    [
        "H⁽ˡ⁺¹⁾ = σ(D̃^-1/2 Ã D̃^-1/2 H⁽ˡ⁾ W⁽ˡ⁾ + b⁽ˡ⁾)",
        "H⁽ˡ⁺¹⁾ = ReLU(ÂH⁽ˡ⁾W⁽ˡ⁾ + b⁽ˡ⁾)",
        "H(l+1) = sigma(D~^-1/2 A~ D~^-1/2 H(l) W(l) + b(l))",
        "H(l+1) = ReLU(A^ H(l) W(l) + b(l))",
        "H^{(l+1)} = RELU(D_tilde^{−1/2} · (A + I) @ D_tilde**-0.5 H^{(l)} W^(l) + b)",
        r"H^{(l+1)} = \sigma\left(\tilde{D}^{-\frac{1}{2}} \mathbf{\tilde{A}}\tilde D^{-1/2}"
        r"\, H^{(l)} \Theta^{(l)} + b\right)",
        "relu(ÂHΘ + b)",
        "Z = relu(Â relu(Â X W⁽⁰⁾ + b₀) W_1 + b1)",
    ],
)
def test_the_gcn_as_it_is_printed(formula, form):
    weights = {"W0": W, "b0": b, "W1": V, "b1": -b}
    trace = gcntrace.forward(GRAPH, formula=unicodedata.normalize(form, formula), weights=weights)
    assert_allclose(trace["H2"], gcntrace.forward(GRAPH, weights=weights)["H2"], atol=1e-12)


def test_the_convention_leaves_a_as_read():
    assert_allclose(last("A X", convention="pyg"), A @ X)
    theirs = gcntrace.forward(GRAPH, convention="pyg")["A_hat"]
    assert_allclose(last("A_hat", convention="pyg"), theirs)


def test_every_product_is_a_step_and_the_graphs_are_built_once():
    assert keys("relu(D^-1 A H W)", dims="4,2") == [
        *("A", "D", "D_inv", "D_inv_A", "H0", "D_inv_A_H0", "W0", "Z1", "H1"),
        *("D_inv_A_H1", "W1", "Z2", "H2"),
    ]
    assert keys("A relu(A X W0) W1") == ["X", "A", "AX", "W0", "AXW0", "H1", "AH1", "W1", "H2"]
    trace = gcntrace.forward(GRAPH, formula="A H W")
    assert (trace["AH0"].formula, trace["H1"].formula) == ("AH⁽⁰⁾ = A H⁽⁰⁾", "H⁽¹⁾ = AH⁽⁰⁾ W⁽⁰⁾")


def test_named_steps_keep_their_names_unless_another_step_has_them():
    assert keys("M = A X; H1 = relu(M); A H1") == ["X", "A", "M", "H1", "H2"]
    assert keys("M = A H; M + H", repeat=2) == ["H0", "A", "M0", "H1", "M1", "H2"]
    assert keys("A = A + I; A X") == ["A", "I", "A_2", "X", "H1"]


@pytest.mark.parametrize(
    "name",
    [
        "M",
        "y",
        "mask",
        "target",
        "Loss",
        "dW0",
        "W0_next",
        "dH1",
        "Z1",
        "H1",
        "H0",
        "AX",
        "dAX",
        "r",
        "s",
    ],
)
@pytest.mark.parametrize(("given", "repeat"), [("X", None), ("H", 2)])
def test_no_two_steps_share_a_key(name, given, repeat):
    formula = f"Q = A A; {name} = Q {given} W; relu(A {name} + A {given} V)"
    fit = gcntrace.fit(
        GRAPH, labels=LABELS, formula=formula, repeat=repeat, epochs=1, backward=True, scale="rows"
    )
    assert [step.key for step in fit.trace.order if step.key] == list(fit.trace)


def test_widths():
    def shapes(formula, **options):
        found = arrays(gcntrace.forward(GRAPH, formula=formula, **options))
        return {key: x.shape for key, x in found.items() if key[0] in "WVb"}

    assert shapes("A H W + b") == {"W0": (2, 3), "b0": (1, 3)}
    assert shapes("A H W", init="identity", repeat=2) == {"W0": (2, 2), "W1": (2, 2)}
    assert shapes("relu(X W) V", dims="4,1") == {"W0": (2, 4), "V0": (4, 1)}
    assert shapes("A W") == {"W0": (5, 3)}
    fit = gcntrace.fit(GRAPH, labels=LABELS, formula="relu(X W0) W1 + A X W2", epochs=1)
    assert [fit.weights[key].shape for key in ("W0", "W1", "W2")] == [(2, 16), (16, 3), (2, 3)]


def test_a_two_layer_formula_trains_as_the_gcn_does():
    options = {"labels": LABELS, "epochs": 20}
    ours = gcntrace.fit(GRAPH, formula="softmax(Â relu(Â X W0 + b0) W1 + b1)", **options)
    assert_allclose(ours.scores, gcntrace.fit(GRAPH, model="gcn", **options).scores, atol=1e-9)


def test_a_models_own_keys():
    narrow = W[:1]
    sage = {"c.lin_l.weight": W, "c.lin_l.bias": b, "c.lin_r.weight": V}
    assert_allclose(last("D^-1 A H W + H V + b", weights=sage), P @ X @ W.T + X @ V.T + b)
    assert_allclose(last("D^-1 A H W^T + H V^T + b", weights=sage), P @ X @ W.T + X @ V.T + b)
    assert_allclose(last("X W", weights={"gc.weight": narrow}), X @ narrow.T)
    assert_allclose(last("X W", weights={"gc.weight": narrow.T}), X @ narrow.T)
    assert_allclose(last("A H W", weights=[W], repeat=2), A @ A @ X @ W @ W)
    with pytest.raises(GcntraceError, match="more than one way"):
        last("X W", weights={"gc.weight": W})


def test_exact_values():
    graph = gcntrace.Graph(np.array([[0, 2], [2, 1]]))
    assert gcntrace.forward(graph, formula="D^1/2 / 3")["H1"].exact == [
        [str(gcntrace.forward(graph, formula="2/3 D^-1/2")["H1"].exact[0][0]), "0"],
        ["0", "1/√3"],
    ]


def test_scaling_rows_is_no_hop():
    assert Reach(gcntrace.forward(GRAPH, formula="D^-1 (A X)")).depth == 1


def test_check_names_a_mistake():
    options = {"formula": "relu(D^-1 A H W)", "weights": [W]}
    assert not gcntrace.check(GRAPH, against=relu(P @ X @ W), **options).causes
    assert ["transposed-weights"] in gcntrace.check(
        GRAPH, against=relu(P @ X @ W.T), **options
    ).causes


@pytest.mark.parametrize(
    ("formula", "options", "said"),
    [
        ("X A", {}, r'character 3 of "X >>A<<".* X is 5×2 and A is 5×5.* A X or X\^T A would fit'),
        ("A + X", {}, r">>X<<.* A is 5×5 and X is 5×2"),
        ("A * X", {}, "The matrix product, A X, would fit"),
        ("H + A H W", {}, "--dims sets"),
        ("rleu(A X)", {}, ">>rleu<<.*Did you mean relu"),
        ("A_hta X", {}, "Did you mean A_hat"),
        ("L^-1 X", {}, r">>L\^-1<<.*singular"),
        ("A^1/2 X", {}, r">>A\^1/2<<.*diagonal"),
        ("(-D)^1/2", {}, "negative number has no root"),
        ("(I - D)^-1/2 X", {}, "negative number has no root"),
        ("X^2", {}, "only a square matrix"),
        ("A^1/3", {}, "whole number"),
        ("relu(A X", {}, r"relu>>\(<<.*never closed"),
        ("A X)", {}, "never opened"),
        ("W H", {}, "write H W"),
        ("X W0 W", {}, "Number all"),
        ("G = X W; A X", {}, "never reaches"),
        ("A +", {}, "missing"),
        ("A/0", {}, "divides by 0"),
        ("", {}, "empty"),
        ("A " * 600, {}, "limit of 1,000"),
        ("(" * 400 + "A" + ")" * 400, {}, "limit of 30"),
        ("A" + "ᵀ" * 900, {}, "limit of 30"),
        ("A^100 L^100 D^100 I^100", {}, "limit of 300"),
        ("((9^99)^99)^99 A", {}, "too many digits"),
        ("A X W", {"dims": "4,2"}, "runs once"),
        ("A X", {"repeat": 2}, "has H"),
        ("A H", {"dims": 2}, "no W"),
        ("A H", {"layers": "gcn"}, "Give one"),
        ("A H", {"weights": [W]}, "no W or b"),
        ("A H W", {"weights": [np.ones((3, 2))]}, "is 3×2, but the formula needs 2×2"),
        ("A H W", {"weights": [W], "dims": 3}, "Drop --dims"),
        ("A H W", {"weights": {"W0": W, "b0": b}}, "has b0"),
        ("H W + H V", {"weights": {"W0": W}}, "lacks V0"),
    ],
    ids=lambda x: str(x)[:20],
)
def test_a_slip_is_pointed_out(formula, options, said):
    with pytest.raises(GcntraceError, match=said):
        last(formula, **options)


def test_sizes_that_agree_by_chance_are_computed():
    graph = random_graph(1, 4, 4)
    assert_allclose(last("X A", graph), graph.features @ graph.adjacency)


def test_fit_notes_a_relu_before_its_softmax(cli):
    line = "fit --epochs 1 --show none --formula relu(AHW)"
    assert "The last ReLU" in cli.prose(line)
    assert "The last ReLU" not in cli.prose(line, "--last-activation", "softmax")
    assert "--model formula" not in cli.prose(line)


def test_only_a_nodes_own_result_has_a_receptive_field(cli):
    line = "forward --node 0 --formula"
    assert "receptive field" in cli(line, "A X")
    assert "receptive field" not in cli(line, "D^-1 A") + cli(line, "colmean(A X)")


def test_fit_needs_a_row_for_each_node():
    with pytest.raises(GcntraceError, match="a row for each node"):
        gcntrace.fit(GRAPH, labels=LABELS, formula="colmean(X W)")


@pytest.mark.parametrize(
    "change",
    [
        {"text": "__import__('pathlib').Path('ran').touch()"},
        {"text": "(" * 900},
        {"text": "colmean(X W)"},
        {"text": 7},
        {"dims": "3,3"},
        {"dims": "-3"},
        {"activation": "exec"},
    ],
    ids=lambda x: str(x)[:20],
)
def test_a_saved_formula_is_only_parsed(cli, change):
    cli("fit --epochs 1 --save m.npz --formula", "A X W")
    held = dict(np.load("m.npz"))
    settings = json.loads(str(held["model"]))
    settings["layers"][0] |= change
    np.savez("m.npz", **held | {"model": json.dumps(settings)})
    assert "m.npz is damaged" in cli.error("forward --weights m.npz")
    assert not Path("ran").exists()


def test_weights_with_a_row_for_each_node_fit_only_their_graph():
    gcntrace.fit(GRAPH, labels=LABELS, formula="A W", epochs=1, save="m.npz")
    assert gcntrace.forward(GRAPH, weights="m.npz")["W0"].shape == (5, 3)
    with pytest.raises(GcntraceError, match="on this graph it must be 6×3"):
        gcntrace.forward(random_graph(0, 6, 2), weights="m.npz")


@pytest.mark.parametrize("formula", ["D^-1 A", "colmean(relu(A X W))", "X^T A", "my_p = A; my_p"])
def test_a_result_of_any_shape_is_shown(cli, formula):
    assert "H⁽¹⁾" in cli("forward --node 1 --explain H1:0,0 --formula", formula)
    cli("forward --node 1 -o page.html --formula", formula)
    assert "H1" in Path("page.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def large():
    random, size = np.random.default_rng(0), 20_000
    ends = random.integers(size, size=(2, 2 * size))
    A = scipy.sparse.csr_array((np.ones(2 * size), ends), shape=(size, size))
    return A, random.normal(size=(size, 2))


@pytest.mark.parametrize(
    "formula",
    [
        "A^3 X W",
        "A A X W",
        "D^-1 A H W",
        "(A + I) X",
        "X X^T X",
        "(2 X X^T) X",
        "A * (H H^T)",
        "softmax(X X^T/2, A)",
        "A / rowsum(A)",
        "max(A, 0)",
    ],
)
@pytest.mark.parametrize("has_features", [True, False])
def test_a_large_graph_stays_sparse(large, formula, has_features):
    A, X = large
    graph = gcntrace.Graph(A, X if has_features else None, directed=True)
    for matrix in gcntrace.forward(graph, formula=formula).values():
        assert storage.stored(matrix.values).size <= 3 * A.shape[0], matrix


def test_a_dense_square_that_cannot_be_avoided_is_pointed_at(large):
    with pytest.raises(GcntraceError, match=r">>\(X X\^T\)<<.*past the limit"):
        last("A + (X X^T)", gcntrace.Graph(*large, directed=True))
