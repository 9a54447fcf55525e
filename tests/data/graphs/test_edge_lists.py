import gzip
import json
import random

import pytest
from helpers import edges_of, outside

import gcntrace
from gcntrace.data import source
from gcntrace.data.tables import fast
from gcntrace.system import limits

WEIGHTED = {"a-b": 1.5, "b-c": 2}
PLAIN = {"a-b": 1, "b-c": 1}

SAME_GRAPH = [
    "source,target,weight\na,b,1.5\nb,c,2\n",
    "a,b,1.5\nb,c,2",
    "a;b;1,5\r\nb;c;2\r\n",
    "a\tb\t1.5\rb\tc\t2\r",
    "  a   b  1.5\nb \tc 2  \n",
    "a b 1,5\nb c 2,0\n",
    "a,\tb,\t1.5\nb,\tc,\t2\n",
    '\ufeff"Source","Target","Weight"\n"a","b","1,5"\n"b","c","2"\n',
    'source, target, weight\n a , "b", 1.5\n\n , ,\nb,c ,2e0\n,,\n',
    "source,target,weight,,\na,b,1.5,,\nb,c,2,,\n",
    "My network\n\nsource,target,weight\na,b,1.5\nb,c,2\n",
    "My network,,\nx,y,w\na,b,1.5\nb,c,2\n",
    "Exported by,me\nDate,2020-01-01\n\nx,y,w\na,b,1.5\nb,c,2\n",
    "sep=;\nsource;target;weight\na;b;1.5\nb;c;2\n",
    '# a "comment, with, commas\n% another one here\na b 1.5\n# in between\nb c 2\n',
    "#comment\n# source target weight\na b 1.5\nb c 2\n",
    "#node1\tnode2\tscore\na\tb\t1.5\nb\tc\t2\n",
    "# u,v,w\na,b,1.5\nb,c,2\n",
    "WEIGHT,note,Dst,Src\n1.5,x,b,a\n2,y,c,b\n",
    ",source,target,weight\n0,a,b,1.5\n1,b,c,2\n",
    '"","x","y","w"\n"1","a","b",1.5\n"2","b","c",2\n',
    '"from" "to" "value"\n"1" "a" "b" 1.5\n"2" "b" "c" 2\n',
    ":START_ID(User),:TYPE,:END_ID(User),weight:float\na,KNOWS,b,1.5\nb,KNOWS,c,2\n",
    "源,目标,权重\na,b,1.5\nb,c,２\n",
    'source,target,weight,note\na,b,1.5,"two\nlines"\nb,c,2,5" disk\n',
    "a b {'weight': 1.5, 'colour': 'red'}\nb c {'weight': np.float64(2.0)}\n",
]


