"""Breaking an equation into lines, for any format that has a width."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from gcntrace.display.document import Grid, Pattern

Item = Grid | Pattern | str
Measure = Callable[[Item], int]


def wrap(items: Sequence[Item], width: int, measure: Measure) -> list[list[Item]]:
    """Each sign stays with its matrix. To save a line, an operand gives up labels or entries."""
    if len(whole := _filled(items, width, measure)) == 1:
        return whole
    spare = [
        x._replace(columns=None) if isinstance(x, Grid) and x.spare_columns else x for x in items
    ]
    lines = min(whole, _filled(spare, width, measure), key=len)
    operands = [x for x in items[:-1] if isinstance(x, Grid)]
    if len(lines) > 1 and operands and all(x.is_just_shown for x in operands):
        return _filled(items[-1:], width, measure)
    return lines


def _filled(items: Sequence[Item], width: int, measure: Measure) -> list[list[Item]]:
    lines: list[list[Item]] = []
    for group in _fitted(grouped(items), width, measure):
        beside = _without_repeated_labels(group, lines[-1] if lines else [])
        is_continued = any(isinstance(x, Grid) and x.remark == "continued" for x in group)
        if lines and not is_continued and sum(map(measure, lines[-1] + beside)) <= width:
            lines[-1] += beside
        else:
            lines.append(group)
    return lines


def _without_repeated_labels(group: list[Item], line: list[Item]) -> list[Item]:
    """Row labels are left off where they are the same as the last ones on the line."""
    labels = [x.rows for x in line if isinstance(x, Grid) and x.rows]
    if not labels:
        return group
    return [
        x._replace(rows=None) if isinstance(x, Grid) and x.rows == labels[-1] else x for x in group
    ]


def grouped(items: Sequence[Item]) -> list[list[Item]]:
    """Each matrix with the signs before it and the brackets after it."""
    groups: list[list[Item]] = [[]]
    for item in items:
        closes = isinstance(item, str) and item[0] in "),"
        if not closes and any(not isinstance(x, str) for x in groups[-1]):
            groups.append([])
        groups[-1].append(item)
    return groups


def _fitted(groups: list[list[Item]], width: int, measure: Measure) -> Iterator[list[Item]]:
    """The groups, with any matrix that is too wide split into blocks of columns."""
    for group in groups:
        place = next((k for k, x in enumerate(group) if isinstance(x, Grid)), None)
        if place is None or sum(map(measure, group)) <= width:
            yield group
            continue
        room = width - sum(measure(x) for x in group if isinstance(x, str))
        grid = group[place]
        assert isinstance(grid, Grid)
        blocks: list[list[Item]] = [[x] for x in _column_blocks(grid, room, measure)]
        blocks[0][:0] = group[:place]
        blocks[-1] += group[place + 1 :]
        yield from blocks


def _column_blocks(grid: Grid, room: int, measure: Measure) -> Iterator[Grid]:
    start, count = 0, len(grid.entries[0])
    while start < count:
        stop = start + 1
        while stop < count and measure(grid.part(start, stop + 1)) <= room:
            stop += 1
        yield grid.part(start, stop)
        start = stop
