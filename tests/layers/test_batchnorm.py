"""Batch norm as `fit` trains, traces and applies it."""

import numpy as np
import pytest
from helpers import communities, pyg, some
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.tracing.reach import Reach

EPS = 0.3  # large, so that a slip in it shows
LAYERS = f"linear:3,batchnorm:eps={EPS},tanh,linear"
LEARNED = "W0", "b0", "gamma0", "beta0", "W1", "b1"
GRAPH, TRUTH = communities(0, size=12)
KNOWN = 9


def fit(graph=GRAPH, **options):
    return gcntrace.fit(graph, labels=some(TRUTH, KNOWN), **options)


def scores(X, w, *, stored=False):
    Z = X @ w["W0"] + w["b0"]
    mean, variance = (w["mu0"], w["v0"]) if stored else (Z.mean(0), Z.var(0))
    N = (Z - mean) / np.sqrt(variance + EPS) * w["gamma0"] + w["beta0"]
    return np.tanh(N) @ w["W1"] + w["b1"]


def assert_finite_differences(result, *, stored=False):
    X, weights = result.trace["H0"].values, result.weights

    def loss(changed):
        Z = scores(X, weights | changed, stored=stored)[:KNOWN]
        return np.mean(np.log(np.exp(Z).sum(1)) - Z[range(KNOWN), TRUTH[:KNOWN]])

    for key in LEARNED:
        W = weights[key]
        nudges = 1e-6 * np.eye(W.size).reshape(-1, *W.shape)
        slopes = [(loss({key: W + x}) - loss({key: W - x})) / 2e-6 for x in nudges]
        assert_allclose(result.trace[f"d{key}"].values.ravel(), slopes, atol=1e-8)


@pytest.mark.parametrize("epochs", [0, 3])
def test_backward_passes_through_the_statistics(epochs):
    assert_finite_differences(fit(layers=LAYERS, epochs=epochs, backward=True))


def test_backward_is_pytorchs_in_training_mode():
    torch, _ = pyg()
    functional, result = torch.nn.functional, fit(layers=LAYERS, epochs=3, backward=True)
    w = {key: torch.tensor(result.weights[key], requires_grad=True) for key in LEARNED}
    Z = torch.tensor(result.trace["H0"].values) @ w["W0"] + w["b0"]
    N = functional.batch_norm(Z, None, None, w["gamma0"][0], w["beta0"][0], True, eps=EPS)
    Z = N.tanh() @ w["W1"] + w["b1"]
    functional.cross_entropy(Z[:KNOWN], torch.tensor(TRUTH[:KNOWN])).backward()
    for key in LEARNED:
        assert_allclose(result.trace[f"d{key}"].values, w[key].grad, atol=1e-12)


def test_training_uses_eps():
    """The second batch norm stores what the first gave in training."""
    result = fit(layers=f"linear:3,batchnorm:eps={EPS},batchnorm,linear", epochs=2)
    assert_allclose(result.weights["v1"][0], result.trace["H1"].values.var(0))


@pytest.mark.parametrize("backward", [False, True])
def test_a_saved_model_keeps_its_statistics_on_another_graph(backward):
    trained = fit(layers=LAYERS, epochs=3, backward=True, save="m.npz")
    other, _ = communities(1, size=12, signal=3)
    applied = fit(other, weights="m.npz", epochs=0, backward=backward)
    X = applied.trace["H0"].values
    assert_allclose(applied.scores, scores(X, trained.weights, stored=True))
    assert any("hold them fixed" in note for note in applied.notes) == backward
    if backward:
        assert_finite_differences(applied, stored=True)


def test_a_saved_model_on_its_own_graph_has_the_gradient_of_training():
    fit(layers=LAYERS, epochs=3, save="m.npz")
    assert_finite_differences(fit(weights="m.npz", epochs=0, backward=True))


@pytest.mark.parametrize(
    "options", ["--node x1", "--explain v0:0", "--explain dZ1:x1,0", "--exact", "-o t.html"]
)
def test_the_statistics_can_be_shown(cli, options):
    assert cli(f"fit --layers gcn:2,batchnorm,relu,gcn --epochs 1 --backward {options}")


def test_backward_changes_neither_a_nodes_shares_nor_its_hops():
    plain, traced = (
        fit(layers="gcn:3,batchnorm,relu,gcn", epochs=3, backward=x) for x in (False, True)
    )
    assert_allclose(traced.margin(1).shares.by_node, plain.margin(1).shares.by_node)
    assert_allclose(Reach(traced.trace).hops(1), Reach(plain.trace).hops(1))
