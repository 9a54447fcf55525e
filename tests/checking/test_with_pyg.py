"""What people write with PyG and DGL, on the sample probe."""

import numpy as np
import pytest
from helpers import SAMPLES, pyg

import gcntrace

torch, nn = pyg()
utils = pytest.importorskip("torch_geometric.utils")
transforms = pytest.importorskip("torch_geometric.transforms")
Data = pytest.importorskip("torch_geometric.data").Data

PROBE = gcntrace.load(SAMPLES / "probe.csv")
X = torch.tensor(PROBE.features).float()
EDGES = torch.tensor(np.array(PROBE.adjacency.nonzero()))
WEIGHTS = torch.tensor(PROBE.adjacency[PROBE.adjacency != 0]).float()
TWICE = torch.cat([EDGES, EDGES.flip(0)], 1)


def made(kind=nn.GCN, **options):
    torch.manual_seed(1)
    model = kind(3, 4, 2, 2, **options).eval()
    with torch.no_grad():
        for x in model.parameters():
            x.normal_()
    return model


def check(model, out, convention="pyg", **how):
    return gcntrace.check(
        PROBE, weights=model.state_dict(), against=out, convention=convention, **how
    )


@pytest.mark.parametrize("convention", ["pyg", "paper"])
def test_the_usual_calls_are_named_under_either_convention(convention):
    model, partner = made(), ["convention-pyg"] * (convention == "paper")
    scaled = transforms.NormalizeFeatures()(Data(X)).x
    for out, ids in [
        (model(X, EDGES), ["weights-ignored"]),
        (model(scaled, EDGES).log_softmax(1), ["weights-ignored", "features-row-scaled"]),
        (model(X, TWICE, WEIGHTS.repeat(2)), ["edges-doubled"]),
        (model(X, TWICE), ["weights-ignored", "edges-doubled"]),
    ]:
        assert partner + ids in check(model, out, convention).causes
    assert check(model, model(X, EDGES, edge_weight=WEIGHTS))


def test_the_fix_for_one_direction_runs_as_printed():
    model = made()
    edge_index = torch.tensor(np.array(PROBE.edge_list[:2])).long()
    edge_weight = torch.tensor(PROBE.edge_list.weights).float()
    ((finding,),) = check(model, model(X, edge_index, edge_weight)).findings
    assert finding.id == "one-direction"
    names = {**vars(utils), "edge_index": edge_index, "edge_weight": edge_weight}
    assert check(model, model(X, *eval(finding.fix.partition(", or ")[2], names)))


def test_dgls_add_reverse_edges_is_edges_doubled():
    """It repeats every edge but the loops. add_self_loop follows, and degrees count edges."""
    model, between = made(), EDGES[0] != EDGES[1]
    loops = torch.arange(6).repeat(2, 1)
    sources, targets = torch.cat([EDGES, EDGES[:, between].flip(0), loops], 1)
    weights = torch.cat([WEIGHTS, WEIGHTS[between], torch.ones(6)])
    weights = weights * (sources.bincount()[sources] * targets.bincount()[targets]) ** -0.5

    def layer(conv, H):
        messages = weights[:, None] * conv.lin(H)[sources]
        return utils.scatter(messages, targets) + conv.bias

    out = layer(model.convs[1], layer(model.convs[0], X).relu())
    assert check(model, out, "dgl").causes == [["edges-doubled"]]


@pytest.mark.parametrize(
    ("kind", "options", "layers"),
    [
        (nn.GAT, {"heads": 2}, "gat,relu,gat"),
        (nn.GraphSAGE, {"aggr": "sum"}, "sage:aggr=sum,relu,sage:aggr=sum"),
        (nn.GIN, {}, "gin,linear,relu,linear,relu,gin,linear,relu,linear"),
    ],
)
def test_edges_count_twice_in_layers_that_ignore_weights(kind, options, layers):
    model = made(kind, **options)
    assert check(model, model(X, TWICE), layers=layers).causes == [["edges-doubled"]]
    assert check(model, model(X, EDGES), layers=layers)


@pytest.mark.parametrize(
    ("kind", "layer", "option", "wrong", "right", "id"),
    [
        (nn.GraphSAGE, "sage", "aggr", "sum", "mean", "sum-for-mean"),
        (nn.GraphSAGE, "sage", "aggr", "max", "mean", "max-for-mean"),
        (nn.GAT, "gat", "negative_slope", 0.01, 0.2, "default-slope"),
        (nn.GAT, "gat", "add_self_loops", False, True, "no-self-loops"),
        (nn.GCN, "gcn", "add_self_loops", False, True, "no-self-loops"),
    ],
)
def test_a_live_models_option_is_named_and_mended(kind, layer, option, wrong, right, id):
    data, layers = Data(X, EDGES, edge_weight=WEIGHTS), f"{layer},relu,{layer}"
    found = gcntrace.check(data, weights=made(kind, **{option: wrong}), layers=layers)
    assert found.causes == [[id]]
    assert option in found.findings[0][0].fix
    assert gcntrace.check(data, weights=made(kind, **{option: right}), layers=layers)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_a_printed_tensor_agrees(dtype):
    model = made()
    assert check(model, str(model(X, EDGES, WEIGHTS).to(dtype)))


def test_a_live_model_with_nothing_meant_says_what_it_was_held_to():
    data, model = Data(X, EDGES), made()
    assert "only with its own layers" in " ".join(gcntrace.check(data, weights=model).trace.notes)
    assert "own layers" not in str(gcntrace.check(data, weights=model, layers="gcn,relu,gcn"))
