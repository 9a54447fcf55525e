import random

import pytest
from rich.cells import cell_len

import gcntrace
from gcntrace.display.formats.layout import shorten

TWINS = ["Department of Computer Science (north)", "Department of Computer Engineering (north)"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["short", "Alexandra Ivanova"], ["short", "Alexandr…ova"]),
        (TWINS, ["…Science (n…", "…Engineerin…"]),
        (["patient_000000123", "patient_000000124"], ["patie…000123", "patie…000124"]),
        (["Laboratory north 1", "Laboratory north 2"], ["Laboratory…1", "Laboratory…2"]),
    ],
)
def test_it_keeps_where_names_differ(names, expected):
    short = shorten(names, 12)
    assert [short[name] for name in names] == expected


@pytest.mark.parametrize("gap", ["…", "..."])
@pytest.mark.parametrize("most", [10, 12, 18])
def test_any_names_fit_and_stay_distinct(most, gap):
    rng = random.Random(0)
    words = ["Department", "of", "a", "北京大学", "0000000", "1", "x" * 20]
    for _ in range(100):
        names = {rng.choice(" _").join(rng.choices(words, k=rng.randint(1, 6))) for _ in range(30)}
        short = shorten(names, most, gap=gap, width=cell_len)
        assert len(set(short.values())) == len(names)
        assert max(map(cell_len, short.values())) <= most
        assert all(short[name] == name for name in names if cell_len(name) <= most)


@pytest.mark.parametrize("ending", ["txt", "md", "tex", "html"])
def test_a_matrix_keeps_what_tells_names_apart(ending, tmp_path):
    path = tmp_path / f"trace.{ending}"
    gcntrace.forward(gcntrace.Graph(edges=[TWINS]), dims=[2], init="glorot")["A"].save(path)
    text = path.read_text(encoding="utf-8").replace("...", "…")
    assert text.count("…Scien") >= 2
    assert text.count("…Engin") >= 2
