"""Edge lists that are no tables: Cytoscape's .sif, and networkx's lines that end in a dict."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph.edges import Edges
from gcntrace.readers.graphs.listing import Listing, Numbering
from gcntrace.readers.source import Source
from gcntrace.readers.tables.dialect import head_lines
from gcntrace.readers.tables.numbers import Tally

_DICT_LINE = re.compile(r"""([^{"]+?)[\s,;]+(\{(?:['"].*)?\})\s*""")
_WEIGHT = re.compile(r"""['"](?:[wW]eight|value)['"]\s*:\s*(?:np\.\w+\()?['"]?([^,})'"]*)""")


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    for first, text in source.chunks():
        for number, line in enumerate(text.split("\n"), first):
            if line.strip() and not line.startswith(("# ", "% ")):
                yield number, line


def read_sif(source: Source) -> Listing:
    """Each line is a node, a kind of interaction and any number of other nodes."""
    lines = list(_lines(source))
    separator = "\t" if any("\t" in line for _, line in lines) else None
    numbering, pairs, places = Numbering(), [], []
    for number, line in lines:
        cells = [cell for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise GcntraceError(
                f"{source.place(number)}: {quoted(line)} is not: node, interaction, node."
            )
        first, *others = numbering(cells[:1] + cells[2:])
        pairs += [(first, other) for other in others]
        places += [number] * len(others)
    if not lines:
        raise GcntraceError(f"{source.name} is empty: it has no rows of data.")
    names, edges = numbering.finish(Edges(*np.array(pairs, np.int32).reshape(-1, 2).T))
    return Listing(names, edges, "SIF interactions, their kinds not used", lines=np.array(places))


def has_dicts(source: Source) -> bool:
    lines = [line for line in head_lines(source) if line.strip() and line[0] not in "#%"]
    return bool(lines) and lines[0].rstrip().endswith("}") and bool(_DICT_LINE.fullmatch(lines[0]))


def _weight_in(attributes: str) -> re.Match[str] | None:
    return min(_WEIGHT.finditer(attributes), key=lambda x: x[0][1] == "v", default=None)


def read_dicts(source: Source) -> Listing:
    numbering, ends, cells, places = Numbering(), [], [], []
    for number, line in _lines(source):
        match = _DICT_LINE.fullmatch(line)
        pair = (
            re.split(r"[\t,;]" if re.search(r"[\t,;]", match[1]) else " +", match[1].strip())
            if match
            else []
        )
        if match and len(pair) == 2 and all(map(str.strip, pair)):
            ends += pair
            cells.append(weight[1] if (weight := _weight_in(match[2])) else "1")
            places.append(number)
        elif line[0] not in "#%":
            raise GcntraceError(
                f"{source.place(number)}: {quoted(line)} should be like: a b {{'weight': 2}}"
            )
    tally = Tally()
    weights = tally.parse(cells, np.array(places))
    if bad := tally.first_bad or tally.first_missing:
        raise GcntraceError(
            f"{source.place(bad.line)}: the weight {quoted(bad.text)} must be a finite number."
        )
    numbers = numbering(ends)
    names, edges = numbering.finish(Edges(numbers[::2], numbers[1::2], weights))
    return Listing(
        names, edges, "a networkx edge list, weight 1 where absent", lines=np.array(places)
    )
