"""Which nodes are learned from, which choose, and which are only scored."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.labels import Labels
from gcntrace.errors import GcntraceError, listed, quoted
from gcntrace.graph.names import natural

NONE, OTHER = -1, -2  # no label; a label that is none of the model's classes
TIE = -3  # no label, since two classes have the same claim
FEWEST_TO_HOLD_OUT = 8
FOLDS = 5
ENOUGH_HELD_OUT = 500
MOST_CLASSES = 1_000


class Task(NamedTuple):
    classes: tuple[str, ...]
    truth: Array  # each node's class number
    train: Array
    val: Array
    test: Array  # only those that carry a label
    given: Array  # whether the node's label is known, and not held back as a test
    is_balanced: bool = False  # whether the classes weigh the same, not the labels

    def weights(self, rows: Array) -> Array:
        """Return how much each of these labels counts. Their mean is 1."""
        return label_weights(self.truth[rows], is_balanced=self.is_balanced)

    def targets(self, rows: Array) -> Array:
        """Return an N×C matrix with a 1 at the class of each of these rows."""
        target = np.zeros((len(self.truth), len(self.classes)))
        target[rows, self.truth[rows]] = 1
        return target

    def weighted_targets(self, rows: Array) -> Array:
        """Return the targets with each label's weight in the place of its 1."""
        target = self.targets(rows)
        target[rows] *= self.weights(rows)[:, None]
        return target


def label_weights(truth: Array, *, is_balanced: bool) -> Array:
    if not (is_balanced and len(truth)):
        return np.ones(len(truth))
    _, which, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return np.asarray(len(truth) / len(counts) / counts[which])


def of_labels(labels: Labels, classes: tuple[str, ...] = ()) -> Task:
    """Return the task. Its classes are those of the training rows, or a saved model's own."""
    names = np.array(labels.names, object)
    splits = np.array(labels.splits or ["train"] * len(names), object)
    known = names != ""
    train, val, test = (np.flatnonzero(known & (splits == x)) for x in ("train", "val", "test"))
    if not classes:
        classes = tuple(sorted(set(names[train]), key=natural))
        _require_classes(labels, classes, len(train))
    number = {name: k for k, name in enumerate(classes)} | {"": NONE}
    truth = np.array([number.get(name, OTHER) for name in labels.names])
    return Task(
        classes,
        truth,
        train=train[truth[train] >= 0],
        val=val,
        test=test,
        given=known & (splits != "test"),
    )


def _require_classes(labels: Labels, classes: tuple[str, ...], count: int) -> None:
    rows = "train row" if labels.splits else "node"
    if not classes:
        raise GcntraceError(f"{labels.origin}: no {rows} has a label. Label one in each class.")
    if len(classes) == 1:
        raise GcntraceError(
            f"{labels.origin} has a single class, {quoted(classes[0])}. Label a {rows} of another."
        )
    if len(classes) > MOST_CLASSES or (len(classes) == count == len(labels.names) > 2):
        raise GcntraceError(
            f"{labels.origin} has {len(classes)} different labels ({listed(classes, 3)}), which "
            "look like names, not classes. Choose another column with --labels COLUMN."
        )


class Fold(NamedTuple):
    train: Array
    held_out: Array


def folds(task: Task, most: int, seed: int) -> list[Fold]:
    """Return the val rows, or up to `most` stratified folds, or none if the labels are too few."""
    if len(task.val):
        return [Fold(task.train, task.val)]
    counts = np.bincount(task.truth[task.train], minlength=2)
    if len(task.train) < FEWEST_TO_HOLD_OUT or np.sort(counts)[-2] < 2:
        return []
    rows = np.random.default_rng(seed).permutation(task.train)
    rows = rows[np.argsort(task.truth[rows], kind="stable")]
    part = np.arange(len(rows)) % FOLDS
    needed = math.ceil(ENOUGH_HELD_OUT * FOLDS / len(rows))
    count = min(FOLDS, needed, most)
    return [Fold(np.sort(rows[part != k]), np.sort(rows[part == k])) for k in range(count)]
