"""A live model that is a list of our layers has their steps and keys."""

import copy

import numpy as np
import pytest
from helpers import pyg, slow
from numpy.testing import assert_allclose

import gcntrace

torch, nn = pyg()
F, Data = torch.nn.functional, pytest.importorskip("torch_geometric.data").Data
Linear, BatchNorm = torch.nn.Linear, torch.nn.BatchNorm1d


class Net(torch.nn.Module):
    """Modules, and a function that is the forward pass."""

    def __init__(self, steps, **modules):
        super().__init__()
        self.steps = steps
        for name, module in modules.items():
            self.add_module(name, module)

    def forward(self, x, edge_index, edge_weight=None):
        return self.steps(self, x, edge_index, edge_weight)


def two(first, second, between=F.relu, weighted=False):
    def steps(m, x, edges, weights):
        graph = (edges, weights) if weighted else (edges,)
        x = between(m.conv1(F.dropout(x, 0.5, m.training), *graph))
        return m.conv2(F.dropout(x, 0.5, m.training), *graph).log_softmax(dim=-1)

    return Net(steps, conv1=first, conv2=second)


def normed(kind):
    def steps(m, x, edges, _):
        for conv, norm in zip(m.convs, m.bns, strict=False):
            x = F.dropout(F.relu(norm(conv(x, edges))), 0.5, m.training)
        return m.convs[-1](x, edges).log_softmax(dim=-1)

    convs = torch.nn.ModuleList([kind(4, 4), kind(4, 4), kind(4, 3)])
    return Net(steps, convs=convs, bns=torch.nn.ModuleList([BatchNorm(4), BatchNorm(4)]))


def residual(m, x, edges, _):
    x = m.embed(x).relu_()
    h = m.conv(x, edges)
    h += x
    x = torch.tanh(h)
    return m.head(x + F.leaky_relu(m.sage(x.clone(), edges), 0.3))


def by_hand(m, x, edges, weights):
    ends, scaled = nn.conv.gcn_conv.gcn_norm(edges, weights, len(x))
    A_hat = torch.sparse_coo_tensor(ends.flip(0), scaled, check_invariants=True)
    x = torch.relu(torch.spmm(A_hat, x @ m.first.weight.T) + m.first.bias)
    return m.second(A_hat.to_dense() @ x)


def appnp(m, x, edges, weights):
    return m.prop(m.lin2(m.lin1(x).relu()), edges, weights)


def gin(m, x, edges, _):
    return m.conv(x, edges) + x


def plain(steps, **modules):
    return Net(lambda m, x, edges, _: steps(m, x, edges), **modules)


