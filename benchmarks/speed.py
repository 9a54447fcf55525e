"""Time and peak memory beside PyTorch Geometric: speed.py DATA PEERS SCRATCH [PART ...]

DATA holds cora/. PEERS holds pyg_train.py and pyg_forward.py, which docs/performance.md describes.
SCRATCH gets the generated graphs. The parts are start, cora, large, text and growth.
"""

from __future__ import annotations

import re
import statistics
import sys
from pathlib import Path

from processes import GCNTRACE, Run, in_turn, run

PYTHON = sys.executable, "-W", "ignore"
FORWARD = "--dims", "16,7", "--init", "glorot"
EPOCH = """
import sys, time, gcntrace
stamps = []
def stamp(task, *_):
    if task == "Training gcn":
        stamps.append(time.perf_counter())
gcntrace.fit(sys.argv[1], features=sys.argv[2], labels=sys.argv[3], model="gcn", progress=stamp)
print("ms/epoch", 1000 * (stamps[-1] - stamps[0]) / (len(stamps) - 1))
"""


def report(work: str, ours: Run, peer: str, theirs: Run) -> None:
    ratios = f"{ours.seconds / theirs.seconds:.2f}× | {ours.megabytes / theirs.megabytes:.2f}×"
    print(f"| {work} | {ours} | {peer} | {theirs} | {ratios} |", flush=True)


def generated(scratch: Path, nodes: int, *kind: str) -> tuple[Path, Path, Path]:
    folder = scratch / "-".join([str(nodes), *kind])
    if not (folder / "labels.csv").exists():
        run([sys.executable, Path(__file__).with_name("make_graph.py"), folder, nodes, *kind])
    return folder / "edges.csv", folder / "features.csv", folder / "labels.csv"


def start(*_: Path) -> None:
    imports = sys.executable, "-c", "import numpy, click, rich.console"
    ours, theirs = in_turn([(*GCNTRACE, "forward"), imports], 31)
    report("bare `forward`", ours, "importing the libraries", theirs)


def cora(data: Path, peers: Path, _: Path) -> None:
    edges, features, labels = (
        data / "cora" / x for x in ("edges.csv", "features.csv.gz", "labels.csv")
    )
    fit = *GCNTRACE, "fit", edges, "--features", features, "--labels", labels, "--model", "gcn"
    modes = "field", "standard"
    commands = [(*PYTHON, peers / "pyg_train.py", data / "cora", mode) for mode in modes]
    ours, epoch, *theirs = in_turn(
        [fit, (*PYTHON, "-c", EPOCH, edges, features, labels), *commands], 5
    )

    def per_epoch(result: Run) -> float:
        return statistics.median(map(float, re.findall(r"ms/epoch (\S+)", result.output)))

    for mode, peer in zip(modes, theirs, strict=True):
        report("`fit --model gcn` on Cora", ours, f"PyG `{mode}`", peer)
        a, b = per_epoch(epoch), per_epoch(peer)
        print(f"| one epoch of it | {a:.2f} ms | PyG `{mode}` | {b:.2f} ms | {a / b:.2f}× | |")


def large(_: Path, peers: Path, scratch: Path, *kind: str) -> None:
    edges, features, _ = generated(scratch, 1_000_000, *kind)
    modes = ["csr"] if kind else ["csr", "edge_index"]
    commands = [(*PYTHON, peers / "pyg_forward.py", edges, features, mode) for mode in modes]
    ours, *theirs = in_turn(
        [(*GCNTRACE, "forward", edges, "--features", features, *FORWARD), *commands], 3
    )
    work = "`forward`, 1M nodes, text ids" if kind else "`forward`, 1M nodes"
    for mode, peer in zip(modes, theirs, strict=True):
        report(work, ours, f"PyG `{mode}`", peer)
    print(theirs[0].output, end="")


def text(*folders: Path) -> None:
    large(*folders, "text")


def growth(_: Path, __: Path, scratch: Path) -> None:
    graphs = [generated(scratch, nodes) for nodes in (100_000, 1_000_000)]
    for name, *options in (("forward", *FORWARD), ("laplacian",), ("fit", "--model", "gcn")):
        commands = []
        for edges, features, labels in graphs:
            labelled = ("--labels", labels) if name == "fit" else ()
            commands.append((*GCNTRACE, name, edges, "--features", features, *labelled, *options))
        small, big = in_turn(commands, 3)
        report(f"`{name}`, 1M nodes", big, "100k nodes", small)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    parts = {part.__name__: part for part in (start, cora, large, text, growth)}
    for name in sys.argv[4:] or parts:
        parts[name](*map(Path, sys.argv[1:4]))
