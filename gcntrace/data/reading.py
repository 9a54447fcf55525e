"""How the input is to be read: what the options say, and what a saved model remembers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from gcntrace.errors import GcntraceError, nearest, quoted, require_choice
from gcntrace.graph.edges import DUPLICATES
from gcntrace.graph.names import clean

Columns = str | int | Sequence[str | int] | None
NO_IDS = "none"  # as the value of --id, unless a column has just that name
MISSING_RULES = ("error", "zero", "mean")
FILL = "use --missing zero or --missing mean."  # how a message about a missing number ends


@dataclass(frozen=True, kw_only=True, eq=False)
class SavedReading:
    """How a model's training data was read. Its fields are stored in the model's file."""

    directed: bool | None = None
    duplicates: str | None = None
    missing: str | None = None
    unlabelled: Sequence[str] = ()
    blank: Sequence[str] | None = None
    means: Mapping[str, float] = field(default_factory=dict)  # which fill a column's blanks
    # These name columns, so they hold only for a table that has those columns.
    labels: str | None = None
    id: str | None = None
    edge_header: Sequence[str] = ()
    columns: Sequence[str] = ()
    matrix: bool = False
    two_mode: bool | None = None
    predates_format_3: bool = False  # its edges are read as they were when it was trained

    def __post_init__(self) -> None:
        lists = self.unlabelled, self.blank or (), self.edge_header, self.columns
        names = [self.labels or "", self.id or "", *self.means, *(x for y in lists for x in y)]
        flags = self.directed, self.matrix, self.two_mode, self.predates_format_3
        is_sound = (
            all(isinstance(name, str) for name in names)
            and all(isinstance(flag, bool | None) for flag in flags)
            and all(map(math.isfinite, self.means.values()))
            and self.duplicates in (None, *DUPLICATES)
            and self.missing in (None, *MISSING_RULES)
        )
        if not is_sound:
            raise ValueError("it does not say how its data was read")


class Expected(NamedTuple):
    """What a saved model needs of the input."""

    name: str = ""  # of its file
    features: Sequence[str] = ()
    classes: Sequence[str] = ()
    nodes: Sequence[str] = ()
    reading: SavedReading = SavedReading()


@dataclass(frozen=True, kw_only=True, eq=False)
class Reading:
    """The reading options. None, or nothing, leaves a choice to the input itself."""

    features: Any = None
    labels: Any = None
    columns: Sequence[str] = ()
    matrix: bool = False
    directed: bool | None = None
    two_mode: bool | None = None
    duplicates: str | None = None
    missing: str | None = None
    encoding: str | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    id: str | None = None
    unlabelled: Sequence[str] = ()
    blank: Sequence[str] | None = None
    model: Expected = field(default_factory=Expected)
    seeks_values: bool = False  # whether to look for the edges' values among several more columns

    def __post_init__(self) -> None:
        require_choice("--duplicates", self.duplicates or "auto", DUPLICATES)
        require_choice("--missing", self.missing or "error", MISSING_RULES)
        if self.columns and self.matrix:
            raise GcntraceError(
                "--columns is for an edge list and --matrix for a matrix. Give one."
            )

    def with_options(self, options: Mapping[str, Any]) -> Reading:
        """Return it with the options of `load`, in any of the forms that those may take."""
        given = {name: value for name, value in options.items() if value is not None}
        if given.get("labels") is True:  # as --labels with no value
            del given["labels"]
        if isinstance(given.get("columns"), str):
            given["columns"] = given["columns"].split(",")
        for name in given.keys() & {"columns", "blank"}:
            given[name] = _as_words(given[name])
        for name in given.keys() & {"categorical", "ignore", "unlabelled"}:
            given[name] = (*getattr(self, name), *_as_words(given[name]))
        if "id" in given:
            given["id"] = clean(given["id"])
        return replace(self, **given)

    def for_model(self, model: Expected) -> Reading:
        """Return it with a saved model's choices wherever no option makes another."""
        names = "directed", "duplicates", "missing", "unlabelled", "blank"
        unsaid = [name for name in names if getattr(self, name) in (None, ())]
        return replace(self, model=model, **{name: getattr(model.reading, name) for name in unsaid})

    def flags(self) -> list[str]:
        """Return the words of a command that reads the input in this way, but for its labels."""
        words = []
        for name in (x.name for x in fields(self) if x.name not in _NO_FLAGS):
            value, flag = getattr(self, name), "--" + name.replace("_", "-")
            if name == "columns":
                value = ",".join(value) or None
            if value is True:
                words.append(flag)
            elif value is False:
                words += _OPPOSITES.get(name, ())
            elif value is not None:
                each = value if isinstance(value, tuple | list) else [value]
                words += [word for item in each for word in (flag, str(item))]
        return words

    def chosen(self, option: str, header: Sequence[str], table: str) -> list[str]:
        """Return the columns that --categorical or --ignore names."""
        names: list[str] = []
        for text in getattr(self, option):  # a column's own name may hold a comma
            names += [text] if text in header else filter(None, map(clean, text.split(",")))
        return list(dict.fromkeys(find_column(f"--{option}", x, header, table) for x in names))

    def label_column(self, header: Sequence[str]) -> str | None:
        """Return the column that --labels names, or else the one that a saved model learned."""
        if self.labels is None:
            saved = self.model.reading.labels
            return saved if saved in header else None
        return match_column(self.labels, header) if isinstance(self.labels, str) else None


