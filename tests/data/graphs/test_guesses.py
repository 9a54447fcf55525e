"""No guess deletes an edge, merges two nodes or invents one, and a declared direction is kept."""

import json
import re
import shlex

import numpy as np
import pytest
from helpers import edges_of, random_adjacency

import gcntrace

TRIANGLE = "ann,bo\nbo,cy\ncy,ann\n"
PEOPLE = ("ann", "bo", "cy")


@pytest.fixture
def load(write):
    return lambda text, **options: gcntrace.load(write("g.csv", text), **options)


@pytest.fixture
def answers(cli, write):
    """The graph that each flag in a question gives, when it is pasted."""

    def ask(text, *more):
        question = cli.error("forward", write("g.csv", text), *more)
        flags = re.findall(r"--(?:columns|blank) [^ ]*[^ ,.]|--(?:one|two)-mode", question)
        return [cli.json("forward g.csv", *more, *shlex.split(x))["graph"] for x in flags]

    return ask


@pytest.mark.parametrize(
    "name",
    [
        "key",
        "type",
        "edge_type",
        "relationId",
        "layer",
        "distance",
        "dist_km",
        "cost",
        "p_value",
        "FDR",
        "time",
        "hour",
    ],
)
@pytest.mark.parametrize("values", [(0, 0, 0), (0, 1, 2), (3, 1, 2), (0.5, 0.01, 0)])
def test_codes_distances_and_times_are_no_weights(load, name, values):
    graph = load("source,target,{}\na,b,{}\nb,c,{}\nd,e,{}\n".format(name, *values))
    assert edges_of(graph) == {"a-b": 1, "b-c": 1, "d-e": 1}


@pytest.mark.parametrize(
    "name",
    ["calls", "amount", "emails", "n_papers", "num_days", "rating", "similarity", "calls_per_day"],
)
def test_amounts_are_weights(load, name):
    assert edges_of(load(f"from,to,{name}\na,b,7\nb,c,2\n")) == {"a-b": 7, "b-c": 2}


def test_only_a_column_named_as_a_weight_may_delete_an_edge(load, answers):
    assert load("from,to,weight\na,b,0\nb,c,2\n").edges == 1
    for header in ("", "from,to,polarity\n"):
        assert [x["edges"] for x in answers(f"{header}a,b,0\nb,c,2\nc,d,5\n")] == [2, 3]


@pytest.mark.parametrize(
    "header",
    [
        "sender,recipient",
        "u,v",
        "i,j",
        "x,y",
        "a,b",
        "user,friend",
        "Parent,Child",
        "caller,callee",
        "gene_a,gene_b",
        "follower_id,followee_id",
        "origin,destination",
        "head,tail",
        "Person,Knows",
        "ego,alter",
    ],
)
def test_a_header_is_no_edge(load, header):
    assert load(f"{header}\n{TRIANGLE}").nodes == PEOPLE


@pytest.mark.parametrize("text", [f"dee,eli\n{TRIANGLE}", "EGFR,KRAS\nTP53,MDM2\nTP53,CDK4\n"])
def test_a_first_row_that_could_be_either_is_asked_about(answers, text):
    as_header, as_edge = answers(text)
    assert (len(as_header["nodes"]), len(as_edge["nodes"])) == (3, 5)


@pytest.mark.parametrize(("extra", "count"), [("", 3), ("dee,4\neli,5\n", 5)])
def test_the_table_of_nodes_settles_the_first_row(load, write, extra, count):
    table = write("n.csv", f"node,age\nann,1\nbo,2\ncy,3\n{extra}")
    graph = load(f"dee,eli\n{TRIANGLE}", features=table)
    assert (len(graph.nodes), graph.edges) == (count, count - 1 if extra else 3)


@pytest.mark.parametrize(
    "text",
    [
        "a,b\nc,d\nd,e\ne,c\n",
        "n1,n2\nn3,n4\nn4,n5\n",
        "JFK,LAX\nSFO,ORD\nORD,ATL\n",
        "ann,bo\ncy,dee\neli,fay\n",
        "source,a\na,b\nsource,b\nb,sink\n",
        "parent,child\n" + "".join(f"p{k},p{k + 1}\n" for k in range(150)) + "p0,child\n",
    ],
)
def test_an_edge_is_no_header(load, text):
    assert load(text).edges == text.count("\n")


