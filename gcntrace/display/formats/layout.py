"""Fitting to a width, in any format: equations are broken into lines, and names are shortened."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from gcntrace.display.document import Grid, Item

_LAST_WORD = re.compile(r"[^\W_]*$")


Measure = Callable[[Item], int]


def wrap(items: Sequence[Item], width: int, measure: Measure) -> list[list[Item]]:
    """Break an equation into lines, keeping each sign with its matrix.

    To save a line, an operand gives up its labels or is left out.
    """
    if len(whole := _fill_lines(items, width, measure)) == 1:
        return whole
    spare = [
        x._replace(columns=None) if isinstance(x, Grid) and x.spare_columns else x for x in items
    ]
    lines = min(whole, _fill_lines(spare, width, measure), key=len)
    operands = [x for x in items[:-1] if isinstance(x, Grid)]
    if len(lines) > 1 and operands and all(x.is_just_shown for x in operands):
        return _fill_lines(items[-1:], width, measure)
    return lines


def _fill_lines(items: Sequence[Item], width: int, measure: Measure) -> list[list[Item]]:
    lines: list[list[Item]] = []
    for group in _split_wide_terms(group_terms(items), width, measure):
        beside = _drop_repeated_labels(group, lines[-1] if lines else [])
        is_continued = any(isinstance(x, Grid) and x.remark == "continued" for x in group)
        if lines and not is_continued and sum(map(measure, lines[-1] + beside)) <= width:
            lines[-1] += beside
        else:
            lines.append(group)
    return lines


def _drop_repeated_labels(group: list[Item], line: list[Item]) -> list[Item]:
    """Leave off the row labels that are the same as the last ones on the line."""
    labels = [x.rows for x in line if isinstance(x, Grid) and x.rows]
    if not labels:
        return group
    return [
        x._replace(rows=None) if isinstance(x, Grid) and x.rows == labels[-1] else x for x in group
    ]


def group_terms(items: Sequence[Item]) -> list[list[Item]]:
    """Group each matrix with the signs before it and the brackets after it."""
    groups: list[list[Item]] = [[]]
    for item in items:
        closes = isinstance(item, str) and item[0] in "),"
        if not closes and any(not isinstance(x, str) for x in groups[-1]):
            groups.append([])
        groups[-1].append(item)
    return groups


def _split_wide_terms(
    groups: list[list[Item]], width: int, measure: Measure
) -> Iterator[list[Item]]:
    """Yield the groups, with any matrix that is too wide split into blocks of columns."""
    for group in groups:
        place = next((k for k, x in enumerate(group) if isinstance(x, Grid)), None)
        if place is None or sum(map(measure, group)) <= width:
            yield group
            continue
        room = width - sum(measure(x) for x in group if isinstance(x, str))
        grid = group[place]
        assert isinstance(grid, Grid)
        blocks: list[list[Item]] = [[x] for x in _split_columns(grid, room, measure)]
        blocks[0][:0] = group[:place]
        blocks[-1] += group[place + 1 :]
        yield from blocks


def _split_columns(grid: Grid, room: int, measure: Measure) -> Iterator[Grid]:
    start, count = 0, len(grid.entries[0])
    while start < count:
        stop = start + 1
        while stop < count and measure(grid.slice_columns(start, stop + 1)) <= room:
            stop += 1
        yield grid.slice_columns(start, stop)
        start = stop


def shorten(
    names: Iterable[str], most: int, *, gap: str = "…", width: Callable[[str], int] = len
) -> dict[str, str]:
    """Return each name in at most so much width. No two come out the same.

    >>> [*shorten(["Department of Law", "Department of Music", "Zoology"], 12).values()]
    ['Departme…Law', 'Depart…Music', 'Zoology']
    """
    whole, cutter = sorted(set(names)), _Cutter(gap, width)
    if all(width(name) <= most for name in whole):
        return {name: name for name in whole}
    shared = _find_shared_starts(whole)
    short = {name: cutter.cut_around(name, [shared[name]], most) for name in whole}
    if most >= 4 * (width(gap) + 1):  # room to keep two places
        for group in _group_duplicates(short):
            first = _count_common_start(min(group), max(group))
            short |= {name: cutter.cut_around(name, [first, shared[name]], most) for name in group}
    taken = Counter(short.values())
    for number, name in enumerate(whole, 1):  # the last resort
        if taken[short[name]] > 1 and short[name] != name:
            ending = f"{gap}#{number}"
            short[name] = cutter.cut_end(name, most - width(ending)) + ending
    return short


def _count_common_start(a: str, b: str) -> int:
    """Return how many characters both start with."""
    differences = (k for k, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def _find_shared_starts(names: list[str]) -> dict[str, int]:
    """Return for each of the sorted names the longest start that it shares with another."""
    shared = dict.fromkeys(names, 0)
    for before, after in pairwise(names):
        shared[after] = _count_common_start(before, after)
        shared[before] = max(shared[before], shared[after])
    return shared


def _group_duplicates(short: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, text in short.items():
        groups[text].append(name)
    return [group for group in groups.values() if len(group) > 1]


class _Cutter(NamedTuple):
    gap: str
    width: Callable[[str], int]

    def cut_end(self, text: str, room: int) -> str:
        text = text[: max(room, 0)]
        while text and self.width(text) > room:
            text = text[:-1]
        return text.rstrip()

    def cut_middle(self, name: str, most: int) -> str:
        """Cut out the middle, since names often differ at one end."""
        room = most - self.width(self.gap)
        end = self.cut_end(name[::-1], max(2, room // 3))[::-1]
        return self.cut_end(name, room - self.width(end)) + self.gap + end

    def cut_around(self, name: str, places: list[int], most: int) -> str:
        """Keep the name's start, and the words at the places where it differs from others."""
        if self.width(name) <= most:
            return name
        if self.width(name[: max(places) + 1]) <= most // 2:
            return self.cut_middle(name, most)
        room = most // len(places) - self.width(self.gap)
        starts = sorted({_find_word_start(name, min(x, len(name) - 1), room // 2) for x in places})
        parts = [name[a:b] for a, b in pairwise([*starts, len(name)])]
        kept = "".join(self.gap + self.cut_end(part, room) for part in parts[:-1])
        kept += self.gap + self._clip(parts[-1], room)
        return self.cut_end(name[: starts[0]], most - self.width(kept)) + kept

    def _clip(self, text: str, room: int) -> str:
        if self.width(text) <= room:
            return text
        return self.cut_end(text, room - self.width(self.gap)) + self.gap


def _find_word_start(name: str, place: int, furthest: int) -> int:
    """Return where the word at this place begins, looking back only so far."""
    before = name[max(place - furthest, 0) : place]
    return place - len(_LAST_WORD.findall(before)[0])
