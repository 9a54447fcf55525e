"""What a column's name says of it: its role in a table, and the kind of thing that it holds."""

from __future__ import annotations

import re
from collections.abc import Sequence

# The patterns of a column's usual names, the likeliest first. They match a name once `normalised`.
Role = tuple[str, ...]
_ID = "(node|vertex|n)?(id|name)?"
SOURCE = (
    "source", f"(source|src|from){_ID}", "start(id|node|nodeid)", "node[1a]|id1", "subject",
    "源|源节点|起点|起始节点",
)  # fmt: skip
TARGET = (
    "target", f"(target|dst|dest|destination|to){_ID}", "end(id|node|nodeid)", "node[2b]|id2",
    "object", "目标|目标节点|终点|终止节点",
)  # fmt: skip
WEIGHT = "(edge)?weights?", "value", "权重"
GRAPH = ("graph(id|idx|index)|gid",)
ROW_NUMBER = ("(edge|link|row)(id|idx|index|no|nr|num|number)?|eid|idx|no|nr",)
_MOMENT = ".*timestamp|ts|date(time)?|year|timestep|(unix|epoch)(time)?|created(at)?"
NO_WEIGHT = ("id|index", *ROW_NUMBER, *GRAPH, _MOMENT)
EDGE_NAME = "sharedname", "name"  # in Cytoscape
INTERACTION = "sharedinteraction", "interaction"
NODE = "node(id)?", "id", "(node)?name", "vertex(id)?", "节点|编号|名称"
LABEL = "labels?", "class", "target", "标签|类别"
INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|\.\.\.1|index|level_0")  # matches a name as written
SPLIT = ("split",)


def normalised(name: str) -> str:
    """Return a name without case, punctuation or Neo4j's types.

    >>> [normalised(name) for name in ("# Source", ":START_ID(User)", "userId:ID", "weight:float")]
    ['source', 'startid', 'id', 'weight']
    """
    name = re.sub(r"\s*\(.*\)$|:(int|long|float|double|string)$", "", name.casefold())
    name = re.sub(r"^[a-z]\.(?=\w\w)", "", name)  # Cypher's r.weight
    name = {"_start": "startid", "_end": "endid"}.get(name, name)
    return re.sub(r"[\W_]", "", re.sub(r"^.*:(?=(start_|end_)?id$)", "", name))


def find(role: Role, header: Sequence[str]) -> list[int]:
    """Return the positions of the columns with one of the role's names, the likeliest first."""
    names = [name.casefold() if name.isalnum() else normalised(name) for name in header]
    return list(dict.fromkeys(j for pattern in role for j in _match_names(pattern, names)))


def _match_names(pattern: str, names: Sequence[str]) -> list[int]:
    words = pattern.split("|")
    if all(map(str.isalnum, words)):  # compiling these would be a good part of a small run
        return [j for j, name in enumerate(names) if name in words]
    matches = re.compile(pattern).fullmatch
    return [j for j, name in enumerate(names) if matches(name)]


def find_names(role: Role, header: Sequence[str]) -> list[str]:
    """Return the names of the columns that `find` does."""
    return [header[j] for j in find(role, header)]


def has_role(role: Role, name: str) -> bool:
    return bool(find(role, [name]))


def names_both_ends(header: Sequence[str]) -> bool:
    return bool(find(SOURCE, header) and find(TARGET, header))


def _any_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


