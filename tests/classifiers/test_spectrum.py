"""`--spectrum` and `--filter`, against hand values, networkx and SciPy."""

from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from rich.cells import cell_len

import gcntrace
from gcntrace.algebra.storage import spectrum as solver

CYCLE = [(0, 1), (1, 2), (2, 3), (3, 0)]


@pytest.fixture
def cycle(write):
    write("c.features.csv", "node,x\n0,1\n1,2\n2,3\n3,4\n")
    return write("c.csv", "source,target\n0,1\n1,2\n2,3\n3,0\n")


def traced(edges, **options):
    return gcntrace.laplacian(gcntrace.Graph(edges=edges), spectrum=True, **options)


def flat(trace, key):
    return np.asarray(trace[key]).ravel()


def said(trace):
    return " ".join(trace.notes)


def path(size):
    return [(i, i + 1) for i in range(size - 1)]


def test_the_cycle_by_hand(cli, cycle):
    found = cli.json("laplacian c.csv --spectrum --filter 1,-0.25")
    steps = {step["key"]: np.array(step["values"]) for step in found["steps"]}
    assert steps["eigenvalues"].tolist() == [[0, 2, 2, 4]]
    assert steps["S"].ravel().tolist() == [2, 2, 3, 3]
    assert steps["response"].tolist() == [[1, 0.5, 0.5, 0]]
    r = 0.5**0.5
    U = [[0.5] * 4, [r, 0, -r, 0], [0, r, 0, -r], [0.5, -0.5, 0.5, -0.5]]
    assert pytest.approx(np.array(U), abs=1e-14) == steps["eigenvectors"].T
    assert steps["X_hat"].ravel() == pytest.approx([5, -2 * r, -2 * r, -1])
    notes = " ".join(found["notes"])
    for words in ("is connected", "2 (2 times)", "one of several", "x has 0.4.", "filter smooths"):
        assert words in notes


def test_the_plot_and_no_rounding_dust(cli, cycle):
    text = cli("laplacian c.csv --spectrum --filter 1,-0.25")
    assert [line.count("█") for line in text.splitlines() if "█" in line] == [16, 8]
    assert r"\rule{4.00em}" in cli("laplacian c.csv --spectrum --filter 1,-0.25 --format latex")
    assert "e-1" not in text
    assert max(map(cell_len, text.splitlines())) <= 80


def test_karate_splits_as_the_club_did_but_for_two():
    nx = pytest.importorskip("networkx")
    club = nx.karate_club_graph()
    trace = traced(list(club.edges), k=0)
    u = dict(zip(trace.graph.nodes, np.asarray(trace["eigenvectors"])[:, 1], strict=True))
    with_instructor = {x for x, name in club.nodes(data="club") if name == "Mr. Hi"}
    assert {x for x in club if u[str(x)] > 0} ^ with_instructor == {2, 8}


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("size", [9, 250, 700])
def test_weights_components_a_loop_and_an_isolated_node(size, normalized):
    nx = pytest.importorskip("networkx")
    random = np.random.default_rng(size)
    G = nx.disjoint_union(
        nx.connected_watts_strogatz_graph(size - 4, 4, 0.3, seed=1), nx.path_graph(3)
    )
    G.add_node(size - 1)
    G.add_edge(0, 0)
    nx.set_edge_attributes(G, {edge: random.uniform(0.5, 3) for edge in G.edges}, "weight")
    X = random.normal(size=(size, 2))
    graph = gcntrace.Graph(nx.to_scipy_sparse_array(G), features=X)
    trace = gcntrace.laplacian(graph, spectrum=True, normalized=normalized, filter=[1, -0.3, 0.02])
    L = (nx.normalized_laplacian_matrix if normalized else nx.laplacian_matrix)(G).toarray()
    values, U = flat(trace, "eigenvalues"), np.asarray(trace["eigenvectors"])
    assert len(values) == (8 if size == 700 else size)
    assert values == pytest.approx(scipy.linalg.eigvalsh(L)[: len(values)], abs=1e-10)
    assert values[:3].tolist() == [0, 0, 0]
    assert np.allclose(L @ U, U * values, atol=1e-8)
    assert np.allclose(U.T @ U, np.eye(len(values)), atol=1e-8)
    assert all(u[np.abs(u) > 1e-6][0] > 0 for u in U.T)
    assert np.allclose(trace["X_hat"], U.T @ X)
    assert np.allclose(trace["S"], X - 0.3 * L @ X + 0.02 * L @ L @ X)
    assert np.allclose(U.T @ trace["S"].values, flat(trace, "response")[:, None] * (U.T @ X))
    assert "has 3, counting 1 isolated node" in said(trace)
    assert "no new split" in said(trace)
    assert f"{X[:, 0] @ L @ X[:, 0] / (X[:, 0] @ X[:, 0]):.4g}," in said(trace)


