"""Each layer's values and gradients against PyTorch Geometric's, in float64."""

import numpy as np
import pytest
import scipy.sparse
from helpers import pyg
from numpy.testing import assert_allclose

import gcntrace

LABELS = dict(enumerate("abcab"))
LISTS = [
    "gcn:4",
    "sage:4",
    "sage:4:aggr=sum:normalize=yes",
    "sage:4:aggr=max",
    "gat:4",
    "gat:2:heads=3",
    "gat:4:heads=2:concat=no:slope=0.3",
    "gin",
    "gin:eps=0.3",
    "cheb:4:k=1",
    "cheb:4:k=4",
    "sgc:4:k=3",
    "pagerank:k=3:alpha=0.2",
    "batchnorm",
    "gcn:5,elu,residual",
    "gcn:4,batchnorm,relu,sage:4,elu,residual,gat:2:heads=2,leaky-relu,gin,linear:4,tanh,"
    "cheb:4:k=3,sigmoid,sgc:5:k=2,sage:5:aggr=max,pagerank",
]


@pytest.fixture(scope="module", params=[7, 20_000])
def graph(request):
    """Directed and weighted, with loops; its last nodes are isolated."""
    size, random = request.param, np.random.default_rng(0)
    ends = random.integers(size - 2, size=(2, 3 * size))
    ends[:, :3] = [[0, 1, 2], [0, 1, 2]]
    A = scipy.sparse.csr_array((random.uniform(0.5, 2, 3 * size), ends), (size, size))
    return gcntrace.Graph(A, random.normal(size=(size, 3)), directed=True)


def in_pyg(layer, number, w, H, entered, edges, weights):
    """One of our layers on H, by PyG's module with our matrices as its parameters."""
    torch, nn = pyg()
    F, functional = H.shape[1], torch.nn.functional

    def own(letter, part=""):
        return w[f"{letter}{number}{part}"]

    def run(module, parameters, *arguments):
        return torch.func.functional_call(module.double(), parameters, (H, edges, *arguments))

    match layer.name:
        case "gcn":
            parameters = {"lin.weight": own("W").T, "bias": own("b")[0]}
            return run(nn.GCNConv(F, layer.width), parameters, weights)
        case "sage":
            module = nn.SAGEConv(F, layer.width, aggr=layer.aggr, normalize=layer.normalize)
            parameters = {"lin_l.weight": own("W").T, "lin_r.weight": own("V").T}
            return run(module, parameters | {"lin_l.bias": own("b")[0]})
        case "gat":
            heads = [f"_{k + 1}" for k in range(layer.heads)] if layer.heads > 1 else [""]
            parameters = {
                "lin.weight": torch.cat([own("W", head).T for head in heads]),
                "att_src": torch.cat([own("a_src", head).T for head in heads])[None],
                "att_dst": torch.cat([own("a_dst", head).T for head in heads])[None],
                "bias": own("b")[0],
            }
            module = nn.GATConv(F, layer.width, layer.heads, layer.concat, layer.slope)
            return run(module, parameters)
        case "gin":
            eps = torch.tensor([layer.eps], dtype=torch.float64)
            return run(nn.GINConv(torch.nn.Identity()), {"eps": eps})
        case "cheb":
            terms = {f"lins.{j}.weight": own("W", f"_{j}").T for j in range(layer.k)}
            return run(nn.ChebConv(F, layer.width, layer.k), terms | {"bias": own("b")[0]}, weights)
        case "sgc":
            parameters = {"lin.weight": own("W").T, "lin.bias": own("b")[0]}
            return run(nn.SGConv(F, layer.width, layer.k), parameters, weights)
        case "pagerank":
            return run(nn.APPNP(layer.k, layer.alpha), {}, weights)
        case "linear":
            return functional.linear(H, own("W").T, own("b")[0])
        case "batchnorm":
            return functional.batch_norm(H, None, None, own("gamma")[0], own("beta")[0], True)
        case "residual":
            return H + entered
    return getattr(
        torch if layer.name in ("tanh", "sigmoid") else functional, layer.name.replace("-", "_")
    )(H)


@pytest.mark.parametrize("layers", LISTS, ids=lambda x: x[:30])
def test_values_and_gradients(graph, layers):
    torch, _ = pyg()
    options = {"convention": "pyg", "scale": "none", "epochs": 1, "lr": 0.2, "backward": True}
    fit = gcntrace.fit(graph, labels=LABELS, layers=f"linear:5,{layers},linear", **options)

    A = scipy.sparse.coo_array(graph.adjacency)
    edges, weights = torch.tensor(np.array(A.coords)).long(), torch.tensor(A.data)
    w = {key: torch.tensor(x, requires_grad=True) for key, x in fit.weights.items()}
    H = torch.tensor(graph.features)
    for number, block in enumerate(fit.trace.model.blocks):
        entered = H
        for layer in block:
            H = in_pyg(layer, number, w, H, entered, edges, weights)
        assert_allclose(fit.trace[f"H{number + 1}"], H.detach(), rtol=1e-10, atol=1e-10)

    torch.nn.functional.cross_entropy(H[:5], torch.tensor([0, 1, 2, 0, 1])).backward()
    gradients = {key: x.grad for key, x in w.items() if x.grad is not None}
    assert {f"d{key}" for key in gradients} == {
        f"d{key}" for key in w if key.rstrip("0123456789") not in ("mu", "v")
    } & set(fit.trace)
    for key, gradient in gradients.items():
        assert_allclose(fit.trace[f"d{key}"], gradient, rtol=1e-10, atol=1e-10, err_msg=key)


@pytest.mark.parametrize("size", [8, 300])
def test_a_maximum_over_sparse_features_counts_their_zeros(size):
    torch, nn = pyg()
    random = np.random.default_rng(0)
    A = (random.random((size, size)) < 2 / size) * 1.0
    X = random.normal(size=(size, 200)) * (random.random((size, 200)) < 0.1)
    trace = gcntrace.forward(gcntrace.Graph(A, X, directed=True), layers="sage:aggr=max")
    edges = torch.tensor(np.array(A.T.nonzero()))
    assert_allclose(trace["M0"], nn.SimpleConv("max")(torch.tensor(X), edges))


def test_batchnorm_trains_on_all_nodes_statistics_and_stores_them(graph):
    fit = gcntrace.fit(graph, labels=LABELS, layers="gcn:4,batchnorm,relu,gcn", epochs=3)
    Z = fit.trace["Z1"].values
    assert_allclose(fit.weights["mu0"][0], Z.mean(0))
    assert_allclose(fit.weights["v0"][0], Z.var(0))
