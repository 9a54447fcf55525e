"""What looks wrong with the labels themselves, before anything is trained on them."""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.data.dataset import Dataset
from gcntrace.data.tables.numbers import PLAIN
from gcntrace.errors import clipped, listed
from gcntrace.training.task import Task

_FEWEST_VALUES = 20  # that make numeric labels a quantity
_PURITY = 0.98
_CHANCE = 0.01  # of a false alarm among all the features
_MOST_CELLS = 5_000_000
_MOST_COMPARED, _MOST_COLUMNS = 5_000, 200  # nodes on each side, and features
_PLAIN_GAP = 0.15  # from an even chance of having the larger number


def suspicions(graph: Dataset, task: Task) -> list[str]:
    found = []
    if len(task.classes) > _FEWEST_VALUES and _is_quantity(task):
        found.append(
            f"Warning: the labels look like a quantity: {len(task.classes)} different numbers, "
            f"from {task.classes[0]} to {task.classes[-1]}. fit takes each as a class of its own, "
            "with no order. Group them into a few ranges first."
        )
    if leaks := [*_leaking_features(graph, task), *_leaking_categories(graph, task)]:
        found.append(
            f"Warning: {listed(leaks)} alone gives the label away. If that is not known for the "
            "unlabelled nodes, or was made from the label, leave it out with --ignore."
        )
    return found


def _is_quantity(task: Task) -> bool:
    """Return whether the labels are numbers but no codes, which are small, whole and frequent."""
    if not all(map(PLAIN.fullmatch, task.classes)):
        return False
    numbers = np.array(task.classes, float)
    are_codes = storage.is_whole(numbers) and np.abs(numbers).max() <= 2 * len(numbers)
    return not are_codes or len(task.train) < 3 * len(numbers)


def _leaking_features(graph: Dataset, task: Task) -> list[str]:
    """Return the features in which each class has a range of its own."""
    width = len(graph.feature_names)
    if not graph.has_features or _log_chance(task) + math.log(width) > math.log(_CHANCE):
        return []
    rows = task.train[:: math.ceil(len(task.train) * width / _MOST_CELLS)]
    X, truth = storage.dense(storage.take(graph.features, rows)), task.truth[rows]
    groups = [X[truth == k] for k in np.unique(truth)]
    if len(groups) < 2:
        return []
    lows = np.sort([np.quantile(x, 1 - _PURITY, axis=0, method="lower") for x in groups], axis=0)
    highs = np.sort([np.quantile(x, _PURITY, axis=0, method="higher") for x in groups], axis=0)
    apart = (highs[:-1] < lows[1:]).all(0)
    return [graph.feature_names[j] for j in np.flatnonzero(apart)]


def _log_chance(task: Task) -> float:
    """Return the log chance that a random feature puts the classes in ranges of their own."""
    counts = np.unique(task.truth[task.train], return_counts=True)[1].tolist()
    orders = math.lgamma(len(counts) + 1) + sum(math.lgamma(count + 1) for count in counts)
    return orders - math.lgamma(sum(counts) + 1)


def _leaking_categories(graph: Dataset, task: Task) -> list[str]:
    """Return the columns of categories in which each value goes with one class."""
    truth, found = task.truth[task.train], []
    for name in graph.columns.unasked:
        cells = np.array(graph.columns.values(name), object)[task.train]
        values = np.unique(cells, return_inverse=True)[1]
        table = np.zeros((values.max() + 1, len(task.classes)))
        np.add.at(table, (values, truth), 1)
        # A value's first label proves nothing. Each later one agrees by chance at most this often:
        chance = table.sum(0).max() / len(truth)
        agreeing, later = (table.max(1) - 1).sum(), len(truth) - len(table)
        if (
            later >= len(truth) / 2
            and agreeing >= _PURITY * later
            and chance**agreeing < _CHANCE / 10
        ):
            found.append(name)
    return found


def selection_bias(graph: Dataset, task: Task) -> list[str]:
    """Return a warning if the labelled nodes differ plainly from those that are filled in."""
    sides = [np.flatnonzero(x) for x in (task.given, ~task.given)]
    if not all(map(len, sides)):
        return []
    sides = [rows[:: math.ceil(len(rows) / _MOST_COMPARED)] for rows in sides]
    links = storage.nonzero(graph.adjacency)
    degrees = storage.total(links, 1) + (storage.total(links, 0).T if graph.directed else 0)
    names = graph.feature_names[:_MOST_COLUMNS] if graph.has_features else ()
    labelled, rest = (
        np.c_[degrees[rows], storage.dense(storage.take(graph.features, rows, range(len(names))))]
        for rows in sides
    )
    # Mann and Whitney's test: how often a labelled node has the larger number.
    n, m = len(labelled), len(rest)
    by_chance = NormalDist(0, math.sqrt((n + m + 1) / (12 * n * m)))
    needed = max(_PLAIN_GAP, by_chance.inv_cdf(1 - _CHANCE / 4 / labelled.shape[1]))
    found = []
    for name, ours, theirs in zip(("degree", *names), labelled.T, np.sort(rest.T), strict=True):
        below = sum(np.searchsorted(theirs, ours, side).mean() for side in ("left", "right"))
        if abs(below / (2 * m) - 0.5) >= needed:
            found.append(_contrast(name, ours, theirs))
    if not found:
        return []
    return [
        f"Warning: the labelled nodes are unlike the rest: {listed(found, 3, clip=False)}. The "
        "model may do worse on the rest than on them. Label some nodes that are picked at random."
    ]


def _contrast(name: str, ours: Array, theirs: Array) -> str:
    if storage.is_binary(ours) and storage.is_binary(theirs) and name != "degree":
        return f"{clipped(name)} holds for {ours.mean():.0%} against {theirs.mean():.0%}"
    kind, middle = (
        ("median", np.median) if np.median(ours) != np.median(theirs) else ("mean", np.mean)
    )
    return f"their {kind} {clipped(name)} is {middle(ours):g} against {middle(theirs):g}"
