"""Other people's state dicts and files, against the models that they come from."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import pyg, random_graph

import gcntrace
from gcntrace import GcntraceError

GRAPH = random_graph(0, weighted=False, loops=False)
LOOPED = GRAPH.adjacency + np.eye(7)
A_HAT = LOOPED / np.sqrt(np.outer(LOOPED.sum(1), LOOPED.sum(1)))


def output(weights, **options):
    trace = gcntrace.forward(GRAPH, weights=weights, last_activation="none", **options)
    return trace[list(trace)[-1]].values


def notes(result):
    return " ".join(result.notes)


def gcn(matrix, bias, widths, *, out_by_in=False, first=1):
    """The keys of a GCN in someone's style, and its output by NumPy."""
    random, H, state = np.random.default_rng(1), GRAPH.features, {}
    for k, width in enumerate(widths):
        W, b = random.normal(size=(H.shape[1], width)), random.normal(size=width)
        state[matrix.format(k + first)] = W.T if out_by_in else W
        H = A_HAT @ (np.maximum(H, 0) if k else H) @ W
        if bias:
            state[bias.format(k + first)], H = b, H + b
    return state, H


STYLES = [
    ("gc{}.weight", "gc{}.bias", False),
    ("conv{}.W", "conv{}.b", False),
    ("W{}", "b{}", False),
    ("w{}", None, False),
    ("weights.{}", "biases.{}", False),
    ("graph_conv_{}/kernel:0", "graph_conv_{}/bias:0", False),
    ("layer{}.linear.weight", "layer{}.bias", True),
    ("layers.{}.fc.weight", None, True),
    ("net.{}.linear.weight", "net.{}.linear.bias", True),
    ("gc{}.lin.weight", "gc{}.lin.bias", True),
    ("fc{}.weight", "fc{}.bias", True),
    ("lins.{}.weight", None, True),
    ("layers.{}.weight", "layers.{}.bias", True),
]


@pytest.mark.parametrize(("matrix", "bias", "out_by_in"), STYLES)
@pytest.mark.parametrize("widths", [(4, 2), (3, 2), (5, 5, 2), (3, 3)])
def test_hand_written_gcns(matrix, bias, out_by_in, widths):
    first = 0 if ".{}" in matrix else 1
    state, expected = gcn(matrix, bias, widths, out_by_in=out_by_in, first=first)
    nothing_tells = matrix == "layers.{}.weight" and widths == (3, 3)
    for layers in (None, ",relu,".join(["gcn"] * len(widths))):
        if nothing_tells:
            assert "is in×out" in notes(gcntrace.forward(GRAPH, weights=state, layers=layers))
        else:
            assert output(state, layers=layers) == pytest.approx(expected)
        assert gcntrace.check(GRAPH, weights=state, layers=layers, against=expected)


@pytest.mark.parametrize("width", [pytest.param(2, marks=pytest.mark.slow), 4])
@pytest.mark.parametrize("name", ["classifier", "out", "gc3"])
def test_a_head_or_a_graph_layer(name, width):
    state, H = gcn("gc{}.weight", "gc{}.bias", (5, 4))
    W = np.random.default_rng(2).normal(size=(4, width))
    head = np.maximum(H, 0) @ W
    assert gcntrace.check(GRAPH, weights=state | {f"{name}.weight": W.T}, against=head)
    assert gcntrace.check(GRAPH, weights=state | {f"{name}.weight": W}, against=A_HAT @ head)
    wrong = gcntrace.check(GRAPH, weights=state | {f"{name}.weight": W}, against=LOOPED @ head)
    assert not wrong


def test_check_finds_the_k_of_sgc_unless_it_was_typed():
    state, _ = gcn("conv.lin.weight", "conv.lin.bias", [2], out_by_in=True)
    W, b = state.values()
    theirs = A_HAT @ A_HAT @ A_HAT @ GRAPH.features @ W.T + b
    assert "sgc with k=1" in notes(gcntrace.forward(GRAPH, weights=state))
    for layers in (None, "sgc"):
        check = gcntrace.check(GRAPH, weights=state, layers=layers, against=theirs)
        assert check
        assert "k=3" in notes(check.trace)
    assert not gcntrace.check(GRAPH, weights=state, layers="sgc:k=2", against=theirs)


