"""Which of a column's values are classes, which stand for no label, and when none is a class."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence

from gcntrace.data.reading import Reading
from gcntrace.data.tables.numbers import is_number
from gcntrace.errors import GcntraceError, counted, listed, nearest, quoted
from gcntrace.graph.names import INTEGER, clean_label, is_blank, lookalikes, natural
from gcntrace.system import command_line

_DOUBTFUL = ("na", "none", "missing", "-", "-1")  # a class to some people, and no label to others
_SEVERAL = re.compile(r"\s*[;|,]\s*")
_MOST_FRACTIONS = 20  # such as stars from 0.5 to 5


def blanks(
    counts: Counter[str], reading: Reading, origin: str, *, others_lack_labels: bool
) -> tuple[set[str], list[str]]:
    """Return the values that stand for no label, and notes.

    A file has one mark for none. So a doubtful value is that mark only if nothing else is.
    `others_lack_labels` says that there are nodes to predict which these cells do not cover.
    """
    named = set(map(clean_label, [*reading.unlabelled, *(reading.blank or ())])) - {""}
    notes = []
    for mark in sorted(named - counts.keys()):
        if mark in map(clean_label, reading.unlabelled) and not reading.model.name:
            offer = nearest(mark, sorted(counts.keys() - {""})) if any(counts) else ""
            notes.append(f"Warning: --unlabelled {mark} matches no label. {offer}".strip())
    if reading.blank is not None:
        return {"", *named}, notes

    values = [x for x in counts if x not in named and x not in reading.model.classes]
    doubtful = sorted(x for x in values if x.casefold() in _DOUBTFUL)
    marks = {x for x in values if is_blank(x) and x not in doubtful} | (named & counts.keys())
    if reading.model.classes:
        return {"", *marks, *doubtful}, notes
    classes = counts.keys() - marks - set(doubtful)
    for value in sorted(doubtful, key=lambda x: _DOUBTFUL.index(x.casefold())):
        is_mark = _is_mark(value, counts, classes, bool(marks), others_lack_labels)
        if is_mark is None:
            raise GcntraceError(
                f"{origin}: {quoted(value)} could be a class, or stand for no label. Say which: "
                f"{command_line(['--blank', ''])} if it is a class, or --unlabelled={value} if not."
            )
        if is_mark:
            marks.add(value)
        meaning = "means unlabelled" if is_mark else "is a class"
        if is_mark != (value.casefold() == "na"):  # the less usual of the two
            notes.append(
                f"Among these labels, {value} {meaning}: {counted(counts[value], 'node')}."
            )
    return {"", *marks, *named}, notes


def _is_mark(
    value: str,
    counts: Counter[str],
    classes: Collection[str],
    has_mark: bool,
    others_lack_labels: bool,
) -> bool | None:
    """Say whether a doubtful value stands for no label, or return None if it cannot be told."""
    if value.casefold() == "na":
        is_like_the_classes = value == "NA" and all(x.isupper() for x in classes)
        if is_like_the_classes and any(len(x) > 1 for x in classes):  # as EU and APAC are
            return False if has_mark else (None if others_lack_labels else True)
        return None if has_mark else True
    if len(classes) < 2:  # -1 beside 1, or none beside some
        return False
    if value == "-1" and not any(map(is_number, classes)):
        return True
    if has_mark or others_lack_labels or any(x.startswith("-") for x in classes):
        return False
    is_commonest = counts[value] >= max(counts[x] for x in classes)
    if value == "-1":
        return True if is_commonest or set(classes) != {"0", "1"} else None
    if value in ("None", "-"):
        return True if is_commonest else None
    return False


def require_classes(names: Sequence[str], origin: str) -> list[str]:
    """Refuse labels that are quantities or lists. Return warnings about classes that look alike."""
    counts = Counter(filter(None, names))
    classes = sorted(counts, key=natural)
    if _are_quantities(counts):
        raise GcntraceError(
            f"{origin} looks like a quantity, not classes: {len(classes)} different numbers, from "
            f"{classes[0]} to {classes[-1]}. Group them into a few ranges first. If they are "
            "classes, in a column of the features, name it with --categorical too."
        )
    if several := _with_several_labels(classes):
        raise GcntraceError(
            f"{origin} has several labels in a cell ({listed(several, 3)}), and fit gives each "
            "node one. Keep one, or make a column of yes and no for each and fit them in turn."
        )
    return [
        f"Warning: {alike} differ only in case or form, but are separate classes."
        for alike in lookalikes(classes)[:5]
    ]


def _are_quantities(counts: Counter[str]) -> bool:
    """Say whether the labels are numbers that are neither small codes nor each used often."""
    if len(counts) < 3 or not all(map(is_number, counts)):
        return False
    are_rare = len(counts) > 0.75 * counts.total()
    if not all(x.isdecimal() or INTEGER.fullmatch(x) for x in counts):
        return are_rare or len(counts) > _MOST_FRACTIONS
    numbers = [int(x[:18]) for x in counts]
    are_codes = min(numbers) <= 10 and max(numbers) <= max(100, 3 * len(counts))  # unlike ages
    is_seldom_used = counts.total() < 5 * len(counts) if len(counts) > _MOST_FRACTIONS else are_rare
    return is_seldom_used and not are_codes and len(counts) > _MOST_FRACTIONS / 2


def _with_several_labels(classes: Sequence[str]) -> list[str]:
    """Return the classes that list others, such as red;blue beside red, or beside blue;green."""
    parts = {x: {y.strip("[]{}()'\" ") for y in _SEVERAL.split(x)} for x in classes}
    alone = {y for found in parts.values() if len(found) == 1 for y in found}
    lists = {x: found for x, found in parts.items() if len(found) > 1 and not is_number(x)}
    uses = Counter(y for found in lists.values() for y in found)

    def is_label(part: str, cell: str) -> bool:
        return part in alone or (uses[part] > 1 and "," not in cell)  # not the OR of Salem, OR

    return [x for x, found in lists.items() if any(is_label(y, x) for y in found)]