KNOWN = {
    "gcn:5 relu gcn:3 log-softmax": lambda: two(
        nn.GCNConv(4, 5, cached=True), nn.GCNConv(5, 3), weighted=True
    ),
    "gcn:4 elu gcn:3 log-softmax": lambda: two(nn.GCNConv(4, 4), nn.GCNConv(4, 3), F.elu),
    "gat:2:heads=3 elu gat:3:concat=no log-softmax": lambda: two(
        nn.GATConv(4, 2, 3, dropout=0.6), nn.GATConv(6, 3, concat=False), F.elu
    ),
    "sage:4 relu sage:4:aggr=max:normalize=yes log-softmax": lambda: two(
        nn.SAGEConv(4, 4), nn.SAGEConv(4, 4, "max", normalize=True)
    ),
    "cheb:5 relu cheb:3:k=3 log-softmax": lambda: two(
        nn.ChebConv(4, 5, 2), nn.ChebConv(5, 3, 3), weighted=True
    ),
    "sgc:3:k=2": lambda: nn.SGConv(4, 3, K=2, cached=True),
    "linear:5 relu linear:3 pagerank:k=10": lambda: Net(
        appnp, lin1=Linear(4, 5), lin2=Linear(5, 3), prop=nn.APPNP(10, 0.1)
    ),
    "gcn:4 batchnorm relu gcn:4 batchnorm relu gcn:3 log-softmax": lambda: normed(nn.GCNConv),
    "sage:4 batchnorm relu sage:4 batchnorm relu sage:3 log-softmax": lambda: normed(nn.SAGEConv),
    "linear:5 relu gcn:5 residual tanh sage:5:aggr=sum leaky-relu:slope=0.3 residual linear:2": (
        lambda: Net(
            residual,
            head=Linear(5, 2),
            conv=nn.GCNConv(5, 5),
            sage=nn.SAGEConv(5, 5, "add"),
            embed=Linear(4, 5),
        )
    ),
    "gcn:5 relu gcn:3": lambda: Net(by_hand, first=Linear(4, 5), second=Linear(5, 3)),
    "gin:eps=0.5 linear:4 residual:span=2": lambda: Net(gin, conv=nn.GINConv(Linear(4, 4), 0.5)),
    "gcn:5 relu gcn:5 relu gcn:3": lambda: nn.GCN(4, 5, 3, 3),
    "sage:5 batchnorm relu sage:3": lambda: nn.GraphSAGE(4, 5, 2, 3, norm="batch_norm"),
    "gat:3:heads=2 relu gat:3:heads=2:concat=no": lambda: nn.GAT(4, 6, 2, 3, heads=2),
    "gin linear:5 relu linear:5 relu gin linear:3 relu linear:3": lambda: nn.GIN(4, 5, 2, 3),
    "gcn:5 relu gcn:5 relu linear:3": lambda: nn.GCN(4, 5, 2, 3, jk="last"),
    "linear:5 batchnorm relu linear:3": lambda: plain(lambda m, x, _: m.f(x), f=nn.MLP([4, 5, 3])),
}
OTHERS = {
    "GATv2": lambda: two(nn.GCNConv(4, 5), nn.GATv2Conv(5, 3)),
    "transformer": lambda: two(nn.TransformerConv(4, 5), nn.GraphConv(5, 3)),
    "gelu": lambda: two(nn.GCNConv(4, 5), nn.GCNConv(5, 3), F.gelu),
    "elu of another height": lambda: two(
        nn.GCNConv(4, 5), nn.GCNConv(5, 3), lambda x: F.elu(x, 2.0)
    ),
    "add_self_loops=False": lambda: two(nn.GCNConv(4, 5), nn.GCNConv(5, 3, add_self_loops=False)),
    "project=True": lambda: two(nn.SAGEConv(4, 5, project=True), nn.SAGEConv(5, 3)),
    "aggr=min": lambda: two(nn.SAGEConv(4, 5, "min"), nn.SAGEConv(5, 3)),
    "normalization=rw": lambda: nn.ChebConv(4, 3, 3, "rw"),
    "layer norm": lambda: nn.GCN(4, 5, 2, 3, norm="layer_norm"),
    "cat in jk": lambda: nn.GCN(4, 5, 2, 3, jk="cat"),
    "two branches": lambda: plain(
        lambda m, x, e: m.conv(x, e) + m.skip(x), conv=nn.GCNConv(4, 3), skip=Linear(4, 3)
    ),
    "matmul": lambda: plain(lambda m, x, _: x.matmul(other=m.f.weight), f=Linear(3, 4)),
    "mul": lambda: plain(lambda m, x, e: 2 * m.conv(x, e), conv=nn.GCNConv(4, 3)),
    "over the nodes": lambda: plain(lambda m, x, e: m.conv(x, e).softmax(0), conv=nn.GCNConv(4, 3)),
    "not made from x": lambda: plain(
        lambda m, x, e: m.conv(m.table.weight[: len(x)], e),
        conv=nn.GCNConv(4, 3),
        table=torch.nn.Embedding(300, 4),
    ),
}


@pytest.fixture(params=[9, *slow(250)])
def data(request):
    """Directed and weighted, with a loop; its last node is isolated."""
    size = request.param
    torch.manual_seed(0)
    pairs = torch.cat([torch.randint(size - 1, (2, 3 * size)), torch.zeros(2, 1).long()], 1)
    edges = pairs.unique(dim=1)
    return Data(torch.randn(size, 4), edges, edge_weight=0.5 + torch.rand(edges.shape[1]))


