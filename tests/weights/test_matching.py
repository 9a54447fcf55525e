"""`--weights` with `--layers`."""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from helpers import pyg

import gcntrace
from gcntrace import GcntraceError
from gcntrace.algebra.axes import SINGLE
from gcntrace.layers import LAYERS
from gcntrace.layers.base import Weighted

RANDOM = np.random.default_rng(0)
A = np.array([[0, 1, 1, 0], [1, 0, 1, 0], [1, 1, 0, 1], [0, 0, 1, 0]])
X = RANDOM.normal(size=(4, 3))
MIXED = "gcn:4,batchnorm,relu,sage:3,gat:2:heads=2,gin,linear:3,cheb:2:k=3"
MIXED += ",gat:2:heads=2:concat=no,sgc:2"


def forward(**options):
    return gcntrace.forward(gcntrace.Graph(A, features=X), **options)


def last(trace):
    return trace[list(trace)[-1]].values


def draw(*shape):
    return RANDOM.normal(size=shape)


def test_a_trace_gives_its_weights_back_with_their_sizes(tmp_path):
    trace = forward(layers=MIXED, init="glorot")
    trace.save(tmp_path / "t.npz")
    bare = "gcn,batchnorm,relu,sage,gat,gin,linear,cheb,gat:concat=no,sgc"
    for layers in (MIXED, bare):
        assert last(forward(layers=layers, weights=tmp_path / "t.npz")) == pytest.approx(
            last(trace)
        )


def test_matrices_in_order(tmp_path):
    W, V, b, U = draw(3, 2), draw(3, 2), draw(2), draw(2, 2)
    H = A @ X @ W + X @ V + b
    expected = (H + A @ H) @ U
    layers = "sage:aggr=sum,gin,linear"
    assert last(forward(layers=layers, weights=[W, V, b, U])) == pytest.approx(expected)
    for names in (["p", "q", "bias", "r"], ["W0", "V0", "b0", "W2"]):
        paths = [tmp_path / f"{name}.csv" for name in names]
        for path, x in zip(paths, (W, V, b, U), strict=True):
            np.savetxt(path, x, delimiter=",")
        assert last(forward(layers=layers, weights=paths)) == pytest.approx(expected)


@pytest.mark.parametrize("options", [{"layers": "gcn,tanh"}, {"activation": "tanh"}])
def test_copies_share_one_copys_weights(options):
    W = [draw(3, 3) for _ in range(3)]
    for given, used in ((W[:1], W[:1] * 3), (W, W)):
        trace, H = forward(weights=given, repeat=3, **options), X
        for matrix in used:
            H = np.tanh(trace["A_hat"].values @ H @ matrix)
        assert last(trace) == pytest.approx(H)
    with pytest.raises(GcntraceError, match="takes 3 columns but gives 2"):
        forward(weights=[draw(3, 2)], repeat=3, **options)


def test_dgl_keys():
    W, V, b, G, L = draw(3, 3), draw(3, 3), draw(3), draw(3, 3), draw(3, 3)
    weights = {"s.fc_neigh.weight": W, "s.fc_self.weight": V, "s.fc_self.bias": b}
    weights |= {"classifier.weight": L, "conv.weight": G}
    trace = forward(layers="sage:aggr=sum,gcn,linear", weights=weights)
    assert last(trace) == pytest.approx(
        trace["A_hat"].values @ (A @ X @ W.T + X @ V.T + b) @ G @ L.T
    )


def test_a_doubtful_order_is_said():
    trace = forward(layers="linear,linear", weights={"b.weight": X[:3], "a.weight": X[1:]})
    assert any("b fits layer 1 (linear) as well as a" in note for note in trace.notes)


CHEB = {f"c.lins.{j}.weight": draw(2, 3) for j in range(3)}
NORM = {"gamma0": [1, 1, 1], "beta0": [0, 0, 0], "mu0": [0, 0, 0]}