@pytest.mark.slow
def test_a_leading_time_is_no_node(load, answers):
    for header in ("time node1 node2", "t i j"):
        graph = load(f"{header}\n20 1 2\n20 4 5\n40 2 3\n")
        assert edges_of(graph) == {"1-2": 1, "2-3": 1, "4-5": 1}
    contacts, _ = answers("28800 1 2\n28800 4 5\n28820 2 3\n28840 5 6\n")
    assert contacts["nodes"] == list("123456")
    random = np.random.default_rng(0)
    log = "".join(
        f"{20 * k} {i} {j} A B\n" for k, (i, j) in enumerate(random.integers(90, size=(900, 2)))
    )
    assert len(answers(log)[0]["nodes"]) == 90


def test_ratings_are_no_nodes(load):
    rows = "".join(f"{1000 + k // 3},{k % 40},{k % 5 + 1}\n" for k in range(120))
    assert len(load(rows).nodes) == 80
    assert load("0 1 1\n0 2 1\n0 3 2\n0 4 3\n").edges == 4


@pytest.mark.parametrize(
    "header",
    ["customer_id,product_id", "userId,movieId", "author,paper", "uid,iid", "buyer_id,item_id"],
)
def test_two_kinds_of_node_are_not_merged(load, header):
    text = f"{header}\n1,3\n2,3\n3,1\n4,2\n"
    assert (len(load(text).nodes), len(load(text, two_mode=False).nodes)) == (7, 4)


@pytest.mark.parametrize(
    "header",
    ["user_id,friend_id", "employee_id,manager_id", "user1,user2", "PULocationID,DOLocationID"],
)
def test_two_roles_are_one_kind_of_node(load, header):
    assert len(load(f"{header}\n1,3\n2,3\n3,1\n4,2\n").nodes) == 4


def test_kinds_that_it_does_not_know_are_asked_about(answers):
    assert [len(x["nodes"]) for x in answers("bee_id,flower_id\n1,3\n2,3\n3,1\n4,2\n")] == [4, 7]


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        ('"from","to"\n"a","b"\n"y",NA\n"z",NA\n', "abyz"),
        ('"from","to","weight"\n"a","b",1\n"y",NA,NA\n', "aby"),
        ("from,to\n1.0,2.0\n3.0,nan\n", "123"),
        ("from,to\na,b\ny,\\N\n", "aby"),
    ],
)
def test_a_blank_end_leaves_its_partner_isolated(load, text, nodes):
    graph = load(text)
    assert (graph.nodes, graph.edges) == (tuple(nodes), 1)


def test_an_end_that_may_be_a_blank_is_asked_about(load, answers):
    assert [x["edges"] for x in answers("from,to\na,b\ny,NA\nz,NA\n")] == [3, 1]
    assert load('"from","to"\n"a","b"\n"y","NA"\n').edges == 2


@pytest.mark.parametrize(
    ("rows", "weight", "largest"),
    [("a,b,10 a,b,30 b,a,5", 45, 30), ("a,b,10 a,b,30 b,a,40", 40, 40), ("a,b,3 b,a,3", 3, 3)],
)
def test_repeated_weights_add_up(load, rows, weight, largest):
    text = "from,to,amount\n" + rows.replace(" ", "\n")
    assert edges_of(load(text)) == {"a-b": weight}
    assert edges_of(load(text, duplicates="max")) == {"a-b": largest}
    triples = [(s, t, float(x)) for s, t, x in (row.split(",") for row in rows.split())]
    assert edges_of(gcntrace.Graph(edges=triples)) == {"a-b": weight}


@pytest.mark.parametrize("directed", [False, True])
def test_merging_agrees_with_a_count_by_hand(directed):
    random = np.random.default_rng(1)
    rows = np.c_[random.integers(210, size=(30_000, 2)), random.integers(1, 3, 30_000)].tolist()
    A = np.zeros((210, 210))
    for s, t, weight in rows:
        A[s, t] += weight
    expected = A if directed else np.where(A == A.T, A, A + A.T)
    graph = gcntrace.Graph(edges=list(map(tuple, rows)), directed=directed)
    assert np.array_equal(graph.adjacency.toarray(), expected)


@pytest.mark.parametrize("text", ["a,b\na,b\nb,a\n", "a b {}\na b {}\nb a {}\n"])
def test_an_unweighted_list_stays_0s_and_1s(load, text):
    assert edges_of(load(text)) == {"a-b": 1}


@pytest.mark.parametrize("size", [4, 210])
def test_a_matrix_is_the_one_that_was_given(cli, size):
    A = random_adjacency(np.random.default_rng(0), size, directed=True)
    np.save("A.npy", A)
    np.savetxt("A.csv", A, delimiter=",")
    for given in (json.dumps(A.tolist()), "A.npy", "A.csv", A):
        assert np.array_equal(gcntrace.laplacian(given, k=0)["A"], A)
    (step,) = cli.json("forward A.npy --undirected --show A")["steps"]
    assert np.array_equal(step["values"], np.maximum(A, A.T))
    assert not gcntrace.Graph(A + A.T).directed


