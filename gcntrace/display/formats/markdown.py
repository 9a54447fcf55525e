"""Blocks as Markdown with `$$` maths, as GitHub renders it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from gcntrace.display import notation
from gcntrace.display.document import Block, Curve, Equation, Flow, Grid, Heading, Table, Text
from gcntrace.display.formats import equations
from gcntrace.display.formats import terminal as text

WIDTH = 100
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "$": "&#36;"}
# Inside maths no escape works in Markdown, MathJax and KaTeX alike, so signs become look-alikes.
_FULL_WIDTH = {ord(sign): ord(sign) + 0xFEE0 for sign in "\\{}$%&#^_~`*<>|[]"}


def escape(words: str) -> str:
    words = re.sub(r"[\\`*_\[\]|~#!@]|:(?=/|\w+:)|(?<=www)\.", r"\\\g<0>", notation.unfenced(words))
    return re.sub("[<>&$]", lambda found: _ENTITIES[found[0]], words)


def _label(words: str) -> str:
    return words.translate(_FULL_WIDTH)


def document(title: str, blocks: Iterable[Block]) -> str:
    return "\n\n".join([f"# {title}", *(part for block in blocks for part in _parts(block))]) + "\n"


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Heading():
            yield from _heading(block)
        case Text(words, "code"):
            yield "    " + notation.unfenced(words.strip())
        case Text(words, kind) if words:
            line = re.sub(r"^(\d*)([-+=.)])(?= |$)", r"\1\\\2", escape(words.strip()))
            yield f"> {line}" if kind == "note" else line
        case Equation(items):  # a key's underscore would not survive, and the heading has the key
            bare = Equation([x._replace(key="") if isinstance(x, Grid) else x for x in items])
            yield from (f"$$\n{line}\n$$" for line in equations.equation(bare, WIDTH, _label, 100))
        case Flow():
            pieces = equations.flow(block)
            yield from (f"$$\n{' '.join(pieces[k : k + 4])}\n$$" for k in range(0, len(pieces), 4))
        case Table():
            yield _table(block)
        case Curve():
            yield f"    loss {text.sparkline(block, 60)}"


def _heading(heading: Heading) -> Iterator[str]:
    number = f"{heading.number}. " if heading.number else ""
    key = f" (`{heading.key}`)" if heading.key else ""
    yield f"## {number}{escape(heading.title)}{key}"
    if " = " in heading.formula:
        yield f"$$\n{equations.maths(heading.formula)}\n$$"


def _table(table: Table) -> str:
    rule = ["--:" if side == "r" else ":--" for side in table.align]
    lines = [map(escape, table.headers), rule, *(map(escape, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
