"""A small file takes little memory, however far it reaches or however much of it is empty."""

import gzip
import io
import os
import subprocess
import sys
import tracemalloc

import pytest
from helpers import ROOT, edges_of

import gcntrace
from gcntrace.data import arrays, source
from gcntrace.data.source import Source
from gcntrace.data.tables.dialect import numbered_head
from gcntrace.system import limits

FILLERS = ["\n", "  \n", "# a comment\n", "% a comment\n", "#\n"]


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def workbook(rows):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize("place", ["XFD1048576", "XFD2"])
def test_cells_that_are_only_formatted_are_no_part_of_the_table(place):
    book = workbook([["from", "to"], ["a", "b"], ["b", "c"]])
    book.active[place].number_format = "0.00"
    book.save("g.xlsx")
    assert edges_of(gcntrace.load("g.xlsx")) == {"a-b": 1, "b-c": 1}


def test_a_table_far_down_a_sheet_keeps_its_row_numbers(cli):
    book = workbook([*[[]] * 5000, ["from", "to", "weight"], ["a", "b", 1], ["b", "c", "x"]])
    book.save("g.xlsx")
    assert "g.xlsx, line 5003, column 3" in cli.error("forward g.xlsx")


def test_a_stray_value_that_makes_a_sheet_huge_is_refused(cli):
    book = workbook([k, k + 1] for k in range(4000))
    book.active["XFD1"] = "x"
    book.save("g.xlsx")
    assert "stray value" in cli.error("forward g.xlsx")


@pytest.mark.parametrize("filler", ["\n", "# a\n"])
def test_lines_without_data_are_not_held(write, monkeypatch, filler):
    monkeypatch.setattr(source, "CHUNK", 2**11)
    write("g.csv.gz", gzip.compress(f"{filler * 50_000}a,b\nb,c\n".encode()))
    assert peak_bytes(lambda: numbered_head(Source("g.csv.gz"))) < 500_000
    assert edges_of(gcntrace.load("g.csv.gz")) == {"a-b": 1, "b-c": 1}


@pytest.mark.parametrize("filler", FILLERS)
def test_lines_keep_their_numbers_past_many_without_data(cli, write, filler):
    gap = filler * 3000
    write("g.csv", f"{gap}from,to,weight\na,b,1\n{gap}b,c,x\n")
    assert "g.csv, line 6003, column 3 (weight)" in cli.error("forward g.csv")
    assert "no rows of data" in cli.error("forward", write("g.csv", gap))
    write("out.csv", f"{gap}1,2\n{gap}3,4\n{gap}")
    assert arrays.read(Source("out.csv")).values.tolist() == [[1, 2], [3, 4]]


def test_the_last_of_many_comments_can_be_the_header(write):
    write("g.csv", "# a comment\n" * 3000 + "# weight,source,target\n5,a,b\n7,b,c\n")
    assert edges_of(gcntrace.load("g.csv")) == {"a-b": 5, "b-c": 7}


@pytest.mark.skipif(sys.platform != "linux", reason="needs ulimit -v")
def test_standard_input_reserves_no_more_than_it_holds():
    done = subprocess.run(
        ["sh", "-c", 'ulimit -v 4000000; exec "$0" -m gcntrace forward -', sys.executable],
        env=os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"},
        input=b"a,b\n",
        capture_output=True,
        check=False,
    )
    assert b"2 nodes" in done.stdout, done.stderr


def test_standard_input_is_read_no_further_than_the_limit(monkeypatch):
    stream = io.BytesIO(b"a,b\n" * 2**20)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stream))
    monkeypatch.setattr(limits, "UNPACKED", 1000)
    with pytest.raises(gcntrace.GcntraceError, match="past the limit"):
        Source("-").text()
    assert stream.read()


@pytest.mark.parametrize("bad", [b"\0", b"\xff", b"\0\n\xff", b"\xff\n\0"])
def test_the_line_of_what_is_not_text(cli, write, bad):
    write("g.csv", "北京市海淀区,上海市浦东新区\na,".encode() + bad + b"\n" + b"b,c\n" * 9)
    assert "g.csv, line 2: this is not utf-8" in cli.error("forward g.csv")
