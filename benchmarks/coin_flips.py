"""How often `fit` trusts labels that are coin flips: coin_flips.py [RUNS [FIRST_SEED]]"""

from __future__ import annotations

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

import gcntrace

UNLABELLED = 60


def fit(seed: int, count: int, model: str, *, has_val: bool) -> gcntrace.Fit:
    """On a random graph, which has four random features if the seed is even."""
    random, size = np.random.default_rng([seed, count]), count + UNLABELLED
    edges = random.integers(size, size=(3 * size, 2)).tolist()
    X = None if seed % 2 else random.normal(size=(size, 4))
    flips = [0, 1, *random.integers(2, size=count - 2)]  # there must be two classes to learn
    splits = ["val" if has_val and 2 * i >= count else "train" for i in range(count)]
    rows = [f"{i},{'HT'[flips[i]]},{splits[i]}" for i in range(count)]
    with tempfile.TemporaryDirectory() as scratch:
        labels = Path(scratch, "labels.csv")
        labels.write_text("\n".join(["node,label,split", *rows]))
        graph = gcntrace.Graph(edges=edges, features=X, nodes=range(size))
        return gcntrace.fit(graph, labels=labels, model=model)


def claims(found: gcntrace.Fit) -> tuple[bool, bool, bool]:
    if not found.trust:
        return "agreed" in found.statuses, False, False
    is_above_chance = found.trust.interval()[0] > 0.5
    return "agreed" in found.statuses, is_above_chance, bool(found.trust.graph_helps)


def main(runs: int = 100, first: int = 0) -> None:
    print("| model | val rows | labels | any agreed | interval above 50% | the graph helps |")
    for model, has_val, count in product(("ridge", "auto"), (False, True), (12, 30, 100)):
        fits = (fit(seed, count, model, has_val=has_val) for seed in range(first, first + runs))
        totals = np.sum([claims(found) for found in fits], axis=0)
        cells = model, "half" if has_val else "none", count, *totals
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
