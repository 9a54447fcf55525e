"""The forms of a table of nodes. The first that recognises a file reads it."""

from __future__ import annotations

from typing import Protocol

from gcntrace.readers.nodes import (
    array_file,
    bracketed,
    collection,
    columns,
    json_lists,
    long_table,
)
from gcntrace.readers.nodes.node_file import NodeFile, NodeRows


class Form(Protocol):
    def recognises(self, file: NodeFile) -> bool: ...

    def read(self, file: NodeFile) -> NodeRows: ...


FORMS: tuple[Form, ...] = (array_file, json_lists, bracketed, collection, long_table, columns)


def read(file: NodeFile) -> NodeRows:
    form = next(form for form in FORMS if form.recognises(file))
    return form.read(file)
