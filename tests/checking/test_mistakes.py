"""Each mistake is made in a NumPy script, named by `check`, and mended as the printed fix says."""

from typing import NamedTuple

import numpy as np
import pytest
from helpers import SAMPLES, slow

import gcntrace
from gcntrace.checking.suspects import known_mistakes
from gcntrace.layers import LAYERS

SCRIPT = """
A = both_ways
I = np.eye(len(A))
At = A + I
d = At.sum(1)
d = np.where(d, d, np.inf)
P = d[:, None]**-0.5 * At * d**-0.5
C = (A != 0) * 1.0
H = X
for k in range(2):
    W, V, b, a_dst, a_src = (weights[f"{x}{k}"] for x in ("W", "V", "b", "a_dst", "a_src"))
    {layer}
    H = np.maximum(Z, 0) if k == 0 else Z
out = softmax(H, 1)
"""
BODIES = {
    "gcn": ["Z = P @ H @ W + b"],
    "sage": ["M = C @ H / C.sum(1, keepdims=True).clip(1)", "Z = M @ W + H @ V + b"],
    "gat": [
        "G = H @ W",
        "E = G @ a_dst + (G @ a_src).T",
        "E = np.where(E > 0, E, 0.2 * E)",
        "E = np.where(C + I, E, -np.inf)",
        "Z = softmax(E, 1) @ G + b",
    ],
}
LETTERS = {"gcn": ["W", "b"], "sage": ["W", "V", "b"], "gat": ["W", "a_dst", "a_src", "b"]}


class Case(NamedTuple):
    """The script has `wrong` for `right`. Doing what the fix `says` makes that `mended`."""

    id: str
    right: str
    wrong: str
    says: str
    mended: str = ""  # if that is not `right` again


A_HAT = "d[:, None]**-0.5 * At * d**-0.5"
BOTH_SIDES = "d[:, None]**-0.5 * (A + I) * d**-0.5"
ANY_LAYER = [
    Case(
        "one-direction",
        "A = both_ways",
        "A = listed",
        "np.maximum(A, A.T)",
        "A = listed; A = np.maximum(A, A.T)",
    ),
    Case("edges-reversed", "A = both_ways", "A = listed.T", "A.T", "A = listed.T; A = A.T"),
    Case("rows-in-edge-order", "A = both_ways", "A = both_ways[seen][:, seen]", "X's row order"),
    Case("features-row-scaled", "H = X", "H = X / X.sum(1, keepdims=True)", "drop that scaling"),
    Case("no-aggregation", "A = both_ways", "A = 0 * both_ways", "edges are not empty"),
    Case(
        "transposed-weights",
        '"a_src"))',
        '"a_src")); W, V = flip(W), flip(V)',
        "H @ W with W in×out",
    ),
    Case("no-bias", " + b", "", "add b"),
    Case("no-activation", "np.maximum(Z, 0)", "Z", "H = relu(Z)"),
    Case("other-activation", "np.maximum(Z, 0)", "np.tanh(Z)", "use the same one"),
    Case("other-activation", "np.maximum(Z, 0)", "np.maximum(Z, 0.2 * Z)", "use the same one"),
    Case("activation-on-last-layer", " if k == 0 else Z", "", "every layer but the last"),
    Case("softmax-over-nodes", "softmax(H, 1)", "softmax(H, 0)", "dim=1"),
    Case("softmax-over-nodes", "softmax(H, 1)", "np.log(softmax(H, 0))", "dim=1"),
]
OWN = {
    "gcn": [
        Case("weights-ignored", "At = A", "At = (A != 0)", "pass the weights"),
        Case(
            "edges-doubled",
            "A = both_ways",
            "A = both_ways; A = A + A.T",
            "np.maximum(A, A.T)",
            "A = both_ways; A = np.maximum(A, A.T)",
        ),
        Case("no-aggregation", "P @ H", "H", "mix the neighbours"),
        Case("no-self-loops", "At = A + I", "At = A", "use A + I"),
        Case("double-self-loops", "At = A + I", "At = A + I + I", "add I once"),
        Case(
            "degree-from-a",
            "d = At.sum(1)",
            "d = A.sum(1)",
            "d = (A + I).sum(1)",
            "d = (A + I).sum(1)",
        ),
        Case("row-normalized", A_HAT, "At / d[:, None]", BOTH_SIDES, BOTH_SIDES),
        Case("column-normalized", A_HAT, "At / d", "scale both sides by the inverse root"),
        Case("not-normalized", A_HAT, "At", "D̃^-1/2 on both sides"),
        Case("inverse-degree-both-sides", A_HAT, "At / d[:, None] / d", "use d**-0.5"),
        Case(
            "elementwise-product",
            A_HAT,
            "np.diag(d**-0.5) * At * np.diag(d**-0.5)",
            "use @",
            "np.diag(d**-0.5) @ At @ np.diag(d**-0.5)",
        ),
        Case("laplacian-for-a-hat", A_HAT, f"I - {A_HAT}", "not I minus it"),
        Case("bias-before-aggregation", "P @ H @ W + b", "P @ (H @ W + b)", "add b after"),
    ],
    "sage": [
        Case("self-in-mean", "(A != 0) * 1.0", "(A != 0) + I", "add no self-loops"),
        Case("self-in-mean", "(A != 0) * 1.0", "(At != 0) * 1.0", "add no self-loops"),
        Case("sum-for-mean", " / C.sum(1, keepdims=True).clip(1)", "", "divide by the number"),
        Case(
            "max-for-mean",
            "C @ H / C.sum(1, keepdims=True).clip(1)",
            "np.array([H[row > 0].max(0) if row.any() else 0 * H[0] for row in C])",
            'aggr="mean"',
        ),
        Case("no-self-weight", " + H @ V", "", "add H @ V"),
        Case("self-and-neighbours-swapped", "M @ W + H @ V", "H @ W + M @ V", "exchange them"),
    ],
    "gat": [
        Case("no-self-loops", "C + I", "C", "use A + I", "A + I"),
        Case(
            "source-and-target-swapped",
            "a_dst + (G @ a_src)",
            "a_src + (G @ a_dst)",
            "att_dst for the node that receives",
        ),
        Case("default-slope", "0.2 * E", "0.01 * E", "0.2"),
        Case("softmax-wrong-axis", "softmax(E, 1)", "softmax(E, 0)", "dim=1"),
        Case("no-mask", "np.where(C + I, E, -np.inf)", "E * (At != 0)", "-inf before the softmax"),
    ],
}
CASES = [(layer, case) for layer in OWN for case in ANY_LAYER + OWN[layer]]
BOTH_GRAPHS = pytest.mark.parametrize(
    "is_sparse", [False, *slow(True)], ids=["probe", "directed-sparse"]
)


