"""What several test files need: random graphs, outside data, and optional tools."""

import importlib
import math
import os
import pkgutil
import shutil
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import gcntrace
from gcntrace.algebra.operations import Call, Operation
from gcntrace.classifiers.parts import PARTS
from gcntrace.data.loading import read_dataset
from gcntrace.training import solving

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "samples"
UPDATE = bool(os.environ.get("GCNTRACE_UPDATE"))  # rewrite golden files and the docs' output


def outside(*parts):
    """A file of other people's data, which is not part of the project."""
    path = Path(os.environ.get("GCNTRACE_SHARED", ROOT.parent / "shared"), *parts)
    if not path.exists():
        pytest.skip("needs outside data: set GCNTRACE_SHARED to a folder with data/ and wild/")
    return path


def labelled(graph, **options):
    """The Dataset that `fit` would work on."""
    return read_dataset(graph, options, with_labels=True)


def benchmark(name):
    folder = outside("data", name)
    return gcntrace.load(folder / "edges.csv", features=folder / "features.csv.gz"), folder


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def pyg():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch = pytest.importorskip("torch", reason="needs PyTorch")
        return torch, pytest.importorskip("torch_geometric.nn", reason="needs PyTorch Geometric")


@contextmanager
def every_ridge_part():
    """A ridge model then keeps each part, whether it helps or not."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solving, "MOST_PARTS", len(PARTS))
        patch.setattr(solving, "_GAIN", -np.inf)
        yield


def random_adjacency(random, size, *, directed=False, weighted=True, loops=True):
    """Its last node is isolated."""
    A = (random.random((size, size)) < min(0.45, 5 / size)) * 1.0
    A[0, 1] = A[1, 2] = 1
    if weighted:
        A *= random.integers(1, 9, A.shape) / 2
    A[-1] = A[:, -1] = 0
    A[np.diag_indices(size)] *= loops
    return A if directed else np.triu(A) + np.triu(A, 1).T


def random_graph(seed, size=7, width=3, **kind):
    random = np.random.default_rng(seed)
    A, X = random_adjacency(random, size, **kind), random.normal(size=(size, width)).round(2)
    return gcntrace.Graph(A, X, directed=kind.get("directed", False))


def random_weights(seed, *widths):
    random, weights = np.random.default_rng(seed), {}
    for k in range(len(widths) - 1):
        weights[f"W{k}"] = random.normal(size=widths[k : k + 2]).round(2)
        weights[f"b{k}"] = random.normal(size=widths[k + 1]).round(2)
    return weights


def communities(seed, size=120, classes=3, alike=0.9, signal=1.0):
    """A graph whose edges and features tell its classes apart as well as is asked."""
    random = np.random.default_rng(seed)
    truth = np.arange(size) % classes
    sources, targets = random.integers(size - classes, size=(2, 3 * size))
    targets += (sources - targets) % classes * (random.random(len(sources)) < alike)
    X = random.normal(size=(size, 4)) + signal * np.eye(classes, 4)[truth]
    edges = [pair for pair in zip(sources, targets, strict=True) if pair[0] != pair[1]]
    return gcntrace.Graph(edges=edges, features=X, nodes=range(size)), truth


def some(truth, count):
    return {node: f"c{truth[node]}" for node in range(count)}


def arrays(trace):
    return {key: np.asarray(matrix) for key, matrix in trace.items()}


def edges_of(graph):
    """Each edge by its ends' names, sorted, with its weight."""
    A = np.asarray(gcntrace.laplacian(graph, k=0)["A"])
    pairs = zip(*np.nonzero(A if graph.directed else np.triu(A)), strict=True)
    arrange = tuple if graph.directed else sorted
    return {"-".join(arrange([graph.nodes[i], graph.nodes[j]])): A[i, j] for i, j in pairs}


def operations():
    """Every class of operation in gcntrace.algebra, but those that tests/recording tries."""
    kinds = set()
    for module in pkgutil.walk_packages(gcntrace.algebra.__path__, "gcntrace.algebra."):
        members = vars(importlib.import_module(module.name)).values()
        kinds |= {x for x in members if isinstance(x, type) and issubclass(x, Operation)}
    return {x for x in kinds if not x.__module__.endswith(".recorded")}


SCALAR = {
    "": lambda x: x,
    "ReLU": lambda x: max(x, 0),
    "positive": lambda x: float(x > 0),
    "nonzero": lambda x: float(x != 0),
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "tanh": math.tanh,
    "ELU": lambda x: x if x > 0 else math.expm1(x),
    "exp": math.exp,
    "ln": math.log,
    "log1p": lambda x: math.copysign(math.log1p(abs(x)), x),
    "bell": lambda x: math.exp(-x * x / 2),
    "abs": abs,
    "1/": lambda x: 1 / x,
    "√": math.sqrt,
    "1/√": lambda x: x**-0.5,
}


def recomputed(working, values):
    def factor(x):
        if isinstance(x, Call) and x.function == "pow":
            return recomputed(x.argument, values) ** float(x.others)
        if isinstance(x, Call):
            return SCALAR[x.function](recomputed(x.argument, values))
        return values[x.step][x.row, x.column]

    return sum(term.sign * math.prod(map(factor, term.factors)) for term in working.terms)


def having(page, selector, attribute):
    return {x.get_attribute(f"data-{attribute}") for x in page.locator(selector).all()}


def slow(*cases):
    """Return these cases of a parametrised test, marked so that only CI runs them."""
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]
