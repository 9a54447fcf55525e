"""Every command, model and format on a graph whose N×N matrices could never be dense."""

import re
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import gcntrace
from gcntrace.algebra import storage
from gcntrace.layers.scope import Scope
from gcntrace.system import limits

NODES = 20_000
ENDINGS = ["txt", "json", "md", "tex", "html", "svg", "csv", "npz"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    sources = np.arange(NODES)
    targets = (sources + 2 * random.integers(1, NODES // 2, NODES)) % NODES
    X = random.normal(size=(NODES, 2)) + sources[:, None] % 2

    def write(name, header, columns, formats):
        np.savetxt(folder / name, np.c_[*columns], formats, ",", header=header, comments="")

    for name in ("g.csv", "bare.csv"):
        write(name, "source,target", (sources, targets), "%d")
        labels = "".join(f"{i},{i % 2},{'train' if i < 20 else 'val'}\n" for i in range(40))
        (folder / name.replace(".", ".labels.")).write_text("node,label,split\n" + labels)
    write("g.features.csv", "node,a,b", (sources, X), ["%d", "%.2f", "%.2f"])
    wrong = gcntrace.forward(folder / "g.csv", convention="pygcn")["H1"]
    np.save(folder / "out.npy", wrong.values)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("graph", ["g.csv", "g.csv --directed", "bare.csv"])
@pytest.mark.parametrize(
    "command",
    [
        "forward",
        "laplacian",
        "laplacian --normalized -k 2",
        *(f"forward --convention {name}" for name in ("pyg", "dgl", "pygcn")),
        *(f"fit --model {name} --epochs 2 --backward" for name in ("laplacian", "gcn", "appnp")),
    ],
)
def test_every_command_and_model(cli, folder, command, graph):
    name, *options = command.split()
    assert "20000 nodes" in cli(f"{name} {folder / graph}", *options, "--node", 7)


@pytest.mark.slow
def test_fit_and_check_with_their_defaults(cli, folder):
    assert f"{NODES - 40} filled in" in cli("fit", folder / "g.csv")
    found = cli("check", folder / "g.csv", "--against", folder / "out.npy", code=1)
    assert "row-normalized" in found


@pytest.mark.slow
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("command", ["forward", "laplacian -k 2", "fit --model gcn --epochs 1"])
def test_every_format(cli, folder, command, ending):
    cli(command, folder / "g.csv", "-o", f"out.{ending}")
    assert 1_000 < Path(f"out.{ending}").stat().st_size < 50_000_000


def test_the_limit_is_on_what_is_allocated(monkeypatch):
    monkeypatch.setattr(limits, "CELLS", 10_000)
    sparse, column = scipy.sparse.eye_array(300, format="csr"), np.ones((300, 1))
    for factor in (np.full((1, 1), 2.0), 2 * column, 2 * column.T):
        assert storage.multiply(factor, sparse).sum() == 600
    for operation, a, b in [
        (storage.add, sparse, column),
        (storage.add, column, column.T),
        (storage.multiply, column, column.T),
        (storage.product, column, column.T),
        (storage.product, sparse, np.ones((300, 40))),
    ]:
        with pytest.raises(gcntrace.GcntraceError, match="past the limit"):
            operation(a, b)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["forward", "fit", "check --against out.npy"])
@pytest.mark.parametrize(
    "model",
    [
        "--layers pagerank:k=1000 --repeat 1000",
        "--layers cheb:k=100 --repeat 1000",
        "--layers sgc:k=1000 --repeat 200",
        "--layers gat:1:heads=64:concat=no --repeat 1000",
        "--layers " + ",".join(f"pagerank:k={k}" for k in range(900, 1000)),
        "--layers " + ",".join(["linear"] * 1000) + " --repeat 1000",
        "--layers relu,tanh,elu --repeat 1000",
        "--formula (H@H^T)^100@H --repeat 1000",
    ],
    ids=lambda model: model[:40],
)
def test_too_many_steps_are_refused_before_they_are_built(cli, monkeypatch, command, model):
    built, show_named = count(), Scope.show_named

    def counting(at, step):
        assert next(built) < 30_000
        return show_named(at, step)

    monkeypatch.setattr(Scope, "show_named", counting)
    message = cli.error(f"{command} {model}")
    assert "past the limit" in message
    assert "--repeat" in message


@pytest.mark.parametrize(
    "model",
    [{"layers": "pagerank:k=10", "repeat": 20}, {"formula": "A_hat^60 H", "repeat": 100}],
)
def test_the_limit_counts_each_step_once(monkeypatch, model):
    monkeypatch.setattr(limits, "STEPS", len(gcntrace.forward(**model).order))
    gcntrace.forward(**model)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("forward", set()),
        ("forward --dims 9 --repeat 2 --seed 1", {"--dims", "--repeat"}),
        ("fit --layers gcn --backward", {"--layers", "--backward"}),
        ("laplacian -k 3", {"-k"}),
    ],
)
def test_running_out_of_memory_names_the_options_given(cli, monkeypatch, line, named):
    def product(*_):
        raise MemoryError

    monkeypatch.setattr(storage, "product", product)
    message = cli.error(line)
    assert "out of memory" in message
    assert set(re.findall(r"-[-\w]+", message)) == named
