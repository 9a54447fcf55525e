"""Any model that runs is traced to its own output, with the matrices that its code used."""

import gc
import weakref

import numpy as np
import pytest
from helpers import pyg
from numpy.testing import assert_allclose
from recording.convolutions import CONVOLUTIONS, NEED_MORE
from recording.hand_written import HAND_WRITTEN

import gcntrace
from gcntrace.recording import rules

torch, nn = pyg()
F, Data = torch.nn.functional, pytest.importorskip("torch_geometric.data").Data
Linear = torch.nn.Linear
MODELS = HAND_WRITTEN | CONVOLUTIONS


def graph(kind="directed"):
    """Each is directed and falls into two graphs."""
    torch.manual_seed(0)
    if kind == "as many nodes as features and edges":  # and the sources count 0, 1, 2, …
        edges = torch.tensor([[0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 4]])
        return Data(torch.randn(6, 6), edges, batch=torch.arange(6) // 3)
    if kind == "sparse":
        edges = torch.randint(150, (2, 600)).unique(dim=1)
        edges = torch.cat([edges, edges + 150], 1)
        return Data(torch.randn(300, 3), edges, batch=torch.arange(300) // 150)
    edges = torch.tensor([[0, 1, 2, 0, 1, 3, 4, 5, 5, 3], [1, 2, 0, 2, 1, 4, 5, 3, 4, 5]])
    return Data(torch.randn(7, 3), edges, batch=(torch.arange(7) > 2).long())


def built(name, data):
    model = MODELS[name].build(data.x.shape[1], len(data.x)).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    return model


def last(trace):
    return np.asarray(list(trace.values())[-1])


def unknown(trace):
    return [x.key for x in trace.steps.values() if x.operation.is_recorded and x.operands]


def assert_ends_in(trace, output):
    output = torch.as_tensor(output).detach().to_dense().double().numpy()
    assert_allclose(last(trace).ravel(), output.ravel(), atol=2e-5, rtol=1e-5)


def test_every_convolution_is_tried_or_needs_more_than_edges():
    assert {name.split("-")[0] for name in CONVOLUTIONS} | NEED_MORE == set(nn.conv.__all__)


@pytest.mark.parametrize(
    "kind",
    [
        "as many nodes as features and edges",
        pytest.param("directed", marks=pytest.mark.slow),
        pytest.param("sparse", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize("name", MODELS)
def test_it_ends_in_the_output_and_shows_each_matrix(name, kind):
    data, case = graph(kind), MODELS[name]
    model = built(name, data)
    trace = gcntrace.forward(data, weights=model, inputs=case.inputs(data))
    assert_ends_in(trace, model(*case.inputs(data)))
    if name == "WLConv":  # it hashes in Python
        return
    assert trace.output.rows.kind == case.rows
    assert unknown(trace) == []
    mixers = [np.asarray(x) for x in trace.values() if x.step.is_relation]
    for M in case.mixers(model, data) if case.mixers else ():
        assert any(x.shape == M.shape and np.allclose(x, M, atol=1e-5) for x in mixers)


def formulas(name):
    data = graph()
    trace = gcntrace.forward(data, weights=built(name, data), inputs=MODELS[name].inputs(data))
    return [x.formula for x in trace.steps.values() if x.layer is not None and not x.is_given]


def test_it_reads_like_the_paper():
    assert formulas("own_sage")[:3] == [
        "S⁽⁰⁾ = P H⁽⁰⁾",
        "Z⁽¹⁾ = H⁽⁰⁾ W⁽⁰⁾ᵀ + b⁽⁰⁾ + S⁽⁰⁾ W₂⁽⁰⁾ᵀ",
        "H⁽¹⁾ = ReLU(Z⁽¹⁾)",
    ]
    assert formulas("GATv2Conv")[2:] == [
        "E₁⁽⁰⁾ = target(G₂⁽⁰⁾) + source(G₁⁽⁰⁾)",
        "E₂⁽⁰⁾ = LeakyReLU(E₁⁽⁰⁾)",
        "E₃⁽⁰⁾ = rowsum(E₂⁽⁰⁾ ⊙ w⁽⁰⁾)",
        "α⁽⁰⁾ = softmax(E₃⁽⁰⁾ by target)",
        "M⁽⁰⁾ = matrix(α⁽⁰⁾)",
        "H⁽¹⁾ = M⁽⁰⁾ G₁⁽⁰⁾ + b₃⁽⁰⁾",
    ]
    assert formulas("gin_add_pool")[-2:] == ["H⁽²⁾ = P⁽¹⁾ H⁽¹⁾", "H⁽³⁾ = H⁽²⁾ W⁽²⁾ᵀ + b⁽²⁾"]


def test_steps_stand_under_their_module_with_their_line_and_weights_keep_their_names():
    data = graph()
    model = built("own_sage", data)
    trace = gcntrace.forward(data, weights=model)
    for name, parameter in model.named_parameters():
        assert_allclose(np.asarray(trace[name]), np.atleast_2d(parameter.detach()))
    text = str(trace)
    wanted = [
        "The model did not run these steps",
        "first (OwnSAGE)",
        "[S0]",
        "around = self.propagate(edge_index, x=x)",
        "h = F.relu(h)",
        "second (OwnSAGE)",
        "[S1]",
    ]
    places = [text.index(words) for words in wanted]
    assert places == sorted(places)


def test_our_own_keys_say_whose_weights_they_are():
    text = str(gcntrace.forward(graph(), weights=nn.GCN(3, 4, 2, 2)))
    assert "W1 is convs.1.lin.weight, transposed; b1 is convs.1.bias." in text
    assert text.index("convs.0 (GCNConv)") < text.index("[AH0]") < text.index("convs.1 (GCNConv)")


def test_rows_have_the_names_of_nodes_and_edges():
    data = graph("as many nodes as features and edges")
    A = torch.zeros(6, 6).index_put_(tuple(data.edge_index), torch.ones(6))
    named = gcntrace.Graph(A, data.x, nodes="abcdef")
    links = gcntrace.forward(named, weights=built("dot_links", data))
    assert list(list(links.values())[-1].rows) == ["a→b", "b→c", "c→a", "d→e", "e→f", "f→e"]
    model = Net(
        lambda m, x, e: m.conv(m.table.weight, e),
        table=torch.nn.Embedding(6, 6),
        conv=nn.GraphConv(6, 2),
    )
    trace = gcntrace.forward(named, weights=model)
    assert trace["table.weight"].rows == tuple("abcdef")
    assert trace["table.weight"].columns != tuple("abcdef")


class Net(torch.nn.Module):
    def __init__(self, steps, **modules):
        super().__init__()
        self.steps, self.lin, self.conv = steps, Linear(3, 4), nn.GraphConv(3, 4)
        for name, module in modules.items():
            setattr(self, name, module)

    def forward(self, x, edge_index):
        return self.steps(self, x, edge_index)


def loop(m, x, edges):
    h, out = m.lin(x), torch.zeros(len(x), 4)
    for source, target in edges.T:
        out[target] += h[source]
    return out


def dense_from_edges(m, x, edges):
    A = torch.zeros(len(x), len(x))
    A[edges[1], edges[0]] = (x[edges[0]] * x[edges[1]]).sum(1).sigmoid()
    return A @ m.lin(x)


def in_inference(m, x, edges):
    with torch.inference_mode():
        return m.conv(x, edges).relu()


def assigned(m, x, edges):
    h = m.conv(x, edges)
    h[x[:, 0] > 0] = 0
    return h


def own_function(m, x, edges):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, h):
            return 2 * h

    return Double.apply(m.conv(x, edges))


KNOWN = {
    "its input": lambda m, x, e: x,
    "a weight": lambda m, x, e: m.lin.weight,
    "a constant": lambda m, x, e: torch.ones(2, 2),
    "a loss": lambda m, x, e: m.conv(x, e).pow(2).mean(),
    "a transpose": lambda m, x, e: m.conv(x, e).T,
    "some rows": lambda m, x, e: m.conv(x, e)[[5, 0]],
    "a slice": lambda m, x, e: m.conv(x, e)[:3, 1:],
    "masked rows": lambda m, x, e: m.conv(x, e)[torch.arange(7) % 2 == 0],
    "one column": lambda m, x, e: m.conv(x, e)[:, 0],
    "flattened": lambda m, x, e: m.conv(x, e).flatten(),
    "three dimensions": lambda m, x, e: m.conv(x, e).view(-1, 2, 2).softmax(1),
    "a dict": lambda m, x, e: {"out": m.conv(x, e), "more": 1},
    "halves": lambda m, x, e: torch.mul(*m.conv(x, e).chunk(2, 1)),
    "columns first": lambda m, x, e: (m.lin.weight @ x.T).T,
    "rows joined": lambda m, x, e: torch.cat(
        [(x[e[0]] * x[e[1]]).sum(1), (x[e[0]] * x[e[0]]).sum(1)]
    ),
    "normalised": lambda m, x, e: F.normalize(m.conv(x, e)),
    "cosines": lambda m, x, e: F.cosine_similarity(x[e[0]], x[e[1]]),
    "centred": lambda m, x, e: x - x.mean(0),
    "largest": lambda m, x, e: m.conv(x, e).max(0).values,
    "clamped": lambda m, x, e: m.conv(x, e).clamp(-0.1, 0.2).abs().sqrt(),
    "masked": lambda m, x, e: torch.where(x > 0, x, 0.1 * x),
    "batch statistics": lambda m, x, e: F.batch_norm(m.conv(x, e), None, None, training=True),
    "no edges": lambda m, x, e: m.conv(x, e[:, :0]),
    "one edge": lambda m, x, e: m.conv(x, e[:, :1]),
    "repeated edges": lambda m, x, e: m.conv(x, e.repeat(1, 2)),
    "in place": lambda m, x, e: m.conv(x, e).mul_(2).add_(1).relu_(),
    "rows assigned": assigned,
    "a mask among the results": lambda m, x, e: m.lin(x) * (m.lin(x) > 0),
    "fewer targets than sources": lambda m, x, e: m.conv((x, x[:3]), e[:, :5]),
    "a dense matrix of scores": dense_from_edges,
    "inference mode": in_inference,
    "a function of its own": own_function,
    "fused attention": lambda m, x, e: F.scaled_dot_product_attention(*[x[None, None]] * 3),
    "double precision": lambda m, x, e: m.conv(x, e).double().exp(),
}
UNKNOWN = {
    "unknown operation cumsum, 7×4, as recorded": lambda m, x, e: m.conv(x, e).cumsum(1).relu(),
    "unknown operation sort": lambda m, x, e: m.conv(x, e).sort(0).values,
    "unknown operation argmax, 7,": lambda m, x, e: m.conv(x, e).argmax(1),
    "unknown operation fft_r2c": lambda m, x, e: torch.fft.rfft(m.conv(x, e)).abs(),
    "unknown operation cdist": lambda m, x, e: torch.cdist(x, x) @ m.lin(x),
    "unknown operation linalg_inv": lambda m, x, e: (x.T @ x).inverse(),
    "changed in place": lambda m, x, e: (h := m.lin(x), h[:, 1].zero_())[0],
    "computed outside PyTorch, 7×3": lambda m, x, e: m.lin(torch.from_numpy(np.sin(x.numpy()))),
    "computed outside PyTorch, 7×4": lambda m, x, e: m.conv(x, e).detach().numpy() + 1,
}


@pytest.mark.parametrize("name", [*KNOWN, *UNKNOWN])
def test_whatever_it_does_or_returns(name):
    data, model = graph(), Net((KNOWN | UNKNOWN)[name]).eval()
    trace = gcntrace.forward(data, weights=model)
    with torch.no_grad():
        output = model(data.x, data.edge_index)
    assert_ends_in(trace, output["out"] if isinstance(output, dict) else output)
    text = " ".join(str(trace).split())
    assert bool(unknown(trace)) == (name in UNKNOWN) == ("Shown as recorded" in text)
    assert name in KNOWN or any(name in trace.steps[key].title for key in unknown(trace))


def over_nodes(m, x, edges):
    h = m.lin(x)
    return torch.stack([h[edges[0, edges[1] == i]].sum(0) for i in range(len(x))])


def overwritten(m, x, edges):
    out = torch.zeros(len(x), 4)
    out[edges[1]] += m.lin(x)[edges[0]]  # which keeps only the last edge into each node
    return out


@pytest.mark.parametrize("steps", [loop, over_nodes, overwritten])
def test_a_loop_or_an_assignment_is_one_matrix_too(steps):
    data = graph()
    A = np.zeros((7, 7))
    for source, target in data.edge_index.T.tolist():
        A[target] *= steps is not overwritten
        A[target, source] = 1
    trace = gcntrace.forward(data, weights=Net(steps))
    M, H = trace.output.operands
    assert_allclose(np.asarray(trace[M.key]), A)
    assert (H.formula, trace.output.rows.kind) == ("H⁽¹⁾ = H⁽⁰⁾ W⁽⁰⁾ᵀ + b⁽⁰⁾", "node")


def test_what_the_model_writes_to_is_put_back():
    def steps(m, x, edges):
        x -= x.mean(0)
        edges.add_(1).remainder_(7)
        m.lin.bias.data += 1
        return x

    data, model = graph(), Net(steps)
    before = [x.clone() for x in (data.x, data.edge_index, model.lin.bias)]
    trace = gcntrace.forward(data, weights=model)
    assert all(map(torch.equal, before, (data.x, data.edge_index, model.lin.bias)))
    assert_ends_in(trace, data.x - data.x.mean(0))
    assert_allclose(np.asarray(trace["H0"]), data.x)


def test_positions_are_features_too():
    class Distances(Net):
        def forward(self, x, edge_index, pos):
            sources, targets = edge_index
            near = (pos[sources] - pos[targets]).pow(2).sum(1, keepdim=True).neg().exp()
            return torch.zeros_like(x).index_add(0, targets, near * x[sources])

    data = graph()
    data.pos = torch.randn(7, 2)
    trace = gcntrace.forward(data, weights=Distances(None))
    assert trace["E0_1"].formula == "E₁⁽⁰⁾ = source(X₂) - target(X₂)"
    assert np.asarray(trace["M0"])[1, 0] == pytest.approx(
        np.exp(-data.pos[:2].diff(dim=0).pow(2).sum())
    )


@pytest.mark.parametrize("name", ["own_gcn", "own_sage", "edge_heads"])
def test_a_nan_in_the_features_spreads_only_along_the_edges(name):
    data = graph()
    model, data.x[0, 0] = built(name, data), torch.nan
    trace = gcntrace.forward(data, weights=model)
    assert_ends_in(trace, model(data.x, data.edge_index))
    assert np.isfinite(last(trace)[3:]).all()
    assert unknown(trace) == []
    assert "H0 is the first step that holds NaN" in " ".join(trace.notes)


def test_a_wrong_rule_costs_detail_and_never_a_number(monkeypatch):
    monkeypatch.setitem(rules.entries._ACTIVATIONS, "tanh", rules.entries._ACTIVATIONS["sigmoid"])
    monkeypatch.setitem(rules._RULES, "add", rules._RULES["mul"])
    data, model = graph(), Net(lambda m, x, e: m.conv(x, e).tanh())
    trace = gcntrace.forward(data, weights=model)
    assert_ends_in(trace, model(data.x, data.edge_index))
    assert "unknown operation add" in trace.steps[unknown(trace)[0]].title


def test_rounding_that_moves_the_output_is_a_step_of_its_own():
    data, model = graph(), Net(lambda m, x, e: ((m.lin(x) + 1e6) - 1e6) * 3)
    trace = gcntrace.forward(data, weights=model)
    assert_ends_in(trace, model(data.x, data.edge_index))
    assert "differs from the steps above by rounding" in trace.output.title


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (lambda m, x, e: F.dropout(m.conv(x, e)), "pass it training=self.training"),
        (lambda m, x, e: m.lin(x)[x[:, 0].topk(3).indices], "by their values, first at topk"),
        (lambda m, x, e: m.conv(x, e), "not depend on these parameters: lin.weight, lin.bias."),
        (lambda m, x, e: m.conv(x, e).half(), "has 16-bit numbers"),
        (lambda m, x, e: x / x.max().item(), "takes a number out of a tensor, first at max"),
    ],
)
def test_what_a_reader_would_not_see_in_the_steps_is_said(steps, words):
    assert words in " ".join(gcntrace.forward(graph(), weights=Net(steps)).notes)


def test_a_bound_method_is_traced_in_the_place_of_forward():
    data, model = graph(), nn.GAE(nn.GCN(3, 4, 2, 2))
    z = model.encode(data.x, data.edge_index)
    assert_ends_in(gcntrace.forward(data, weights=model.encode), z)
    assert gcntrace.check(data, weights=model.encode, layers="gcn,relu,gcn")
    trace = gcntrace.forward(data, weights=model.decode, inputs=(z.detach(), data.edge_index))
    assert_ends_in(trace, model.decode(z, data.edge_index))
    assert trace.output.rows.kind == "edge"


def test_further_arguments_come_from_the_data():
    class Links(Net):
        def forward(self, x, edge_index, edge_attr, batch, edge_label_index):
            h = self.edges(x, edge_index, edge_attr)
            h = h + nn.global_mean_pool(h, batch)[batch]
            return (h[edge_label_index[0]] * h[edge_label_index[1]]).sum(1)

    data, model = graph(), Links(None, edges=nn.GINEConv(Linear(3, 4)))
    data.edge_attr, data.edge_label_index = torch.randn(10, 3), torch.tensor([[0, 6], [3, 2]])
    trace = gcntrace.forward(data, weights=model)
    assert_ends_in(trace, model(**data.to_dict()))
    assert list(trace.output.rows.labels) == ["0→3", "6→2"]
    assert_allclose(np.asarray(trace["edge_attr"]), data.edge_attr)
    del data.batch
    assert (1, 7) in [x.shape for x in gcntrace.forward(data, weights=model).values()]


def test_codes_of_categories_are_looked_up():
    data = graph()
    data.x = torch.randint(7, (7, 2))
    model = Net(
        lambda m, x, e: m.conv(m.table(x[:, 0]) + m.table(x[:, 1]), e),
        table=torch.nn.Embedding(7, 3),
    )
    trace = gcntrace.forward(data, weights=model)
    assert_ends_in(trace, model(data.x, data.edge_index))
    assert_allclose(np.asarray(trace["O0_1"]), np.eye(7)[data.x[:, 0]])
    assert trace.output.rows.is_nodes


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("wrap", ["script", "bfloat16", "half", "double", "lazy"])
def test_other_forms_of_a_model(wrap):
    data, model = graph(), nn.GraphConv(-1 if wrap == "lazy" else 3, 4)
    if wrap == "script":
        model = torch.jit.trace(model, (data.x, data.edge_index))
    elif wrap != "lazy":
        model, data.x = getattr(model, wrap)(), getattr(data.x, wrap)()
    trace = gcntrace.forward(data, weights=model)
    assert unknown(trace) == []
    if wrap == "lazy":
        assert "a copy was run" in " ".join(trace.notes)
        assert torch.nn.parameter.is_lazy(model.lin_rel.weight)
    else:
        expected = model(data.x, data.edge_index).detach().double()
        assert_allclose(last(trace), expected, atol=0.03 if data.x.element_size() == 2 else 1e-5)


def test_the_models_tensors_are_freed_without_a_collection():
    seen = []

    def steps(m, x, edges):
        h = m.conv(x, edges)
        seen.append(weakref.ref(h))
        return h.tanh()

    gc.disable()
    try:
        trace = gcntrace.forward(graph(), weights=Net(steps))
        assert (len(trace) > 0, seen[0]()) == (True, None)
    finally:
        gc.enable()


def test_a_large_table_of_edges_is_neither_kept_nor_shown(monkeypatch):
    monkeypatch.setattr("gcntrace.recording.tape._MOST_KEPT", 100)
    monkeypatch.setattr("gcntrace.recording.lowering._MOST_CHECKED", 100)
    data = graph("sparse")
    for name in "own_sage", "edge_heads", "edge_mlp":
        model = built(name, data)
        trace = gcntrace.forward(data, weights=model)
        assert_ends_in(trace, model(data.x, data.edge_index))
        assert unknown(trace) == []
        assert all(hasattr(x.values, "tocsr") for x in trace.values() if x.shape == (300, 300))
