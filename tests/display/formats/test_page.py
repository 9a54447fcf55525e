import json
import re
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import rich
from helpers import SAMPLES, benchmark, having, slow

import gcntrace
from gcntrace.display.formats.page import selection


def test_pointing_at_a_cell(visit):
    page = visit(gcntrace.forward())
    page.hover('[data-cell="H1:0,0"]')
    assert having(page, ".used", "cell") == {"Z1:0,0", "AH0:0,0", "AH0:0,1", "W0:0,0", "W0:1,0"}
    assert having(page, ".node.lit", "node") == {"0", "1", "2"}
    assert having(page, ".edge.lit", "ends") == {"0 1", "0 2"}
    working = " ".join(page.inner_text("#working").split())
    assert "0.2783×0.5 + 0.3933×0.5 = 0.3358" in working
    assert "1/20 + 7/(10√6)" in working
    page.hover('.result [data-cell="AH0:1,0"]')
    assert having(page, ".span", "cell") == {f"A_hat:1,{k}" for k in range(3)} | {
        f"H0:{k},0" for k in range(3)
    }
    assert having(page, ".edge.lit", "ends") == {"0 1"}


def test_the_keyboard_and_a_nodes_field(visit):
    page = visit(gcntrace.forward())
    page.focus('[data-cell="H1:0,0"]')
    page.keyboard.press("ArrowDown")
    assert having(page, ".current", "cell") == {"H1:1,0"}
    page.click('[data-node="2"]')
    assert having(page, ".node.lit", "node") == {"0", "2"}


def test_colours(visit):
    page = visit(gcntrace.fit())
    disc = page.locator('[data-node="0"] .disc')
    assert page.input_value("#step") == "labels"
    assert having(page, ".node.review", "node") == {"1", "5"}
    page.select_option("#step", "X0")
    assert disc.get_attribute("fill") == "#49bf70"
    assert page.locator(".curve").is_visible()


def test_without_the_script_and_on_a_phone(visit):
    page = visit(
        gcntrace.laplacian(), java_script_enabled=False, viewport={"width": 360, "height": 700}
    )
    page.mouse.wheel(0, 1500)
    assert page.locator(".node").count() == 6
    assert 0 <= page.locator(".graph").bounding_box()["y"] < 300
    assert page.locator("main").bounding_box()["width"] <= 360


def test_names_do_nothing(visit):
    name = "</script><img src=x onerror=alert(1)>"
    page = visit(gcntrace.forward(gcntrace.Graph(edges=[(name, '"$data')])))
    page.hover('.result [data-cell="A_hat:0,1"]')
    assert name in " ".join(page.inner_text("#working").split())
    assert page.locator("img").count() == 0


@pytest.mark.slow
def test_coras_page_is_small():
    gcntrace.forward(benchmark("cora")[0], dims=[16, 7], init="glorot", node=1358).save("page.html")
    assert Path("page.html").stat().st_size < 2_000_000


KARATE = SAMPLES / "karate.csv"
PHONE = {"width": 390, "height": 844}
ARROWS = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (6, 0), (0, 3), (3, 0), (5, 7)]


def karate():
    return gcntrace.forward(KARATE, dims=[4, 4, 2], init="glorot")


def result(address):
    return f'.result [data-cell="{address}"]'


def said(page):
    return " ".join(page.inner_text("#working").split())


def lit(page):
    return set(map(int, having(page, ".node.lit", "node")))


def arrows(features, *, directed):
    A = np.zeros((8, 8))
    A[*zip(*ARROWS, strict=True)] = 1
    return gcntrace.Graph(A if directed else np.maximum(A, A.T), features, directed=directed)