def test_a_long_ring_keeps_its_pairs():
    size = 5000
    trace = traced([*path(size), (size - 1, 0)], k=0)
    waves = np.array([0, 1, 1, 2, 2, 3, 3, 4])
    assert flat(trace, "eigenvalues") == pytest.approx(4 * np.sin(np.pi * waves / size) ** 2)
    assert "lowest 8 of 5000" in said(trace)
    assert said(trace).count("(2 times)") == 3


def test_a_large_graph_without_a_factorisation(monkeypatch):
    monkeypatch.setattr(solver, "_FACTOR_WORK", 0)
    cube = [(i, i | 1 << bit) for i in range(1024) for bit in range(10) if not i >> bit & 1]
    assert flat(traced(cube, k=0), "eigenvalues") == pytest.approx([0] + [2] * 7)
    monkeypatch.setattr(solver, "_ITERATIONS", 2)
    with pytest.raises(gcntrace.GcntraceError, match="did not settle"):
        traced(cube, k=0)


@pytest.mark.parametrize("size", [1, 3, 700])
def test_no_edges(size):
    graph = gcntrace.Graph(scipy.sparse.csr_array((size, size)))
    trace = gcntrace.laplacian(graph, spectrum=True, filter="2,1")
    assert np.array_equal(trace["eigenvectors"], np.eye(size, min(size, 8)))
    assert not flat(trace, "eigenvalues").any()


def test_a_bridge_too_weak_to_measure():
    trace = traced([(0, 1, 1), (1, 2, 1e-20), (2, 3, 1)], k=0)
    assert "cannot tell 1 more from 0" in said(trace)
    assert "splits" not in said(trace)


@pytest.mark.parametrize(
    ("size", "h", "verdict"),
    [
        (4, "1,-0.25", "smooths"),
        (4, "-1,0.25", "smooths"),
        (4, "1,1", "sharpens"),
        (4, "0,-1", "sharpens"),
        (4, "1,-0.5", "neither"),  # h falls, but to -1: the roughest part is kept whole
        (4, "0,4,-1", "neither"),
        (4, "3", "favours no"),
        (4, "0,0", "removes everything"),
        (700, "1,-0.25", "smooths"),
        (700, "1,1", "sharpens"),
        (700, "1,-1", "cannot tell"),  # it falls over the lowest few, and later rises
        (700, "2,0", "favours no"),
    ],
)
def test_the_verdict(size, h, verdict):
    notes = said(traced([*path(size), (size - 1, 0)], filter=h))
    assert verdict in notes
    assert all(word == verdict or word not in notes for word in ("smooths", "sharpens"))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--spectrum --directed", "not symmetric"),
        ("--filter 1,x", '"x", which is not'),
        ("--filter 1,nan", "not a finite"),
        ("--filter 1;2", "with commas"),
        ("--filter 1,,2", "empty place"),
        ("--filter=", "empty place"),
        ("--filter 1,2 -k 3", "K is 1, not 3"),
        ("--filter 1e308,1e308", "overflows"),
    ],
)
def test_refusals(cli, cycle, options, reason):
    assert reason in cli.error(f"laplacian c.csv {options}")


