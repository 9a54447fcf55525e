"""Every command, model and format on a graph whose N×N matrices could never be dense."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import gcntrace
from gcntrace.algebra import storage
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


def test_fit_and_check_with_their_defaults(cli, folder):
    assert f"{NODES - 40} filled in" in cli("fit", folder / "g.csv")
    found = cli("check", folder / "g.csv", "--against", folder / "out.npy", code=1)
    assert "row-normalized" in found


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