@pytest.mark.parametrize("directed", [True, *slow(False)])
@pytest.mark.parametrize(
    "options",
    [
        *({"layers": x} for x in ("gcn:3,tanh", "sage:aggr=max", "linear")),
        *slow(*({"layers": x} for x in ("sage", "gat:2:heads=2", "gin", "cheb:k=3", "sgc:k=2"))),
        *slow(*({"layers": x} for x in ("pagerank", "gcn:2,residual", "gcn:3,batchnorm"))),
        {"layers": "gcn:3,tanh,sage"},
        {"formula": "A^T (A X) W"},
        {"filter": [1, -0.3, 0.2]},
    ],
    ids=str,
)
def test_the_lit_nodes_are_those_whose_features_move_the_cell(options, directed):
    run = gcntrace.laplacian if "filter" in options else partial(gcntrace.forward, init="glorot")

    def output(X):
        trace = run(arrows(X, directed=directed), **options)
        values = np.asarray(trace[trace.output.key])
        return trace, values if trace.output.rows.is_nodes else values.T

    X = np.random.default_rng(0).normal(size=(8, 2))
    X[::2, 0] = 0
    trace, before = output(X)
    moved_by = [{i} for i in range(8)]
    for j, push in product(range(8), ([9, 7], [-9, -7], [9, -7])):
        _, after = output(X + np.outer(np.eye(8)[j], push))
        for i in np.flatnonzero(np.abs(after - before).max(1) > 1e-12):
            moved_by[i].add(j)

    trace.save("page.html")
    data = json.loads(
        re.search('id="data">(.*?)</script>', Path("page.html").read_text("utf-8"))[1]
    )
    for i in range(8):
        place = f"{i},0" if trace.output.rows.is_nodes else f"0,{i}"
        light = data["lights"][data["cells"][f"{trace.output.key}:{place}"]["light"]]
        assert {*light["nodes"], *light["earlier"]} == moved_by[i]


def test_each_layer_lights_a_node_and_its_neighbours(visit):
    trace = karate()
    page, A = visit(trace), np.asarray(trace["A"])
    for key, node in product(("AH0", "Z1", "H1", "AH1", "H2", "AH2", "H3"), (0, 33)):
        page.dispatch_event(result(f"{key}:{node},0"), "pointermove")
        assert lit(page) == {node, *np.flatnonzero(A[node])}
        assert page.locator(".edge.lit").count() == A[node].sum()


def test_a_zero_of_a_directed_graph_lights_no_edge(visit):
    page = visit(gcntrace.forward(arrows(None, directed=True)))
    for key in ("A", "A_hat"):
        page.hover(f'[data-cell="{key}:0,1"]')
        assert page.locator(".edge.lit").count() == 1
        page.hover(f'[data-cell="{key}:1,0"]')
        assert page.locator(".edge.lit").count() == 0


@pytest.mark.parametrize(("convention", "ends"), [("paper", "0 1"), ("pyg", "1 0"), ("dgl", "1 0")])
@pytest.mark.parametrize(("layers", "key"), [("gcn:2", "A_hat"), ("gat:2", "E0")])
def test_of_a_two_way_edge_the_arrow_that_is_used_is_lit(visit, convention, ends, layers, key):
    graph = gcntrace.Graph(edges=[(0, 1), (1, 0), (1, 2)], features=[[1], [2], [4]], directed=True)
    page = visit(gcntrace.forward(graph, layers=layers, convention=convention))
    for cell, expected in ((f"{key}:0,1", ends), ("H1:0,0", ends), ("A:0,1", "0 1")):
        page.hover(f'[data-cell="{cell}"]')
        assert having(page, ".edge.lit", "ends") - {"0 0", "1 1"} == {expected}


def test_a_cell_without_arithmetic_says_so(visit, monkeypatch):
    monkeypatch.setattr(selection, "MOST_CELLS", 3)
    page = visit(gcntrace.forward())
    page.hover('[data-cell="A:0,1"]')
    page.hover(result("H1:0,0"))
    assert said(page).startswith("The page has no room")
    assert (having(page, ".current", "cell"), lit(page)) == ({"H1:0,0"}, set())


def test_a_click_holds_until_it_is_let_go(visit):
    page = visit(gcntrace.forward())
    instructions = said(page)
    for let_go in (
        lambda: page.click(result("H1:0,0")),
        lambda: page.click("h1"),
        lambda: page.keyboard.press("Escape"),
    ):
        page.click(result("H1:0,0"))
        page.hover(result("H1:1,0"))
        assert having(page, ".current", "cell") == {"H1:0,0"}
        let_go()
        assert said(page) == instructions
        assert page.locator(".current, .used, .lit").count() == 0


def test_sources_lead_back_even_outside_the_windows(visit):
    trace = karate()
    page = visit(trace)
    page.click(result("AH1:0,0"))
    assert page.locator('[data-cell="A_hat:0,21"]').count() == 0
    page.click("#working .sources button:text-matches('^[0-9]+ more$')")
    page.click(f"#working button:text-is('Â[0,21] = {np.asarray(trace['A_hat'])[0, 21]:.4f}')")
    assert said(page).startswith("← Back Â[0,21] =")
    for source in ("Ã[0,21]", "A[0,21]"):
        page.locator("#working button").get_by_text(re.compile(f"^{re.escape(source)}")).click()
    assert said(page).startswith("← Back A[0,21] = 1 (given)")
    assert lit(page) == {0, 21}
    for _ in range(3):
        page.click("text=← Back")
    assert having(page, ".current", "cell") == {"AH1:0,0"}