def test_checkpoints():
    state, expected = gcn("gc{}.weight", "gc{}.bias", (4, 2))
    wrapped = {f"module._orig_mod.{key}": x for key, x in state.items()}
    optimizer = {"state": {0: {"step": 3}}, "param_groups": [{"lr": 0.1}]}
    tree = {f"gc{k}": {"kernel": state[f"gc{k}.weight"], "b": state[f"gc{k}.bias"]} for k in (1, 2)}
    for saved in (
        {"model_state_dict": wrapped, "epoch": 3, "optimizer": optimizer},
        {"gnn": state, "epoch": 3, "optimizer_state_dict": optimizer},
        {"params": tree},
        list(state.values()),
    ):
        assert output(saved) == pytest.approx(expected)


def test_pygs_models_from_their_keys():
    torch, nn = pyg()
    torch.manual_seed(0)
    x, edges = torch.tensor(GRAPH.features), torch.tensor(np.array(GRAPH.adjacency.nonzero()))

    def chain(**modules):
        def run(H, edges):
            for k, module in enumerate(modules.values()):
                H = H.relu() if k else H
                H = module(H, edges) if isinstance(module, nn.MessagePassing) else module(H)
            return H

        return torch.nn.ModuleDict(modules), run

    def linear(*shape):
        return torch.nn.Linear(*shape)

    network = torch.nn.Sequential(linear(3, 4), nn.BatchNorm(4), torch.nn.ReLU(), linear(4, 4))
    models = [
        nn.GraphSAGE(3, 3, 2),
        nn.GraphSAGE(3, 4, 3, 2, norm="batch_norm"),
        nn.GCN(3, 4, 3, 2, norm="batch_norm"),
        nn.GAT(3, 4, 2, 3, heads=2),
        nn.GIN(3, 4, 2, 2),
        nn.GIN(3, 4, 2, 2, norm="batch_norm"),
    ]
    for model, run in [
        *zip(models, models, strict=True),
        chain(conv1=nn.ChebConv(3, 4, 3), conv2=nn.ChebConv(4, 2, 2, bias=False)),
        chain(conv1=nn.GCNConv(3, 3), conv2=nn.GCNConv(3, 3), out=linear(3, 3)),
        chain(pre=linear(3, 4), conv=nn.SAGEConv(4, 4), lin=linear(4, 2)),
        chain(conv=nn.GINConv(network, eps=0.5), lin=linear(4, 2)),
    ]:
        state = model.double().eval().state_dict()
        for key in state:
            if "running" in key or "bias" in key:
                state[key].uniform_(0.1, 1)
        assert output(state) == pytest.approx(run(x, edges).detach().numpy()), model
        assert "Set them with --layers." in notes(gcntrace.forward(GRAPH, weights=state))

    for name, layer in {
        "GATv2Conv": nn.GATv2Conv(3, 3),
        "GraphConv": nn.GraphConv(3, 3),
        "GCNII": nn.GCN2Conv(3, 0.1, shared_weights=False),
        "TransformerConv": nn.TransformerConv(3, 3),
        "LayerNorm": torch.nn.LayerNorm(3),
        "root_weight": nn.SAGEConv(3, 3, root_weight=False),
    }.items():
        state = torch.nn.ModuleList([nn.GCNConv(3, 3), layer]).state_dict()
        for layers in (None, "gcn,gcn"):
            with pytest.raises(GcntraceError, match=f"1 has the keys of .*{name}"):
                output(state, layers=layers)


def test_pytorchs_files_and_bfloat16():
    torch, _ = pyg()
    state, expected = gcn("gc{}.weight", "gc{}.bias", (4, 2))
    state = {key: torch.tensor(x) for key, x in state.items()}
    torch.save({"state_dict": state, "epoch": 1}, "m.ckpt")
    torch.save(torch.tensor(expected), "out.pt")
    assert gcntrace.check(GRAPH, weights="m.ckpt", against="out.pt")

    torch.save(torch.nn.Linear(3, 2), "whole.pt")
    with pytest.raises(GcntraceError, match=r"never unpickles.*np\.savez"):
        output("whole.pt")

    halves = {key: x.bfloat16() for key, x in state.items()}
    rounded = output({key: x.double().numpy() for key, x in halves.items()})
    torch.save(halves, "h.pt")
    pytest.importorskip("safetensors.torch").save_file(halves, "h.safetensors")
    for weights in (halves, "h.pt", "h.safetensors"):
        assert output(weights) == pytest.approx(rounded)


@pytest.mark.parametrize("torch", [None, SimpleNamespace(__version__="2.5.1+cpu")])
def test_without_a_safe_pytorch_the_file_stays_shut(monkeypatch, write, torch):
    monkeypatch.setitem(sys.modules, "torch", torch)
    with pytest.raises(GcntraceError, match=r"2\.6 or later.*np\.savez"):
        output(write("m.pt", b"PK"))


