"""What an edge list's columns are taken for, and when the reader asks instead."""

import pytest
from helpers import edges_of

import gcntrace

PAIRS = ["ab", "bc", "cd", "de", "ef", "fg"]
UNWEIGHTED = {"-".join(pair): 1 for pair in PAIRS}
TIMES = [1_500_000_000 + 60 * k for k in range(6)]


def with_third(header, values):
    return header + "".join(f"{s},{t},{x}\n" for (s, t), x in zip(PAIRS, values, strict=True))


@pytest.mark.parametrize(
    ("header", "values"),
    [
        ("", range(6)),
        ("", range(1, 7)),
        ("", TIMES),
        ("", [1000 * time for time in TIMES]),
        ("from,to,when\n", [*TIMES[:5], ""]),
        ("from,to,time\n", [time + 0.5 for time in TIMES]),
        ("from,to,Timestamp\n", [3, 1, 4, 1, 5, 9]),
        ("u,v,edge_id\n", [3, 1, 4, 7, 5, 9]),
        ("u,v,graph_id\n", [2] * 6),
    ],
)
def test_a_counter_or_a_time_is_no_weight(write, header, values):
    graph = gcntrace.load(write("g.csv", with_third(header, values)))
    assert edges_of(graph) == UNWEIGHTED
    assert "not used" in graph.notes[-1]


@pytest.mark.parametrize(
    ("header", "values", "columns"),
    [
        ("u,v,weight\n", TIMES, None),
        ("u,v,count\n", range(1, 7), None),
        ("u,v,time\n", [3, 1, 4, 1, 5, 9], "u,v,time"),
        ("", [*TIMES[:5], 7], None),
        ("", TIMES, "1,2,3"),
    ],
)
def test_other_numbers_are_weights(write, header, values, columns):
    graph = gcntrace.load(write("g.csv", with_third(header, values)), columns=columns)
    assert list(edges_of(graph).values()) == list(values)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("1,a,b\n2,b,c\n", [1, 1]),
        ("Edge,Node1,Node2\n1,a,b\n2,b,c\n", [1, 1]),
        ("No.,u,v,calls\n1,a,b,7\n2,b,c,4\n", [7, 4]),
    ],
)
def test_a_first_column_that_counts_the_rows_is_no_end(write, text, weights):
    edges = edges_of(gcntrace.load(write("g.csv", text)))
    assert (list(edges), list(edges.values())) == (["a-b", "b-c"], weights)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("5.1,3.5,1.4\n4.9,3.0,1.3\n6.2,2.9,4.3\n5.5,2.4,3.8\n", "holds measurements"),
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\nTotal,1,2,1\n", "as in a matrix"),
        ("2024-01-01,a,b\n2024-01-02,b,c\n", "holds dates"),
        ("a knows b\nb likes c\n", "column 1 shares its ids with column 3"),
        ("e 1 2\ne 1 3\ne 2 3\ne 3 4\n", "column 2 shares its ids with column 3"),
        ("".join(f"p{k},{20 + k},Oslo,x\n" for k in range(9)), "table of nodes"),
        ("".join(f"{k},{k % 3},{k % 5 + 3}\n" for k in range(9)), "may only count the rows"),
        ("5 10\n" + "".join(f"{i} {j}\n" for i in range(5) for j in range(i)), "seems to count"),
    ],
)
def test_implausible_ends_are_asked_for(cli, write, text, doubt):
    message = cli.error("forward", write("g.txt", text))
    assert doubt in message
    assert "--columns" in message
    assert gcntrace.load("g.txt", columns="1,2").edges > 0


@pytest.mark.parametrize(
    "text",
    [
        "ann,tea,1\nbo,tea,2\nbo,jam,1\ncy,jam,5\n",
        "1,tea,2\n2,tea,1\n2,jam,1\n3,jam,5\n",
        "hub,1,2\nhub,2,1\nhub,3,1\nhub,4,3\n",
        "1.1,1.2\n1.2,2.1\n2.1,2.2\n2.2,1.1\n",
    ],
)
def test_two_sides_stars_and_dotted_ids_are_plausible(write, text):
    assert gcntrace.load(write("g.csv", text)).edges == 4


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ("1,2.0\n2,1e+01\n10,1.000e+00\n", ("1", "2", "10")),
        ("1.0 2.0 {}\n2 3 {}\n", ("1", "2", "3")),
        ("source,target\n1.0,2.5\n", ("1.0", "2.5")),
        ("1.0,x\n", ("1.0", "x")),
    ],
)
def test_floats_are_integers_if_every_id_is_whole(write, text, nodes):
    assert gcntrace.load(write("g.txt", text)).nodes == nodes


def test_explain_takes_an_ids_old_spelling(cli, write):
    write("g.csv", "1.0,2.0,7\n2.0,3.0,4\n")
    assert cli.json("forward g.csv --explain A:2.0,3.0") == cli.json(
        "forward g.csv --explain A:2,3"
    )


def test_gephis_type_gives_each_edge_its_direction(write):
    write(
        "g.csv", "Source,Target,Type,Weight\na,b,Undirected,2\nb,c,Directed,3\nc,c,Undirected,4\n"
    )
    graph = gcntrace.load("g.csv", directed=True, duplicates="sum")
    assert edges_of(graph) == {"a-b": 2, "b-a": 2, "b-c": 3, "c-c": 4}


def test_a_quoted_name_may_start_like_a_comment(write):
    write("g.csv", 'source,target\n"# 1 fan",b\n"# a comment, quoted",\n# b,x\nb,c\n')
    assert edges_of(gcntrace.load("g.csv")) == {"# 1 fan-b": 1, "b-c": 1}


def test_node_takes_an_ids_old_spelling(cli, write):
    write("g.csv", "1.0,2.0,7\n2.0,3.0,4\n")
    assert cli("forward g.csv --node 2.0") == cli("forward g.csv --node 2")


def test_json_says_once_how_the_file_was_read(cli, write):
    notes = cli.json("forward", write("g.csv", "u;v;w\na;b;2\n"))["notes"]
    assert notes.count("Read g.csv: edges between u and v, weighted by w, semicolons.") == 1