def test_more_terms_open(visit):
    page = visit(gcntrace.forward(gcntrace.load(KARATE).adjacency, features=np.ones((34, 1))))
    page.click(result("AH0:0,0"))
    page.click("#working button:text-is('9 more')")
    assert page.locator("#working .maths").nth(1).inner_text().count("×") == 17
    assert "more" not in said(page)


def test_the_arithmetic_fits_a_phone(visit):
    page = visit(karate(), viewport=PHONE, has_touch=True)
    box = page.locator("#working")
    page.tap(result("AH1:0,0"))
    assert box.evaluate("x => x.scrollHeight <= x.clientHeight && x.scrollWidth <= x.clientWidth")
    cell = page.locator(".current").bounding_box()
    assert cell["y"] + cell["height"] <= box.bounding_box()["y"]
    page.add_style_tag(content="#working { max-height: 3rem }")
    assert box.evaluate("x => (x.scrollTop = 20, x.scrollTop)") == 20
    page.tap(result("AH1:1,0"))
    assert box.evaluate("x => x.scrollTop") == 0


def test_long_arithmetic_scrolls_under_the_graph(visit):
    page = visit(gcntrace.fit(), viewport={"width": 1280, "height": 720})
    page.click(result("S:2,0"))
    page.click("#working .sources button:text-is('6 more')")
    page.locator("#working .sources button").last.click()
    assert page.locator("aside").evaluate("x => x.scrollHeight <= x.clientHeight")
    assert page.locator("#working").evaluate("x => x.scrollTop") == 0


def test_accents_have_room(visit):
    page = visit(gcntrace.forward(), viewport={"width": 1280, "height": 720})
    room_above = """symbol => {
        const pen = document.createElement("canvas").getContext("2d");
        pen.font = getComputedStyle(symbol).font;
        const size = pen.measureText("ÃÂ");
        const baseline = symbol.getBoundingClientRect().top + size.fontBoundingBoxAscent;
        const edge = symbol.closest(".term").getBoundingClientRect().top;
        return baseline - size.actualBoundingBoxAscent - edge;
    }"""
    assert min(x.evaluate(room_above) for x in page.locator("figcaption b").all()) >= 2


def test_paper_holds_every_column(visit):
    page = visit(gcntrace.forward(KARATE, show="A_hat", full=True))
    every = page.eval_on_selector_all("td[data-cell]", "x => x.map(td => td.dataset.cell)")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})  # A4 within its margins
    on_paper = """x => x
        .filter(td => td.offsetWidth && td.getBoundingClientRect().right <= 700)
        .map(td => td.dataset.cell)"""
    assert sorted(page.eval_on_selector_all("td[data-cell]", on_paper)) == sorted(every)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.locator("td[data-cell]").count() == len(every)


def test_a_formula_is_set_as_maths(visit):
    page = visit(gcntrace.forward())
    assert page.locator("p.formula sup").all_inner_texts()[:2] == ["(l+1)", "−1/2"]


def test_the_filters_response_is_drawn_to_scale(visit):
    page = visit(gcntrace.laplacian(spectrum=True, filter=[1, -0.25]))
    widths = [x.bounding_box()["width"] for x in page.locator(".list .bar").all()]
    eigenvalues = np.array([0, (7 - 13**0.5) / 2, (7 + 13**0.5) / 2])  # at 4 it is 0, with no bar
    assert np.allclose(np.divide(widths, widths[0]), abs(1 - eigenvalues / 4), atol=0.025)


def test_an_explanation_displays_itself(visit, capsys):
    found = gcntrace.forward().explain("H1", 0, 0)
    line = "0.2783×0.5 + 0.3933×0.5 = 0.3358"
    rich.print(found)
    page = visit(found).context.browser.new_page()
    page.set_content(found._repr_html_())
    for text in (str(found), capsys.readouterr().out, page.inner_text(".gcntrace")):
        assert line in " ".join(text.split())
    assert sum(found.by_node.values()) + found.bias == pytest.approx(found.value)
