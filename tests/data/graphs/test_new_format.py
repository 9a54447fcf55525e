"""A format is one reader and one row of FORMATS, as the manual says."""

import sys

import pytest
from helpers import edges_of

import gcntrace
from gcntrace.data import graphs
from gcntrace.data.graphs import FORMATS, Format, detection
from gcntrace.data.graphs.line_formats import EdgeLines
from gcntrace.system import imported


def read_arrows(file):
    found = EdgeLines(file.source)
    for number, line in file.source.filled_lines():
        ends = line.split("=>")
        if len(ends) != 2:
            raise file.source.error("write an edge as a=>b.", number)
        found.add_edge(number, *ends)
    return found.finish("arrows")


def is_arrows(file):
    return not file.has_layout_option and any("=>" in row for row in file.rows)


@pytest.mark.parametrize("name", ["g.arrows", "g.txt"])
def test_a_new_format_is_known_by_its_ending_or_its_text(cli, write, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "gcntrace.data.graphs.arrows", sys.modules[__name__])
    monkeypatch.setattr(detection, "is_arrows", is_arrows, raising=False)
    arrows = Format("graphs.arrows.read_arrows", (".arrows",), test="is_arrows")
    monkeypatch.setattr(graphs, "FORMATS", (arrows, *FORMATS))
    write("g.features.csv", "node,x\nc,3\nb,2\na,1\n")
    graph = gcntrace.load(write(name, "a=>b\nb=>c\n"))
    assert (edges_of(graph), graph.nodes) == ({"a-b": 1, "b-c": 1}, ("c", "b", "a"))
    assert f"{name}, line 2: write an edge" in cli.error("forward", write(name, "a=>b\nc\n"))


def test_every_format_names_functions_that_exist():
    for row in FORMATS:
        assert callable(imported(f"data.{row.reader}"))
        assert callable(getattr(detection, row.test)) if row.test else row.endings
