"""`gcntrace fit` on small real networks, beside a random forest: networks.py NETWORKS FOREST

NETWORKS holds a folder for each, with edges.csv, perhaps nodes.csv, and draws labels-0.csv and on.
FOREST is the peer's script, which docs/performance.md describes.
"""

from __future__ import annotations

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from processes import GCNTRACE, in_turn, run

DIRECTED = "otc", "larva", "vis"
BALANCED = ("partner",)  # scored as the mean of the classes' recall, since one class is rare


def inputs(labels: Path) -> list[object]:
    words: list[object] = [labels.with_name("edges.csv"), "--labels", labels]
    if labels.with_name("nodes.csv").exists():
        words += ["--features", labels.with_name("nodes.csv")]
    return [*words, "--directed"] if labels.parent.name in DIRECTED else words


def scores(labels: Path) -> tuple[float, float, float]:
    """The network's score on the test labels, how high the held-out score read, and the time."""
    result = run([*GCNTRACE, "fit", *inputs(labels), "--show", "none", "--format", "json"])
    found = json.loads(result.output)["fit"]
    test, held_out = (100 * found[x]["correct"] / found[x]["total"] for x in ("test", "held_out"))
    if labels.parent.name not in BALANCED:
        return test, held_out - test, result.seconds
    answers, right = {row["node"]: row["label"] for row in found["labels"]}, defaultdict(list)
    with labels.open(newline="") as file:
        for row in (row for row in csv.DictReader(file) if row["split"] == "test"):
            right[row["label"]].append(answers[row["node"]] == row["label"])
    return 100 * mean(map(mean, right.values())), held_out - test, result.seconds


def timed(labels: Path, forest: Path) -> str:
    edges, table = labels.with_name("edges.csv"), labels.with_name("nodes.csv")
    peer = [sys.executable, forest, edges, labels, *([table] if table.exists() else [])]
    ours, theirs = in_turn([[*GCNTRACE, "fit", *inputs(labels)], peer], 5)
    return f"{ours} | {theirs} | {ours.seconds / theirs.seconds:.2f}×"


def main(networks: Path, forest: Path) -> None:
    print("| network | right | held out less test | fit | forest | time |")
    gaps = []
    for folder in sorted(path.parent for path in networks.glob("*/edges.csv")):
        draws = sorted(folder.glob("labels-*.csv"))
        right, high, seconds = zip(*map(scores, draws), strict=True)
        costs = timed(draws[seconds.index(max(seconds))], forest)
        gaps.append(mean(high))
        print(f"| {folder.name} | {mean(right):.1f} | {gaps[-1]:+.1f} | {costs} |", flush=True)
    print(f"| mean | | {mean(gaps):+.1f} | | | |")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
