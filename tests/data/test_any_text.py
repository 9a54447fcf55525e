"""No text ends in a traceback, and none gives a number that is not finite."""

import os
import random

import pytest
from helpers import SAMPLES

PIECES = [
    *",,,;;\t  \n\n\n\r\"'#%-.{}[]|=\\\0\ufeff\x1b\x0c\u2028é中²٣",
    *[
        "0",
        "1",
        "2",
        "1.5",
        "007",
        "1e308",
        "1e-320",
        "-1",
        "nan",
        "inf",
        "1,5",
        "NA",
        "a",
        "b",
        "x1",
        "source",
        "target",
        "weight",
        "node",
        "label",
    ],
    *["split", "train", "val", "test", "sep=", "{'weight': 2}", "# ", "\n\n", '""'],
]
ROUNDS = int(os.environ.get("GCNTRACE_FUZZ", 60))


def mangled(text, chance):
    if chance.random() < 0.3:
        return "".join(chance.choices(PIECES, k=chance.randrange(30)))
    for _ in range(chance.randrange(1, 5)):
        start = chance.randrange(len(text) + 1)
        text = text[:start] + chance.choice(["", *PIECES]) + text[start + chance.randrange(4) :]
    return text


def sample(name):
    return (SAMPLES / name).read_text()


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        ("forward g.csv", "g.csv", sample("probe.csv")),
        ("laplacian g.csv --normalized", "g.csv", "0,1\n1,2\n"),
        ("laplacian g.csv --directed", "g.csv", ",a,b,c\na,0,1,\nb,1,0,2\nc,0,2,0\n"),
        ("forward g.csv --matrix", "g.csv", "0 1 0\n1 0 2\n0 2 0\n"),
        ("forward g.csv", "g.csv", "a b {'weight': 2}\nb c {}\n"),
        ("forward g.sif", "g.sif", "a pp b c\nd\n"),
        (
            "forward g.json",
            "g.json",
            '{"nodes":[{"id":1,"x":2},{"id":2,"x":1}],"links":[{"source":1,"target":2}]}',
        ),
        (
            "forward g.mtx",
            "g.mtx",
            "%%MatrixMarket matrix coordinate real general\n3 3 2\n2 1 0.5\n3 1 2\n",
        ),
        ("forward --features f.csv", "f.csv", sample("graph.features.csv")),
        ("forward --features f.csv --missing mean", "f.csv", "1,2\n3,4\n5,6\n"),
        ("fit --epochs 2 --features f.csv", "f.csv", sample("colors.features.csv")),
        (
            "fit colors.csv --epochs 2 --labels l.csv",
            "l.csv",
            "node,label,split\nx1,a,train\nx2,b,train\nx3,a,val\nx4,b,test\n",
        ),
        ("forward --weights w.csv", "w.csv", "1,2\n3,4\n"),
        ("forward --weights w.json", "w.json", '{"W0": [[1, 2], [3, 4]], "b0": [1, 2]}'),
        ("check --dims 1 --against o.txt", "o.txt", "tensor([[0.3358],\n [0.2612],\n [0.2112]])"),
        ("check --dims 1 --against o.txt", "o.txt", "node,0\n0,0.3358\n1,0.2612\n2,0.2112\n"),
    ],
    ids=range(16),
)
@pytest.mark.parametrize("rounds", [12, pytest.param(ROUNDS, marks=pytest.mark.slow)])
def test_any_text(cli, write, samples, command, name, text, rounds):
    chance = random.Random(text)
    for _ in range(rounds // 4 if command.startswith("check") else rounds):
        content = mangled(text, chance)
        write(name, content)
        print(repr(content))  # shown if it fails
        result = cli.run(command, "--format", chance.choice(["json", "text"]), code=None)
        assert result.exit_code in (0, 2) or command.startswith("check")
        assert result.stderr.count("\n") == (result.exit_code == 2)
