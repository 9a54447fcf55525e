"""Whole outputs, pinned in tests/golden. GCNTRACE_UPDATE=1 rewrites them."""

import json
import math

import pytest
from helpers import ROOT, UPDATE

FILES = {
    "kite.csv": "source,target\na,b\na,c\nb,c\nc,d\n",
    "kite.features.csv": "node,u,v\na,0.9,0.2\nb,0.7,-0.4\nc,-0.3,0.6\nd,-1.1,1.3\n",
    "kite.labels.csv": "node,label\na,yes\nd,no\n",
    "loop.csv": "source,target,weight\na,b,2\nb,c,1\nc,b,4\nc,c,3\n",
    "loop.features.csv": "node,u\na,1\nb,2\nc,-1\n",
    # A ring with chords. Past 200 nodes, X = I is sparse and `fit` forms U in place of S.
    "ring.csv": "".join(
        f"{k},{(k + 1) % 210}\n{k},{(k * k + 3) % 211 % 210}\n" for k in range(210)
    ),
    # Irregular weights leave no tie or cancellation for a CPU's last digit to decide.
    "ring.json": json.dumps(
        {"h": [[0.9, -0.3, 0.04]], "W": [[math.sin(k * k + 1) for k in range(210)]]}
    ),
    "ring.labels.csv": "node,label\n0,yes\n1,yes\n100,no\n",
    # The kite's H1 with every weight 0.5, had the self-loops been left out.
    "out.txt": "[[0.1362] [0.3362] [0.3435] [0.0866]]\n",
}

GCN = "fit kite.csv --model gcn --dims 2,2 --epochs 3"
APPNP = "fit kite.csv --model appnp --dims 2,2 -k 2 --epochs 3"
LOOP = "forward loop.csv --directed --dims 1 --convention"
GOLDEN = {
    "fit-gcn-backward": f"{GCN} --backward",
    "fit-gcn-node": f"{GCN} --node b --show H2",
    "fit-appnp-backward": f"{APPNP} --scale rows --backward",
    "fit-appnp-node": f"{APPNP} --node b --show y",
    "fit-laplacian-large": "fit ring.csv --weights ring.json --epochs 3",
    "check-diagnosis": "check kite.csv --dims 1 --against out.txt",
    "convention-paper": f"{LOOP} paper",
    "convention-pyg": f"{LOOP} pyg",
    "convention-dgl": f"{LOOP} dgl",
    "convention-pygcn": f"{LOOP} pygcn",
    "forward-summary": "forward ring.csv --dims 2 --init glorot",
    "forward-markdown": "forward --show A_hat,Z1 --format markdown",
    "forward-latex": "forward --show A_hat,Z1 --format latex",
}


@pytest.mark.parametrize("name", GOLDEN)
def test_golden_files(cli, write, name):
    for file, content in FILES.items():
        write(file, content)
    command, path = GOLDEN[name], ROOT / "tests" / "golden" / f"{name}.txt"
    text = cli(command, code=1 if command.startswith("check") else 0)
    if UPDATE:
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
