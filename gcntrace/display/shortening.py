"""Cutting names to a width, so that they can still be told apart."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

_LAST_WORD = re.compile(r"[^\W_]*$")


def shortened(
    names: Iterable[str], most: int, *, gap: str = "…", width: Callable[[str], int] = len
) -> dict[str, str]:
    """Each name in at most so much width. No two come out the same.

    >>> [*shortened(["Department of Law", "Department of Music", "Zoology"], 12).values()]
    ['Departme…Law', 'Depart…Music', 'Zoology']
    """
    whole, cutter = sorted(set(names)), _Cutter(gap, width)
    shared = _shared_starts(whole)
    short = {name: cutter.keeping(name, [shared[name]], most) for name in whole}
    if most >= 4 * (width(gap) + 1):  # room to keep two places
        for group in _alike(short):
            first = _in_common(min(group), max(group))
            short |= {name: cutter.keeping(name, [first, shared[name]], most) for name in group}
    taken = Counter(short.values())
    for number, name in enumerate(whole, 1):  # the last resort
        if taken[short[name]] > 1 and short[name] != name:
            ending = f"{gap}#{number}"
            short[name] = cutter.start(name, most - width(ending)) + ending
    return short


def _in_common(a: str, b: str) -> int:
    """How many characters both start with."""
    differences = (k for k, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differences, min(len(a), len(b)))


def _shared_starts(names: list[str]) -> dict[str, int]:
    """For each of the sorted names, the most characters that it starts with as another does."""
    shared = dict.fromkeys(names, 0)
    for before, after in pairwise(names):
        shared[after] = _in_common(before, after)
        shared[before] = max(shared[before], shared[after])
    return shared


def _alike(short: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, text in short.items():
        groups[text].append(name)
    return [group for group in groups.values() if len(group) > 1]


@dataclass(frozen=True)
class _Cutter:
    gap: str
    width: Callable[[str], int]

    def start(self, text: str, room: int) -> str:
        text = text[: max(room, 0)]
        while text and self.width(text) > room:
            text = text[:-1]
        return text.rstrip()

    def ends(self, name: str, most: int) -> str:
        """Cut in the middle, since names often differ at one end."""
        room = most - self.width(self.gap)
        end = self.start(name[::-1], max(2, room // 3))[::-1]
        return self.start(name, room - self.width(end)) + self.gap + end

    def keeping(self, name: str, places: list[int], most: int) -> str:
        """The name's start, and the words at the places where it differs from others."""
        if self.width(name) <= most:
            return name
        if self.width(name[: max(places) + 1]) <= most // 2:
            return self.ends(name, most)
        room = most // len(places) - self.width(self.gap)
        starts = sorted({_word_start(name, min(x, len(name) - 1), room // 2) for x in places})
        parts = [name[a:b] for a, b in pairwise([*starts, len(name)])]
        kept = "".join(self.gap + self.start(part, room) for part in parts[:-1])
        kept += self.gap + self._clipped(parts[-1], room)
        return self.start(name[: starts[0]], most - self.width(kept)) + kept

    def _clipped(self, text: str, room: int) -> str:
        if self.width(text) <= room:
            return text
        return self.start(text, room - self.width(self.gap)) + self.gap


def _word_start(name: str, place: int, furthest: int) -> int:
    """Where the word at this place begins, looking back only so far."""
    before = name[max(place - furthest, 0) : place]
    return place - len(_LAST_WORD.findall(before)[0])
