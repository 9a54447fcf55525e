"""Every operation against finite differences, for each of its operands."""

import numpy as np
import pytest
import scipy.sparse
from helpers import operations

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations import Constant, Input, Literal, Operation, Parameter, Rowwise
from gcntrace.algebra.operations.activations import LogSoftmax, Softmax
from gcntrace.algebra.operations.arithmetic import (
    Columns,
    Concat,
    Hadamard,
    Product,
    Sum,
    Total,
    Transpose,
)
from gcntrace.algebra.operations.edges import (
    EdgeDot,
    EdgeSoftmax,
    EdgeSum,
    NeighbourMax,
    OnEdges,
    ToWinners,
)
from gcntrace.algebra.operations.entrywise import (
    Absolute,
    Bell,
    Degrees,
    Diagonal,
    DiagonalOf,
    Entrywise,
    Flat,
    Gate,
    Inverse,
    InverseLength,
    InverseRoot,
    Larger,
    Nonzero,
    Same,
    Soften,
)
from gcntrace.algebra.operations.functions import (
    CheckedInverseRoot,
    Exp,
    Largest,
    Log,
    MatrixInverse,
    Norm,
    Quotient,
    Root,
    Trace,
)
from gcntrace.algebra.operations.learning import (
    Combination,
    CrossEntropy,
    DropoutMask,
    Entry,
    Overlaps,
)
from gcntrace.algebra.pruning import _Pick
from gcntrace.algebra.steps import given, make
from gcntrace.layers.activations import ACTIVATIONS

AXES = {"n": Axis("node", 4), "f": Axis("feature", 3), "k": Axis("power", 2), "1": SINGLE}
EDGES = np.array([[1.0, 1, 0, 1], [0, 0, 0, 0], [1, 0, 0, 0], [0, 1, 1, 0]])
STRETCHED = ["nf nf", "nf 1f", "n1 nf", "11 nf", "n1 1f"]
CASES = [
    *((Product(), x) for x in ("nn nf", "nf fk", "1n n1")),
    *((operation, x) for operation in (Sum(1), Sum(-1), Hadamard()) for x in STRETCHED),
    *((operation, "nf") for operation in (layer().operation for layer in ACTIVATIONS.values())),
    *((kind(axis), "nf") for kind in (Total, Softmax, LogSoftmax) for axis in (0, 1)),
    *((kind(), "nf") for kind in (Same, Transpose, Gate, Absolute, Nonzero, Inverse, Soften, Bell)),
    (InverseRoot(), "+nf"),
    (InverseLength(), "nf"),
    (Degrees(), "nn"),
    (DiagonalOf(), "nn"),
    (Diagonal(), "n1"),
    *((operation, x) for operation in (Larger(), Quotient()) for x in STRETCHED),
    *((operation, "+nf") for operation in (Log(), Root(0.5), Root(-0.3), CheckedInverseRoot())),
    *((operation, "nf") for operation in (Exp(), Largest(0), Largest(1), Norm())),
    (Trace(), "nn"),
    (MatrixInverse(), "nn"),
    (Concat(Axis("column", 6)), "nf n1 nk"),
    (Columns(1, SINGLE), "nf"),
    (EdgeSum(), "#nn n1 n1"),
    (EdgeDot(), "#nn nf nf"),
    (EdgeSoftmax(), "#nn nn"),
    (NeighbourMax(), "#nn nf"),
    (Combination(), "1k nf nf"),
    (Overlaps(AXES["k"]), "nf nf nf"),
    (Entry(1), "1f"),
]


def assert_gradients(output, sources, numbers, form=np.asarray):
    random = np.random.default_rng(1)
    seed = random.normal(size=output.shape)
    found = gradients(output, sources, given("seed", output.rows, output.columns))
    values = Values({key: form(x) for key, x in numbers.items()} | {"seed": seed})

    def total(key, nudge):
        return (Values(numbers | {key: numbers[key] + nudge})[output] * seed).sum()

    for source in sources:
        ours = storage.dense(values[found[source]]) if source in found else np.zeros(source.shape)
        assert ours.shape == source.shape
        for place in np.ndindex(source.shape):
            nudge = np.zeros(source.shape)
            nudge[place] = 1e-6
            expected = (total(source.key, nudge) - total(source.key, -nudge)) / 2e-6
            assert ours[place] == pytest.approx(expected, rel=1e-5, abs=1e-7), (source, place)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    ("operation", "shapes"), CASES, ids=[f"{type(x).__name__} {shapes}" for x, shapes in CASES]
)
def test_gradient(operation, shapes, form):
    random, operands, numbers = np.random.default_rng(0), [], {}
    for k, shape in enumerate(shapes.split()):
        operands.append(given(f"x{k}", AXES[shape[-2]], AXES[shape[-1]]))
        x = random.normal(size=operands[-1].shape)
        numbers[f"x{k}"] = np.abs(x) + 0.1 if shape[0] == "+" else x
    sources = operands
    if shapes[0] == "#":  # a pattern of edges, which is not a number to nudge
        numbers["x0"], sources = EDGES, operands[1:]
    assert_gradients(make(operation, *operands), sources, numbers, form)


def test_cross_entropy():
    Z, target = given("Z", AXES["n"], AXES["f"]), given("target", AXES["n"], AXES["f"])
    M = Z.apply(Softmax()) * target.apply(Total(1)) - target
    numbers = {"Z": np.random.default_rng(0).normal(size=(4, 3)), "target": np.eye(4, 3)}
    assert_gradients(Z.apply(CrossEntropy(1, 3), target, M), [Z, target], numbers)


def test_a_chain_through_an_inverse_root():
    x = given("x", AXES["n"], AXES["f"])
    unit = x * (x * x).apply(Total(1)).apply(InverseRoot())
    assert_gradients(unit, [x], {"x": np.random.default_rng(0).normal(size=(4, 3))})


def test_no_operation_is_left_out():
    bases = {Operation, Rowwise, Entrywise, Flat, OnEdges}
    others = {Input, Literal, Parameter, Constant, CrossEntropy, DropoutMask, ToWinners, _Pick}
    assert operations() - bases - others == {type(operation) for operation, _ in CASES}


def test_an_operation_without_a_gradient_raises():
    class Cube(Entrywise):
        name = "cube"

    x = given("x", SINGLE, SINGLE)
    with pytest.raises(NotImplementedError, match="Cube has no gradient"):
        gradients(x.apply(Cube()), [x])