def softmax(Z, axis):
    powers = np.exp(Z)
    return powers / powers.sum(axis, keepdims=True).clip(1e-300)


class Problem:
    """The probe, or a directed graph that is stored sparse."""

    def __init__(self, layer, is_sparse):
        random = np.random.default_rng(3)
        self.layer, self.graph = layer, gcntrace.load(SAMPLES / "probe.csv")
        if is_sparse:
            pairs = random.permutation(np.unique(random.integers(209, size=(500, 2)), axis=0))
            edges = [(s, t, random.integers(1, 6) / 2) for s, t in [*pairs, (0, 0)]]
            X = random.normal(size=(210, 3))
            self.graph = gcntrace.Graph(edges=edges, features=X, nodes=range(210), directed=True)
        self.weights = {}
        for k, width in enumerate((3, 2)):
            shapes = {"W": (3, width), "V": (3, width), "b": width}
            shapes |= {"a_dst": (width, 1), "a_src": (width, 1)}
            self.weights |= {f"{x}{k}": random.normal(size=size) / 2 for x, size in shapes.items()}

    def run(self, *edits):
        script = SCRIPT.replace("{layer}", "\n    ".join(BODIES[self.layer]))
        for old, new in edits:
            assert script.count(old) == 1
            script = script.replace(old, new)
        sources, targets, weights, _ = self.graph.edge_list
        size = len(self.graph.nodes)
        listed = np.zeros((size, size))
        listed[sources, targets] = weights
        names = {
            "np": np,
            "softmax": softmax,
            "flip": lambda W: W.T if len(W) == len(W.T) else W,
            "X": self.graph.features,
            "weights": self.weights,
            "listed": listed,
            "both_ways": listed if self.graph.directed else np.maximum(listed, listed.T),
            "seen": list(dict.fromkeys([*np.c_[sources, targets].ravel(), *range(size)])),
        }
        exec(script, names)
        return names

    def check(self, against, **how):
        weights = {key: x for key, x in self.weights.items() if key[:-1] in LETTERS[self.layer]}
        if "formula" not in how:
            how.setdefault("layers", f"{self.layer},relu,{self.layer},softmax")
        return gcntrace.check(self.graph, weights=weights, against=against, **how)


def test_every_mistake_has_a_case():
    assert {case.id for _, case in CASES} == {x.id for x in known_mistakes(LAYERS.values())}


@BOTH_GRAPHS
@pytest.mark.parametrize(
    ("layer", "case"),
    [  # the quick run makes the general mistakes in a GCN only
        pytest.param(layer, case, marks=[pytest.mark.slow] * (layer != "gcn" and case in ANY_LAYER))
        for layer, case in CASES
    ],
    ids=lambda x: getattr(x, "id", x),
)
def test_it_is_named_and_its_fix_gives_agreement(layer, case, is_sparse):
    # Only a directed graph can be reversed, and only an undirected one can lack a direction.
    is_undirected = case.id in ("one-direction", "edges-doubled")
    is_sparse = case.id == "edges-reversed" or (is_sparse and not is_undirected)
    problem = Problem(layer, is_sparse)
    found = problem.check(problem.run((case.right, case.wrong))["out"])
    own = [cause for cause in found.findings if not cause[0].id.startswith("convention")]
    assert [[finding.id for finding in cause] for cause in own] == [[case.id]]
    assert case.says in own[0][0].fix
    assert problem.check(problem.run((case.right, case.mended or case.right))["out"])