def made(build):
    model = build()
    with torch.no_grad():
        for key, x in model.state_dict().items():
            if "bias" in key or "running" in key:
                x.uniform_(0.2, 1)
    return model


def output(model, *arguments):
    return copy.deepcopy(model).eval()(*arguments).detach().numpy()


def last(trace):
    return np.asarray(list(trace.values())[-1])


@pytest.mark.parametrize("layers", KNOWN)
def test_a_model_is_traced_to_its_own_output(data, layers):
    model = made(KNOWN[layers])
    expected = output(model, data.x, data.edge_index, data.edge_weight)
    trace = gcntrace.forward(data, weights=model)
    assert " ".join(layer.describe() for layer in trace.model.layers) == layers
    assert_allclose(last(trace), expected, atol=2e-5)
    assert trace.model.convention == "pyg"


@pytest.mark.parametrize("name", OTHERS)
def test_one_that_is_nearly_such_a_list_ends_in_its_output_too(data, name):
    model = made(OTHERS[name])
    trace = gcntrace.forward(data, weights=model)
    expected = output(model, data.x, data.edge_index, data.edge_weight)
    assert_allclose(last(trace), expected, atol=2e-5)


def test_pygs_layers_keep_our_steps_among_others(data):
    trace = gcntrace.forward(data, weights=two(nn.GCNConv(4, 5), nn.SAGEConv(5, 3), F.gelu))
    assert {"A_hat", "AH0", "W0", "Z1", "H1", "PH1", "V1", "Z2", "H2"} <= set(trace)


def test_the_model_is_left_as_it_was_and_training_mode_is_noted(data):
    model = two(nn.GCNConv(4, 5, cached=True), nn.SGConv(5, 3, cached=True))
    model.conv2.eval()
    state = torch.get_rng_state()
    assert "training mode" in " ".join(gcntrace.forward(data, weights=model).notes)
    assert (model.training, model.conv1.training, model.conv2.training) == (True, True, False)
    assert model.conv1._cached_edge_index is model.conv2._cached_x is None
    assert not any(x._forward_hooks or x._forward_pre_hooks for x in model.modules())
    assert torch.equal(state, torch.get_rng_state())
    assert "training mode" not in " ".join(gcntrace.forward(data, weights=model.eval()).notes)


def test_weights_that_the_model_never_sees_are_left_out_with_a_note(data):
    trace = gcntrace.forward(data, weights=two(nn.GCNConv(4, 5), nn.GCNConv(5, 3)))
    assert np.asarray(trace["A"]).max() == 1
    assert "does not use the edges' weights" in " ".join(trace.notes)


