"""`gcntrace fit` with no flags on small real networks: networks.py NETWORKS

NETWORKS holds a folder for each, with edges.csv, perhaps nodes.csv, and draws labels-0.csv and on.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from statistics import mean

from processes import GCNTRACE, Run, run


def fit(labels: Path, *options: object) -> tuple[Run, float, float]:
    """The run, and the percentages that are right on the test and on the held-out labels."""
    inputs = labels.with_name("edges.csv"), "--labels", labels, *options
    result = run([*GCNTRACE, "fit", *inputs, "--show", "none", "--format", "json"])
    found = json.loads(result.output)["fit"]
    test, held_out = (100 * found[x]["correct"] / found[x]["total"] for x in ("test", "held_out"))
    return result, test, held_out


def main(networks: Path) -> None:
    print("| network | right | without its table | held out | slowest, largest |")
    means = []
    for folder in sorted(path.parent for path in networks.glob("*/edges.csv")):
        draws, table = sorted(folder.glob("labels-*.csv")), folder / "nodes.csv"
        options = ("--features", table) if table.exists() else ()
        runs, tests, held_out = zip(*(fit(labels, *options) for labels in draws), strict=True)
        bare = f"{mean(fit(labels)[1] for labels in draws):.1f}" if options else ""
        cost = f"{max(x.seconds for x in runs):.1f} s, {max(x.megabytes for x in runs):.0f} MB"
        means.append((mean(tests), mean(held_out)))
        print(f"| {folder.name} | {mean(tests):.1f} | {bare} | {mean(held_out):.1f} | {cost} |")
    tests, held_out = zip(*means, strict=True)
    print(f"| mean | {mean(tests):.1f} | | {mean(held_out):.1f} | |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    main(Path(sys.argv[1]))