def test_negative_weights_are_refused():
    with pytest.raises(gcntrace.GcntraceError, match="negative edge"):
        traced([(0, 1, 2), (1, 2, -1)])


def test_eigenvalues_past_float64_are_refused():
    with pytest.raises(gcntrace.GcntraceError, match="smaller weights"):
        traced([(0, 1, 8e307), (1, 2, 8e307)], k=0)


def test_a_filter_alone_takes_a_directed_graph():
    graph = gcntrace.Graph(edges=CYCLE, directed=True, features=[[1], [2], [3], [4]])
    trace = gcntrace.laplacian(graph, filter=(1, -1), k=1)
    assert flat(trace, "S").tolist() == [2, 3, 4, 1]
    assert "response" not in trace


def test_explain_and_exact(cli, cycle):
    line = "laplacian c.csv --spectrum --filter 1,-0.25"
    assert cli.json(line, "--explain", "X_hat:u4,x")["explain"]["value"] == pytest.approx(-1)
    assert "1 + (-0.25)×2" in cli.prose(line, "--explain", "response:u2").replace(".0000", "")
    shares = cli.json(line, "--explain", "S:0,x")["explain"]["by_node"]
    assert shares == {"0": 0.5, "1": 0.5, "3": 1}
    exact = gcntrace.laplacian("c.csv", spectrum=True, filter="1,-0.1", exact=True)
    assert exact["S"].exact[0] == ["7/5"]
    assert exact["X_hat"].exact is None
    assert "no exact values" in said(exact)


def test_names_stay_names(cli, write):
    write("n.csv", "source,target\nÂ,a×b\n")
    assert "positive at a×b; negative at Â" in cli.prose(
        "laplacian n.csv --spectrum --format ascii"
    )


@pytest.mark.parametrize("ending", ["txt", "md", "tex", "html", "csv", "json"])
def test_every_format(cli, cycle, ending):
    cli(f"laplacian c.csv --spectrum --filter 1,-0.25 -o out.{ending}")
    expected = "1.0,0.5,0.5,0.0" if ending == "csv" else "filter smooths"
    assert expected in Path(f"out.{ending}").read_text(encoding="utf-8")


@pytest.mark.parametrize("options", ["", "--normalized --backward"])
def test_a_trained_filter(cli, options):
    cli(f"fit --spectrum {options} -o out.npz")
    found = np.load("out.npz")
    U, response = found["eigenvectors"], found["response"]
    assert np.allclose(U @ (response.T * found["X_hat"]), found["S"])
    assert "█" in cli(f"fit --spectrum {options} --weights out.npz --epochs 0")


def test_a_large_trained_filter():
    graph = gcntrace.Graph(edges=path(700))
    trace = gcntrace.fit(graph, labels={0: "a", 699: "b"}, spectrum=True, epochs=3, k=2).trace
    filtered = flat(trace, "response")[:, None] * trace["X_hat"].values @ trace["W"].values.T
    assert np.allclose(trace["eigenvectors"].values.T @ trace["U"].values, filtered)


@pytest.mark.parametrize(
    "options", ["--model gcn", "--model ridge", "--dims 4", "--layers sage:2", "--weights gcn.npz"]
)
def test_fit_refuses_other_models(cli, options):
    cli("fit --model gcn --epochs 1 --save gcn.npz")
    assert "is not one" in cli.error(f"fit --spectrum --epochs 1 --save new.npz {options}")
    assert not Path("new.npz").exists()


@pytest.mark.parametrize("cell", ["eigenvectors:0,u2", "eigenvalues:u2"])
def test_an_eigenpairs_cell_says_how_it_was_found(cli, cell):
    assert "by solving L u = λ u" in cli.prose("laplacian --spectrum --explain", cell)