@pytest.mark.parametrize(
    ("layers", "weights", "message"),
    [
        ("cheb:k=2", CHEB, "k=2, but c in the set of weights has k=3"),
        ("cheb:5", CHEB, "width=5, but c in the set of weights has width=2"),
        ("gcn:5", {"W0": draw(3, 2)}, "width=5, but the set of weights has width=2"),
        ("gin:eps=0", {"eps": [0.5]}, "eps=0, but .* eps=0.5"),
        ("sage", CHEB, r"no weights for layer 1 \(sage\). Still unused: c \(cheb\)"),
        ("cheb,cheb", CHEB, "no weights for layer 2"),
        ("cheb", CHEB | {"head.weight": draw(2, 2)}, "no layer takes: head"),
        ("linear", {"c.att": draw(1, 1, 2), "c.lin_l.weight": draw(2, 3)}, "keys of GATv2Conv"),
        (
            "linear",
            {"a.weight": draw(2, 5)},
            "given 3 columns, but a in the set of weights takes 5",
        ),
        ("sage", {"W0": draw(3, 2)}, "lacks V0"),
        ("sage", {"W0": draw(3, 2), "V0": draw(2, 3)}, "V0 .* must be 3×2"),
        ("gcn", {"W0": draw(3, 2), "V0": draw(3, 2)}, "no layer takes: V0"),
        ("gcn", {"W0": draw(3, 2), "b1": draw(2)}, "no layer takes: b1"),
        ("gcn", [draw(3, 2), draw(2, 2)], "no layer takes: matrix 2"),
        ("gcn", {"W0": draw(6)}, "W0 in the set of weights is 6, but in this model it must be 3×6"),
        ("gcn", [], "is empty"),
        ("gcn", {"W0": [[np.nan]] * 3}, "NaN"),
        ("batchnorm", NORM | {"v0": [1, -1, 1]}, "cannot be negative"),
        ("batchnorm", NORM | {"v0": [1]}, "v0 .* must be 1×3"),
    ],
)
def test_what_does_not_fit_is_named(layers, weights, message):
    with pytest.raises(GcntraceError, match=message):
        forward(layers=layers, weights=weights)


@dataclass(frozen=True)
class Gated(Weighted):
    """A layer that no table knows, with letters that no other layer has."""

    name = "gated"

    def __call__(self, H, at):
        columns = at.columns(self.width)
        Z = H @ at.weight("W", H.columns, columns) + H @ at.weight("U", H.columns, columns)
        return self.biased(Z * at.weight("g", SINGLE, columns), at)


def test_a_new_layer_takes_weights_by_the_keys_of_its_steps(monkeypatch):
    for module in ("options", "saved"):
        monkeypatch.setattr(f"gcntrace.models.{module}.LAYERS", {**LAYERS, "gated": Gated})
    W, U, g, b = draw(3, 2), draw(3, 2), draw(2), draw(2)
    keyed, expected = {"W0": W, "U0": U, "g0": g, "b0": b}, X @ (W + U) * g + b
    forward(layers="gated", weights=keyed).save("trace.npz")
    for weights in (keyed, [W, U, g, b], "trace.npz"):
        assert last(forward(layers="gated", weights=weights)) == pytest.approx(expected)
    with pytest.raises(GcntraceError, match=r"lacks U0, g0 for layer 1 \(gated\)"):
        forward(layers="gated", weights={"W0": W})
    with pytest.raises(GcntraceError, match=r"U0 .* must be 3×2. It may be transposed"):
        forward(layers="gated", weights=keyed | {"U0": U.T})

    graph = gcntrace.Graph(A, features=X)
    fit = gcntrace.fit(graph, labels=[0, 0, 1, 1], layers="gated", epochs=2, save="m.npz")
    assert forward(weights="m.npz")["U0"].values == pytest.approx(fit.weights["U0"])


