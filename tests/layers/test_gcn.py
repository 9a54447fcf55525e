import numpy as np
import pytest
from helpers import arrays, pyg, random_adjacency
from numpy.testing import assert_allclose

import gcntrace


def test_the_tutorial():
    trace = gcntrace.forward()
    m, r = arrays(trace), 6**-0.5
    assert list(trace) == [
        "A",
        "I",
        "A_tilde",
        "D_tilde",
        "D_inv_sqrt",
        "A_hat",
        "H0",
        "AH0",
        "W0",
        "Z1",
        "H1",
    ]
    assert_allclose(m["D_tilde"], np.diag([3, 2, 2]))
    assert_allclose(m["A_hat"], [[1 / 3, r, r], [r, 0.5, 0], [r, 0, 0.5]])
    assert_allclose(
        m["AH0"], [[0.278282, 0.393265], [0.140825, 0.381650], [0.240825, 0.181650]], atol=5e-7
    )
    assert_allclose(m["H1"].T, [[0.335774, 0.261237, 0.211237]] * 3, atol=5e-7)


@pytest.mark.parametrize(
    ("text", "options", "A_hat", "note"),
    [
        ("0,1,1\n", {}, [[0.5, 0.5], [0.5, 0.5]], ""),
        ("0,1,1\n0,1,1\n", {"duplicates": "max"}, [[0.5, 0.5], [0.5, 0.5]], "Merged 1 row"),
        ("0,1,1\n1,0,1\n", {}, [[0.5, 0.5], [0.5, 0.5]], "Merged 1 row"),
        ("0,1,1\n0,1,1\n", {}, [[1 / 3, 2 / 3], [2 / 3, 1 / 3]], "adding"),
        ("0,1,1\n0,0,1\n", {}, [[2 / 3, 6**-0.5], [6**-0.5, 0.5]], "becomes w + 1"),
        ("0,1,1\n0,0,1\n", {"convention": "pyg"}, [[0.5, 0.5], [0.5, 0.5]], "w stays w"),
        ("0,1,3\n", {}, [[0.25, 0.75], [0.75, 0.25]], ""),
        ("0,1,3\n", {"convention": "dgl"}, [[0.5, 1.5], [1.5, 0.5]], ""),
        ("0,1,1\n", {"directed": True}, [[0.5, 0.7071], [0, 1]], ""),
        ("0,1,1\n", {"directed": True, "convention": "pyg"}, [[1, 0], [0.7071, 0.5]], ""),
        ("0,1,1\n", {"directed": True, "convention": "dgl"}, [[0.7071, 0], [0.5, 0.7071]], ""),
        ("0,1,1\n", {"directed": True, "convention": "pygcn"}, [[0.5, 0.5], [0.5, 0.5]], ""),
    ],
)
def test_cases_that_trip_people_up(write, text, options, A_hat, note):
    trace = gcntrace.forward(write("g.csv", "source,target,weight\n" + text), **options)
    assert_allclose(trace["A_hat"], A_hat, atol=5e-5)
    assert note in " ".join(trace.notes)


@pytest.mark.parametrize("weight", [-1, -2])
def test_a_degree_that_is_not_positive_is_refused(cli, write, weight):
    message = cli.error("forward", write("g.csv", f"source,target,weight\n0,1,{weight}\n"))
    assert f'g.csv, line 2: negative weights give node "0" a degree of {1 + weight}' in message


def test_a_negative_weight_is_fine_while_degrees_are_positive():
    assert_allclose(
        gcntrace.forward(gcntrace.Graph(edges=[(0, 1, -0.5)]))["A_hat"], [[2, -1], [-1, 2]]
    )


def test_pygcn_and_bias_on_the_sample():
    assert_allclose(
        gcntrace.forward(convention="pygcn")["H1"].values[:, 0], [0.2833, 0.275, 0.225], atol=5e-5
    )
    assert_allclose(gcntrace.forward(weights={"W0": np.zeros((2, 3)), "b0": np.ones(3)})["H1"], 1)


def test_a_thousand_layers():
    assert gcntrace.forward(dims=[2] * 1000)["H1000"].shape == (3, 2)


