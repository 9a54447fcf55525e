"""Steps on the edges of a large directed graph stay on them: in value, gradient and pruning."""

import operator
from functools import reduce

import numpy as np
import pytest
import scipy.sparse

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations.activations import Elu, LeakyRelu, Relu, Sigmoid, Tanh
from gcntrace.algebra.operations.arithmetic import Columns, Total
from gcntrace.algebra.operations.edges import EdgeDot, EdgeSoftmax, EdgeSum
from gcntrace.algebra.operations.entrywise import Absolute, Larger, Same, Soften
from gcntrace.algebra.operations.learning import Combination, Entry
from gcntrace.algebra.pruning import only_rows
from gcntrace.algebra.steps import given, walk

N, WIDTH = 300, 2
NODES, FEATURES = Axis("node", N), Axis("feature", WIDTH)
C, X = given("C", NODES, NODES), given("X", NODES, FEATURES)
W_dst, W_src = (given(key, FEATURES, FEATURES) for key in ("W_dst", "W_src"))
a = given("a", SINGLE, FEATURES)
WEIGHTS = W_dst, W_src, a
G_dst, G_src = X @ W_dst, X @ W_src

RANDOM = np.random.default_rng(0)
EDGES = np.maximum(np.eye(N), RANDOM.random((N, N)) < 3 / N)
DENSE = {"C": EDGES} | {x.key: RANDOM.normal(size=x.shape) for x in (X, *WEIGHTS)}
SPARSE = DENSE | {"C": scipy.sparse.csr_array(EDGES)}


def column(G, c):
    return G.apply(Columns(c, SINGLE))


def channel(c):
    return C.apply(EdgeSum(), column(G_dst, c), column(G_src, c)).apply(LeakyRelu(0.2))


GATV2 = reduce(operator.add, (a.apply(Entry(c)) * channel(c) for c in range(WIDTH)))
E, F = GATV2, C.apply(EdgeDot(), G_dst, G_src)
ON_EDGES = {
    "gatv2": GATV2,
    "difference": E - 0.5 * F,
    "product": E * F,
    "weighted": C * E,
    "rows scaled": column(G_dst, 0) * E,
    "columns scaled": E * column(G_src, 0).T,
    "columns scaled by data": E * column(X, 0).T,
    "scaled by its row sums": E * F.apply(Total(1)),
    "transpose": E.T,
    "plus a transpose": E + F.T,
    "times its transpose": E * E.T,
    "larger": E.apply(Larger(), F),
    "combination": a.apply(Combination(), E, F),
    **{kind.__name__: E.apply(kind()) for kind in (Relu, Elu, Tanh, Absolute, Soften, Same)},
}
EVERYWHERE = {"sigmoid": E.apply(Sigmoid()), "shifted": 1 - E, "all pairs": E + G_dst @ G_src.T}
SCORES = ON_EDGES | EVERYWHERE


def test_gatv2_gives_the_papers_attention():
    dst, src = DENSE["X"] @ DENSE["W_dst"], DENSE["X"] @ DENSE["W_src"]
    pairs = dst[:, None] + src[None]
    powers = EDGES * np.exp(np.where(pairs > 0, pairs, 0.2 * pairs) @ DENSE["a"][0])
    attention = Values(SPARSE)[C.apply(EdgeSoftmax(), GATV2)]
    np.testing.assert_allclose(attention.toarray(), powers / powers.sum(1, keepdims=True))


@pytest.mark.parametrize("rows", [np.arange(N), np.array([1, 5, N - 1])], ids=["whole", "pruned"])
@pytest.mark.parametrize("softmax", [True, False], ids=["softmax", "plain"])
@pytest.mark.parametrize("name", SCORES)
def test_values_and_gradients_match_dense_ones_and_stay_sparse(name, softmax, rows):
    output = (C.apply(EdgeSoftmax(), SCORES[name]) if softmax else SCORES[name]) @ G_src
    random = np.random.default_rng(1)
    seed = random.normal(size=(len(rows), WIDTH))
    part, values = output, Values(SPARSE | {"seed": seed})
    if len(rows) < N:
        part, values = only_rows(output, rows, values, [W.key for W in WEIGHTS])
    np.testing.assert_allclose(values[part], Values(DENSE)[output][rows], atol=1e-10)

    found = gradients(part, WEIGHTS, given("seed", part.rows, part.columns))
    for W in WEIGHTS:
        nudge = 1e-7 * random.normal(size=W.shape)
        up, down = (Values(SPARSE | {W.key: DENSE[W.key] + x})[output] for x in (nudge, -nudge))
        change = ((up - down)[rows] * seed).sum() / 2
        assert (values[found[W]] * nudge).sum() == pytest.approx(change, rel=1e-4, abs=1e-13)

    assert bool(SCORES[name].pattern) == (name in ON_EDGES)
    if name in ON_EDGES:
        large = [x for x in walk([part, *found.values()]) if x.shape == (N, N)]
        assert all(storage.is_sparse(values[x]) for x in large)
