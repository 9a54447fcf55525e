import numpy as np
import pytest
from helpers import arrays, pyg, random_graph, random_weights

import gcntrace
from gcntrace.algebra.evaluation import Values

TWO = ["a", "b", "a", "b", None, None, None]
THREE = ["a", "b", "c", "b", None, None, None]
MODELS = [
    {"model": "laplacian", "k": 3},
    {"model": "laplacian", "k": 2, "normalized": True},
    {"model": "appnp", "k": 3},
    *({"model": "gcn", "activation": x} for x in ("relu", "sigmoid", "tanh", "softmax", "none")),
    {"model": "gcn", "last_activation": "log-softmax", "convention": "dgl"},
]


@pytest.mark.parametrize("labels", [TWO, THREE])
@pytest.mark.parametrize("options", MODELS, ids=str)
def test_gradients_match_finite_differences(options, labels):
    graph = random_graph(3, directed=True)
    fit = gcntrace.fit(graph, labels=labels, epochs=4, backward=True, **options)
    trace, random = fit.trace, np.random.default_rng(0)
    for key in set(fit.weights) - {"mean", "s"}:
        nudge = (
            random.normal(size=fit.weights[key].shape) * 1e-7 * np.abs(fit.weights[key]).clip(1e-4)
        )
        up, down = (
            Values({**trace.numbers.inputs, key: fit.weights[key] + x})[trace.step("Loss")]
            for x in (nudge, -nudge)
        )
        assert (trace[f"d{key}"].values * nudge).sum() == pytest.approx(
            (up - down)[0, 0] / 2, rel=1e-4, abs=1e-14
        )


@pytest.mark.parametrize("seed", range(3))
def test_gcn_gradients_match_pytorch(seed):
    torch, _ = pyg()
    start = random_weights(seed, 3, 4, 3)
    fit = gcntrace.fit(
        random_graph(seed), labels=THREE, weights=start, epochs=0, backward=True, lr=0.3
    )
    ours = arrays(fit.trace)
    t = {key: torch.tensor(x, requires_grad=True) for key, x in ours.items()}
    H1 = torch.relu(t["A_hat"] @ t["H0"] @ t["W0"] + t["b0"])
    H1.retain_grad()
    loss = torch.nn.functional.cross_entropy(
        (t["A_hat"] @ H1 @ t["W1"] + t["b1"])[:4], torch.tensor([0, 1, 2, 1])
    )
    loss.backward()
    assert ours["Loss"][0, 0] == pytest.approx(loss.item())
    np.testing.assert_allclose(ours["dH1"], H1.grad, atol=1e-13)
    for key in start:
        np.testing.assert_allclose(ours[f"d{key}"], t[key].grad, atol=1e-13)
        np.testing.assert_allclose(ours[f"{key}_next"], start[key] - 0.3 * t[key].grad.numpy())


def test_laplacian_gradients_match_pytorch():
    torch, _ = pyg()
    ours = arrays(gcntrace.fit(epochs=20, backward=True).trace)
    t = {key: torch.tensor(x, requires_grad=True) for key, x in ours.items()}
    S = sum(t["h"][0, k] * torch.linalg.matrix_power(t["L"], k) @ t["X0"] for k in range(7))
    ((torch.sigmoid(t["W"] @ S.T) * t["mask"] - t["target"]) ** 2).sum().backward()
    for key in ("h", "W"):
        np.testing.assert_allclose(ours[f"d{key}"], t[key].grad, rtol=1e-8)


def test_the_plain_step_goes_downhill_unless_a_rate_is_given():
    m = arrays(gcntrace.fit(epochs=0, backward=True).trace)
    moved = gcntrace.fit(weights={"h": m["h_next"], "W": m["W_next"]}, epochs=0)
    assert moved.trace["Loss"].values[0, 0] < m["Loss"][0, 0]
    assert "It overshoots; --lr" in " ".join(gcntrace.fit(epochs=0, backward=True, lr=0.05).notes)


def test_the_first_step_starts_from_zero_weights():
    ours = arrays(gcntrace.fit(epochs=0, backward=True).trace)
    assert ours["Loss"][0, 0] == 1
    np.testing.assert_array_equal(ours["dZ"], [[-0.25, 0, -0.25, 0.25, 0.25, 0]])
