"""A matrix in brackets, typed or printed."""

from __future__ import annotations

from gcntrace.readers import brackets
from gcntrace.readers.nodes import matrix
from gcntrace.readers.nodes.node_file import NodeFile, NodeRows


def recognises(file: NodeFile) -> bool:
    return brackets.holds_matrix(file.text)


def read(file: NodeFile) -> NodeRows:
    return matrix.as_table(file, brackets.numbers(file.text))
