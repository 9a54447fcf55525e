"""A live model's trace in every format, whatever its rows are and whatever its numbers."""

import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from display.formats.conftest import browser, visit  # noqa: F401
from helpers import having, program, slow
from recording.test_explaining import (
    EDGES,
    ZOO,
    Written,
    built,
    data,
    opaque,
    page_data,
    prose,
    torch,
    traced,
    written,
)

import gcntrace
from gcntrace.data import arrays
from gcntrace.data.source import Source
from gcntrace.display import output
from gcntrace.display.reports.result import suggest_next
from gcntrace.tracing.view import View

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ENDINGS = "txt", "md", "tex", "html", "svg", "csv", "xlsx", "gexf", "npz", "json"
RING = [[*range(300), *range(300)], [(k + step) % 300 for step in (1, 7) for k in range(300)]]


def trace_of(name, edges=EDGES):
    if name == "opaque":
        return written(opaque, edges)
    graph = data(edges)
    return gcntrace.forward(graph, weights=built(name, graph), inputs=ZOO[name].inputs(graph))


def read(ending):
    return Path(f"out.{ending}").read_text(encoding="utf-8")


def save_all(trace, **showing):
    pytest.importorskip("openpyxl")
    for ending in ENDINGS:
        trace.save(f"out.{ending}", **showing)
    for ending in ("svg", "gexf"):
        ElementTree.fromstring(read(ending))
    return json.loads(read("json"), parse_constant=pytest.fail)


def last_cell(trace):
    step = trace.output
    return f"{step.key}:{step.rows.labels[0]},{step.columns.labels[0]}"


def compile_latex():
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "out.tex"]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.slow
@pytest.mark.parametrize("edges", [EDGES, RING], ids=["7", "300"])
@pytest.mark.parametrize("name", ["attention_pool", "dot_links", "opaque", "edge_heads"])
def test_every_format(name, edges):
    trace = trace_of(name, edges)
    steps = save_all(trace, node=2)["steps"]
    np.testing.assert_allclose(steps[-1]["values"], trace[trace.output.key])
    assert last_cell(trace).partition(":")[0] in prose(trace, explain=last_cell(trace))


@pytest.mark.parametrize("name", ["mean_pool", "dot_links"])
def test_a_csv_of_graphs_or_edges_is_read_back(name):
    trace, _ = traced(name)
    trace.save("out.csv")
    numbers = arrays.read(Source.of_text("out.csv", read("csv")))
    assert numbers.names == list(trace.output.rows.labels)
    np.testing.assert_allclose(numbers.values, trace[trace.output.key])


@pytest.mark.parametrize("name", ["mean_pool", "dot_links"])
def test_the_hint_names_a_cell(name):
    trace, _ = traced(name)
    (hint,) = suggest_next(trace, View(node=5))
    assert trace.explain(re.search(r"H\d:[\d→,]+", hint.text)[0]).cell.step is trace.output


def test_each_arrow_of_the_shapes_says_what_is_done():
    shapes = prose(traced("dot_links")[0]).partition("Shapes")[2]
    assert "7×3 ──rowsum(source(G⁽¹⁾) ⊙ target(G⁽¹⁾))──▶ H⁽²⁾ 11×1" in shapes
    assert "──α⁽⁰⁾ 7×7──▶" in prose(written(lambda _, x, edges: (x @ x.T).softmax(1) @ x))


def test_a_summary_shows_the_edges_of_the_followed_node():
    text = prose(trace_of("dot_links", RING), node=20, show="H2")
    assert re.findall(r"\d+→\d+", text.partition("who reaches")[0]) == [
        *("19→20", "20→21", "13→20", "20→27")
    ]
    assert "4 edges with the node" in text


def test_an_input_stands_under_the_module_that_uses_it():
    text = prose(trace_of("mean_pool", RING))
    assert text.index("══ head (Linear) ══") < text.index("[head.weight]")


@pytest.mark.parametrize(
    ("name", "names"),
    [("edge_heads", ["M1_1", "M1_2"]), ("GPSConv", ["alpha0"]), ("attention_pool", [])],
)
def test_the_page_draws_learned_attention(name, names):
    assert [x["name"] for x in page_data(traced(name)[0])["weightings"]] == ["graph", *names]


@pytest.mark.parametrize("name", ["own_sage", "edge_mlp", "sparse_gates"])
def test_a_cell_lights_the_edges_into_its_node(name):
    trace, _ = traced(name)
    found = page_data(trace)
    light = found["lights"][found["cells"]["H1:0,0"]["light"]]
    assert (light["nodes"], light["edges"]) == ([0, 2], [[2, 0]])


# Users' text