def test_other_ways_of_calling(data):
    class OnData(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.GCNConv(4, 3)

        def forward(self, data):
            return self.conv(data.x, data.edge_index.flip(0)), "more"

    class Backwards(OnData):
        def forward(self, edges, x):
            return self.conv(x, edges)

    model = OnData()
    assert_allclose(last(gcntrace.forward(data, weights=model)), model(data)[0].detach(), atol=1e-5)
    model, inputs = Backwards(), (data.edge_index, 2 * data.x)
    with pytest.raises(gcntrace.GcntraceError, match="inputs="):
        gcntrace.forward(data, weights=model)
    for given in (inputs, dict(zip(("edges", "x"), inputs, strict=True))):
        trace = gcntrace.forward(data, weights=model, inputs=given)
        assert_allclose(last(trace), output(model, *inputs), atol=1e-5)


def as_graph(data):
    A = np.zeros((data.num_nodes, data.num_nodes))
    A[*data.edge_index] = data.edge_weight
    return gcntrace.Graph(A, data.x, directed=True, duplicates="max")


@pytest.mark.parametrize("layers", KNOWN)
def test_a_graph_or_a_list_of_layers_gives_the_same_output(data, layers):
    model = made(KNOWN[layers])
    expected = output(model, data.x, data.edge_index, data.edge_weight)
    listed = layers.replace(" ", ",")
    for options in ({}, {"layers": listed}):
        trace = gcntrace.forward(as_graph(data), weights=model, **options)
        assert_allclose(last(trace), expected, atol=2e-5)


def test_a_wrapped_model_is_given_the_edges_weights(data):
    model = nn.GCN(4, 5, 2, 3)
    expected = output(model, data.x, data.edge_index, data.edge_weight)
    compiled = torch.compile(model, backend=lambda *_: pytest.fail("nothing is to be compiled"))
    for wrapped in (torch.nn.DataParallel(model), compiled):
        assert_allclose(last(gcntrace.forward(data, weights=wrapped)), expected, atol=2e-5)


def test_a_gcn_layer_of_ones_own_is_traced_by_its_keys(data):
    class Own(nn.GCNConv):
        pass

    model = made(lambda: two(Own(4, 5), Own(5, 3), weighted=True))
    trace = gcntrace.forward(as_graph(data), weights=model, last_activation="log-softmax")
    expected = output(model, data.x, data.edge_index, data.edge_weight)
    assert_allclose(last(trace), expected, atol=2e-5)


def test_a_model_is_run_on_a_file(samples):
    graph, model = gcntrace.load("probe.csv"), made(lambda: nn.GCN(3, 4, 2, 2).double())
    A = torch.tensor(graph.adjacency)
    trace = gcntrace.forward("probe.csv", weights=model)
    expected = output(model, torch.tensor(graph.features), A.nonzero().T, A[A != 0])
    assert_allclose(last(trace), expected)
    assert trace["Z2"].rows == graph.nodes


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ({"last_activation": "log-softmax"}, {"last_activation": "none"}),
        ({"layers": "gcn,relu,gcn,log-softmax"}, {"layers": "gcn,tanh,gcn,log-softmax"}),
        ({"dims": [5, 3]}, {"dims": [4, 3]}),
        ({"activation": "relu"}, {"activation": "tanh"}),
        ({"formula": "log_softmax(Â relu(Â X W0 + b0) W1 + b1)"}, {"formula": "Â H W + b"}),
    ],
    ids=lambda options: next(iter(options)),
)
def test_an_option_must_be_true_of_the_model(data, true, false):
    model = made(lambda: two(nn.GCNConv(4, 5), nn.GCNConv(5, 3)))
    for given in (data, as_graph(data)):
        trace = gcntrace.forward(given, weights=model, **true)
        assert_allclose(last(trace), output(model, data.x, data.edge_index), atol=2e-5)
        with pytest.raises(gcntrace.GcntraceError, match=next(iter(false))):
            gcntrace.forward(given, weights=model, **false)


def edited(edit):
    def steps(m, x, edges):
        h = m.conv(x, edges)
        edit(h)
        return h

    return plain(steps, conv=nn.GCNConv(4, 3))


def hooked(place):
    model = edited(lambda _: None)
    model.get_submodule(place).register_forward_hook(lambda _, __, h: h.__setitem__(0, 9))
    return model


class Louder(nn.GCNConv):
    def message(self, x_j, edge_weight):
        return 2 * super().message(x_j, edge_weight)


class Shifted(nn.GCNConv):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index) + 1


CHANGED = {
    "a row": lambda: edited(lambda h: h.__setitem__(0, 9)),
    "a view": lambda: edited(lambda h: h[:, 1].zero_()),
    "its data": lambda: edited(lambda h: h.data.mul_(2)),
    "through NumPy": lambda: edited(lambda h: h.detach().numpy().fill(1)),
    "a hook on the model": lambda: hooked(""),
    "a hook inside a layer": lambda: hooked("conv.lin"),
    "message": lambda: Louder(4, 3),
    "forward": lambda: Shifted(4, 3),
}