def test_other_readings_hide_no_mistake_under_keys_that_are_sure():
    state, theirs = gcn("W{}", "b{}", (3, 3), first=0)
    turned = {key: x.T for key, x in state.items()}
    assert ["transposed-weights"] in gcntrace.check(GRAPH, weights=turned, against=theirs).causes


def test_the_activation_goes_between_the_layers_of_a_state_dict():
    W = np.eye(3)
    state = {f"convs.{k}.{lin}.weight": W for k in (0, 1) for lin in ("lin_l", "lin_r")}
    trace = gcntrace.forward(GRAPH, weights=state, activation="tanh")
    assert "as sage:3,tanh,sage:3." in notes(trace)
    with pytest.raises(GcntraceError, match="not a plain GCN"):
        output(state, repeat=2)


@pytest.mark.parametrize("layers", [["l1"], ["convs.0", "convs.1"]])
def test_a_hand_written_layer_of_two_matrices_is_not_two_layers(layers):
    state = {f"{x}.{part}.weight": np.eye(3) for x in layers for part in ("own", "neighbours")}
    with pytest.raises(GcntraceError, match=f"{layers[0]} holds both"):
        output(state)


def directed_case():
    """A directed graph with loops, and its x and edge_index."""
    torch, _ = pyg()
    torch.manual_seed(0)
    A = np.triu(GRAPH.adjacency) + np.diag([1, 0, 0, 1, 0, 0, 0])
    graph = gcntrace.Graph(A, GRAPH.features, directed=True, duplicates="max")
    return graph, torch.tensor(GRAPH.features), torch.tensor(np.array(A.nonzero()))


@pytest.mark.parametrize(
    ("kind", "sizes", "options"),
    [
        ("GCN", (3, 4, 2, 2), {}),
        ("GCN", (3, 4, 2, 2), {"layers": "gcn,relu,gcn"}),
        ("GCN", (3, 4, 2, 2), {"formula": "relu(Â H W + b)"}),
        ("GraphSAGE", (3, 4, 2, 2), {}),
        ("GAT", (3, 4, 2, 2), {}),
        ("GIN", (3, 4, 2, 2), {}),
        ("ChebConv", (3, 2, 3), {}),
        ("SGConv", (3, 2), {}),
    ],
)
def test_pygs_keys_bring_pygs_convention(kind, sizes, options):
    graph, x, edges = directed_case()
    model = getattr(pyg()[1], kind)(*sizes).double()
    np.savez("w.npz", **model.state_dict())
    theirs = model(x, edges).detach().numpy()
    options = {"weights": "w.npz", "last_activation": "none", **options}
    assert list(gcntrace.forward(graph, **options).values())[-1].values == pytest.approx(theirs)
    assert gcntrace.check(graph, against=theirs, **options)
    assert not gcntrace.check(graph, against=theirs, convention="paper", **options)


def test_other_keys_bring_their_own_convention_or_none():
    for matrix, bias, out_by_in in STYLES:
        state, _ = gcn(matrix, bias, (4, 2), out_by_in=out_by_in)
        assert gcntrace.forward(GRAPH, weights=state).model.convention == "paper"
    graph, _, _ = directed_case()
    A, state = graph.adjacency, {"fc_neigh.weight": np.eye(3), "fc_self.weight": np.zeros((3, 3))}
    trace = gcntrace.forward(graph, weights=state, layers="sage:aggr=sum")
    assert trace["H1"].values == pytest.approx(A.T @ graph.features)


@pytest.mark.parametrize("layers", [None, "gat,relu,gat"])
@pytest.mark.parametrize("names", [["lin_src", "lin_dst"], ["lin_dst"]])
def test_an_old_gat_checkpoint_lists_its_matrix_twice(layers, names):
    torch, nn = pyg()
    model = nn.GAT(3, 4, 2, 3, heads=2).double()
    theirs = model(torch.tensor(GRAPH.features), torch.tensor(np.array(GRAPH.adjacency.nonzero())))
    state = model.state_dict()
    old = {key.replace(".lin.", f".{name}."): x for key, x in state.items() for name in names}
    assert output(old, layers=layers) == pytest.approx(theirs.detach().numpy())
    with pytest.raises(GcntraceError, match="two matrices"):
        output(old | {"convs.1.lin_src.weight": 2 * state["convs.1.lin.weight"]}, layers=layers)
