from pathlib import Path

from helpers import benchmark, having

import gcntrace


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
    assert disc.get_attribute("fill") == "#49bf70"
    assert having(page, ".node.filled", "node") == {"1", "5"}
    page.select_option("#step", "labels")
    assert disc.get_attribute("fill") != "#49bf70"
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


def test_coras_page_is_small():
    gcntrace.forward(benchmark("cora")[0], dims=[16, 7], init="glorot", node=1358).save("page.html")
    assert Path("page.html").stat().st_size < 2_000_000