@pytest.mark.parametrize(
    "case",
    [
        ("gat", "source-and-target-swapped", "softmax-wrong-axis"),
        *slow(
            ("gat", "default-slope", "no-mask"),
            ("sage", "self-in-mean", "no-self-weight"),
            ("sage", "sum-for-mean", "softmax-over-nodes"),
            ("gcn", "weights-ignored", "other-activation"),
            ("gcn", "no-self-loops", "bias-before-aggregation"),
        ),
    ],
    ids="+".join,
)
def test_pairs_are_named(case):
    layer, first, second = case
    problem, cases = Problem(layer, False), {x.id: x for x in ANY_LAYER + OWN[layer]}
    edits = [(cases[x].right, cases[x].wrong) for x in (first, second)]
    assert problem.check(problem.run(*edits)["out"]).causes == [[first, second]]


def test_a_wrong_layers_intermediates_are_compared_under_our_keys():
    problem = Problem("gat", True)
    E = problem.run(("np.where(C + I, E, -np.inf)", "E * (At != 0)"))["E"]
    found = problem.check({"alpha1": softmax(E, 1)})
    assert (found.causes, found.findings[0][0].step) == ([["no-mask"]], "alpha0")
    problem = Problem("sage", True)
    M = problem.run((" / C.sum(1, keepdims=True).clip(1)", ""))["M"]
    assert problem.check({"PH1": M}).causes == [["sum-for-mean"]]


def test_the_bias_may_come_first_where_no_activation_follows():
    problem = Problem("gcn", False)
    edits = ("P @ H @ W + b", "P @ (H @ W + b)"), ("np.maximum(Z, 0)", "Z")
    found = problem.check(problem.run(*edits)["out"], layers="gcn,gcn")
    assert found.causes == [["bias-before-aggregation"]]


@pytest.mark.parametrize("id", ["no-activation", "other-activation", "no-bias"])
def test_batch_norm_and_a_residual_stay_as_they_are(id):
    problem, case = Problem("gcn", False), next(x for x in ANY_LAYER if x.id == id)
    stored = {"gamma0": np.full(3, 2), "beta0": np.ones(3), "mu0": np.zeros(3), "v0": np.ones(3)}
    weights = {key: problem.weights[key] for key in ("W0", "b0", "W1", "b1")} | stored
    block = " if k == 0", " / (1 + 1e-5)**0.5 * 2 + 1 + H if k == 0"
    theirs = problem.run(block, (case.right, case.wrong))["out"]
    layers = "gcn,relu,batchnorm,residual,gcn"
    found = gcntrace.check(problem.graph, layers=layers, weights=weights, against=theirs)
    assert found.causes == [[id]]


@pytest.mark.parametrize("layer", OWN)
def test_a_pass_lists_no_mistake_that_the_model_cannot_have(layer):
    problem = Problem(layer, False)
    hidden = problem.check(problem.run()["out"]).hidden
    # A mean is the same with every edge twice.
    assert [x for x in hidden if "convention" not in x] == ["edges-doubled"] * (layer == "sage")


@BOTH_GRAPHS
@pytest.mark.parametrize(
    ("formula", "own"),
    [
        ("relu(A_hat H W + b)", "degree-from-a"),
        (
            "B = A + I; R = diag(rowsum(B))^-1/2; P = R B R; P relu(P X W0 + b0) W1 + b1",
            "no-self-loops",
        ),
    ],
)
def test_a_typed_formula_is_diagnosed(formula, own, is_sparse):
    problem, cases = Problem("gcn", is_sparse), {x.id: x for x in ANY_LAYER + OWN["gcn"]}
    assert problem.check(problem.run()["out"], formula=formula)
    for id in (own, "weights-ignored", "no-aggregation", "no-bias", "other-activation"):
        theirs = problem.run((cases[id].right, cases[id].wrong))["out"]
        assert problem.check(theirs, formula=formula).causes == [[id]]


@pytest.mark.parametrize(("layer", "right"), [("gcn", "At = A + I"), ("gat", "Z = softmax(E, 1)")])
def test_directed_edges_may_be_listed_twice(layer, right):
    wrong = {"gcn": "At = 2 * A + I", "gat": "Z = softmax(E + np.log(2 - I), 1)"}[layer]
    problem = Problem(layer, True)
    assert problem.check(problem.run((right, wrong))["out"]).causes == [["edges-doubled"]]