@pytest.mark.parametrize("text", SAME_GRAPH)
def test_the_same_graph_however_it_is_saved(write, text):
    assert edges_of(gcntrace.load(write("g.csv", text))) == WEIGHTED


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("a,b\nb,c\n", PLAIN),
        ("Subject,Relation,Object\na,knows,b\nb,likes,c\n", PLAIN),
        ("起点,终点\na,b\nb,c\n", PLAIN),
        ("0,1\na,b\nb,c\n", PLAIN),
        ('"V1","V2"\n"a","b"\n"b","c"\n', PLAIN),
        ("101,102\n5,6\n6,7\n", {"101-102": 1, "5-6": 1, "6-7": 1}),
        ("v1,v2\nv3,v4\nv4,v5\n", {"v1-v2": 1, "v3-v4": 1, "v4-v5": 1}),
        ("a.name,r.weight,b.name\na,1.5,b\nb,2,c\n", WEIGHTED),
        (",Unnamed: 0,u,v\n0,0,a,b\n1,1,b,c\n", PLAIN),
        ("index,u,v\n0,5,6\n1,6,7\n", {"5-6": 1, "6-7": 1}),
        ("a -> b\nb -> c\n", PLAIN),
        ("1 - 2\n2 - 3\n", {"1-2": 1, "2-3": 1}),
        ("| from | to |\n|---|---|\n| a | b |\n| b | c |\n", PLAIN),
        ("a b\n#more edges here\nb c\n", PLAIN),
        ("a b {'value': 9, 'weight': 1.5}\nb c {'value': 2}\n", WEIGHTED),
        ("%%MatrixMarket matrix coordinate real general\n3 3 1\n1 2 5\n", {"1-2": 5}),
        ("a,b,friend\nb,c,foe\n", PLAIN),
        ("a,b,5,2020\nb,c,6,2021\n", PLAIN),
        ("id,source,target\n0,a,b\n1,b,c\n", PLAIN),
        ("a b {}\nb c {'colour': 1}\n", PLAIN),
        ("u,v\n1,2\n2,3\n", {"1-2": 1, "2-3": 1}),
        ("% sym weighted\n% 2 3 3\n1 2 4\n2 3 5\n", {"1-2": 4, "2-3": 5}),
        ("#a,#b\n#b,c\n", {"#a-#b": 1, "#b-c": 1}),
        ("source,target\n#a,b\n%c,b\n", {"#a-b": 1, "%c-b": 1}),
        ("New York,San Jose\nSan Jose,El Paso\n", {"New York-San Jose": 1, "El Paso-San Jose": 1}),
        ("US,CA\nCA,NA\n", {"CA-US": 1, "CA-NA": 1}),
        ("007,7\n7,-7\n+7,7\n", {"007-7": 1, "-7-7": 1, "+7-7": 1}),
        (
            "1,99999999999999999999\n1,5000000000\n",
            {"1-99999999999999999999": 1, "1-5000000000": 1},
        ),
        ("é,x\ne\u0301,y\n", {"x-é": 1, "y-é": 1}),
        ("u,v,weight\na,b,-0.5\nb,a,-0.25\nb,c,0\n", {"a-b": -0.75}),
    ],
)
def test_kinds_of_list(write, text, edges):
    assert edges_of(gcntrace.load(write("g.txt", text))) == edges


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "g.csv is empty"),
        ("# only a comment\n", "g.csv is empty"),
        ("source,target\n", "a header and no rows"),
        ("# c\n\nsource,target\na,b\n\nc\n", 'line 6: "c" has 1 cell, not 2. Add target'),
        ("a,b,1\nb,c\n", "line 2"),
        ("a,b\nb,c,1\nc,d,1\n", "line 1"),
        ("source,target\na,b\nb,c,d\n", "line 3"),
        ("source,target,weight\na,b,1,5\nb,c,2,5\n", "line 2"),
        ("source,target,weight\na,b,1\nb,c,\n", "line 3, column 3 (weight): the cell is blank"),
        ("a,b,heavy\nb,c,2\nc,d,3\n", 'line 1, column 3: "heavy" is not a number'),
        ("source,target,weight\na,b,inf\n", '"inf" is infinite'),
        ("source,target,weight\na,b,NaN\n", "marks a missing number"),
        ('source,target,weight\na,b,"1,234"\n', "decimal comma or a thousands comma"),
        ("source;target;weight\na;b;1.234,5\nb;c;2.5\n", "thousands separators"),
        ("source;target;weight\na;b;1.234\nb;c;2,5\n", "other numbers in the column have a point"),
        ("source,target\na,b\n,c\n", "line 3, column 1 (source)"),
        ('source,target\na,b\nb,"c\nc,d\n', "line 3: a quote opens"),
        ("source,target\na,b\nsource,target\n", "line 3 repeats the header"),
        ("(0, 1)\n(1, 2)\n", "in brackets"),
        ("b,\nb,c\nc,d\n", "line 1, column 2"),
        ("1 2 5 1000\n2 3 2 1001\n3 4 1 1002\n1 4 2 1003\n", "--matrix, or --columns 1,2,3"),
        (",0,1,2\n0,0,1,1\n1,1,2,1\n2,2,0,1\n", "--matrix, or --columns 0,1,2"),
        ("a\nb\n", "an edge needs two"),
        (
            "a,b\nb,café\n".encode("cp1252"),
            "line 2: this is not utf-8 text. Name the file's encoding with --encoding",
        ),
        ("a,b\n".encode("utf-16"), "--encoding"),
    ],
)
def test_bad_input_gets_its_place_and_cause(cli, write, text, words):
    assert words in cli.error("forward", write("g.csv", text))


def test_gzip_standard_input_and_other_encodings(cli, write):
    text = "源,目标\n甲,乙\n"
    write("g.csv.gz", gzip.compress(text.encode()))
    write("gbk.csv", text.encode("gbk"))
    write("wide.csv", text.encode("utf-16"))
    for arguments in ("g.csv.gz", "gbk.csv --encoding gbk", "wide.csv --encoding utf-16", "-"):
        assert cli.json(f"forward {arguments}", stdin=text)["graph"]["nodes"] == ["乙", "甲"]
    assert "not a whole gzip" in cli.error(
        "forward", write("cut.gz", gzip.compress(text.encode())[:-9])
    )
    assert "is unknown" in cli.error("forward gbk.csv --encoding klingon")


def test_columns_by_name_or_number(cli, write):
    write("g.csv", "w,kind,p,q\n1.5,x,a,b\n2,y,b,c\n")
    assert edges_of(gcntrace.load("g.csv", columns="P,q,w")) == WEIGHTED
    assert edges_of(gcntrace.load("g.csv", columns=[3, 4])) == PLAIN
    assert "not used: kind" in cli.prose("forward g.csv --columns p,q,w")
    assert "Nearest: kind" in cli.error("forward g.csv --columns p,kin")


def test_ids_that_look_like_slips_are_noted(write):
    notes = gcntrace.load(
        write("g.csv", "".join(f"{k},{k + 1}\n" for k in range(30)) + "３,x\n")
    ).notes
    assert notes == [
        "Ids are text, so 3 and ３ are separate nodes.",
        "Ids are whole numbers, except for: ３, x.",
    ]


def test_rows_that_may_not_be_edges_are_noted(write):
    notes = gcntrace.load(write("g.txt", "a b\n#second part\nb c\n")).notes
    assert "not comments: #second" in notes[0]


