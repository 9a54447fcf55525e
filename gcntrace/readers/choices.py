"""What the user says of a node table's columns: --categorical, --ignore and --id."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gcntrace.errors import GcntraceError, nearest, quoted
from gcntrace.graph.names import clean

Columns = str | int | Sequence[str | int] | None
NO_IDS = "none"  # as the value of --id, unless a column has just that name


class Positions(NamedTuple):
    categorical: list[int]
    ignored: list[int]
    id: int | None
    modelled: list[int]  # those that a saved model takes as categories
    has_no_ids: bool = False

    @property
    def as_text(self) -> list[int]:
        return [*self.categorical, *self.ignored, *self.modelled]


class Choices(NamedTuple):
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    id: str | None = None
    model_features: Sequence[str] = ()

    @staticmethod
    def of(categorical: Columns, ignore: Columns, id: str | int | None) -> Choices:
        return Choices(words(categorical), words(ignore), None if id is None else clean(id))

    def given(self) -> list[tuple[str, str]]:
        """Each option with its value, as it was typed."""
        pairs = [("--categorical", name) for name in self.categorical]
        pairs += [("--ignore", name) for name in self.ignore]
        return pairs if self.id is None else [*pairs, ("--id", self.id)]

    def for_attributes(self) -> tuple[Choices, str | None]:
        """A graph file's attributes are joined to its nodes already, so --id only renames them."""
        if self.id is None or self.id == NO_IDS:
            return self._replace(id=None), None
        return self._replace(id=None, ignore=(*self.ignore, self.id)), self.id

    def among(self, header: Sequence[str], table: str) -> Positions:
        categorical = _positions("--categorical", self.categorical, header, table)
        ignored = _positions("--ignore", self.ignore, header, table)
        has_no_ids = self.id == NO_IDS and NO_IDS not in header
        key = None
        if self.id is not None and not has_no_ids:
            key = position("--id", self.id, header, table)
        for j in categorical:
            if j in ignored or j == key:
                raise GcntraceError(
                    f"--categorical and {'--id' if j == key else '--ignore'} both name the column "
                    f"{quoted(header[j])}. Drop one."
                )
        modelled = set(category_columns(self.model_features, header).values())
        return Positions(
            categorical=categorical,
            ignored=ignored,
            id=key,
            modelled=[j for j, name in enumerate(header) if name in modelled],
            has_no_ids=has_no_ids,
        )


def words(given: Any) -> tuple[str, ...]:
    """One value or several, as text."""
    if given is None:
        return ()
    is_one = isinstance(given, str) or not isinstance(given, Iterable)
    return tuple(map(clean, [given] if is_one else given))


def _positions(option: str, given: Sequence[str], header: Sequence[str], table: str) -> list[int]:
    names: list[str] = []
    for text in given:  # a column's own name may hold a comma
        names += [text] if text in header else filter(None, map(clean, text.split(",")))
    return list(dict.fromkeys(position(option, name, header, table) for name in names))


def position(option: str, name: str, header: Sequence[str], table: str) -> int:
    """The column of this name, else of this name in another case, else of this number."""
    if name in header:
        return header.index(name)
    alike = [j for j, title in enumerate(header) if title.casefold() == name.casefold()]
    if len(alike) == 1:
        return alike[0]
    if not header:
        raise GcntraceError(f"{option} needs a table of the nodes. Name one with --features.")
    is_number = name.isdecimal() and len(name) < 10
    if is_number and 1 <= int(name) <= len(header):
        return int(name) - 1
    offer = f"Count from 1 to {len(header)}." if is_number else nearest(name, header)
    raise GcntraceError(f"{option}: {table} has no column {quoted(name)}. {offer}")


def category_columns(features: Sequence[str], header: Iterable[str]) -> dict[str, str]:
    """The column behind each feature named column=value. A column's own name is no such feature.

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
