"""The edge list that networkx writes, whose lines end in a dict: a b {'weight': 2}"""

from __future__ import annotations

import re

import numpy as np

from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph.edges import Edges
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.line_formats import data_lines
from gcntrace.readers.graphs.listing import Listing, Numbering
from gcntrace.readers.tables.numbers import Tally

_DICT_LINE = re.compile(r"""([^{"]+?)[\s,;]+(\{(?:['"].*)?\})\s*""")
_WEIGHT = re.compile(r"""['"](?:[wW]eight|value)['"]\s*:\s*(?:np\.\w+\()?['"]?([^,})'"]*)""")


def recognises(file: GraphFile) -> bool:
    if file.is_told:
        return False
    lines = [line for line in file.head if line[0] not in "#%"]
    return bool(lines) and lines[0].rstrip().endswith("}") and bool(_DICT_LINE.fullmatch(lines[0]))


def _weight_in(attributes: str) -> re.Match[str] | None:
    return min(_WEIGHT.finditer(attributes), key=lambda x: x[0][1] == "v", default=None)


def read(file: GraphFile) -> Listing:
    source = file.text
    numbering, ends, cells, places = Numbering(), [], [], []
    for number, line in data_lines(source):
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