def test_only_named_nodes_exist_in_natural_order(write):
    assert gcntrace.load(write("g.csv", "3,4\n7,3\n9,12\n")).nodes == ("3", "4", "7", "9", "12")
    assert gcntrace.load(write("g.csv", "n10,n9\nn9,m\n")).nodes == ("m", "n9", "n10")


@pytest.mark.parametrize(
    ("text", "is_noted"),
    [
        ("a,b\nb,a\nb,c\n", True),
        ("a,b,1\nb,a,2\n", True),
        ("a,b\nb,a\n", False),
        ("a,b\nb,c\n", False),
    ],
)
def test_a_list_that_looks_directed_is_noted(write, text, is_noted):
    assert ("--directed" in " ".join(gcntrace.load(write("g.csv", text)).notes)) == is_noted


@pytest.mark.parametrize("seed", range(6))
def test_the_quick_path_and_the_careful_one_agree_across_chunks(write, monkeypatch, seed):
    chance = random.Random(seed)
    ids = [str(k) for k in range(40)] + ["007", "x", '"a,b"'] * (seed % 2)
    rows = [
        f"{chance.choice(ids)},{chance.choice(ids)},{chance.choice([1, 2.5, 30])}"
        for _ in range(400)
    ]
    write(
        "g.csv",
        "source,target,weight\n" + "\n".join(row + "\n" * (chance.random() < 0.02) for row in rows),
    )
    monkeypatch.setattr(source, "CHUNK", 90)
    monkeypatch.setattr("gcntrace.data.tables.fast.LARGE_BYTES", 0)
    quick = edges_of(gcntrace.load("g.csv"))
    monkeypatch.setattr(source, "CHUNK", 10**6)
    monkeypatch.setattr(fast, "read_chunk", lambda *_: None)
    assert len(quick) > 200
    assert quick == edges_of(gcntrace.load("g.csv"))


@pytest.mark.parametrize("style", ["%.4f", "%.1f", "%.7g", "%.17g", "%.9f", "%d"])
def test_quickly_read_numbers_are_the_floats_of_their_text(write, style):
    chance = random.Random(style)
    rows = [
        [style % (chance.gauss(0, 1) * 10 ** chance.randrange(8)) for _ in range(3)]
        for _ in range(300)
    ]
    write("f.csv", "node,a,b,c\n" + "".join(f"{k},{','.join(row)}\n" for k, row in enumerate(rows)))
    graph = gcntrace.load(write("g.csv", "1,2\n"), features="f.csv")
    assert graph.features.tolist() == [[float(cell) for cell in row] for row in rows]


@pytest.mark.parametrize("weight", ["", ",2"])
def test_a_large_list_joins_features_in_another_order(write, monkeypatch, weight):
    monkeypatch.setattr("gcntrace.data.joining._MANY_EDGES", 0)
    chance = random.Random(0)
    write(
        "g.csv",
        "".join(f"{chance.randrange(300)},{chance.randrange(300)}{weight}\n" for _ in range(900)),
    )
    write("f.csv", "node,x\n" + "".join(f"{k},{k}\n" for k in chance.sample(range(310), 310)))
    assert edges_of(gcntrace.load("g.csv", features="f.csv")) == edges_of(gcntrace.load("g.csv"))


def test_line_numbers_are_true_in_later_chunks(cli, write, monkeypatch):
    monkeypatch.setattr(source, "CHUNK", 50)
    assert "line 502, column 3" in cli.error(
        "forward", write("g.csv", "1,2,3\n" * 500 + "\n1,2,x\n")
    )


def test_limits_refuse_at_once(cli, write, monkeypatch):
    assert "limit" in cli.error("forward --dims 100000000")
    assert "limit" in cli.error("forward --dims 60000,60000")
    assert "limit" in cli.error("laplacian -k 1000000000")
    monkeypatch.setattr(limits, "UNPACKED", 10_000)
    assert "unpacked bytes" in cli.error("forward", write("g.gz", gzip.compress(b"1,2\n" * 9000)))
    monkeypatch.setattr(limits, "LINE", 100)
    assert "line 2: line length" in cli.error("forward", write("g.csv", "a,b\n" + "x" * 500))


def test_files_from_the_wild(cli, monkeypatch):
    wild = outside("wild")
    for entry in json.loads((wild / "expected.json").read_text(encoding="utf-8")):
        monkeypatch.chdir(wild / entry["folder"])
        if "message_has" in entry:
            assert entry["message_has"] in cli.error("forward", *entry["args"])
            continue
        cli("forward --show none", *entry["args"])
        found = cli.json("forward --show A --undirected --duplicates max", *entry["args"])
        graph, (A,) = found["graph"], found["steps"]
        cells = A.get("entries") or [
            (i, j, x) for i, row in enumerate(A["values"]) for j, x in enumerate(row)
        ]
        counts = (
            len(graph["nodes"]),
            graph["edges"],
            graph["self_loops"],
            sum(x for i, j, x in cells if i < j),
        )
        assert counts == pytest.approx(
            [entry[key] for key in ("nodes", "edges", "self_loops", "weight")]
        ), entry
