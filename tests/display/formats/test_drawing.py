"""The drawing, as a browser shows it."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import gcntrace

DEPARTMENTS = [f"Department of {x}" for x in ("Computer Science", "Computer Engineering", "Law")]
WEIGHTED = [("a", "b", 2), ("b", "a", 0.5), ("b", "c", 3), ("c", "c", 1.5), ("c", "a", 4)]


def forward(edges, nodes=None, directed=False, **options):
    graph = gcntrace.Graph(edges=edges, nodes=nodes, directed=directed)
    return gcntrace.forward(graph, init="glorot", **(options or {"dims": [2]}))


def by(page, selector, key, value):
    script = f"all => all.map(x => [x.dataset.{key}, {value}])"
    return dict(page.eval_on_selector_all(selector, script))


def rectangles(page, selector):
    script = """all => all
        .filter(x => getComputedStyle(x).visibility != "hidden" && !x.closest("[aria-hidden]"))
        .map(x => x.getBoundingClientRect().toJSON())"""
    return page.eval_on_selector_all(selector, script)


def meet(a, b):
    across = min(a["right"], b["right"]) > max(a["left"], b["left"])
    return across and min(a["bottom"], b["bottom"]) > max(a["top"], b["top"])


def said(page):
    return " ".join(page.inner_text("#working").split())


def rings_of_classes(count):
    """Triangles in a ring. Each is a class, with two of its labels given."""
    size = 3 * count
    edges = [(k, (k + 1) % size) for k in range(size)] + [(k, k + 2) for k in range(0, size, 3)]
    labels = {k: f"class {k // 3}" for k in range(size) if k % 3 != 1}
    return gcntrace.fit(gcntrace.Graph(edges=edges, labels=labels), model="gcn", epochs=30)


def test_a_click_tells_the_hops_apart(visit):
    page = visit(forward([(k, k + 1) for k in range(8)], dims=[2, 2, 2]))
    page.click('[data-node="2"]')
    hops = {str(k): str(abs(k - 2)) for k in range(6)}
    assert by(page, ".node.lit", "node", "x.dataset.hop") == hops
    rings = by(page, ".node.lit", "node", "getComputedStyle(x.querySelector('.light')).fill")
    assert rings["1"] == rings["3"]
    assert len({rings[k] for k in "2345"}) == 4
    assert page.locator(".badge").all_text_contents() == ["2", "1", "1", "2", "3"]
    assert "After 1 hop: 1, 3. After 2 hops: 0, 4. After 3 hops: 5." in said(page)
    page.keyboard.press("Escape")
    assert page.locator(".badge, .chosen, .lit, [data-hop]").count() == 0


@pytest.mark.parametrize(("convention", "lit"), [("paper", {"0 1"}), ("pyg", {"1 0", "2 0"})])
@pytest.mark.parametrize("layers", ["gcn:2", "gat:2"])
def test_a_click_lights_the_edges_that_bring_something(visit, layers, convention, lit):
    page = visit(forward(WEIGHTED, directed=True, layers=layers, convention=convention))
    page.click('[data-node="0"]')
    assert set(by(page, ".edge.lit", "ends", "0")) == lit


def test_a_large_graph_is_drawn_where_the_messages_come_from(visit):
    path = [(k, k + 1) for k in range(300)]
    page = visit(forward(path, directed=True, dims=[2, 2], convention="pyg", node=9, show="none"))
    assert set(by(page, ".node", "node", "0")) == {"7", "8", "9"}


def test_a_fit_opens_on_every_label_and_class(visit):
    fit = rings_of_classes(18)
    page = visit(fit)
    assert page.locator("h2").first.inner_text().startswith("Labels")
    rows = page.locator("#section-1 .list").last.locator("tbody tr").all_inner_texts()
    assert sorted(row.split("\t")[:2] for row in rows) == sorted([*x[:2]] for x in fit.labels)
    assert sorted(page.locator("#legend button").all_inner_texts()) == sorted(fit.classes)
    assert (
        len(
            set(by(page, ".node", "node", "x.querySelector('.disc').getAttribute('fill')").values())
        )
        == 18
    )
    page.click("nav >> text=How far to trust it")
    assert page.inner_text(":target h2") == "How far to trust it"


def test_weights_two_way_edges_and_loops(visit):
    page = visit(forward(WEIGHTED, directed=True))
    numbers = by(page, ".weight", "ends", "x.textContent")
    assert numbers == {"0 1": "2", "1 0": "0.5", "1 2": "3", "2 2": "1.5", "2 0": "4"}
    widths = by(page, ".edge", "ends", "parseFloat(getComputedStyle(x).strokeWidth)")
    assert sorted(widths, key=widths.get) == ["1 0", "2 2", "0 1", "1 2", "2 0"]
    middle = "(p => [p.x, p.y])(x.getPointAtLength(x.getTotalLength() / 2))"
    middles = by(page, ".edge", "ends", middle)
    assert np.hypot(*np.subtract(middles["0 1"], middles["1 0"])) > 15
    assert by(page, ".edge", "ends", "x.getTotalLength()")["2 2"] > 40


def test_attention_of_each_head(visit):
    trace = gcntrace.forward(layers="gat:2:heads=2", init="glorot")
    page = visit(trace)
    keys = page.locator("#weighting option").all_inner_texts()[1:]
    assert len(keys) == 2
    assert page.input_value("#weighting") == keys[0]
    for key in keys:
        page.select_option("#weighting", key)
        alpha = np.asarray(trace[key])
        expected = {f"{i} {j}": alpha[i, j] for i, j in np.argwhere(alpha)}
        assert by(page, ".weight", "ends", "+x.textContent") == pytest.approx(expected, abs=1e-3)


def test_isolated_nodes_do_not_squeeze_the_rest(visit):
    def span(nodes):
        page = visit(forward([(0, 1), (1, 2), (2, 0), (2, 3)], nodes=range(nodes)))
        places = by(page, ".node", "node", "x.transform.baseVal[0].matrix.e")
        return np.ptp([places[k] for k in "0123"])

    assert span(7) == pytest.approx(span(4), abs=1)


@pytest.mark.parametrize("size", [3, 12, 45])
def test_names_cover_nothing_and_stay_in_the_frame(visit, size):
    names = [*DEPARTMENTS, *(f"Workshop number {k}" for k in range(size - 3))]
    edges = [(names[k], names[(k * step + 1) % size], step) for k in range(size) for step in (1, 3)]
    trace = forward(edges, directed=True)
    trace.save("graph.svg")
    page = visit(trace)
    assert not any(meet(a, b) for a, b in combinations(rectangles(page, ".graph text"), 2))
    page.set_viewport_size({"width": 1600, "height": 1200})
    page.click("#enlarge")
    alone = page.context.browser.new_page()
    alone.goto(Path("graph.svg").absolute().as_uri())
    tip = """x => {
        const p = x.getPointAtLength(x.getTotalLength() - 3).matrixTransform(x.getScreenCTM());
        return {left: p.x - 2, right: p.x + 2, top: p.y - 2, bottom: p.y + 2};
    }"""
    for shown in page, alone:
        texts, frame = rectangles(shown, ".beside, .weight"), rectangles(shown, "svg")[0]
        heads = shown.eval_on_selector_all(".edge", f"all => all.map({tip})")
        assert not any(meet(a, b) for a, b in combinations(texts, 2))
        assert not any(meet(a, b) for a in texts for b in heads + rectangles(shown, ".disc"))
        for text in rectangles(shown, "svg text"):
            assert frame["left"] <= text["left"] < text["right"] <= frame["right"]
            assert frame["top"] <= text["top"] < text["bottom"] <= frame["bottom"]
        written = shown.locator(".node > text").all_text_contents()
        assert len(set(written)) == len(written) >= min(size, 25)
        assert ("No room for" in shown.content()) == (
            shown.locator(".node > .beside").count() < size
        )


def test_it_opens_on_a_column_that_varies_with_its_scale(visit):
    trace = gcntrace.forward(weights=[np.array([[-1.0, 1.0], [-1.0, 2.0]])])
    page, column = visit(trace), np.asarray(trace["H1"])[:, 1]
    assert (page.input_value("#step"), page.input_value("#column")) == ("H1", "1")
    scale = page.locator("#legend span").all_inner_texts()
    assert [float(scale[0]), float(scale[-1])] == pytest.approx([min(column), max(column)], 1e-3)
    trace.save("graph.svg")
    assert f">{scale[-1]}</text>" in Path("graph.svg").read_text(encoding="utf-8")
    page.select_option("#column", "0")
    assert page.locator("#legend span").all_inner_texts() == ["0"]