@pytest.mark.parametrize("change", CHANGED)
def test_no_route_loses_a_change_to_the_output(data, change):
    model = made(CHANGED[change])
    expected = output(model, data.x, data.edge_index, *[data.edge_weight] * (change != "forward"))
    for given in (data, as_graph(data)):
        assert_allclose(last(gcntrace.forward(given, weights=model)), expected, atol=2e-5)
        for options in ({"layers": "gcn"}, {"dims": 3}, {"last_activation": "none"}):
            with pytest.raises(gcntrace.GcntraceError):
                gcntrace.forward(given, weights=model, **options)
        assert not gcntrace.check(given, weights=model, layers="gcn")


def test_a_class_is_not_known_by_its_name(data):
    class GINConv(nn.MessagePassing):
        def __init__(self):
            super().__init__()
            self.mlp = Linear(4, 3)

        def forward(self, x, edge_index):
            return self.mlp(x + self.propagate(edge_index, x=x))

    model = GINConv()
    assert "CH0" not in gcntrace.forward(data, weights=model)
    assert gcntrace.check(data, weights=model, layers="gin,linear")
    trace = gcntrace.forward(data, weights=model, layers="gin,linear")
    assert_allclose(last(trace), output(model, data.x, data.edge_index), atol=2e-5)


@pytest.mark.parametrize("normalises", [False, True])
def test_a_model_may_take_a_matrix_for_its_edges(data, normalises):
    def a_hat(A):
        looped = A.to_dense() + torch.eye(len(A))
        return looped / (looped.sum(1)[:, None] * looped.sum(1)).sqrt()

    def steps(m, x, adj):
        adj = a_hat(adj) if normalises else adj
        return torch.spmm(adj, m.gc2(torch.spmm(adj, m.gc1(x)).relu()))

    model = plain(steps, gc1=Linear(4, 5, False), gc2=Linear(5, 3, False))
    graph, A = as_graph(data), torch.zeros(data.num_nodes, data.num_nodes)
    A[*data.edge_index] = data.edge_weight
    expected = output(model, data.x, A if normalises else a_hat(A))
    assert_allclose(last(gcntrace.forward(graph, weights=model)), expected, atol=2e-5)
    assert gcntrace.check(graph, weights=model, against=expected)


CORRECT = {
    "gcn,relu,gcn": lambda: two(nn.GCNConv(4, 5), nn.GCNConv(5, 3), weighted=True),
    "sage,relu,sage": lambda: nn.GraphSAGE(4, 5, 2, 3),
    "gat,relu,gat": lambda: nn.GAT(4, 6, 2, 3, heads=2),
    "gin,linear": lambda: nn.GINConv(Linear(4, 3), eps=0.3),
    "gcn,sage:aggr=max": lambda: Net(
        lambda m, x, e, w: m.b(m.a(x, e, w), e), a=nn.GCNConv(4, 5), b=nn.SAGEConv(5, 3, "max")
    ),
}


def relisted(data, how):
    """The same nodes with their edges listed in another of PyG's ways."""
    x, edges, weights = data.x, data.edge_index, data.edge_weight
    twice, types = torch.cat([edges, edges[:, :5]], 1), torch.arange(len(weights)) % 3
    ones = torch.ones(len(weights))
    adj_t = torch.sparse_coo_tensor(edges.flip(0), ones, (len(x), len(x)), check_invariants=True)
    return {
        "types from 0": Data(x, edges, edge_attr=types),
        "types from 1": Data(x, edges, edge_attr=types[:, None] + 1.0),
        "repeats": Data(x, twice),
        "weighted repeats": Data(x, twice, edge_weight=0.5 + torch.rand(twice.shape[1])),
        "weights of 0": Data(x, edges, edge_weight=(types + (edges[0] == edges[1])).float()),
        "adj_t": Data(x, adj_t=adj_t.to_sparse_csr()),
    }[how]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("layers", CORRECT)