@pytest.mark.parametrize("form", ["graphml", "gexf", "gml", "pajek", "json", "object"])
@pytest.mark.parametrize("kind", ["Graph", "DiGraph"])
def test_a_declared_direction_is_kept(write, form, kind):
    nx = pytest.importorskip("networkx")
    given = graph = getattr(nx, kind)([("a", "b"), ("b", "c")])
    if form == "json":
        given = write("g.json", json.dumps(nx.node_link_data(graph, edges="links")))
    elif form != "object":
        getattr(nx, f"write_{form}")(graph, given := f"g.{form}")
    assert np.array_equal(gcntrace.forward(given)["A"], nx.to_numpy_array(graph))
    assert not gcntrace.forward(given, directed=False).graph.directed


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("% sym positive\n1 2 5 1200000000\n", {"1-2": 5}),
        ("% asym positive\n2 1 5 1200000000\n2 1 1 1200000009\n", {"2-1": 6}),
        ("% sym unweighted\n1 2 1 1200000000\n1 2 1 1200000009\n", {"1-2": 1}),
        ("Source,Target,Type\nb,a,Directed\n", {"b-a": 1}),
    ],
)
def test_what_a_table_declares(load, text, edges):
    assert edges_of(load(text)) == edges


def test_gephis_json(write):
    nodes = [{"key": x, "attributes": {"age": k + 5}} for k, x in enumerate("abc")]
    edges = [
        {"source": "b", "target": "a", "attributes": {"weight": 2}},
        {"source": "b", "target": "c", "undirected": True, "attributes": {"weight": 3}},
    ]
    document = {"options": {"type": "mixed"}, "nodes": nodes, "edges": edges}
    graph = gcntrace.load(write("g.json", json.dumps(document)))
    assert edges_of(graph) == {"b-a": 2, "b-c": 3, "c-b": 3}
    assert graph.features.tolist() == [[5], [6], [7]]


@pytest.mark.parametrize("form", ["gexf", "graphml"])
def test_null_in_xml_is_a_blank(write, tmp_path, form):
    nx = pytest.importorskip("networkx")
    graph = nx.path_graph("abc")
    nx.set_node_attributes(graph, {"a": 1.5, "b": 77.5, "c": 2.5}, "age")
    getattr(nx, f"write_{form}")(graph, name := f"g.{form}")
    write(name, (tmp_path / name).read_text().replace("77.5", "null"))
    assert gcntrace.load(name, missing="mean").features.tolist() == [[1.5], [2], [2.5]]


def test_a_table_joins_one_kind_of_node(write):
    write("g.csv", "customer_id,product_id,day\n1,3,2006-02-15\n2,3,2006-02-15\n3,1,2006-02-16\n")
    table = write("n.csv", "customer_id,age,label\n1,20,p\n2,30,q\n3,40,\n")
    fit = gcntrace.fit("g.csv", features=table, labels=table, two_mode=True, missing="zero")
    assert fit.trace.graph.features[:, 0].tolist() == [20, 30, 40, 0, 0]
    assert [row.node for row in fit.labels if row.given] == ["customer_1", "customer_2"]


def test_rounding_gives_no_direction_and_no_second_edge(load):
    assert not gcntrace.Graph([[0, 0.1 + 0.2], [0.3, 0]]).directed
    assert load("u,v,weight\na,b,0.8\nb,a,0.80000001\n").adjacency[0, 1] == pytest.approx(0.8)
    assert load("u,v,weight\na,b,90000000\nb,a,90000001\n").adjacency[0, 1] == 180000001


def test_the_same_holds_for_edges_in_python():
    nx, pd = pytest.importorskip("networkx"), pytest.importorskip("pandas")
    multigraph = nx.MultiGraph(["ab", "ab", "bc"])
    for edges in (multigraph.edges, nx.to_pandas_edgelist(multigraph, edge_key="key")):
        assert edges_of(gcntrace.Graph(edges=edges)) == {"a-b": 1, "b-c": 1}
    for edges in (pairs := [("a", "b"), ("c", None)], pd.DataFrame(pairs)):
        assert gcntrace.Graph(edges=edges).nodes == ("a", "b", "c")
    with pytest.raises(gcntrace.GcntraceError, match="both have the id 1"):
        gcntrace.Graph(edges=pd.DataFrame({"customer_id": [1, 2], "product_id": [2, 1]}))
