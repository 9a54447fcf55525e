"""Training follows the recipes in docs/fit.md, which are written out again here in NumPy."""

import numpy as np
import pytest
from helpers import random_adjacency, random_weights

import gcntrace

KEPT = 2  # what dropout at 0.5 multiplies a surviving entry by
LABELLED = 12


@pytest.fixture
def lucky_dropout(monkeypatch):
    """Every entry survives, so that a reference need not draw the same random numbers."""
    monkeypatch.setattr(
        "gcntrace.algebra.storage.dropout_mask",
        lambda like, rate, random: np.full_like(like, 1 / (1 - rate)),
    )


class Problem:
    """A random graph whose first nodes are learned from."""

    def __init__(self, size=30, classes=3, directed=False):
        random = np.random.default_rng(0)
        self.A = random_adjacency(random, size, directed=directed)
        self.X = random.normal(size=(size, 3))
        self.graph = gcntrace.Graph(self.A, self.X, directed=directed)
        self.A_hat = normalised(self.A + np.eye(size))
        self.truth = np.arange(size) % classes
        self.train = np.arange(LABELLED)

    def fit(self, **options):
        options.setdefault("labels", {int(i): f"c{self.truth[i]}" for i in self.train})
        return gcntrace.fit(self.graph, scale="none", **options)

    def cross_entropy(self, y, rows):
        return -np.log(y[rows, self.truth[rows]]).mean()

    def gcn(self, w, kept=1):
        H1 = relu(self.A_hat @ (kept * self.X) @ w["W0"] + w["b0"])
        return softmax(self.A_hat @ (kept * H1) @ w["W1"] + w["b1"])

    def appnp(self, w, kept=1):
        H1 = relu(kept * self.X @ w["W0"])
        P = P0 = kept * (kept * H1 @ w["W1"])  # hidden units drop out, and then whole nodes
        for _ in range(8):
            P = 0.9 * self.A_hat @ P + 0.1 * P0
        return softmax(P)


def normalised(A):
    degrees = A.sum(1)
    roots = np.sqrt(np.where(degrees > 0, degrees, 1))
    return A / np.outer(roots, roots)


def relu(Z):
    return np.where(Z.real > 0, Z, 0)


def softmax(Z):
    return np.exp(Z) / np.exp(Z).sum(1, keepdims=True)


def gradient(loss, weights, key):
    """By the complex step: Im f(x + εi) / ε is f′(x) to the last digit."""
    slope = np.zeros(weights[key].shape)
    for cell in np.ndindex(slope.shape):
        nudged = weights[key].astype(complex)
        nudged[cell] += 1e-30j
        slope[cell] = loss(weights | {key: nudged}).imag / 1e-30
    return slope


class Adam:
    def __init__(self, weights, rates, decay):
        self.weights, self.rates, self.decay = weights, rates, decay
        self.m, self.v, self.t = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0), 0

    def step(self, loss):
        self.t += 1
        moved = {}
        for key, x in self.weights.items():
            g = gradient(loss, self.weights, key) + self.decay.get(key, 0) * x
            self.m[key] = 0.9 * self.m[key] + 0.1 * g
            self.v[key] = 0.999 * self.v[key] + 0.001 * g**2
            m, v = self.m[key] / (1 - 0.9**self.t), self.v[key] / (1 - 0.999**self.t)
            moved[key] = x - self.rates[key] * m / (np.sqrt(v) + 1e-8)
        self.weights = moved
        return moved


def gcn_start():
    return random_weights(1, 3, 4, 3)


def appnp_start():
    return {key: x / 4 for key, x in gcn_start().items() if key.startswith("W")}


def train_gcn(problem, epochs, rate=0.01):
    """The weights after each epoch."""

    def loss(w):
        return problem.cross_entropy(problem.gcn(w, KEPT), problem.train)

    start = gcn_start()
    adam = Adam(start, dict.fromkeys(start, rate), decay={"W0": 5e-4, "b0": 5e-4})
    return [adam.step(loss) for _ in range(epochs)]


