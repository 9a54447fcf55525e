import numpy as np
import pytest
from helpers import SAMPLES, random_weights, slow

import gcntrace
from gcntrace.checking.suspects import known_mistakes
from gcntrace.layers.gcn import Gcn

# The rest of a GCN's mistakes are any model's, and are made in test_mistakes.py.
ELSEWHERE = {
    "edges-reversed",
    "weights-ignored",
    "features-row-scaled",
    "no-aggregation",
    "other-activation",
    "softmax-over-nodes",
}
IDS = [mistake.id for mistake in known_mistakes([Gcn]) if mistake.id not in ELSEWHERE]


def wrong_gcn(edges, X, weights, *mistakes, other_way=False):
    """A GCN as someone might write it in NumPy, sharing no code with the product."""
    n = len(X)
    if "rows-in-edge-order" in mistakes:
        seen = list(dict.fromkeys(node for edge in edges for node in edge[:2]))
        edges = [(seen.index(s), seen.index(t), w) for s, t, w in edges]
    A, I = np.zeros((n, n)), np.eye(n)
    for s, t, w in edges:
        A[(t, s) if other_way else (s, t)] = w
    if "one-direction" not in mistakes:
        A = np.maximum(A, A.T)
    if "edges-doubled" in mistakes:
        A = 2 * A
    At = A + I * (0 if "no-self-loops" in mistakes else 2 if "double-self-loops" in mistakes else 1)
    if "convention-pyg" in mistakes:
        At = A + np.diag(np.diag(A) == 0)
    d = (A if "degree-from-a" in mistakes else At).sum(1)
    if "convention-dgl" in mistakes:
        d = (A != 0).sum(1) + 1.0
    inverse = np.diag([1 / x if x else 0 for x in d])
    root, plain_root = np.sqrt(inverse), np.diag([x**-0.5 if x else 0 for x in A.sum(1)])
    P = root @ At @ root
    for name, matrix in {
        "row-normalized": inverse @ At,
        "column-normalized": At @ inverse,
        "not-normalized": At,
        "inverse-degree-both-sides": inverse @ At @ inverse,
        "elementwise-product": root * At * root,
        "laplacian-for-a-hat": I - (plain_root @ A @ plain_root if other_way else P),
    }.items():
        P = matrix if name in mistakes else P
    H, layers = X, len(weights) // 2
    for k in range(layers):
        W, b = weights[f"W{k}"], weights[f"b{k}"] * ("no-bias" not in mistakes)
        W = W.T if "transposed-weights" in mistakes and W.shape[0] == W.shape[1] else W
        H = P @ (H @ W + b) if "bias-before-aggregation" in mistakes else P @ H @ W + b
        if (
            k < layers - 1 or "activation-on-last-layer" in mistakes
        ) and "no-activation" not in mistakes:
            H = np.maximum(H, 0)
    return H.astype(np.float32)


def problem(seed):
    random = np.random.default_rng(seed)
    order = random.permutation(9).tolist()
    pairs = [(order[k], order[random.integers(k)]) for k in range(1, 9)] + [(order[4], order[4])]
    edges = [(s, t, random.integers(1, 9) / 2) for s, t in pairs]
    X = random.normal(size=(9, 3))
    return edges, X, random_weights(seed, 3, 3, 4), gcntrace.Graph(edges=edges, features=X)


def diagnosed(seed, *mistakes, **how):
    edges, X, weights, graph = problem(seed)
    theirs = wrong_gcn(edges, X, weights, *mistakes, **how)
    return gcntrace.check(graph, weights=weights, against=theirs, last_activation="none")


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("mistake", [*IDS, "convention-pyg", "convention-dgl"])
def test_each_mistake_is_named(mistake, seed):
    check = diagnosed(seed, mistake, other_way=seed == 2)
    assert not check
    assert [mistake] in check.causes
    assert len(check.causes) == 1 + (mistake == "row-normalized")  # which is pygcn's convention
    assert check.first_difference == "H2"


@pytest.mark.parametrize(
    "pair",
    [
        ("no-self-loops", "row-normalized"),
        ("degree-from-a", "no-bias"),
        *slow(
            ("double-self-loops", "column-normalized"),
            ("edges-doubled", "degree-from-a"),
            ("one-direction", "rows-in-edge-order"),
            ("transposed-weights", "bias-before-aggregation"),
            ("not-normalized", "no-activation"),
        ),
        ("convention-pyg", "activation-on-last-layer"),
    ],
    ids="+".join,
)
def test_pairs_are_named(pair):
    causes = diagnosed(1, *pair).causes
    assert list(pair) in causes
    assert {len(cause) for cause in causes} == {2}


@pytest.mark.parametrize("seed", [0, *slow(1, 2)])
def test_random_output_and_near_misses_are_blamed_on_nothing(seed):
    edges, X, weights, graph = problem(seed)
    near = wrong_gcn(edges, X, weights, "no-bias") * 1.001
    for theirs in (np.random.default_rng(seed).normal(size=(9, 4)), near, near * np.nan):
        check = gcntrace.check(graph, weights=weights, against=theirs)
        assert (check.agrees, check.causes) == (False, [])
        assert "export the intermediates A_tilde, D_tilde, A_hat" in repr(check)


