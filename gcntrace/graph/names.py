"""Node ids and labels are text. How they are cleaned, ordered, shown and read back."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from decimal import Decimal

from gcntrace.errors import GcntraceError, listed, quoted

# What people and programs write for "no value", in lower case. It is one list for every column.
BLANKS = frozenset(
    {"", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "none", "missing"}
    | {"unknown", "unknow", "unlabeled", "unlabelled"}
)
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_CODE = re.compile(r"0[0-9]{2,}|[0-9]{16,}")
_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_DIGITS = re.compile(r"([0-9]+)")
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
INTEGER = re.compile(r"0|-?[1-9][0-9]*")  # as Python would write it
_FLOAT = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+]?[0-9]{1,2})?|[eE]\+[0-9]{2})")
_CONTROL = "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_GUARDED = ("'=", "'+", "'-", "'@")


def clean(name: object) -> str:
    return unicodedata.normalize("NFC", str(name).strip())


def clean_all(names: list[str]) -> list[str]:
    """Return the names cleaned, without a call for each where they are plain already."""
    joined = "".join(names)
    if joined.isascii() and joined.isprintable() and " " not in joined:
        return names
    return list(map(clean, names))


def whole_id(name: str) -> str | None:
    """Return the integer that an id spells, plainly or as a float, or else None.

    >>> [whole_id(name) for name in ("7", "7.0", "7.000e+00", "1e+05", "7.5", "007", "7e1")]
    ['7', '7', '7', '100000', None, None, None]
    """
    if INTEGER.fullmatch(name):
        return name
    if _FLOAT.fullmatch(name) and (number := Decimal(name)) == int(number):
        return str(int(number))
    return None


def whole_ids(names: list[str]) -> list[str]:
    """Return the ids as integers if every one is whole, else as they are. Two may then be one.

    >>> whole_ids(["1.0", "2", "1"]), whole_ids(["1.0", "1.5"])
    (['1', '2', '1'], ['1.0', '1.5'])
    """
    joined = "".join(names)
    if "." not in joined and "+" not in joined:
        return names
    wholes = []
    for name in names:
        if (whole := whole_id(name)) is None:
            return names
        wholes.append(whole)
    return wholes


def as_known(name: str, nodes: Container[str]) -> str:
    """Return the node that an id means: itself, or else the integer that it spells as a float.

    >>> as_known("1.0", {"1"}), as_known("1.0", {"1", "1.0"}), as_known("2.0", {"1"})
    ('1', '1.0', '2.0')
    """
    if name in nodes:
        return name
    whole = whole_id(name)
    return whole if whole is not None and whole in nodes else name


def require_ids(cells: Iterable[str], column: str) -> list[str]:
    """Return the cells of the column that --id names, raising unless they are distinct."""
    names = list(map(clean, cells))
    for name, count in Counter(names).items():
        if not name or count > 1:
            fault = f"holds {quoted(name)} {count} times" if name else "is blank for some node"
            raise GcntraceError(f"--id: {quoted(column)} {fault}. Choose a column of distinct ids.")
    return names


def visible(text: str) -> str:
    """Return text with anything that could steer a terminal or reorder a line spelled out."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL, lambda found: found[0].encode("unicode_escape").decode(), text)


def unguarded(cell: str) -> str:
    """Return a cell without the apostrophe that our CSV puts before what Excel would run.

    >>> unguarded("'@ann"), unguarded("'tis")
    ('@ann', "'tis")
    """
    return cell[1:] if cell.startswith(_GUARDED) else cell


def read_back(cells: list[str], nodes: Iterable[str]) -> list[str]:
    """Return ids as they were before our CSV wrote them, but any that names a node as it is.

    >>> read_back(["'@ann", "'@bob"], ["@ann", "'@bob"])
    ['@ann', "'@bob"]
    """
    joined = "".join(cells)
    if "'" not in joined and "\\" not in joined:
        return cells
    known = set(nodes)
    spelled_out = {visible(node): node for node in known if not node.isprintable()}

    def original(name: str) -> str:
        if name in known:
            return name
        bare = unguarded(name)
        return bare if bare in known else spelled_out.get(name) or spelled_out.get(bare, bare)

    return [original(clean(cell)) for cell in cells]


