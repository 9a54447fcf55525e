"""A live model is checked layer by layer, with the weights as its code uses them."""

import numpy as np
import pytest
from helpers import pyg
from numpy.testing import assert_allclose
from recording.hand_written import HAND_WRITTEN

import gcntrace

torch, nn = pyg()
F, Data = torch.nn.functional, pytest.importorskip("torch_geometric.data").Data
Linear = torch.nn.Linear


@pytest.fixture(params=[8, pytest.param(230, marks=pytest.mark.slow)])
def data(request):
    """It is directed, with no loops, and has the edge 0→1 but not 1→0."""
    torch.manual_seed(1)
    size = request.param
    A = (torch.rand(size, size) < 3 / size).float().fill_diagonal_(0)
    A[0, 1], A[1, 0] = 1, 0
    return Data(torch.randn(size, 4), A.nonzero().T)


def dense(edges, size):
    return torch.zeros(size, size).index_put_((edges[1], edges[0]), torch.tensor(1.0))


class Gcn(torch.nn.Module):
    def __init__(self, fault=""):
        super().__init__()
        self.fault, self.project = fault, Linear(4, 4, bias=False)
        self.shift = torch.nn.Parameter(torch.randn(4))

    def forward(self, x, edges):
        A = dense(edges, len(x)) + torch.eye(len(x)) * (1 + (self.fault == "double-self-loops"))
        d = A.sum(1)
        M = A / d[:, None] if self.fault == "row-normalized" else A / (d[:, None] * d).sqrt()
        if self.fault == "edges":
            M[1, 0], M[0, 1], M[2, 2] = 0, 0.25, 0.9
        if self.fault == "bias-before-aggregation":
            return M @ (self.project(x) + self.shift)
        return M @ self.project(x) + (0 if self.fault == "no-bias" else self.shift)


class Sage(nn.MessagePassing):
    def __init__(self, fault=""):
        super().__init__({"sum-for-mean": "sum", "max-for-mean": "max"}.get(fault, "mean"))
        self.fault, self.mine, self.theirs = fault, Linear(4, 4), Linear(4, 4)

    def forward(self, x, edges):
        if self.fault == "self-in-mean":
            edges = torch.cat([edges, torch.arange(len(x)).repeat(2, 1)], 1)
        if self.fault == "edges":
            edges = edges[:, 1:]
        around = self.theirs(self.propagate(edges, x=x))
        return around if self.fault == "no-self-weight" else self.mine(x) + around


class Gat(torch.nn.Module):
    def __init__(self, fault=""):
        super().__init__()
        self.fault, self.W = fault, torch.nn.Parameter(torch.randn(4, 4) / 2)
        self.a = torch.nn.Parameter(torch.randn(8, 1))

    def forward(self, x, edges):
        h = x @ self.W
        slope = 0.01 if self.fault == "default-slope" else 0.2
        scores = F.leaky_relu((h @ self.a[:4]).T + h @ self.a[4:], slope)
        A = dense(edges, len(x)) + torch.eye(len(x))
        alpha = scores.masked_fill(A == 0, -9e15).softmax(int(self.fault != "softmax-wrong-axis"))
        return alpha @ h


class Three(torch.nn.Module):
    def __init__(self, kind, faults=("", "", ""), between=(F.relu, F.relu)):
        super().__init__()
        self.layers, self.between = torch.nn.ModuleList(map(kind, faults)), between

    def forward(self, x, edge_index):
        for layer, activation in zip(self.layers, [*self.between, None], strict=True):
            x = layer(x, edge_index)
            x = activation(x) if activation else x
        return x


def checked(data, model, name):
    return gcntrace.check(data, weights=model, layers=f"{name},relu,{name},relu,{name}")


