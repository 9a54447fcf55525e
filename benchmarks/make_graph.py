"""Write a random graph: make_graph.py FOLDER NODES [text]

It has 10 edges for each node, 32 features with 4 decimals, and 7 classes. 1000 nodes are labelled
for training and 1000 for validation. With "text", ids are like n123 instead of 123.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

FEATURES, CLASSES, LABELLED = 32, 7, 1000


def main(folder: Path, nodes: int, prefix: str) -> None:
    random = np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    classes = np.arange(nodes) % CLASSES
    sources, targets = random.integers(nodes, size=(2, 10 * nodes))
    alike = (random.random(len(sources)) < 0.7) & (targets < nodes - CLASSES)
    targets[alike] += (sources - targets)[alike] % CLASSES
    X = random.normal(size=(nodes, FEATURES)) + random.normal(0, 0.2, (CLASSES, FEATURES))[classes]

    def write(name: str, header: str, row: str, table: np.ndarray) -> None:
        with (folder / name).open("w") as file:
            file.write(header + "\n")
            for part in np.array_split(table, 100):
                file.write((row + "\n") * len(part) % tuple(part.ravel().tolist()))

    node = f"{prefix}%d"
    pairs = np.stack([sources, targets], axis=1)[sources != targets]
    write("edges.csv", "source,target", f"{node},{node}", pairs)
    names = ",".join(f"f{j}" for j in range(FEATURES))
    table = np.column_stack([np.arange(nodes), X])
    write("features.csv", f"node,{names}", node + ",%.4f" * FEATURES, table)
    rows = [(i, classes[i], "train" if i < LABELLED else "val") for i in range(2 * LABELLED)]
    write("labels.csv", "node,label,split", f"{node},%d,%s", np.array(rows, object))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), ("n" if sys.argv[3:] == ["text"] else ""))