# The lists below are of the words within a name, which say what kind of thing a column holds.
# How much two nodes have to do with each other, so that 0 is no edge.
_AMOUNTS = _any_of(
    "w wt weight n num count total amount strength capacity freq frequency volume flow duration "
    "quantity qty"
)
# Numbers that do not grow with that.
_CODES = _any_of(
    "id eid idx index key code type etype kind class category cat label layer group relation rel "
    "relationship mode status channel color colour community cluster flag rank order no nr row edge"
)
_TIMES = _any_of(
    "t ts time timestamp timestep datetime date year month week day hour step period wave round "
    "season episode snapshot unix epoch created when"
)
_DISTANCES = _any_of(
    "distance dist length len cost km mile meter metre hop delay latency dissimilarity "
    "p pval pvalue padj q qval qvalue fdr evalue error"
)
# The part that a node plays in an edge. Both ends are then the same kind of node.
_ENDS = _any_of(
    "source src from target dst dest destination to start end origin head tail sink node vertex "
    "sender recipient receiver parent child caller callee follower followee followed following "
    "friend neighbor neighbour ego alter citing cited citer reference ref manager mgr boss "
    "supervisor mentor mentee advisor advisee lender borrower payer payee counterparty importer "
    "exporter reporter partner predator prey winner loser opponent husband wife spouse pre post "
    "regulator bait referrer referee truster trustee rater ratee coauthor contact peer other "
    "subject object upstream downstream predecessor successor depends dependency prerequisite"
)
# Kinds of node. The words on a line may mean the same nodes.
_KINDS = [
    _any_of(line)
    for line in (
        "user uid customer client person member student employee author actor patient player "
        "account reviewer director teacher voter driver visitor character people buyer seller "
        "doctor",
        "product item movie film book song track paper article document doc post tweet video "
        "page app game iid",
        "company firm organization organisation store shop merchant vendor supplier business",
        "group club team project event course committee board meeting",
        "city country place location venue station airport",
        "gene protein",
        "drug compound",
        "disease",
        "tag topic keyword word term skill genre",
    )
]
_FILLERS = _any_of("id ids name names no nr key idx index code a b x y")


def words(name: str) -> list[str]:
    """Return the words of a name, in lower case and without their digits.

    >>> words("customerID"), words("p_value"), words("Distance (km)"), words("userid1")
    (['customer', 'id'], ['p', 'value'], ['distance', 'km'], ['user', 'id'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name).casefold()
    return re.findall(
        r"[^\W\d_]+", re.sub(r"(?<=[a-z]{4})(?<!pa|al|qu|br)id(?![a-z])", " id", spaced)
    )


def _has(kind: frozenset[str], name: str) -> bool:
    return any(word in kind or word.removesuffix("s") in kind for word in words(name))


def is_amount(name: str) -> bool:
    """Say whether a column is named for a count or an amount, as calls and num_days are."""
    found = words(name)
    plurals = [x[:-1] for x in found[:1] + found[-1:] if re.fullmatch(r"\w{3,}[^sui]s", x)]
    counts_things = any(x not in _CODES for x in plurals) and not _has(_DISTANCES, name)
    return counts_things or not _AMOUNTS.isdisjoint(found)


def is_time(name: str) -> bool:
    return not is_amount(name) and _has(_TIMES, name)


def why_no_weight(name: str) -> str:
    """Say what a column holds, if its name shows that it is no strength of an edge.

    >>> [why_no_weight(x) for x in ("edge_type", "P-value", "calls", "num_days", "edge_score")]
    ['codes', 'numbers in which smaller is stronger', '', '', '']
    """
    if is_amount(name):
        return ""
    if _has(_DISTANCES, name):
        return "numbers in which smaller is stronger"
    if is_time(name):
        return "times"
    return "codes" if _has(_CODES, "".join(words(name)[-1:])) else ""


def _stem(name: str) -> list[str]:
    return [word for word in words(name) if word not in _FILLERS]


def is_for_an_end(name: str) -> bool:
    """Say whether a name is made only of the words that head an edge's ends."""
    known = _ENDS.union(_FILLERS, *_KINDS)
    found = words(name)
    return any(len(word) > 1 for word in found) and all(word in known for word in found)


def are_two_kinds(source: str, target: str) -> bool | None:
    """Say whether two columns are named for different kinds of node. None means that they may be.

    >>> pairs = "userId movieId", "user_id friend_id", "hive_id bee_id", "gene1 gene2", "u v"
    >>> [are_two_kinds(*pair.split()) for pair in pairs]
    [True, False, None, False, False]
    """
    first, second = _stem(source), _stem(target)
    kinds = [
        [k for k, kind in enumerate(_KINDS) if _has(kind, " ".join(x))] for x in (first, second)
    ]
    if all(kinds) and set(kinds[0]).isdisjoint(kinds[1]):
        return True
    has_role = _has(_ENDS, source) or _has(_ENDS, target)
    if has_role or not (first and second) or first[-1][:4] == second[-1][:4]:
        return False
    return None if all(kinds) or all(words(x)[-1] == "id" for x in (source, target)) else False


def kind_prefix(name: str) -> str:
    """Return what sets one column's ids apart in a two-mode graph: customer_ for customerId."""
    return "".join(f"{word}_" for word in words(name) if word != "id")
