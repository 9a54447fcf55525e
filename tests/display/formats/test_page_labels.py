"""A `fit` page has all that the terminal and the CSV have."""

from pathlib import Path

import pytest
from helpers import communities, having, some

import gcntrace
from gcntrace.display.reports import labels

NAMES = ["<img src=x onerror=alert(1)>", "=1+1", 'a,"b"', ".*", "Ünï"]


@pytest.fixture(scope="module")
def fit():
    graph, truth = communities(0, 300, alike=0.7, signal=0.6)
    names = [*map(str, range(295)), *NAMES]
    graph = gcntrace.Graph(graph.adjacency, graph.features, nodes=names)
    return gcntrace.fit(graph, labels=some(truth, 80), model="ridge", show="none")


def listed(page):
    return page.locator("#labels tbody tr:visible td:first-child").all_text_contents()


def said(page):
    return " ".join(page.inner_text("#working").split())


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    return Path(download.value.path()).read_text(encoding="utf-8")


def test_every_label_can_be_found_filtered_and_saved(visit, fit):
    page = visit(fit)
    fit.save("labels.csv")
    header, *lines = whole = Path("labels.csv").read_text(encoding="utf-8").splitlines(True)
    assert sorted(listed(page)) == sorted(row.node for row in fit.labels)
    assert saved(page) == "".join(whole)
    assert "\n'=1+1," in saved(page)

    page.select_option("#status", "review")
    page.select_option("#label", "c1")
    kept = [k for k, x in enumerate(fit.labels) if (x.status, x.label) == ("review", "c1")]
    assert sorted(listed(page)) == sorted(fit.labels[k].node for k in kept) != []
    assert saved(page) == "".join([header, *(lines[k] for k in kept)])

    for menu in ("#status", "#label"):
        page.select_option(menu, "")
    for name in NAMES:
        page.fill("#search", name.upper())
        assert listed(page) == [name]
    assert page.locator("img").count() == 0


def test_a_row_and_its_node_select_each_other(visit, fit):
    page = visit(fit)
    first, second = sorted(having(page, ".node", "node"))[:2]
    page.click(f'.node[data-node="{first}"]')
    assert having(page, "tr.selected", "node") == {first}
    row, box = (page.locator(x).bounding_box() for x in ("tr.selected", ".all-labels"))
    assert box["y"] < row["y"] < box["y"] + box["height"]
    page.click(f'tr[data-node="{second}"]')
    assert having(page, ".chosen", "node") == having(page, "tr.selected", "node") == {second}


def test_a_click_says_what_the_terminal_does(visit, fit):
    page = visit(fit)
    page.click("#labels tbody tr >> nth=0")
    (node,) = having(page, "tr.selected", "node")
    options = {"labels": {x.node: x.label for x in fit.labels if x.given}, "model": "ridge"}
    alone = gcntrace.fit(fit.trace.graph.as_read, node=fit.labels[int(node)].node, **options)
    words = [x for x in str(alone).split("── Node")[-1].split() if x[0] not in "─█░"]
    assert " ".join(words) in said(page)
    assert "Status: review (" in said(page)
    assert "biases" in said(page)


def test_a_row_without_reasons_still_has_its_status(visit, fit):
    page = visit(fit)
    drawn = having(page, ".node", "node")
    sure = max((x for x in fit.labels[80:295] if x.node not in drawn), key=lambda x: x.score)
    page.click(f'tr[data-node="{sure.node}"]')
    assert said(page).startswith(f"Node {sure.node}: {sure.label} Status: {sure.status} (")
    assert "outside the drawing" in said(page)


def test_each_status_gives_the_test_that_decided(fit):
    for k, row in enumerate(fit.labels):
        why = labels.explain_status(fit, k)
        if row.status == "review":
            assert ("around it" in why) == (row.graph_alone != row.label)
            assert ("score is not above" in why) == (row.graph_alone == row.label)
    assert fit.rule.by_graph


def test_past_a_size_it_holds_the_least_sure_rows(visit, fit, monkeypatch):
    monkeypatch.setattr(labels, "_ROWS_ON_A_PAGE", 20)
    page = visit(fit)
    review = sorted((x for x in fit.labels if x.status == "review"), key=lambda x: x.score)
    assert listed(page) == [x.node for x in review[:20]]
    assert "and 280 more rows" in page.inner_text("#section-1")
    page.click(".node >> nth=0")
    assert said(page).startswith("Node ")
