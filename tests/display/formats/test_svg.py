import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"


def of_class(root, name):
    return [x for x in root.iter() if name in x.get("class", "").split()]


@pytest.mark.parametrize(
    ("command", "nodes", "edges"),
    [("forward", 3, 2), ("fit karate.csv --model gcn --epochs 1 --show none", 34, 78)],
)
def test_it_is_the_pages_drawing_with_styles_of_its_own(cli, samples, command, nodes, edges):
    cli(command, "-o", "g.svg")
    root = ElementTree.parse("g.svg").getroot()
    assert root.tag == f"{SVG}svg"
    assert (len(of_class(root, "node")), len(of_class(root, "edge"))) == (nodes, edges)
    style = root.find(f"{SVG}style").text
    assert "\n.edge {" in style
    assert "var(" not in style
    drawn = re.search('<defs>.*(?=<g class="legend")', Path("g.svg").read_text(encoding="utf-8"))[0]
    assert re.sub("<g stroke=.*?</g>", "", drawn) in cli(command, "--format", "html")


def test_each_number_lies_over_its_outline_in_any_program(cli, write):
    write("g.csv", "from,to,weight\na,b,2\nb,c,0.5\n")
    cli("forward g.csv -o g.svg")
    text = Path("g.svg").read_text(encoding="utf-8")
    root = ElementTree.fromstring(text)
    *_, under_a, a, under_b, b = root.find(f"{SVG}g[@id='edges']")
    assert "paint-order" not in text
    assert (a.text, b.text, a.get("stroke")) == ("2", "0.5", None)
    assert [(x.get("stroke"), x[0].text) for x in (under_a, under_b)] == [
        ("#fff", "2"),
        ("#fff", "0.5"),
    ]
    assert "stroke" not in re.search(r"\ntext {.*", text)[0]


def test_names_stay_text(cli, write):
    write("g.csv", "from,to\n</svg>,a&b\na&b,北京\n北京,x\x01\uffff\n")
    cli("forward g.csv --directed -o g.svg")
    nodes = of_class(ElementTree.parse("g.svg").getroot(), "node")
    assert {"</svg>", "a&b", "北京"} < {x.find(f"{SVG}title").text for x in nodes}