def test_the_probe_tells_all_apart():
    graph, file = gcntrace.load(SAMPLES / "probe.csv"), SAMPLES / "probe.weights.json"
    trace = gcntrace.forward(graph, weights=file, last_activation="none")
    weights = {key: trace[key].values for key in ("W0", "b0", "W1", "b1")}
    edges = list(zip(*graph.edge_list[:3], strict=True))
    assert (
        gcntrace.check(graph, weights=file, against=trace["H2"], last_activation="none").hidden
        == []
    )
    for mistake in IDS:
        theirs = wrong_gcn(edges, graph.features, weights, mistake)
        causes = gcntrace.check(graph, weights=file, against=theirs, last_activation="none").causes
        assert causes == [["convention-pygcn"]] * (mistake == "row-normalized") + [[mistake]]


def test_a_pass_lists_what_it_could_not_reveal():
    check = gcntrace.check(against=gcntrace.forward()["H1"])
    assert check
    assert {"no-activation", "no-bias", "transposed-weights", "convention-pyg"} <= set(check.hidden)
    assert "degree-from-a" not in check.hidden
    assert "could not have revealed" in repr(check)


@pytest.mark.parametrize("ending", ["log-softmax", *slow("none", "softmax")])
def test_usual_endings_agree_unless_one_was_given(ending):
    edges, X, weights, graph = problem(1)
    Z = wrong_gcn(edges, X, weights)
    p = np.exp(Z) / np.exp(Z).sum(1, keepdims=True)
    theirs = {"none": Z, "softmax": p, "log-softmax": np.log(p)}[ending]
    check = gcntrace.check(graph, weights=weights, against=theirs)
    assert (check.agrees, check.last_activation) == (True, ending)
    assert not gcntrace.check(graph, weights=weights, against=theirs, last_activation="relu")


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("0.3358\n0.2612\n0.2112\n", 0),
        ("0.34\n0.26\n0.21\n", 0),
        ("0.3359\n0.2612\n0.2112\n", 1),
        ("0\n0\n0\n", 1),
        ("node;0\n2;0,2112\n0;0,3358\n1;0,2612\n", 0),
        ("tensor([[0.3358],\n        [0.2612],\n        [0.2112]], grad_fn=<ReluBackward0>)", 0),
        ("[[3.3577e-01]\n [2.6124e-01]\n [2.1124e-01]]", 0),
        ("Out[5]:\narray([[0.3358],\n [0.2612],\n [0.2112]])", 0),
        ("0\n0.3358\n0.2612\n0.2112\n", 0),
        ("   0\n0  0.3358\n1  0.2612\n2  0.2112\n", 0),
        ("     [,1]\n[1,] 0.3358\n[2,] 0.2612\n[3,] 0.2112\n", 0),
        ("[0.3358, 0.2612, 0.2112]", 0),
        ("[[0.3358], ..., [0.2112]]", 2),
        ("1,2\n3,4\n", 2),
    ],
)
def test_the_tolerance_follows_the_decimals_typed(cli, text, code):
    assert cli.run("check --dims 1 --against -", stdin=text, code=None).exit_code == code


def test_half_precision_and_a_pass_on_zeros_say_so():
    assert "for float16" in repr(
        gcntrace.check(against=gcntrace.forward()["H1"].values.astype("f2"))
    )
    assert "all zeros on both sides" in repr(gcntrace.check(against=np.zeros((3, 3)), init=-1))


def test_intermediates_show_the_first_step_that_differs(cli):
    A_tilde = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 1]])
    root = np.diag([2**-0.5, 1, 1])
    np.savez("steps.npz", A_hat=root @ A_tilde @ root, D_tilde=[2, 1, 1], A_tilde=A_tilde)
    found = cli.json("check --against steps.npz", code=1)["check"]
    assert (found["first_difference"], found["causes"]) == ("D_tilde", [["degree-from-a"]])
    text = cli.prose("check --against steps.npz", code=1)
    assert "degree-from-a, which first changes D_tilde" in text
    assert "Fix: d = (A + I).sum(1)" in text
    np.savez("steps.npz", Ahat=root, H1=root)
    assert "Nearest: A_hat" in cli.error("check --against steps.npz")


def test_its_own_outputs_agree(cli, write):
    edges = np.random.default_rng(0).integers(300, size=(900, 2))
    write("g.csv", "".join(f"{s},{t}\n" for s, t in edges))
    for name in ("out.npz", "out.csv"):
        cli("forward g.csv --init glorot -o", name)
        assert "agrees" in cli("check g.csv --init glorot --against", name)
        assert "convention-paper" in cli(
            "check g.csv --init glorot --convention pygcn --against", name, code=1
        )


@pytest.mark.parametrize("top", ["node,0,1", "Name,3,7", "paper,0,1", ",0,1", "node,x,y", ""])
def test_named_rows_are_matched_under_any_header(cli, write, top):
    write("g.csv", "a,b\nb,c\n")
    write("x.csv", "node,f\na,2\nb,0\nc,0\n")
    rows = f"{top}\nc,0,0\na,0.5,0.5\nb,0.4082,0.4082\n"  # a: 1/2 × 2 × 0.5; b: 1/√6 × 2 × 0.5
    assert "agrees" in cli("check g.csv --features x.csv --dims 2 --against", write("o.csv", rows))


def test_its_own_csv_files_serve_as_weights_and_as_output(cli, samples):
    forward = "forward probe.csv --weights probe.weights.json"
    for key in ("W0", "b0", "W1", "b1", "H2"):
        cli(f"{forward} --show {key} -o {key}.csv")
    assert "agrees" in cli("check probe.csv --weights W0.csv,b0.csv,W1.csv,b1.csv --against H2.csv")
    assert "agrees" in cli("check probe.csv --weights probe.weights.json --against H2.csv")
