"""Time and peak memory beside PyTorch Geometric: speed.py DATA PEERS SCRATCH [PART ...]

DATA holds cora/. PEERS holds pyg_train.py and pyg_forward.py, which docs/performance.md describes.
SCRATCH gets the generated graphs. The parts are start, cora, large, text, plain (large without
Polars), attention, blanks, growth and million.
"""

from __future__ import annotations

import importlib.util
import re
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from processes import GCNTRACE, Run, in_turn, run

Files = tuple[Path, Path, Path]  # edges, features and labels

PYTHON = sys.executable, "-W", "ignore"
FORWARD = "--dims", "16,7", "--init", "glorot"
HIDE_POLARS = "import sys; sys.modules['polars'] = None; "
WITHOUT_POLARS = sys.executable, "-c", HIDE_POLARS + "from gcntrace.__main__ import run; run()"
LOAD = "import sys, gcntrace; gcntrace.load(sys.argv[1], features=sys.argv[2], missing='zero')"
WRITE_NOISE = """
import sys, numpy
numpy.save(sys.argv[1], numpy.random.default_rng(0).random((int(sys.argv[2]), 3)))
"""
EXPECT_MISMATCH = "sh", "-c", '"$@"; test $? = 1', "sh"  # check's exit code is then 1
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


def generated(scratch: Path, nodes: int, *kind: str) -> Files:
    folder = scratch / "-".join([str(nodes), *kind])
    if not (folder / "labels.csv").exists():
        run([sys.executable, Path(__file__).with_name("make_graph.py"), folder, nodes, *kind])
    return folder / "edges.csv", folder / "features.csv", folder / "labels.csv"


def start(*_: Path) -> None:
    imports = sys.executable, "-c", "import numpy, click, rich.console"
    plain = *GCNTRACE, "forward"
    piped, coloured, theirs = in_turn([plain, ("env", "FORCE_COLOR=1", *plain), imports], 101)
    report("bare `forward`", piped, "importing the libraries", theirs)
    report("the same in colour", coloured, "importing the libraries", theirs)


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


def forward(work: str, program: Sequence[str], peers: Path, graph: Files, *modes: str) -> None:
    edges, features, _ = graph
    commands = [(*PYTHON, peers / "pyg_forward.py", edges, features, mode) for mode in modes]
    ours, *theirs = in_turn(
        [(*program, "forward", edges, "--features", features, *FORWARD), *commands], 3
    )
    for mode, peer in zip(modes, theirs, strict=True):
        report(f"`forward`, 1M nodes, {work}", ours, f"PyG `{mode}`", peer)
    print(theirs[0].output, end="")


def require_polars() -> None:
    if importlib.util.find_spec("polars") is None:
        raise SystemExit("This part needs the large extra.")


def large(_: Path, peers: Path, scratch: Path) -> None:
    require_polars()
    graph = generated(scratch, 1_000_000)
    forward("integer ids, with `large`", GCNTRACE, peers, graph, "csr", "edge_index")


def text(_: Path, peers: Path, scratch: Path) -> None:
    require_polars()
    forward("text ids, with `large`", GCNTRACE, peers, generated(scratch, 1_000_000, "text"), "csr")


def plain(_: Path, peers: Path, scratch: Path) -> None:
    graph = generated(scratch, 1_000_000)
    forward("integer ids, without `large`", WITHOUT_POLARS, peers, graph, "csr")


def attention(_: Path, __: Path, scratch: Path) -> None:
    edges, features, _ = generated(scratch, 100_000)
    layers = "--layers", "gat:8:heads=8,elu,gat:7", "--init", "glorot"
    peer = *PYTHON, Path(__file__).with_name("pyg_gat.py"), edges, features
    ours, theirs = in_turn(
        [(*GCNTRACE, "forward", edges, "--features", features, *layers), peer], 3
    )
    report("two `gat` layers, 100k nodes", ours, "PyG `GATConv`", theirs)


def blank_line(number: int, line: str) -> str:
    return line + "\n" if number % 1000 == 999 else line


def doubled_return(_: int, line: str) -> str:
    return line.replace("\n", "\r\r\n")


def blank_cell(number: int, line: str) -> str:
    is_features = line.count(",") > 1
    return line.rpartition(",")[0] + ",\n" if is_features and number % 1000 == 999 else line


def rewritten(path: Path, change: Callable[[int, str], str]) -> Path:
    copy = path.with_name(f"{change.__name__}-{path.name}")
    with path.open() as lines, copy.open("w", newline="") as file:
        file.writelines(change(number, line) for number, line in enumerate(lines))
    return copy


def blanks(_: Path, __: Path, scratch: Path) -> None:
    require_polars()
    changes = {
        "a blank line in 1000": blank_line,
        r"`\r\r\n` line ends": doubled_return,
        "a blank cell in 1000 rows of features": blank_cell,
    }
    clean = generated(scratch, 200_000)[:2]
    graphs = [clean, *([rewritten(path, x) for path in clean] for x in changes.values())]
    for extra, code in (("with", LOAD), ("without", HIDE_POLARS + LOAD)):
        tidy, *untidy = in_turn([(*PYTHON, "-c", code, *files) for files in graphs], 3)
        for name, result in zip(changes, untidy, strict=True):
            report(f"`load`, 200k nodes, {extra} `large`, {name}", result, "clean files", tidy)


def fit_command(graph: Files) -> Sequence[object]:
    edges, features, labels = graph
    return *GCNTRACE, "fit", edges, "--features", features, "--labels", labels


def growing_commands(scratch: Path, nodes: int) -> dict[str, Sequence[object]]:
    edges, features, _ = graph = generated(scratch, nodes)
    inputs = edges, "--features", features
    noise = edges.with_name("noise.npy")  # no mistake explains it, so check tries them all
    run([*PYTHON, "-c", WRITE_NOISE, noise, nodes])
    return {
        "forward": (*GCNTRACE, "forward", *inputs, *FORWARD),
        "laplacian": (*GCNTRACE, "laplacian", *inputs),
        "fit": fit_command(graph),
        "check": (*EXPECT_MISMATCH, *GCNTRACE, "check", *inputs, "--against", noise),
    }


def growth(_: Path, __: Path, scratch: Path) -> None:
    small, big = (growing_commands(scratch, nodes) for nodes in (20_000, 200_000))
    for name in small:
        before, after = in_turn([small[name], big[name]], 3)
        report(f"`{name}`, 200k nodes", after, "20k nodes", before)


def million(_: Path, __: Path, scratch: Path) -> None:
    result = run(fit_command(generated(scratch, 1_000_000)))
    print(f"| `fit`, 1M nodes | {result} | | | | |")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    every_part = start, cora, large, text, plain, attention, blanks, growth, million
    parts = {part.__name__: part for part in every_part}
    for name in sys.argv[4:] or parts:
        parts[name](*map(Path, sys.argv[1:4]))
