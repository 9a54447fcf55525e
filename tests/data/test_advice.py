"""Advice works: each flag is taken from the message that prints it, and the command runs again."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

PATH = "source,target\na,b\nb,c\nc,d\n"
PATH_OF_NUMBERS = "source,target\n0,1\n1,2\n"
TWO_KINDS = "customer_id,product_id\n1,3\n2,3\n3,1\n"
COLUMNS = r"--columns \S*\w"
LAPLACIAN = "laplacian g.csv -k 0"
WITH_TABLE = f"{LAPLACIAN} --features t.csv"
FIT = "fit g.csv --model laplacian -k 1 --epochs 1"
LABELS = "node,label\na,x\nb,y\nc,z\nd,\n"


def said(cli, line):
    result = cli.run(line, code=None)
    return " ".join((result.stdout + result.stderr).split())


def flags_in(message, pattern):
    found = re.findall(pattern, message)
    assert found, message
    return [shlex.split(flag) for flag in found]


@pytest.mark.parametrize(
    ("text", "pattern", "results"),
    [
        # Each result is the sum of A, after one of the message's flags.
        ("0,1,1\n1,0,1\n1,1,0\n", f"--matrix|{COLUMNS}", [6, 2]),
        (",0,1,2\n0,0,1,1\n1,1,2,1\n2,2,0,1\n", f"--matrix|{COLUMNS}", [9, 6]),
        ("0,1,2\na,b,0\nb,c,2\nc,d,5\n", COLUMNS, [14, 6]),
        ("dee,eli,4\nann,bo,2\nbo,cy,7\ncy,ann,3\n", COLUMNS, [24, 32]),
        ("dee,eli,2020\nann,bo,2021\nbo,cy,2020\ncy,ann,2023\n", COLUMNS, [6, 8]),
        ("from,to,cost\na,b,3\nb,c,4\n", COLUMNS, [14]),
        ("to,from,x\na,b,1\nb,c,2\nc,d,3\nd,e,4\n", COLUMNS, [8]),
        ("from,to,weight\na,b,3\nb,c,\n", COLUMNS, [4]),
        ("0,1,2,3,4\n1,2,3,4,0\n", COLUMNS, [4]),
        ("from,to\na,b\ny,-\nz,-\n", r"--blank \S+", [6, 2]),
        ("a,b\na,b\n", "--duplicates sum", [4]),
        ("a,b\nb,a\nb,c\n", "--directed", [3]),
        ("Source,Target,Type\nb,a,Directed\n", "--undirected", [2]),
        ("customer_id,product_id\n1,2\n2,1\n", "--one-mode", [2]),
    ],
)
def test_a_flag_gives_the_graph_that_it_promises(cli, write, text, pattern, results):
    write("g.csv", text)
    flags = flags_in(said(cli, LAPLACIAN), pattern)
    steps = [cli.json(f"{LAPLACIAN} --show A", *flag)["steps"][0] for flag in flags]
    assert [np.sum(step["values"]) for step in steps] == results


@pytest.mark.parametrize(
    ("line", "edges", "table", "pattern"),
    [
        (WITH_TABLE, PATH, "node,x\na,1\nb,2\nc,3\n", r"--missing \w+"),
        (WITH_TABLE, PATH, "node,x\na,1\nb,2\nc,3\nd,\n", r"--missing \w+"),
        (f"{WITH_TABLE} --ignore y", PATH, "node,x,y\na,1,1\nb,2,1\n", r"--missing \w+"),
        (WITH_TABLE, PATH_OF_NUMBERS, "f0,f1\n0,5\n1,6\n2,7\n", "--id 1"),
        (WITH_TABLE, PATH_OF_NUMBERS, "rank,age\n0,5\n1,6\n2,7\n", "--id none"),
        (f"{WITH_TABLE} --missing zero", TWO_KINDS, "node,x\n1,5\n2,6\n3,7\n", "--one-mode"),
        (WITH_TABLE, TWO_KINDS, "customer_id\n1\n2\n3\n", "--two-mode"),
    ],
)
def test_a_flag_settles_the_table(cli, write, line, edges, table, pattern):
    write("g.csv", edges)
    write("t.csv", table)
    for flag in flags_in(said(cli, line), pattern):
        assert " ".join(flag) not in cli.prose(line, *flag)


@pytest.mark.parametrize(
    ("line", "edges", "table", "pattern", "value"),
    [
        # The message names the flag, and the user supplies its value.
        (LAPLACIAN, "0.5,1.5,a,b\n2.5,3.5,b,c\n", "", "--columns", "3,4"),
        (LAPLACIAN, "p,q,source,r\n1,2,a,b\n2,3,b,c\n", "", "--columns", "source,r"),
        (LAPLACIAN, "1,2,0,0,0\n2,3,0,0,0\n3,1,0,0,0\n", "", "--columns", "1,2"),
        (LAPLACIAN, "graph_id,src,dst\n0,0,1\n1,0,1\n", "", "--columns", "src,dst"),
        (LAPLACIAN, "源,目标\n甲,乙\n".encode("gbk"), "", "--encoding", "gbk"),
        (f"{LAPLACIAN} --ignore y", PATH, "x,y\n1,1\n2,1\n3,1\n4,1\n", "--features", "t.csv"),
        (f"{FIT} --labels label", PATH, LABELS, "--features", "t.csv"),
        (WITH_TABLE, PATH, "node,x\na,1\nb,2\nc,3\nd,big\n", "--categorical|--ignore", "x"),
        (WITH_TABLE, PATH, "a,1,5\nb,2,6\nc,3,7\nd,big,8\n", "--categorical|--ignore", "2"),
        (WITH_TABLE, PATH, "node,x,p,q\nn1,1,a,d\nn2,2,b,c\nn3,3,c,b\nn4,4,d,a\n", "--id", "p"),
        (WITH_TABLE, PATH, "x,p,q\n1,a,e\n2,b,d\n3,c,c\n4,d,b\n5,e,a\n", "--id", "p"),
        (f"{WITH_TABLE} --categorical p", PATH, "p,q\na,d\nb,c\nc,b\nd,a\n", "--id", "q"),
        (f"{WITH_TABLE} --categorical x", PATH, "x,x=1\n1,0\n1,0\n2,1\n2,1\n", "--ignore", "x=1"),
        (WITH_TABLE, PATH, "node,x,f(feature_amount:3)\na,1,\nb,2,\nc,3,\nd,4,\n", "--ignore", "3"),
        (f"{FIT} --labels t.csv", PATH, "node,label\na,x\nb,y\nc,z\nd,z\n", "--unlabelled", "z"),
    ],
)
def test_a_flag_takes_the_users_value(cli, write, line, edges, table, pattern, value):
    write("g.csv", edges)
    write("t.csv", table)
    for flag in flags_in(said(cli, line), pattern):
        assert flag[0] not in cli.prose(line, *flag, value)


def test_numbers_become_classes_and_no_features(cli, write):
    write("g.csv", PATH)
    write("t.csv", "node,age,label\na,1,0.5\nb,2,1.5\nc,3,2.5\nd,4,\n")
    line = f"{FIT} --features t.csv"
    words = [word for (flag,) in flags_in(cli.error(line), r"--\w+") for word in (flag, "label")]
    assert cli.json(line, *words)["graph"]["features"] == ["age"]


def test_a_missing_sample_is_written(cli):
    file, command = re.search(
        r"(\S+) here, run: gcntrace (.*)", cli.error("forward karate")
    ).groups()
    cli(command)
    assert Path(file).is_file()


def test_xml_is_read_in_the_encoding_that_it_suggests(cli, write):
    pytest.importorskip("networkx")
    text = '<?xml version="1.0" encoding="gbk"?><graphml><graph><node id="甲"/></graph></graphml>'
    message = cli.error("forward", write("g.graphml", text.encode("gbk")))
    flag = re.search(r"(--encoding), such as (\w+)", message).groups()
    assert cli.json("forward g.graphml", *flag)["graph"]["nodes"] == ["甲"]


def test_a_sheets_first_column_becomes_a_feature(cli):
    book = pytest.importorskip("openpyxl").Workbook()
    for title, rows in {"edges": PATH_OF_NUMBERS, "nodes": "rank,age 0,5 1,6 2,7"}.items():
        sheet = book.create_sheet(title)
        for row in rows.split():
            sheet.append(row.split(","))
    book.save("g.xlsx")
    (flags,) = flags_in(cli.prose("forward g.xlsx"), "--features .* --id none")
    assert cli.json("forward g.xlsx", *flags)["graph"]["features"] == ["rank", "age"]


def test_no_flag_is_offered_that_would_do_nothing(cli, write):
    write("g.csv", "% sym\n1 2\n2 1\n2 3\n")
    assert "--directed" not in said(cli, LAPLACIAN)
    write("g.csv", PATH)
    write("t.csv", "node,label,train_mask\na,x,1\nb,y,2\nc,x,0\n")
    assert "--ignore" not in cli.error(f"{FIT} --labels t.csv")