@pytest.mark.parametrize("layers", range(1, 13))
def test_real_pyg_models_from_their_state_dicts(layers):
    torch, nn = pyg()
    from safetensors.torch import save_file

    torch.manual_seed(layers)
    random, size = np.random.default_rng(layers), 300 if layers % 4 == 0 else 9
    directed = layers % 3 > 0
    A, X = random_adjacency(random, size, directed=directed), random.normal(size=(size, 4))
    model = nn.GCN(4, 4, layers, 3)
    for conv in model.convs:
        torch.nn.init.normal_(conv.bias)
    index = torch.tensor(np.array(np.nonzero(A)))
    theirs = model(torch.tensor(X).float(), index, torch.tensor(A[A != 0]).float()).detach()
    save_file(model.state_dict(), "w.safetensors")
    np.savez("w.npz", **model.state_dict())
    graph = gcntrace.Graph(A, X, directed=directed)
    for weights in (model, "w.safetensors", "w.npz"):
        trace = gcntrace.forward(graph, weights=weights, convention="pyg", last_activation="none")
        assert_allclose(trace[f"H{layers}"], theirs, atol=1e-5)
    assert gcntrace.check(graph, weights=model, against=theirs, convention="pyg")


@pytest.mark.parametrize("seed", range(5))
def test_the_paper_is_gcnconv_on_a_graph_without_loops(seed):
    torch, nn = pyg()
    random = np.random.default_rng(seed)
    A, X = random_adjacency(random, 10, loops=False), random.normal(size=(10, 3))
    conv = nn.GCNConv(3, 3).double()
    theirs = conv(torch.tensor(X), torch.tensor(np.array(np.nonzero(A))), torch.tensor(A[A != 0]))
    assert_allclose(
        gcntrace.forward(gcntrace.Graph(A, X), weights=conv)["Z1"], theirs.detach(), atol=1e-12
    )


def test_appnp_is_pygs():
    torch, nn = pyg()
    A = random_adjacency(np.random.default_rng(0), 10, loops=False)
    m = arrays(
        gcntrace.fit(gcntrace.Graph(A), labels={0: "a", 1: "b"}, model="appnp", k=5, epochs=3).trace
    )
    theirs = nn.APPNP(5, 0.1)(
        torch.tensor(m["P0"]), torch.tensor(np.array(np.nonzero(A))), torch.tensor(A[A != 0])
    )
    assert_allclose(m["y"], theirs.softmax(1), atol=1e-12)


@pytest.mark.parametrize("size", [1e-170, 1e170])
@pytest.mark.parametrize("model", ["gcn", "appnp"])
@pytest.mark.parametrize("nodes", [3, 300])
def test_rows_are_scaled_alike_whatever_their_size(size, model, nodes):
    X = 3 * np.eye(nodes) + 4 * np.eye(nodes)[:, np.arange(nodes) - 1]
    graph = gcntrace.Graph(np.eye(nodes, k=1), X * np.r_[size, np.ones(nodes - 1)][:, None])
    fit = gcntrace.fit(graph, labels={0: "a", 1: "b"}, model=model, scale="rows", epochs=0)
    np.testing.assert_allclose(fit.trace["H0"], X / (7 if model == "gcn" else 5))


def test_a_row_whose_sum_overflows_is_refused_not_zeroed():
    graph = gcntrace.Graph(np.eye(2, k=1), [[1e308, 1e308], [1, 2]])
    with pytest.raises(gcntrace.GcntraceError, match="overflow"):
        gcntrace.fit(graph, labels=["a", "b"], model="gcn", scale="rows")


@pytest.mark.parametrize("loop", [1e-17, 1e17])
def test_a_loop_of_any_size_keeps_its_weight_under_pyg_alone(loop):
    graph = gcntrace.Graph([[loop]])
    trace = gcntrace.forward(graph, convention="pyg")
    assert trace["A_tilde"].values[0, 0] == loop
    assert trace["A_hat"].values[0, 0] == pytest.approx(1)
    assert "w stays w" in " ".join(trace.notes)
    assert "w becomes w + 1" in " ".join(gcntrace.forward(graph).notes)


def test_a_gcn_may_follow_a_layer_that_has_no_steps():
    trace = gcntrace.forward(layers="pagerank:k=0,gcn:3")
    assert_allclose(arrays(trace)["H2"], arrays(gcntrace.forward(layers="gcn:3"))["H1"])
