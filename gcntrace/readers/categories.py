"""Columns of categories as features of 0s and 1s, named column=value."""

from __future__ import annotations

import copy
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value
from gcntrace.errors import GcntraceError, clipped, counted, listed, quoted
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import clean_category, lookalikes, natural, number_text
from gcntrace.readers.choices import Choices, category_columns
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.numbers import is_missing, is_number

_NEARLY_ALL = 0.75  # of a column's filled cells
_AMOUNT = re.compile(r"-?[$€£¥] ?-?[\d.,]+|-?[\d., ]+[$€£¥%]")
_FEW_AMOUNTS = 10  # as many as price bands might be
_MOST_VALUES = 1_000  # unless --categorical names the column


def with_categories(graph: Graph) -> Graph:
    """The graph with its text and True/False columns as features too. Read the labels first."""
    origin, names = graph.origin, list(graph.columns)
    reserved = {names[j] for j in headings.find(headings.LABEL + headings.SPLIT, names)}
    reserved |= {origin.label_column, *origin.encoded}
    reasons = {name: _why_not(graph, name) for name in names if name not in reserved}
    added = [name for name, why in reasons.items() if not why]
    twin = encoded(graph, added)
    twin = explained(twin, {name: why for name, why in reasons.items() if why})
    twin.origin.categories = added
    return twin


def _why_not(graph: Graph, name: str) -> str:
    """Why a column is not taken as categories unasked, or "" if it is."""
    if (why := graph.origin.unused.get(name, "text")) != "text":
        return why
    if headings.find(headings.NODE, [name]):
        return "an id"
    if headings.find(headings.MASK, [name]):
        return "a mask; only a column named split divides the labels"
    counts = Counter(_values(graph.columns[name]))
    filled = {value: count for value, count in counts.items() if not is_missing(value)}
    numbers = sum(count for value, count in filled.items() if is_number(value))
    if len(counts) == 1:
        return "one value"
    if 2 * numbers >= sum(filled.values()):
        return "numbers with gaps"
    amounts = sum(count for value, count in filled.items() if _AMOUNT.fullmatch(value))
    if len(filled) > _FEW_AMOUNTS and 2 * amounts >= sum(filled.values()):
        return "numbers with a currency or % sign; remove it to use them"
    if len(filled) > max(1, _NEARLY_ALL * sum(filled.values())):
        return "nearly all distinct"
    if len(filled) > _MOST_VALUES:
        return f"over {_MOST_VALUES} values"
    if graph.has_features and not {f"{name}={x}" for x in counts}.isdisjoint(graph.feature_names):
        return "other columns have its values' names"
    return ""


def _values(cells: Sequence[str]) -> list[str]:
    values = {cell: clean_category(cell) for cell in set(cells)}
    return list(map(values.__getitem__, cells))


def _indicators(column: str, cells: Sequence[str], features: Sequence[str]) -> Value:
    """A 1 where a node's value is the feature's. A value that is none of them leaves all 0."""
    place = {feature.removeprefix(f"{column}="): j for j, feature in enumerate(features)}
    places = np.array([place.get(value, -1) for value in _values(cells)])
    rows = np.flatnonzero(places >= 0)
    return storage.from_entries(rows, places[rows], np.ones(len(rows)), (len(cells), len(features)))


def encoded(graph: Graph, columns: Sequence[str]) -> Graph:
    """With a feature for each value of these text columns, after the features that it has."""
    features, warnings = {}, []
    for column in columns:
        values = sorted(set(_values(graph.columns[column])), key=natural)
        features[column] = [f"{column}={value}" for value in values]
        for alike in lookalikes(values)[:3]:
            warnings.append(
                f"Warning: {alike} differ only in case or form, but are two values of {column}."
            )
    twin = copy.copy(_with_indicators(graph, features))
    twin.notes = [*graph.notes, *(note for note in warnings if note not in graph.notes)]
    return twin