def train_appnp(problem, epochs, rate=0.04):
    """The weights after each epoch."""

    def loss(w):
        y = problem.appnp(w, KEPT)
        sharpened = recent ** (1 / 0.3)
        goal = sharpened / sharpened.sum(1, keepdims=True)
        pull = 1.5 * min(1, adam.t / 100)
        return problem.cross_entropy(y, problem.train) + pull * ((y - goal) ** 2).sum(1).mean()

    start = appnp_start()
    adam = Adam(start, dict.fromkeys(start, rate), decay=dict.fromkeys(start, 1e-3))
    recent, history = np.full((len(problem.X), 3), 1 / 3), []
    for _ in range(epochs):
        y = problem.appnp(adam.weights, KEPT)
        history.append(adam.step(loss))
        recent = 0.8 * recent + 0.2 * y
    return history


def assert_weights(fit, expected, atol=1e-8):
    for key, x in expected.items():
        np.testing.assert_allclose(fit.weights[key], np.atleast_2d(x), 0, atol, err_msg=key)


# Past 200 nodes the graph is sparse, and training is in float32.
SIZES = pytest.mark.parametrize(
    ("size", "directed", "atol"), [(30, False, 1e-8), (210, True, 1e-5)]
)


@SIZES
def test_gcn_decays_its_first_layer(lucky_dropout, size, directed, atol):
    problem = Problem(size, directed=directed)
    fit = problem.fit(model="gcn", weights=gcn_start(), epochs=10)
    assert_weights(fit, train_gcn(problem, 10)[-1], atol)


@SIZES
def test_appnp_pulls_each_node_towards_its_own_predictions(lucky_dropout, size, directed, atol):
    problem = Problem(size, directed=directed)
    fit = problem.fit(model="appnp", weights=appnp_start(), epochs=10)
    assert_weights(fit, train_appnp(problem, 10)[-1], atol)


def test_the_pull_stops_growing_after_100_epochs(lucky_dropout):
    problem = Problem(size=16)
    fit = problem.fit(model="appnp", weights=appnp_start(), epochs=105)
    assert_weights(fit, train_appnp(problem, 105)[-1])


def two_class_scores(P, X, w):
    S = w["h"][0] * X + w["h"][1] * P @ X + w["h"][2] * P @ P @ X
    return 1 / (1 + np.exp(-S @ w["W"]))


def assert_laplacian_training(fit, problem, P, X, adam, kept):
    def loss(w):
        miss = two_class_scores(P, kept * X, w) - problem.truth
        return (miss[problem.train] ** 2).sum()

    for _ in range(10):
        adam.step(loss)
    expected = two_class_scores(P, X, adam.weights)
    np.testing.assert_allclose(fit.probabilities[:, 1], expected, rtol=0, atol=1e-8)


def test_the_plain_laplacian_model_has_no_regularisation():
    problem = Problem(classes=2)
    fit = problem.fit(model="laplacian", k=2, epochs=10)
    degrees = problem.A.sum(1)
    P = np.eye(30) - (np.diag(degrees) - problem.A) / (2 * degrees.max())
    X = problem.X / np.abs(problem.X).max(0)
    adam = Adam({"h": np.full(3, 1 / 3), "W": np.zeros(3)}, {"h": 0.05, "W": 0.05}, decay={})
    assert_laplacian_training(fit, problem, P, X, adam, kept=1)


def test_the_normalised_laplacian_model_decays_w_and_moves_h_slowly(lucky_dropout):
    problem = Problem(classes=2)
    fit = problem.fit(model="laplacian", normalized=True, k=2, epochs=10)
    P = normalised(problem.A) + np.diag(problem.A.sum(1) == 0)
    start = {"h": np.array([1.0, 0, 0]), "W": np.zeros(3)}
    # This loss is a sum over the labels, not a mean, so its decay is as many times larger.
    adam = Adam(start, {"h": 0.01, "W": 0.05}, decay={"W": 5e-4 * LABELLED})
    assert_laplacian_training(fit, problem, P, problem.X, adam, kept=KEPT)


