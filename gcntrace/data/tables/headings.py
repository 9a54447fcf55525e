"""The names that columns usually have."""

from __future__ import annotations

import re
from collections.abc import Sequence

Role = tuple[re.Pattern[str], ...]


def _patterns(*alternatives: str) -> Role:
    return tuple(map(re.compile, alternatives))


# Each role's patterns, the likeliest first. They match a name as `plain` writes it.
_ID = "(node|vertex|n)?(id|name)?"
SOURCE = _patterns(
    "source", f"(source|src|from){_ID}", "start(id|node|nodeid)", "node[1a]|id1", "subject",
    "源|源节点|起点|起始节点",
)  # fmt: skip
TARGET = _patterns(
    "target", f"(target|dst|dest|destination|to){_ID}", "end(id|node|nodeid)", "node[2b]|id2",
    "object", "目标|目标节点|终点|终止节点",
)  # fmt: skip
WEIGHT = _patterns("(edge)?weights?", "value", "权重")
GRAPH = _patterns("graph(id|idx|index)|gid")
ROW_NUMBER = _patterns("(edge|link|row)(id|idx|index|no|nr|num|number)?|eid|idx|no|nr")
_MOMENT = _patterns(".*timestamp|ts|date(time)?|year|timestep|(unix|epoch)(time)?|created(at)?")
NO_WEIGHT = _patterns("id|index") + ROW_NUMBER + GRAPH + _MOMENT
EDGE_NAME = _patterns("sharedname", "name")  # in Cytoscape
INTERACTION = _patterns("sharedinteraction", "interaction")
NODE = _patterns("node(id)?", "id", "(node)?name", "vertex(id)?", "节点|编号|名称")
LABEL = _patterns("labels?", "class", "target", "标签|类别")
INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1|index|level_0")  # matches a name as written
SPLIT = _patterns("split")


def plain(name: str) -> str:
    """Without case, punctuation or Neo4j's types.

    >>> [plain(name) for name in ("# Source", ":START_ID(User)", "userId:ID", "weight:float")]
    ['source', 'startid', 'id', 'weight']
    """
    name = re.sub(r"\s*\(.*\)$|:(int|long|float|double|string)$", "", name.casefold())
    name = re.sub(r"^[a-z]\.(?=\w\w)", "", name)  # Cypher's r.weight
    name = {"_start": "startid", "_end": "endid"}.get(name, name)
    return re.sub(r"[\W_]", "", re.sub(r"^.*:(?=(start_|end_)?id$)", "", name))


def find(role: Sequence[re.Pattern[str]], header: Sequence[str]) -> list[int]:
    """The positions of the columns that have one of the role's names, the likeliest first."""
    names = [name.casefold() if name.isalnum() else plain(name) for name in header]
    if not any(pattern.search(" ".join(names)) for pattern in role):
        return []
    matches = (j for pattern in role for j, name in enumerate(names) if pattern.fullmatch(name))
    return list(dict.fromkeys(matches))


def names_both_ends(header: Sequence[str]) -> bool:
    return bool(find(SOURCE, header) and find(TARGET, header))