FAULTS = {
    Gcn: ["double-self-loops", "row-normalized", "bias-before-aggregation", "no-bias"],
    Sage: ["sum-for-mean", "max-for-mean", "self-in-mean", "no-self-weight"],
    Gat: ["default-slope", "softmax-wrong-axis"],
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_class_with_keys_of_its_own_agrees(data, kind):
    assert checked(data, Three(kind), kind.__name__.lower())


@pytest.mark.parametrize(
    ("kind", "fault", "place"),
    [(kind, x, (k + 1) % 3) for kind, faults in FAULTS.items() for k, x in enumerate(faults)],
)
def test_a_mistake_in_one_layer_of_three_is_named(data, kind, fault, place):
    model = Three(kind, [fault if k == place else "" for k in range(3)])
    check = checked(data, model, kind.__name__.lower())
    assert [fault] in check.causes
    assert check.first_difference == f"Z{place + 1}"
    assert f"{fault} in layer {place + 1}, which first changes" in repr(check)
    assert f"Look at layers.{place} ({kind.__name__})" in repr(check)


def test_two_layers_may_have_two_mistakes(data):
    model = Three(Sage, ["sum-for-mean", "", "self-in-mean"], [F.relu, F.tanh])
    check = checked(data, model, "sage")
    assert check.causes == [["sum-for-mean", "other-activation", "self-in-mean"]]
    assert "other-activation in layer 2, which first changes H2" in repr(check)


def test_one_of_pygs_layers_with_another_option_is_named(data):
    def layer(fault):
        return nn.GCNConv(4, 4, add_self_loops=not fault)

    check = checked(data, Three(layer, ["x", "", "x"]), "gcn")
    assert check.causes == [["no-self-loops"]]
    assert "no-self-loops in layers 1, 3" in repr(check)


def test_a_formula_that_spells_out_its_layers_is_checked_by_layer(data):
    formula = "Â relu(Â relu(Â X W0 + b0) W1 + b1) W2 + b2"
    check = gcntrace.check(data, weights=Three(Gcn, ["", "row-normalized", ""]), formula=formula)
    assert "row-normalized in layer 2" in repr(check)
    assert "first differs in layer 2" in repr(check)


def test_gins_eps_is_taken_from_its_sum(data):
    class Gin(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.share, self.network = torch.nn.Parameter(torch.tensor(0.25)), Linear(4, 2)

        def forward(self, x, edge_index):
            return self.network((1 + self.share) * x + dense(edge_index, len(x)) @ x)

    assert gcntrace.check(data, weights=Gin(), layers="gin,linear")
    assert not gcntrace.check(data, weights=Gin(), layers="gin:eps=0,linear")


def test_weights_that_do_not_fit_are_listed(data):
    with pytest.raises(gcntrace.GcntraceError, match="by layer: 4×4 and 4×4; 4×4 and 4×4; "):
        checked(data, Three(Sage), "gcn")


def test_a_cause_must_hold_to_the_output(data):
    """The numbers before a GELU are those of a layer with no activation, but it has one."""
    check = checked(data, Three(Gcn, between=[F.relu, F.gelu]), "gcn")
    assert (check.causes, check.first_difference, check.mixer) == ([], "H2", None)
    assert "Look at this line: x = activation(x) if activation else x" in repr(check)


def test_an_unknown_mistake_in_the_matrix_is_shown_edge_by_edge(data):
    check = checked(data, Three(Gcn, ["", "edges", ""]), "gcn")
    assert (check.causes, check.first_difference) == ([], "Z2")
    assert repr(check).splitlines()[-3:] == [
        "  1 missing edge: 0→1",
        "  1 extra edge: 1→0",
        "  1 differently weighted edge: 2→2",
    ]
    assert check.mixer.theirs[2, 2] == pytest.approx(0.9)
    assert str(check).count("yours") >= 2
    assert "0.9000" in str(check).rpartition("1→0")[2]


def test_a_dropped_edge_changes_the_mean_of_its_target(data):
    check = checked(data, Three(Sage, ["edges"] * 3), "sage")
    others = [f"{j}→1" for j, i in data.edge_index.T.tolist() if i == 1 and j]
    assert [name for *_, name in check.mixer.missing] == ["0→1"]
    assert [name for *_, name in check.mixer.reweighted] == others


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("own_gcn", {"layers": "gcn,relu,gcn"}),
        ("own_sage", {"layers": "sage,relu,sage"}),
        ("concat_sage", {"layers": "sage:normalize=yes,relu,sage:normalize=yes"}),
        ("einsum_attention", {"layers": "gat"}),
        ("own_gcn", {"formula": "Â relu(Â X W0 + b0) W1 + b1"}),
    ],
)
def test_weights_are_taken_as_they_are_used(data, name, meant):
    model, inputs = HAND_WRITTEN[name].build(4, len(data.x)), HAND_WRITTEN[name].inputs(data)
    assert gcntrace.check(data, weights=model, inputs=inputs, **meant)
    trace = gcntrace.forward(data, weights=model, inputs=inputs, **meant)
    expected = model(*inputs).detach()
    assert_allclose(np.asarray(trace[trace.output.key]), expected, atol=2e-5)


def test_heads_written_by_hand_agree(data):
    class Heads(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.heads = torch.nn.ModuleList([Gat(), Gat()])
            self.lin, self.score = Linear(8, 6, False), torch.nn.Parameter(torch.randn(2, 6))

        def forward(self, x, edge_index):
            x = F.elu(torch.cat([head(x, edge_index) for head in self.heads], 1))
            sources, targets = torch.cat([edge_index, torch.arange(len(x)).repeat(2, 1)], 1)
            h = self.lin(x).view(-1, 2, 3)
            scores = (torch.cat([h[sources], h[targets]], 2) * self.score).sum(2)
            powers = F.leaky_relu(scores, 0.2).exp()
            alpha = powers / torch.zeros(len(x), 2).index_add(0, targets, powers)[targets]
            return (
                torch.zeros_like(h).index_add(0, targets, alpha[..., None] * h[sources]).flatten(1)
            )

    assert gcntrace.check(data, weights=Heads(), layers="gat,elu,gat")