def is_blank(cell: str) -> bool:
    return cell.casefold() in BLANKS


def is_code(cell: str) -> bool:
    """Say whether these are digits that a number would not keep.

    >>> [is_code(cell) for cell in ("02134", "4000123412341234", "0", "0.5", "2134")]
    [True, True, False, False, False]
    """
    return bool(_CODE.fullmatch(cell))


def clean_label(label: object) -> str:
    """Return the class that a cell names.

    >>> [clean_label(cell) for cell in ("1.0", " spam ", None, float("nan"))]
    ['1', 'spam', '', '']
    """
    text = "" if label is None or label != label else clean(label)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def match_spellings(values: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Map each value to the known one that it is another spelling of, or else to itself.

    >>> match_spellings(["TRUE", "0", "NA", "Rome"], ["True", "False", ""])
    {'TRUE': 'True', '0': 'False', 'NA': '', 'Rome': 'Rome'}
    """

    def meaning(value: str) -> str:
        text = "" if is_blank(value) else _fold(value)
        return number_text(float(text)) if _FLOAT.fullmatch(text) else _TRUTH.get(text, text)

    spellings = defaultdict(list)
    for value in known:
        spellings[meaning(value)].append(value)
    only = {key: found[0] for key, found in spellings.items() if len(found) == 1}
    return {x: x if x in known else only.get(meaning(x), x) for x in values}


def clean_category(cell: str) -> str:
    """Return the value that a cell names, however a spreadsheet or pandas respelled it.

    >>> [clean_category(cell) for cell in ("2.0", "TRUE", " Oslo", "007")]
    ['2', 'True', 'Oslo', '007']
    """
    text = clean_label(unguarded(clean(cell)))
    return text.capitalize() if text.casefold() in ("true", "false") else text


def number_text(number: float) -> str:
    """Return a number as a cell would hold it.

    >>> [number_text(x) for x in (3.0, 0.5, float("nan"))]
    ['3', '0.5', '']
    """
    return "" if math.isnan(number) else str(number + 0.0).removesuffix(".0")


def _fold(name: str) -> str:
    """Return a name without case, full-width forms, a full stop or a final .0."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return text.removesuffix(".0").rstrip(".") or text


def find_lookalikes(names: Iterable[str]) -> list[str]:
    """Return groups of names that may be spellings of one.

    >>> find_lookalikes(["Spam", "ham", "spam", "7", "7.0"])
    ['7 and 7.0', 'Spam and spam']
    """
    groups = defaultdict(list)
    for name in sorted(names):
        groups[_fold(name)].append(name)
    return [" and ".join(group[:3]) for group in groups.values() if len(group) > 1]


def natural(name: str) -> tuple[bool, float, str, str]:
    """Return a sort key: numbers by value, then text with its runs of digits by value.

    >>> sorted(["x10", "x2", "10", "9", "-1"], key=natural)
    ['-1', '9', '10', 'x2', 'x10']
    """
    if _DECIMAL.fullmatch(name):
        return False, float(name), name.zfill(40), name
    return True, 0, _DIGITS.sub(lambda run: run[0].zfill(24), name.casefold()), name


def match_nodes(names: Sequence[str], nodes: Sequence[str], name: str) -> list[int]:
    """Return where each of the graph's nodes stands among their names, which must all match."""
    names = read_back(clean_all(list(names)), nodes)
    position = {node: k for k, node in enumerate(names)}
    known = set(nodes)
    faults = {
        "not in the graph": [node for node in position if node not in known],
        "missing": [node for node in nodes if node not in position],
        "listed twice": [node for node, count in Counter(names).items() if count > 1],
    }
    if found := [f"{fault}: {listed(some)}" for fault, some in faults.items() if some]:
        raise GcntraceError(
            f"{name} names other nodes than the graph's ({'; '.join(found)}). Name each node "
            "once, or leave the names out and keep the graph's order."
        )
    return [position[node] for node in nodes]