@pytest.mark.parametrize(
    "how", ["types from 0", "types from 1", "repeats", "weighted repeats", "weights of 0", "adj_t"]
)
def test_a_correct_model_agrees_however_its_edges_are_listed(data, how, layers):
    data, model = relisted(data, how), made(CORRECT[layers])
    edges = data.adj_t if how == "adj_t" else data.edge_index
    expected = output(model, data.x, edges, *[data.edge_weight] * layers.startswith("gcn"))
    check = gcntrace.check(data, weights=model, layers=layers)
    for trace in (check.trace, gcntrace.forward(data, weights=model)):
        assert_allclose(last(trace), expected, atol=2e-5)
    assert check


@pytest.mark.parametrize("how", ["types from 0", "types from 1", "repeats"])
def test_a_mistake_is_still_named_there(data, how):
    data, model = relisted(data, how), nn.GraphSAGE(4, 5, 2, 3, aggr="sum")
    assert gcntrace.check(data, weights=model, layers="sage,relu,sage").causes == [["sum-for-mean"]]


def test_edge_attr_weighs_the_edges_if_the_model_uses_it_so(data):
    class OnData(nn.GCN):
        def forward(self, data):
            return super().forward(data.x, data.edge_index, data.edge_attr.float())

    data = Data(data.x, data.edge_index, edge_attr=(10 * data.edge_weight).long())
    assert gcntrace.check(data, weights=OnData(4, 5, 2, 3), layers="gcn,relu,gcn")


@pytest.mark.parametrize(
    ("ending", "right", "wrong"),
    [
        (lambda h: h.softmax(1), "softmax", "log-softmax"),
        (lambda h: h.softmax(1), "softmax", "none"),
        (lambda h: h - 0 * h, "none", "relu"),
        (lambda h: F.leaky_relu(h, 0.3), "leaky-relu:slope=0.3", "leaky-relu"),
        (F.leaky_relu, "leaky-relu", "leaky-relu:slope=0.3"),
    ],
)
def test_a_listed_last_activation_is_meant(data, ending, right, wrong):
    model = Net(lambda m, *given: ending(m.conv(*given)), conv=nn.GCNConv(4, 3))
    check = gcntrace.check(data, weights=model, layers=f"gcn,{right}")
    assert check
    assert_allclose(
        last(check.trace), output(model, data.x, data.edge_index, data.edge_weight), atol=2e-5
    )
    assert not gcntrace.check(data, weights=model, layers=f"gcn,{wrong}")


def test_check_runs_the_model_and_names_the_first_layer_that_departs(data):
    model = made(lambda: two(nn.SAGEConv(4, 5), nn.SAGEConv(5, 3, "max")))
    assert gcntrace.check(data, weights=model, layers="sage,relu,sage:aggr=max")
    wrong = gcntrace.check(data, weights=model, layers="sage,relu,sage")
    assert wrong.first_difference == "Z2"
    assert "layer 2 (sage:3" in repr(wrong)
    assert "conv2 (SAGEConv)" in repr(wrong)
    other = gcntrace.check(data, weights=model, layers="sage,tanh,sage:aggr=max")
    assert other.first_difference == "H1"


def test_check_finds_the_cause_in_a_model_that_is_held_to_its_own_layers(data):
    first, second = (nn.GCNConv(*x, add_self_loops=False) for x in ((4, 5), (5, 3)))
    found = gcntrace.check(data, weights=made(lambda: two(first, second, weighted=True)))
    assert found.first_difference == "Z1"
    assert ["no-self-loops"] in found.causes


def test_check_names_a_layer_of_another_kind(data):
    model = two(nn.GCNConv(4, 5), nn.SAGEConv(5, 3))
    with pytest.raises(
        gcntrace.GcntraceError, match=r"layer 2: the list has gcn.*conv2 \(SAGEConv"
    ):
        gcntrace.check(data, weights=model, layers="gcn,relu,gcn")


def test_check_takes_the_weights_in_the_order_of_the_calls(data):
    model = plain(lambda m, x, e: m.a(m.b(x, e), e), a=nn.SAGEConv(4, 4), b=nn.SAGEConv(4, 4))
    assert gcntrace.check(data, weights=model, layers="sage,sage")
