"""The drawing, the menus and the panel always show the same thing, at any size."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLES, communities, having, program, some

import gcntrace

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1280, "height": 720}}


def gat():
    layers = "gat:2:heads=2,elu,gat:2"
    return gcntrace.forward(SAMPLES / "colors.csv", layers=layers, init="glorot")


def karate():
    return gcntrace.forward(SAMPLES / "karate.csv", dims=[4, 4, 2], init="glorot")


def result(address):
    return f'.result [data-cell="{address}"]'


def said(page):
    return " ".join(page.inner_text("#working").split())


def styles(page, selector, name):
    return page.eval_on_selector_all(selector, f"all => all.map(x => getComputedStyle(x).{name})")


def test_the_drawing_follows_a_cells_layer_and_head(visit):
    trace = gat()
    page = visit(trace)
    for address, shown in [
        ("alpha0_2:1,3", "alpha0_2"),
        ("E0_2:1,3", "alpha0_2"),
        ("O0_2:1,0", "alpha0_2"),
        ("H1:1,0", "alpha0_1"),
        ("H1:1,3", "alpha0_2"),
        ("H2:1,0", "alpha1"),
        ("C_tilde:1,3", "graph"),
    ]:
        page.click(result(address))
        assert page.input_value("#weighting") == shown
        if shown != "graph":
            number = page.text_content('.weight[data-ends="1 3"]')
            assert float(number) == pytest.approx(np.asarray(trace[shown])[1, 3], rel=0.01)
    page.click(result("H1:1,3"))
    assert (page.input_value("#step"), page.input_value("#column")) == ("H1", "3")
    page.select_option("#weighting", "alpha1")
    assert page.locator(".current, .lit").count() == 0


def test_the_menus_agree_with_the_drawing_after_back(visit):
    page = visit(gat())
    page.select_option("#weighting", "alpha1")
    page.select_option("#step", "H1")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(100)
    assert page.input_value("#weighting") in page.inner_text("#meaning")
    assert page.input_value("#step") in page.inner_text("#legend")


def test_only_a_held_cell_fades_anything(visit):
    page = visit(gcntrace.forward())
    instructions = said(page)
    page.hover(result("H1:1,0"))
    assert having(page, ".node.lit", "node") == {"0", "1"}
    assert set(styles(page, ".node", "opacity")) == {"1"}
    page.hover("h1")
    assert (page.locator(".lit, .current").count(), said(page)) == (0, instructions)
    page.click(result("H1:1,0"))
    assert styles(page, ".node", "opacity") == ["1", "1", "0.2"]


def test_earlier_hops_show_more_faintly(visit):
    trace = karate()
    page, looped = visit(trace), np.asarray(trace["A_tilde"])
    page.click(result("H3:4,1"))
    near, far = (
        set(map(str, np.flatnonzero(np.linalg.matrix_power(looped, k)[4]))) for k in (1, 3)
    )
    assert (having(page, ".node.lit", "node"), having(page, ".earlier", "node")) == (
        near,
        far - near,
    )
    assert set(styles(page, ".earlier", "opacity")) == {"0.7"}
    assert "Faint: those that reach it through earlier layers" in said(page)


def test_a_click_leaves_the_marks_of_the_statuses(visit):
    edges = [(k, k + 1) for k in range(39)] + [(40, 41)]
    labels = {k: "ab"[k >= 20] for k in range(0, 40, 2)}
    fit = gcntrace.fit(gcntrace.Graph(edges=edges), labels=labels, model="ridge")
    page = visit(fit)

    def rings():
        names = "stroke", "strokeWidth", "strokeDasharray"
        return list(zip(*(styles(page, ".node .ring", name) for name in names), strict=True))

    before = rings()
    assert len(set(before)) == len({*zip(before, fit.statuses, strict=True)}) == 4
    page.click('.node[data-node="3"]')
    assert having(page, ".chosen", "node") == {"3"}
    assert rings() == before
    assert "no path" in page.inner_text(".about")


def test_a_class_in_the_legend_picks_out_its_nodes(visit):
    graph, truth = communities(0, 60)
    fit = gcntrace.fit(graph, labels=some(truth, 20), model="ridge")
    page = visit(fit)
    page.click("#legend button >> text=c1")
    assert having(page, ".node.lit", "node") == {x.node for x in fit.labels if x.label == "c1"}
    assert set(styles(page, ".node:not(.lit)", "opacity")) == {"0.2"}
    page.hover(result("y:0,0"))
    assert "0" in having(page, ".node.lit", "node")
    assert set(styles(page, ".node", "opacity")) == {"1"}
    page.click("#legend button >> text=c1")
    assert page.locator(".lit").count() == 0


def test_each_column_that_is_shown_can_colour_the_nodes(visit):
    page = visit(gcntrace.forward(dims=[16], init="glorot"))
    page.click(result("Z1:1,15"))
    assert (page.input_value("#step"), page.input_value("#column")) == ("Z1", "15")


def test_zeros_lead_on(visit):
    page = visit(gcntrace.fit(backward=True, epochs=0))
    page.click(result("dh:0,1"))
    assert "Every term has a 0 from dS." in said(page)
    for _ in range(2):
        page.locator("#working .sources button").first.click()
    assert said(page).startswith("← Back W[")
    page = visit(gcntrace.forward())
    page.click(result("A_hat:1,2"))
    assert "There is no edge between 1 and 2." in said(page)
    assert page.locator("#working .sources button").all_inner_texts() == ["Ã[1,2] = 0"]


def test_an_eigenvector_is_not_its_own_source(visit):
    page = visit(gcntrace.laplacian(spectrum=True))
    page.click(result("eigenvectors:1,1"))
    assert "by solving L u = λ u" in said(page)
    assert page.locator("#working .sources").count() == 0


def test_every_wrong_cell_of_a_check_is_marked(visit):
    theirs = np.array(gcntrace.forward()["H1"])
    theirs[[0, 1, 2], [0, 2, 1]] += [0.5, 0.01, 0.2]
    page = visit(gcntrace.check(against=theirs))
    assert having(page, ".result .marked", "cell") == {"H1:0,0", "H1:1,2", "H1:2,1"}


def test_the_loss_curve_has_a_scale_and_the_kept_epoch(visit, write):
    graph, truth = communities(0, 60, signal=0.3, alike=0)
    rows = (f"{i},c{truth[i]},{'train' if i < 20 else 'val'}\n" for i in range(50))
    labels = write("labels.csv", "node,label,split\n" + "".join(rows))
    fit = gcntrace.fit(graph, labels=labels, model="gcn", epochs=50, lr=0.1, show="none")
    page = visit(fit)
    assert f"loss {max(fit.losses):.3g}" in page.inner_text(".curve")
    assert f"mark {fit.epoch}, which was kept" in page.inner_text(".curve")
    frame, line = (page.locator(f".curve {x}").bounding_box() for x in ("svg", ".kept"))
    assert (line["x"] - frame["x"]) / frame["width"] == pytest.approx(
        (fit.epoch - 1) / 49, abs=0.02
    )


SMALLEST_TEXT = """() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), sizes = [];
    while (walker.nextNode()) {
        const x = walker.currentNode.parentElement, style = getComputedStyle(x);
        if (!walker.currentNode.data.trim() || style.visibility == "hidden") continue;
        const scale = x.getScreenCTM?.().a ?? 1;
        if (x.getClientRects().length) sizes.push(parseFloat(style.fontSize) * scale);
    }
    return Math.min(...sizes);
}"""


@pytest.mark.parametrize("screen", [PHONE, LAPTOP], ids=["phone", "laptop"])
@pytest.mark.parametrize(("make", "address"), [(gat, "alpha0_2:1,3"), (karate, "H3:4,1")])
def test_text_is_readable_and_the_result_comes_first(visit, screen, make, address):
    page = visit(make(), **screen)
    page.click(result(address))
    first, panel = page.locator("#working p").first, page.locator("#working").bounding_box()
    assert first.inner_text().split()[-1] == page.inner_text(".current")
    box = first.bounding_box()
    assert box["y"] + box["height"] <= min(
        panel["y"] + panel["height"], screen["viewport"]["height"]
    )
    assert page.evaluate(SMALLEST_TEXT) >= 11
    page.click('.node[data-node="1"]')
    assert page.evaluate(SMALLEST_TEXT) >= 11


def test_the_drawing_is_enlarged_zoomed_and_moved(visit):
    page = visit(gat(), **PHONE)

    def measure():
        hidden = styles(page, ".graph text", "visibility").count("hidden")
        return page.locator('[data-node="2"] .disc').bounding_box(), hidden

    small, hidden = measure()
    assert hidden > 0
    page.tap("#enlarge")
    page.tap("#closer")
    large, hidden = measure()
    assert (large["width"] > 1.5 * small["width"], hidden) == (True, 0)
    page.mouse.move(200, 300)
    page.mouse.down()
    page.mouse.move(170, 300, steps=3)
    page.mouse.up()
    assert measure()[0]["x"] == pytest.approx(large["x"] - 30, abs=1)
    assert page.locator(".chosen").count() == 0
    page.mouse.wheel(0, -400)
    page.wait_for_timeout(100)
    assert measure()[0]["width"] > 1.1 * large["width"]


def test_a_finger_need_only_come_near(visit):
    page = visit(karate(), **PHONE)
    disc = page.locator('[data-node="16"] .disc').bounding_box()
    page.mouse.click(disc["x"] + disc["width"] / 2, disc["y"] + disc["height"] / 2 + 20)
    assert having(page, ".chosen", "node") == {"16"}
    page.keyboard.press("Escape")
    assert said(page).startswith("Tap a number")
    assert "Tab" not in said(page)


def test_tab_reaches_a_held_cells_sources(visit):
    page = visit(gcntrace.forward())
    page.focus(result("H1:0,0"))
    for key in ("Enter", "Tab"):
        page.keyboard.press(key)
    assert page.inner_text(":focus").startswith("Z⁽¹⁾[0,0]")
    for key in ("Enter", "Escape"):
        page.keyboard.press(key)
    assert having(page, ":focus", "cell") == {"H1:0,0"}


def test_the_pixels_open_on_the_first_power(visit):
    assert visit(gcntrace.laplacian(SAMPLES / "pixels.csv")).input_value("#step") == "X1"
    filtered = gcntrace.laplacian(SAMPLES / "pixels.csv", filter=[1, -0.2])
    assert visit(filtered).input_value("#step") == "S"


def test_a_formula_with_values_of_its_own(visit):
    trace = gcntrace.forward(formula="inv(I - a A_hat) X P", let={"a": 0.5, "P": [[1], [2]]})
    page = visit(trace)
    for cell in page.locator(".result td[data-cell]:last-child").all():
        cell.click()
        assert page.inner_text("#working .strong").split("=")[1].split()[0] == cell.inner_text()
    page.click(result("T1:0,1"))
    assert "solved for all at once" in said(page)


def test_the_samples_page_stays_small():
    gcntrace.forward().save("page.html")
    assert Path("page.html").stat().st_size < 78_000


FIREFOX = """
user_pref("browser.dom.window.dump.enabled", true);
user_pref("devtools.console.stdout.content", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.dns.disabled", true);
"""
EXERCISE = """<script>
addEventListener("error", (event) => console.log("FAULT", event.message));
document.addEventListener("securitypolicyviolation", () => console.log("FAULT in the policy"));
</script></head>"""
CLICKS = """<script>
for (const x of ["#enlarge", "#closer", ".node .disc", "#labels td", ".result td[data-cell]"])
  document.querySelector(x)?.dispatchEvent(new MouseEvent("click", {bubbles: true}));
console.log("PANEL", document.getElementById("working").textContent);
</script></body>"""


@pytest.mark.slow
@pytest.mark.parametrize("make", [gat, gcntrace.fit])
def test_firefox_runs_it_without_an_error(write, tmp_path, make):
    firefox, profile = program("firefox-esr"), tmp_path / "profile"
    profile.mkdir()
    (profile / "user.js").write_text(FIREFOX)
    make().save("page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    write("page.html", page.replace("</head>", EXERCISE).replace("</body>", CLICKS))
    shot, address = tmp_path / "shot.png", Path("page.html").absolute().as_uri()
    command = [firefox, "--headless", "--profile", profile, "--screenshot", shot, address]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    lines = (run.stdout + run.stderr).splitlines()
    assert [x for x in lines if "FAULT" in x or ("page.html" in x and "rror" in x)] == []
    assert any(re.search(r"PANEL.*\] = ", x) for x in lines)