class Odd_Names(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.parts = torch.nn.ModuleDict({"a_b%<b>$#": torch.nn.Linear(3, 2)})

    def forward(self, x, edge_index):
        a_b = self.parts["a_b%<b>$#"](x)
        x = a_b % 2 + 0 * len("<b>$ #")
        return x.cumsum(0) + x * 1.000000001 + x * 2.000000002 + x * 3.000000003 + x * 4.000000004


def test_users_text_stays_text():
    trace = gcntrace.forward(data(), weights=Odd_Names().eval())
    for ending in ("md", "tex", "html"):
        trace.save(f"out.{ending}")
    assert "x = a_b % 2 + 0 * len(&quot;&lt;b&gt;$ #&quot;)" in read("html")
    assert '<h2 class="group"><span>parts.a_b%&lt;b&gt;$# (Linear)' in read("html")
    assert "\n# parts.a\\_b%&lt;b&gt;&#36;\\# (Linear)\n" in read("md")
    assert '\n    x = a_b % 2 + 0 * len("<b>$ #")\n' in read("md")
    assert r"\texttt{x = a\_b \% 2" in read("tex")
    assert max(len(x) for x in read("md").splitlines() if x.startswith("    ")) <= 80
    printed = "".join(x.text for x in output.segments(trace, 80, "utf-8"))
    assert "4.000000004" in printed
    assert max(len(x) for x in printed.splitlines() if "000000" in x) <= 80
    assert "\n══ Odd_Names ══" in printed


@pytest.mark.slow
def test_latex_compiles():
    model = Odd_Names().eval()
    model.parts["a_b%<b>$#"].weight.data[0, 0] = -np.inf
    for trace in gcntrace.forward(data(), weights=model), traced("edge_heads")[0]:
        trace.save("out.tex", node=1)
        compile_latex()


# NaN and infinity


def with_fault(where, edges=EDGES):
    graph = data(edges)
    functions = {
        "log": lambda model, x, edges: model.second(model.first(x, edges).log(), edges),
        "overflow": lambda model, x, edges: model.first(x / (x * 0), edges),
    }
    model = Written(functions.get(where, lambda model, x, edges: x * model.first.bias)).eval()
    x = graph.x.clone()
    if where == "x":
        x[len(x) // 2, 1] = np.nan
    if where == "weight":
        model.first.bias.data[2] = np.inf
    return gcntrace.forward(graph, weights=model, inputs=(x, graph.edge_index))


@pytest.mark.parametrize(
    ("where", "note"),
    [
        ("x", 'that holds NaN: in 1 of 21 cells, first at row "3", column "f1".'),
        ("weight", "first.bias is the first step that holds infinity: in 1 of 3 cells"),
        ("log", "is the first step that holds NaN: in "),
    ],
)
def test_the_first_fault_is_named(where, note):
    trace = with_fault(where)
    (found,) = (x for x in trace.notes if "first step" in x)
    assert note in found
    assert found in trace.opening_notes
    opening, _, rest = prose(trace).partition(f"[{found.split()[0]}] ──")
    assert found in opening
    assert found in rest


def test_a_summary_shows_the_first_fault():
    assert re.search(r"150 │ +\S+ +nan", prose(with_fault("x", RING), show="H0"))


@pytest.mark.parametrize("edges", [EDGES, pytest.param(RING, marks=pytest.mark.slow)], ids=len)
@pytest.mark.parametrize("where", ["log", *slow("x", "weight", "overflow")])
def test_every_format_holds_faults(where, edges):
    import openpyxl

    trace = with_fault(where, edges)
    found = save_all(trace, node=3, explain=last_cell(trace))
    ours = np.asarray(trace[trace.output.key])
    sheet = openpyxl.load_workbook("out.xlsx").active
    for rows in found["steps"][-1]["values"], [row[1:] for row in sheet.values][1:]:
        assert {x for row in rows for x in row if isinstance(x, str)} <= {
            *("NaN", "Infinity", "-Infinity")
        }
        np.testing.assert_allclose([list(map(float, row)) for row in rows], ours)
    assert not np.isfinite(ours).all()
    trace.save("out.html", node=3)
    assert not re.search(r"(--shade|stroke-width):-?(nan|inf)", read("html"))


def test_a_fault_has_no_shares():
    trace = with_fault("log")
    found = trace.explain(last_cell(trace))
    assert "A NaN or an infinity lies on the way" in prose(found)
    assert found.by_node == {}


# In a browser


def test_the_page_in_a_browser(visit):  # noqa: F811
    page = visit(traced("edge_heads")[0])
    assert page.input_value("#weighting") == "M1_1"
    page.hover('.result [data-cell="E1_1:2,0"]')
    assert having(page, ".edge.lit", "ends") == {"2 0"}
    assert having(page, ".used, .span", "cell") == {"Q1_1:0,0", "Q1_2:2,0"}
    for trace in traced("attention_pool")[0], written(opaque), with_fault("log"):
        page = visit(trace)
        page.click(f'.result [data-cell="{trace.output.key}:0,0"]')
        assert trace.output.symbol in page.inner_text("#working")
        page.click('[data-node="4"]')
        assert "Receptive field of 4" in page.inner_text("#working")