class Provenance(NamedTuple):
    """The files behind a Dataset. A graph that was built in Python has none."""

    description: str = ""
    path: str = ""  # as it was typed
    is_sample: bool = False
    files: tuple[Path, ...] = ()  # which no output may overwrite
    labels_file: Path | None = None  # NAME.labels.csv, which nobody named
    is_table_named: bool = False  # rather than found beside the graph too
    edge_header: tuple[str, ...] = ()
    unasked_columns: tuple[str, ...] = ()  # the --columns that reads the edges as they were read
    unused_columns: tuple[str, ...] = ()  # of the edges
    says_undirected: bool = False  # so that --directed would change nothing
    negative_edges: Mapping[str, str] = {}  # node → the place of one


_NO_FLAGS = "labels", "model", "seeks_values"
_OPPOSITES = {"directed": ["--undirected"], "two_mode": ["--one-mode"]}


def _as_words(given: Any) -> tuple[str, ...]:
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return tuple(map(clean, [given] if is_one else given))


def match_column(name: str, header: Sequence[str]) -> str | None:
    """Return the column of this name, else of this name in another case, else of this number."""
    if name in header:
        return name
    alike = [title for title in header if title.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike[0]
    is_number = name.isdecimal() and len(name) < 10
    return header[int(name) - 1] if is_number and 1 <= int(name) <= len(header) else None


def find_column(option: str, name: str, header: Sequence[str], table: str) -> str:
    """Return what `match_column` does, or raise with the nearest names."""
    if (found := match_column(name, header)) is not None:
        return found
    if not header:
        raise GcntraceError(f"{option} needs a table of the nodes. Name one with --features.")
    hint = f"Count from 1 to {len(header)}." if name.isdecimal() else nearest(name, header)
    raise GcntraceError(f"{option}: {table} has no column {quoted(name)}. {hint}")


def category_columns(features: Sequence[str], header: Iterable[str]) -> dict[str, str]:
    """Return the column behind each feature named column=value.

    >>> category_columns(["age", "a=b", "town=x=y"], ["age", "a", "a=b", "town"])
    {'town=x=y': 'town'}
    """
    columns, own = set(header), set(features)
    found = {}
    for feature in features:
        if "=" in feature and feature not in columns:
            for start in (feature[:k] for k, letter in enumerate(feature) if letter == "="):
                if start in columns and start not in own:
                    found[feature] = start
    return found