def _with_indicators(graph: Graph, features: Mapping[str, list[str]]) -> Graph:
    if not features:
        return graph
    blocks = [graph.features] if graph.has_features else []
    names = list(graph.feature_names) if graph.has_features else []
    for column, own in features.items():
        blocks.append(_indicators(column, graph.columns[column], own))
        names += own
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise GcntraceError(
            f"{graph.origin.table}: two features would be named {quoted(twice[0])}. Rename a "
            "column, or leave one out with --ignore."
        )
    twin = graph.with_table(storage.compact(storage.side_by_side(blocks)), names)
    twin.origin = replace(graph.origin, encoded={**graph.origin.encoded, **features})
    return twin


def without(graph: Graph, columns: Sequence[str]) -> Graph:
    """The graph without the features that these columns are or gave. They stay as text."""
    gone = {name for x in columns for name in graph.origin.encoded.get(x, [x])}
    twin = copy.copy(graph)
    if graph.has_features and gone:
        twin = graph.with_features([j for j, x in enumerate(graph.feature_names) if x not in gone])
    twin.columns = graph.columns | {name: _cells(graph, name) for name in columns}
    kept = {name: own for name, own in graph.origin.encoded.items() if name not in columns}
    twin.origin = replace(graph.origin, encoded=kept)
    return twin


def _cells(graph: Graph, column: str) -> list[str]:
    if column in graph.columns:
        return graph.columns[column]
    numbers = storage.column(graph.numeric, graph.numeric_names.index(column)).tolist()
    return list(map(number_text, numbers)) + [""] * (len(graph.nodes) - len(numbers))


def explained(graph: Graph, unused: Mapping[str, str]) -> Graph:
    """With a new note on which columns are categories, and why others are no features."""
    origin = graph.origin
    unused = {name: why for name, why in unused.items() if name not in origin.encoded}
    used = [f"{name} ({counted(len(own), 'value')})" for name, own in origin.encoded.items()]
    reasons = [f"{clipped(name)} ({why})" for name, why in unused.items()]
    parts = [f"as categories: {listed(used, 12)}"] if used else []
    parts += [f"not features: {listed(reasons, 12, clip=False)}"] if reasons else []
    table = "The nodes' columns" if origin.table == "the graph" else origin.table
    note = f"{table}: {'; '.join(parts)}." if parts else ""

    twin = copy.copy(graph)
    twin.origin = replace(origin, unused=unused, left_out=note)
    notes = graph.notes if origin.left_out in graph.notes else [*graph.notes, origin.left_out]
    twin.notes = list(filter(None, (note if x == origin.left_out else x for x in notes)))
    return twin


def as_chosen(graph: Graph, choices: Choices) -> Graph:
    """A graph that is built already, with the columns that `choices` names put to their use."""
    if not choices.given():
        return graph
    header = graph.header
    found = choices.among(header, graph.origin.table)
    categorical = [header[j] for j in found.categorical]
    unused = {header[j]: "ignored" for j in found.ignored}
    if found.id is not None:
        unused[header[found.id]] = "an id"
    graph = without(graph, [*categorical, *unused])
    if found.id is not None:
        graph = graph.with_names(graph.columns[header[found.id]], header[found.id])
    graph = explained(encoded(graph, categorical), graph.origin.unused | unused)
    graph.origin.arguments = graph.origin.arguments + [x for pair in choices.given() for x in pair]
    return graph


def for_model(graph: Graph, features: Sequence[str], model: str) -> Graph:
    """With the column=value features that a saved model knows, built from those columns."""
    origin = graph.origin
    barred = {name for name, why in origin.unused.items() if why == "ignored"}
    barred.add(origin.label_column)
    wanted: dict[str, list[str]] = {}
    for feature, column in category_columns(features, graph.header).items():
        if column not in barred:
            wanted.setdefault(column, []).append(feature)
    if not wanted:
        return graph
    twin = explained(_with_indicators(without(graph, list(wanted)), wanted), origin.unused)
    known = set(features)
    unseen = Counter(f"{name}={value}" for name in wanted for value in _values(twin.columns[name]))
    if new := sorted(unseen.keys() - known, key=natural):
        cells = counted(sum(unseen[name] for name in new), "cell")
        twin.notes.append(f"{model} never saw {listed(new)} ({cells}), which is read as all zeros.")
    return twin
