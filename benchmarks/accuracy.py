"""Test accuracy of `gcntrace fit`, run as a whole process: accuracy.py DATA [PART ...]

DATA holds cora/, citeseer/, texas/ and wisconsin/, each with edges.csv, features.csv.gz, and
labels.csv or the ten splits labels-0.csv to labels-9.csv. The parts are gcn, layers, auto and
shuffled.
"""

from __future__ import annotations

import csv
import random
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, median, pstdev

from processes import GCNTRACE, Run, run


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def fit(edges: Path, labels: Path, *options: object) -> tuple[Run, dict[str, list[bool]]]:
    """The run, and for each status whether each test node's label was right."""
    with tempfile.TemporaryDirectory() as scratch:
        table, features = Path(scratch, "labels.csv"), labels.with_name("features.csv.gz")
        inputs = edges, "--features", features, "--labels", labels
        result = run([*GCNTRACE, "fit", *inputs, "-o", table, *options])
        filled = {row["node"]: row for row in read(table)}
    right = defaultdict(list)
    for row in (row for row in read(labels) if row["split"] == "test" and row["label"]):
        for status in ("all", filled[row["node"]]["status"]):
            right[status].append(filled[row["node"]]["label"] == row["label"])
    return result, right


def held_out(output: str) -> float:
    correct, total = re.findall(r"\((?:chosen|this model)\) +(\d+)/(\d+)", output)[0]
    return 100 * int(correct) / int(total)


def measure(
    name: str, folder: Path, seeds: int, *options: object, edges: Path | None = None
) -> None:
    cases = [(split, 0) for split in sorted(folder.glob("labels-*.csv"))]
    cases = cases or [(folder / "labels.csv", seed) for seed in range(seeds)]
    runs, rights = zip(
        *(
            fit(edges or folder / "edges.csv", labels, "--seed", seed, *options)
            for labels, seed in cases
        ),
        strict=True,
    )
    scores = [100 * mean(right["all"]) for right in rights]
    agreed, review = (
        100 * mean([x for right in rights for x in right[s]] or [0]) for s in ("agreed", "review")
    )
    high = mean(held_out(x.output) for x in runs) - mean(scores)
    chosen = sorted({x for result in runs for x in re.findall(r"(\S.*) \(chosen\)", result.output)})
    unhelpful = sum("The graph does not help" in result.output for result in runs)
    print(
        f"| {name} | {folder.name} | {mean(scores):.1f} ± {pstdev(scores):.1f} "
        f"| {high:+.1f} | {agreed:.0f} / {review:.0f} "
        f"| {median(x.seconds for x in runs):.1f} s, {max(x.megabytes for x in runs):.0f} MB "
        f"| {', '.join(chosen)} | does not help: {unhelpful}/{len(runs)} |",
        flush=True,
    )


def gcn(data: Path) -> None:
    for name in ("cora", "citeseer"):
        measure("gcn", data / name, 10, "--model", "gcn")


def layers(data: Path) -> None:
    for listed in ("sage:16,relu,sage", "gat:8:heads=8,elu,gat"):
        measure(listed, data / "cora", 3, "--layers", listed)


def auto(data: Path) -> None:
    for name in ("cora", "citeseer", "texas", "wisconsin"):
        measure("auto", data / name, 3)


def shuffled(data: Path) -> None:
    """Cora with each edge given another edge's target, so that edges say nothing."""
    rows = read(data / "cora" / "edges.csv")
    targets = random.Random(0).sample([row["target"] for row in rows], len(rows))
    with tempfile.TemporaryDirectory() as scratch:
        edges = Path(scratch, "edges.csv")
        edges.write_text(
            "".join(f"{row['source']},{t}\n" for row, t in zip(rows, targets, strict=True))
        )
        measure("auto, shuffled edges", data / "cora", 3, edges=edges)
        measure("features alone", data / "cora", 3, "--normalized", "-k", 0, edges=edges)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    parts = {part.__name__: part for part in (gcn, layers, auto, shuffled)}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