def test_ten_epochs_match_pytorchs_adam(lucky_dropout):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    problem = Problem()
    A_hat, X, truth = map(torch.tensor, (problem.A_hat, problem.X, problem.truth))
    w = {key: torch.tensor(x, requires_grad=True) for key, x in gcn_start().items()}
    first = {"params": [w["W0"], w["b0"]], "weight_decay": 5e-4}
    adam, losses = torch.optim.Adam([first, {"params": [w["W1"], w["b1"]]}], lr=0.01), []
    for _ in range(10):
        adam.zero_grad()
        H1 = torch.relu(A_hat @ (KEPT * X) @ w["W0"] + w["b0"])
        Z2 = A_hat @ (KEPT * H1) @ w["W1"] + w["b1"]
        loss = torch.nn.functional.cross_entropy(Z2[:LABELLED], truth[:LABELLED])
        loss.backward()
        adam.step()
        losses.append(loss.item())

    fit = problem.fit(model="gcn", weights=gcn_start(), epochs=10)
    assert_weights(fit, {key: x.detach().numpy() for key, x in w.items()}, atol=1e-12)
    assert fit.losses == pytest.approx(losses, rel=1e-12)


VAL = np.arange(LABELLED, 30)


@pytest.fixture
def split_labels(write):
    rows = (f"{i},c{i % 3},{'val' if i in VAL else 'train'}\n" for i in range(30))
    return write("labels.csv", "node,label,split\n" + "".join(rows))


def test_gcn_keeps_the_epoch_with_the_best_val_likelihood(lucky_dropout, split_labels):
    problem = Problem()
    history = train_gcn(problem, 25, rate=0.2)
    best = min(history, key=lambda w: problem.cross_entropy(problem.gcn(w), VAL))
    assert best is not history[0] and best is not history[-1]
    fit = problem.fit(labels=split_labels, model="gcn", weights=gcn_start(), epochs=25, lr=0.2)
    assert_weights(fit, best)


def test_appnp_keeps_the_epoch_with_the_most_right_answers(lucky_dropout, split_labels):
    problem = Problem()

    def val_loss(w):
        return problem.cross_entropy(problem.appnp(w), VAL)

    def wrong(w):
        return np.count_nonzero(problem.appnp(w).argmax(1)[VAL] != problem.truth[VAL])

    history = train_appnp(problem, 25, rate=0.2)
    best = min(history, key=lambda w: (wrong(w), val_loss(w)))
    assert best is not history[-1] and best is not min(history, key=val_loss)
    fit = problem.fit(labels=split_labels, model="appnp", weights=appnp_start(), epochs=25, lr=0.2)
    assert_weights(fit, best)


@pytest.mark.parametrize("size", [200, 1000])
def test_dropout_drops_a_fresh_half_and_doubles_the_rest(size):
    """Without edges each node has one of two losses, so their mean tells how many were kept."""
    graph = gcntrace.Graph(np.zeros((size, size)), [[1], [-1]] * (size // 2))
    fit = gcntrace.fit(
        graph,
        labels=["a", "b"] * (size // 2),
        model="gcn",
        weights={"W0": [[0.25, -0.25]]},
        scale="none",
        epochs=10,
        lr=1e-12,
    )
    if_dropped, if_kept = np.log(2), np.log(1 + np.exp(-KEPT * 0.5))
    kept = size * (if_dropped - np.array(fit.losses)) / (if_dropped - if_kept)
    np.testing.assert_allclose(kept, kept.round(), rtol=0, atol=0.01)
    assert kept.mean() / size == pytest.approx(0.5, abs=0.05)
    assert len(set(kept.round())) > 1