def test_fit_and_check(tmp_path):
    graph, labels, path = gcntrace.Graph(A, features=X), [0, 0, 1, 1], tmp_path / "m.npz"
    gcntrace.fit(graph, labels=labels, layers="sage:4,batchnorm,linear", epochs=2, save=path)
    saved = forward(weights=path)
    assert last(forward(weights=path, layers="sage,batchnorm,linear")) == pytest.approx(last(saved))
    for other in ("sage:5,batchnorm,linear", "gcn"):
        with pytest.raises(GcntraceError, match="layers of its own: sage:4, batchnorm, linear:2"):
            forward(weights=path, layers=other)

    weights = {"W0": draw(3, 2), "V0": draw(3, 2), "v0": [2, 3], "mu0": [1, 2]}
    weights |= {"gamma0": [1, 2], "beta0": [3, 4]}
    options = {"layers": "sage,batchnorm", "weights": weights}
    expected = last(forward(**options))
    fit = gcntrace.fit(graph, labels=labels, epochs=0, scale="none", **options)
    assert fit.trace["H1"].values == pytest.approx(expected)
    assert gcntrace.check(graph, against=expected, **options)


def test_pygs_state_dicts(tmp_path):
    torch, nn = pyg()
    torch.manual_seed(0)
    edges = torch.tensor(np.array(np.nonzero(A)))

    def gin():
        return nn.GINConv(nn.MLP([3, 3, 3]), train_eps=True)

    GIN = "gin,linear,batchnorm,relu,linear"
    alone = [
        ("gcn", nn.GCNConv(3, 2)),
        ("gcn", nn.GCNConv(3, 3, bias=False)),
        ("sage", nn.SAGEConv(3, 2)),
        ("gat", nn.GATConv(3, 2)),
        ("gat", nn.GATConv(3, 2, heads=3)),
        ("gat", nn.GATConv(3, 2, heads=3, concat=False)),
        ("cheb", nn.ChebConv(3, 2, K=3)),
        ("sgc:k=2", nn.SGConv(3, 2, K=2)),
        ("linear", nn.Linear(3, 2)),
        ("batchnorm", nn.BatchNorm(3)),
        ("batchnorm", torch.nn.BatchNorm1d(3, affine=False)),
        (GIN, gin()),
    ]
    convs = [gin(), nn.GATConv(3, 2, heads=2), nn.GCNConv(4, 5)]
    norms, first = [nn.BatchNorm(3), nn.BatchNorm(4)], torch.nn.Linear(5, 2)
    lists = {"convs": torch.nn.ModuleList(convs), "bns": torch.nn.ModuleList(norms)}
    mixed = torch.nn.ModuleDict({"classifier": first, **lists, "lin": torch.nn.Linear(3, 3)})
    calls = [mixed["lin"], convs[0], norms[0], convs[1], norms[1], convs[2], first]
    cases = [(layers, module, [module]) for layers, module in alone]
    cases.append((f"linear,{GIN},batchnorm,gat,batchnorm,gcn,linear", mixed, calls))

    for layers, model, modules in cases:
        for x in model.double().eval().state_dict().values():
            if x.is_floating_point():
                x.uniform_(0.1, 1)
        H = torch.tensor(X)
        for module in modules:
            H = module(H, edges) if isinstance(module, nn.MessagePassing) else module(H)
        path = tmp_path / "w.json"
        path.write_text(json.dumps({k: x.tolist() for k, x in model.state_dict().items()}))
        for weights in (model, path):
            ours = last(forward(layers=layers, weights=weights, convention="pyg"))
            assert ours == pytest.approx(H.detach().numpy(), abs=1e-10), layers


@pytest.mark.parametrize("layers", [None, "linear,relu,gcn,relu,gcn"])
def test_a_square_matrix_lies_as_its_family_does_after_a_linear_layer(layers):
    fc, gc1, gc2 = (RANDOM.normal(size=shape) for shape in ((5, 3), (5, 3), (3, 3)))
    weights = {"fc.weight": fc, "gc1.weight": gc1, "gc2.weight": gc2}
    trace = gcntrace.forward(gcntrace.Graph(A, X), layers=layers, weights=weights)
    for key, expected in {"W0": fc.T, "W1": gc1, "W2": gc2}.items():
        np.testing.assert_array_equal(trace[key], expected)
