"""Formulas as papers and our own commands print them, with `--let` and recurrences."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers import outside, random_graph
from numpy.testing import assert_allclose

import gcntrace
from gcntrace import GcntraceError

ROOT = Path(__file__).parents[2]
GRAPH = random_graph(0, 5, 2)
A, X, I = GRAPH.adjacency, GRAPH.features, np.eye(5)
W, V, U = np.random.default_rng(0).normal(size=(3, 2, 2))
D = np.diag(A.sum(1))
L, P = D - A, np.linalg.pinv(D) @ A
S = np.linalg.pinv(D**0.5) @ A @ np.linalg.pinv(D**0.5)
A_HAT = (A + I) / np.sqrt(np.outer((A + I).sum(1), (A + I).sum(1)))


def relu(x):
    return np.maximum(x, 0)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(1, keepdims=True)


def last(formula, graph=GRAPH, **options):
    trace = gcntrace.forward(graph, formula=formula, **options)
    return np.asarray(trace[trace.output.key])


def repeated(step, start, times):
    for _ in range(times):
        start = step(start)
    return start


def half(width, rows=2):
    return np.full((rows, width), 0.5)


GALLERY = {
    "GCN": relu(A_HAT @ X @ half(3)),
    "two-layer GCN": softmax(A_HAT @ relu(A_HAT @ X @ half(3)) @ half(3, 3)),
    "PyG's GCNConv": A_HAT @ X @ half(3),
    "GraphSAGE": relu(np.c_[X, P @ X] @ half(3, 4)),
    "GIN": relu((1.1 * X + A @ X) @ half(3)) @ half(3, 3),
    "SGC": A_HAT @ A_HAT @ X @ half(3),
    "TAGCN": (X + S @ X + S @ S @ X) @ half(3),
    "APPNP": repeated(lambda Z: 0.9 * A_HAT @ Z + 0.1 * X @ half(3), X @ half(3), 10),
    "PPNP": 0.1 * np.linalg.solve(I - 0.9 * A_HAT, X),
    "Chebyshev": 2 * S @ S @ X - X,
    "attention": np.exp(X @ X.T / 2**0.5) * (A + I != 0),
    "PageRank": repeated(lambda r: 0.03 + 0.85 * P.T @ r, np.full((5, 1), 0.2), 20),
    "Katz index": np.linalg.inv(I - 0.1 * A) - I,
    "Dirichlet energy": np.trace(X.T @ L @ X).reshape(1, 1),
}
GALLERY["attention"] = GALLERY["attention"] / GALLERY["attention"].sum(1, keepdims=True) @ X


def test_the_gallery():
    text = (ROOT / "docs" / "formula.md").read_text(encoding="utf-8").split("## Gallery")[1]
    rows = re.findall(r"^\| ([^|]+) \| `(.+?)` \|(.*)\|$", text.split("\n## ")[0], re.MULTILINE)[1:]
    assert [name for name, _, _ in rows] == list(GALLERY)
    for name, formula, rest in rows:
        given = re.findall("`(.+?)`", rest)
        repeat = next((int(x.split()[1]) for x in given if x.startswith("--repeat")), None)
        result = last(formula, let=[x for x in given if "=" in x], repeat=repeat)
        assert_allclose(result, GALLERY[name], atol=1e-12, err_msg=name)


def test_collected_formulas_give_their_numbers_or_are_refused():
    held = json.loads(outside("formulas.json").read_text(encoding="utf-8"))
    for entry in held["formulas"]:
        flags = dict(zip(entry["args"], [*entry["args"][1:], True], strict=False))
        graph, features = (entry.get(x, held[x]) for x in "AX")
        try:
            result = last(
                entry["formula"],
                str(graph),
                features=str(features),
                let=entry["let"],
                repeat=int(flags.get("--repeat", 1)),
                activation=flags.get("--activation"),
                directed=flags.get("--directed"),
            )
        except GcntraceError:
            assert not entry["must"], entry["name"]
        else:
            expected = np.ravel(entry["expected"])
            assert_allclose(result.ravel(), expected, atol=1e-6, err_msg=entry["name"])


@pytest.mark.parametrize(
    ("formula", "let", "repeat", "expected"),
    [
        ("X' = A X + X^{(0)}", {}, 2, A @ (A @ X + X) + X),
        ("X^{(l+1)} = A X^{(l)} + X", {}, 2, A @ (A @ X + X) + X),
        ("E^{(k)} = A E^{(k-1)}", {"E^{(0)}": 2 * X}, 2, 2 * A @ A @ X),
        ("h_{t+1} = A h_t + h_0", {"h": "L X"}, 2, (A @ A + A + I) @ L @ X),
        ("h^{l+1} = A h^l W^l", {"W": W}, 2, A @ A @ X @ W @ W),
        ("H^{[l]} = A H^{[l-1]} W^{[l]}", {"W^{[1]}": W, "W^{[2]}": V}, 2, A @ A @ X @ W @ V),
        ("A H", {"H": 2 * X}, 2, 2 * A @ A @ X),
        ("A H", {"X": "X W", "W": W}, 2, A @ A @ X @ W),
        ("Z^{(0)} = H = X W; Z^{(k+1)} = A Z^{(k)} + H", {"W": W}, 2, (A @ A + A + I) @ X @ W),
        ("Z^{(l)} = A H^{(l)}; H^{(l+1)} = relu(Z^{(l)})", {}, 2, relu(A @ relu(A @ X))),
        ("X' = Q Q^T X", {"Q": "X/2"}, 2, repeated(lambda Z: Z @ Z.T @ Z / 4, X, 2)),
        ("T_{k+1} = L T_k - T_{k-1}", {"T_1": "A X"}, 2, L @ (L @ A @ X - X) - A @ X),
        ("H_{k+1} = H_k + H_{k-1}", {"H_1": "A X"}, 4, 5 * A @ X + 3 * X),
        ("X' = X W_1 + A X W_2", {"W_1": W, "W_2": V}, 1, X @ W + A @ X @ V),
        ("X W + A X Θ", {"W": W, "Theta": V}, 1, X @ W + A @ X @ V),
        ("X Θ_self", {r"\mathbf{W}_{\text{self}}": W}, 1, X @ W),
        ("W X^T + b", {"W": W, "b": [[1], [2]]}, 1, W @ X.T + [[1], [2]]),
        ("X W + b", {"W": W, "b": "[1/3, -2]"}, 1, X @ W + [1 / 3, -2]),
        (r"X + \mathbf{1} b^T", {"b": [1, 2]}, 1, X + np.array([1, 2])),
        ("X W", {"W": r"\begin{pmatrix}1 & 2\\ 3 & 4\end{pmatrix}"}, 1, X @ [[1, 2], [3, 4]]),
        ("relu(A H^0 W^0) W^1", {"W^0": W, "W^1": V}, 1, relu(A @ X @ W) @ V),
        ("A^2 + A_2", {"A_2": "L"}, 1, A @ A + L),
        ("V relu(W X^T)", {}, 1, half(3, 3) @ relu(half(2, 3) @ X.T)),
        ("D^-1 W X", {"W": A}, 1, P @ X),
        ("D̃ + L", {"A": "2 A"}, 1, 2 * D + I + 2 * L),
        ("A X", {"A": "D^-1 A"}, 1, P @ X),
        ("L X", {"L": "I - S", "S": S}, 1, (I - S) @ X),
        (r"\sum_{k=0}^2 θ_k A^k", {"theta": [1, 2, 3]}, 1, I + 2 * A + 3 * A @ A),
        (r"\sum_{k=0}^2 c_k A^k", {"c_k": "1/2^k"}, 1, I + A / 2 + A @ A / 4),
        (r"\sum_r A_r X W_r", {"A_1": A, "A_2": L, "W_1": W, "W_2": V}, 1, A @ X @ W + L @ X @ V),
        ("φ(A X)", {"phi": "tanh"}, 1, np.tanh(A @ X)),
        ("MLP(A X)", {"MLP(Z)": "relu(Z W) V", "W": W, "V": V}, 1, relu(A @ X @ W) @ V),
        ("A' Ā X", {r"A^\prime": "L", r"\bar{A}": "D"}, 1, L @ D @ X),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_names_and_updates(formula, let, repeat, expected):
    assert_allclose(last(formula, let=let, repeat=repeat), expected, atol=1e-10, strict=True)


def test_a_start_and_its_weights_are_made_once():
    options = {"let": "Z=X W", "repeat": 3, "init": "glorot"}
    trace = gcntrace.forward(GRAPH, formula="Z_{k+1} = A Z_k + Z_0", **options)
    assert [key for key in trace if key[0] in "WZ"] == ["W0", "Z"]
    assert trace["H3"].symbol == "Z⁽³⁾"


def test_each_run_has_its_own_numbered_weights():
    formula = "X' = X W_1 + A X W_2"
    weights = {"W0_1": W, "W0_2": V, "W1_1": U, "W1_2": W}
    Y = X @ W + A @ X @ V
    assert_allclose(last(formula, repeat=2, weights=weights), Y @ U + A @ Y @ W)
    assert_allclose(last("W X^T", weights=[W[:1]]), W[:1] @ X.T)
    assert_allclose(last("X W_self + X W", weights={"W_self": W, "W": V}), X @ (W + V))


@pytest.mark.parametrize("form", ["text", "ascii"])
@pytest.mark.parametrize(
    "layers",
    [
        *("gcn,relu", "gcn,relu,gcn,softmax", "sgc:k=2", "cheb:k=4", "cheb:k=7", "pagerank"),
        *("linear,elu", "sage", "sage:aggr=max", "gin", "gat", "batchnorm", "gcn:2,residual"),
    ],
)
def test_a_printed_model_can_be_pasted_back(layers, form):
    trace = gcntrace.forward(GRAPH, layers=layers, init="glorot")
    given = r"([WV]|mu|v|gamma|beta|alpha)\d.*|P|C|L_tilde"
    let = {key: trace[key].values for key in trace if re.fullmatch(given, key)}
    text = "\n".join(trace.headline)
    if form == "ascii":
        trace.save("out.txt", format="ascii", show="none")
        text = Path("out.txt").read_text(encoding="utf-8").split("= X.\n")[1]
    assert_allclose(last(text, let=let), trace[trace.output.key], atol=1e-12)


def test_the_models_of_fit_can_be_pasted_back():
    labels = {0: "a", 1: "b"}
    trace = gcntrace.fit(GRAPH, labels=labels, model="laplacian", k=3, epochs=5).trace
    let = {"W": trace["W"].values, "h": trace["h"].values}
    assert trace.headline[0].startswith("y = sigmoid(W Sᵀ)")
    assert_allclose(last(trace.headline[0], let=let), trace["y"])

    trace = gcntrace.fit(GRAPH, labels=labels, model="appnp", epochs=5, scale="none").trace
    let = {key: trace[key].values for key in ("W0", "W1")}
    assert_allclose(last("\n".join(trace.headline), let=let), trace["y"])

    trace = gcntrace.laplacian(GRAPH, k=3)
    assert_allclose(last(trace.headline[0], repeat=3), trace["X3"])


def test_a_file_is_joined_by_its_names_and_is_never_overwritten(cli):
    Path("g.csv").write_text("source,target\nc,a\na,b\n")
    Path("y.csv").write_text("node,y\nb,2\nc,3\na,1\n")
    Path("m.csv").write_text("node,c,b,a\na,0,0,1\nb,0,2,0\nc,3,4,0\n")
    let = ["Y=y.csv", "M=m.csv"]
    result = gcntrace.forward("g.csv", formula="M Y", let=let)["H1"]
    assert dict(zip(result.rows, result.values.ravel(), strict=True)) == {"a": 1, "b": 4, "c": 17}
    assert "y.csv" in cli.error("forward g.csv --formula Y --let Y=y.csv --show Y -o y.csv")
    Path("y.csv").write_text("node,y\nb,2\nc,3\nz,1\n")
    assert "not in the graph: z" in cli.error("forward g.csv --formula Y --let Y=y.csv")


def test_a_let_is_saved_with_the_model_and_follows_its_nodes():
    names, M = list("edcba"), np.random.default_rng(1).normal(size=(5, 5))
    np.save("m.npy", M)
    graph = gcntrace.Graph(A, X, nodes=names)
    options = {"labels": {"e": "p", "d": "q"}, "formula": "α M X W", "scale": "none"}
    fit = gcntrace.fit(graph, let=["M=m.npy", "alpha=2"], epochs=50, save="model.npz", **options)
    assert_allclose(fit.trace["y"], softmax(2 * M @ X @ fit.weights["W0"]), atol=1e-9)
    Path("m.npy").unlink()
    other = gcntrace.Graph(A[::-1, ::-1], X[::-1], nodes=names[::-1])
    again = gcntrace.fit(other, let={"M": M[::-1, ::-1], "α": 2}, epochs=50, **options)
    assert_allclose(again.weights["W0"], fit.weights["W0"])
    assert_allclose(gcntrace.forward(other, weights="model.npz")["H1"].values[::-1], fit.scores)
    with pytest.raises(GcntraceError, match="names other nodes"):
        gcntrace.forward(GRAPH, weights="model.npz")


def test_fit_starts_from_the_weights_of_let():
    options = {"labels": {0: "a", 1: "b"}, "formula": "A X W", "let": {"W": W}}
    assert_allclose(gcntrace.fit(GRAPH, epochs=0, **options).weights["W0"], W)
    assert not np.allclose(gcntrace.fit(GRAPH, epochs=5, **options).weights["W0"], W)


def test_weights_for_each_node_keep_their_rows_in_fit():
    graph, rows = gcntrace.Graph(A, nodes=list("edcba")), np.arange(10.0).reshape(5, 2)
    options = {"labels": {"e": "p", "d": "q"}, "formula": "A X W", "let": {"W": rows}}
    assert_allclose(gcntrace.fit(graph, epochs=0, **options).weights["W0"], rows)


def test_an_inverse_and_a_third_are_exact():
    options = {"let": "M=[[1/3, 1], [0, 2]]", "exact": True}
    trace = gcntrace.forward(GRAPH, formula="M^-1", **options)
    assert trace["H1"].exact == [["3", "-3/2"], ["0", "1/2"]]


def test_the_first_lines_say_what_each_symbol_is(cli):
    said = cli.prose("forward --show none --let alpha=0.1 --let k=2 --formula", "X' = σ(α Â L X)")
    for part in ["σ is relu", "alpha = 0.1", "L = D - A", "Â = D̃^-1/2 Ã D̃^-1/2", "not use k"]:
        assert part in said
    assert "go entry by entry" in cli.prose("forward --show none --formula", "D^-1 * A")
    assert "L = D - A" not in cli.prose("forward --show none --let L=A --formula", "L X")


def test_a_masked_softmax_gets_a_remark(cli):
    assert "keeps a weight" in cli.prose("forward --formula", "softmax(A * (X X^T))")
    assert "keeps a weight" not in cli.prose("forward --formula", "softmax(X X^T, A)")


def test_an_iteration_ends_in_a_table(cli):
    graph = "[[1,1,0],[1,0,1],[0,1,0]]", "--features", "[1/3,1/3,1/3]"
    lines = cli("forward --repeat 20 --formula", "A^T D^-1 H", *graph).splitlines()
    assert len(lines) < 70
    table = lines[next(k for k, x in enumerate(lines) if "Step by step" in x) + 1 :]
    assert table[0].split()[:4] == ["node", "H⁽⁰⁾", "H⁽¹⁾", "H⁽²⁾"]
    assert table[2].split()[:4] == ["1", "0.3333", "0.5000", "0.3333"]
    assert "H⁽²⁰⁾" in "".join(table)
    assert "Step by step" not in cli("forward --repeat 5 --formula", "A H")


@pytest.mark.parametrize(
    ("formula", "let", "said"),
    [
        (r"\alpha A X", [], '--let "alpha=0.5"'),
        (r"\hat{D}^{-1/2} \hat{A} X", [], '--let "D_hat=D[+]I"'),
        (r"QK^\top", [], r'>>Q<<.*--let "Q='),
        ("MLP(A X)", [], "--let MLP=relu"),
        ("Dropout(X)", [], ">>Dropout<<"),
        (r"h_v = \sigma(W \sum_{u \in \mathcal{N}(v)} h_u)", [], "one node.*A H.*D\\^-1 A H"),
        (r"x_i' = \sum_j A_{ij} x_j", [], "finite range.*A H"),
        (r"\sum_{i=1}^N X_i", [], "one node"),
        (r"\sum_{k=0}^\infty A^k", [], r"LaTeX command \\infty"),
        (r"A \foo X", [], r">>\\foo<<.*LaTeX command"),
        (r"\sum_{k=0}^{1000} A X", [], "1 to 100 terms"),
        (r"\sum_{i=0}^{99} \sum_{j=0}^{99} \sum_{k=0}^{99} A", [], "limit of 300"),
        ("x⁽ᵏ⁾ = A x⁽ᵏ⁻¹⁾; x⁽⁹⁹⁹⁾", [], "limited to 100"),
        ("x⁽ᵏ⁾ = A x⁽ᵏ⁺¹⁾; x⁽²⁾", [], "not below"),
        ("softmax(X a)", ["a=[1,2]"], "single column"),
        (r"\sum_{k=1}^2 θ_k A^k", ["theta=[1,2]"], "counts from 0"),
        ("A p_0", ["p=[1,0,0,0,0]"], 'no name "p0"'),
        ("A / D", [], "divides by 0"),
        ("log(A)", [], "logarithm"),
        ("tr(X)", [], "square"),
        ("S X", ["S=T A", "T=S A"], "its own definition"),
        ("S X", ["S=A", "S=D"], "given twice"),
        ("S X", ["S=A +"], "--let, character 6.*missing"),
        ("S X", ["S"], "NAME=VALUE"),
        ("S X", ["A+B=1"], "not a name"),
        ("S X", ["S=[[1,2],[3]]"], "row 2 has 1 cell"),
        ("S X", ["S=[[1,nan]]"], "NaN"),
        ("S X", ["S=[[1/0]]"], "not a number"),
        ("S X", ["S=absent.csv"], "absent.csv"),
        ("S X", {"S": np.zeros((1001, 1000))}, "limit of 1,000,000"),
        ("S X", [f"a{k}=1" for k in range(101)], "limit of 100"),
        ("X W0 W1", ["W=[[1,2],[3,4]]"], "Its weights are W0, W1"),
        ("X W", ["W=[[1,2,3]]"], "X is 5×2 and W⁽⁰⁾ is 1×3"),
        (None, ["alpha=1"], "Add --formula"),
    ],
    ids=lambda x: str(x)[:20],
)
def test_a_reader_would_ask(formula, let, said):
    with pytest.raises(GcntraceError, match=said):
        last(formula, let=let)


def test_a_large_inverse_is_refused():
    with pytest.raises(GcntraceError, match="limited to 2,000 rows"):
        last("(I + L)^-1 X", random_graph(0, 2001, 1))
