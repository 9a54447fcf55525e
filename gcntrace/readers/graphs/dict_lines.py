"""The edge list that networkx writes, whose lines end in a dict: a b {'weight': 2}"""

from __future__ import annotations

import re

from gcntrace.errors import GcntraceError, quoted
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.line_formats import EdgeLines, data_lines
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.tables.rows import MARKS

_DICT_LINE = re.compile(r"""([^{"]+?)[\s,;]+(\{(?:['"].*)?\})\s*""")
_WEIGHT = re.compile(r"""['"]([wW]eight|value)['"]\s*:\s*(?:np\.\w+\()?['"]?([^,})'"]*)""")
_SEPARATOR = re.compile(r"[\t,;]")


def recognises(file: GraphFile) -> bool:
    if file.is_told or not file.rows:
        return False
    return file.rows[0].rstrip().endswith("}") and bool(_DICT_LINE.fullmatch(file.rows[0]))


def read(file: GraphFile) -> Listing:
    found = EdgeLines(file.text)
    for number, line in data_lines(file.text):
        match = _DICT_LINE.fullmatch(line)
        ends = _ends(match[1].strip()) if match else []
        if match and len(ends) == 2 and all(map(str.strip, ends)):
            found.add_edge(number, ends[0], ends[1], _weight(match[2]))
        elif not line.startswith(MARKS):
            raise GcntraceError(
                f"{file.text.place(number)}: {quoted(line)} should be like: a b {{'weight': 2}}"
            )
    return found.listing("a networkx edge list, weight 1 where absent")


def _ends(text: str) -> list[str]:
    return _SEPARATOR.split(text) if _SEPARATOR.search(text) else re.split(" +", text)


def _weight(attributes: str) -> str | None:
    """The first of the keys weight and value that the dict has."""
    values: dict[str, str] = {}
    for key, value in _WEIGHT.findall(attributes):
        values.setdefault(key.casefold(), value)
    return values.get("weight", values.get("value"))
