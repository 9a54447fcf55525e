import os
import re
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, UPDATE, slow
from rich.cells import cell_len

import gcntrace

GOLDEN = {
    "forward": "forward",
    "forward-explain": "forward --explain H1:0,0",
    "forward-exact-ascii": "forward --exact --format ascii",
    "laplacian": "laplacian -k 2",
    "fit": "fit --labels",
    "fit-backward": "fit --epochs 0 -k 1 --backward",
    "karate": "forward karate.csv --node 11",
    "pixels": "laplacian pixels.csv -k 1",
    "probe": "forward probe.csv --weights probe.weights.json --convention pyg",
}


@pytest.mark.parametrize("name", GOLDEN)
def test_golden_files(cli, samples, name):
    path, text = ROOT / "tests" / "golden" / f"{name}.txt", cli(GOLDEN[name])
    if UPDATE:
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")


@pytest.mark.parametrize("width", [60, *slow(80, 120, 200)])
@pytest.mark.parametrize("form", ["text", "ascii"])
def test_no_line_is_too_long(cli, samples, write, monkeypatch, width, form):
    monkeypatch.setenv("COLUMNS", str(width))
    write("g.csv", "北京市海淀区中关村大街,上海\n上海,a name that is really very long indeed\n")
    for command in (
        *GOLDEN.values(),
        "forward g.csv --node 上海",
        "fit karate.csv --node 8",
        "forward --dims 12 --init glorot --digits 12 --explain H1:0,0",
    ):
        assert max(map(cell_len, cli(command, "--format", form).splitlines())) <= width, command


def test_a_number_is_never_cut(cli, samples, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    command = "laplacian karate.csv -k 9 --show X9"
    result = cli(command, "--full").partition("x⁽⁹⁾ 34×34")[2]
    printed = " ".join(re.findall("│(?:.*:)?(.*)│", result)).split()
    assert sorted(map(int, printed)) == sorted(np.ravel(cli.json(command)["steps"][0]["values"]))
    assert "--full" in cli(command)


def test_brackets_line_up_beside_wide_names(cli, write):
    rows = [
        line
        for line in cli("forward --show A", write("g.csv", "北京,x\n")).splitlines()
        if line.endswith(tuple("│┐┘"))
    ]
    assert len(rows) == 4
    assert len(set(map(cell_len, rows))) == 1


def test_small_numbers_are_not_zeros():
    text = str(gcntrace.forward(gcntrace.Graph([[0]], [[-1e-9, 3e-5, 0, 0.123456]]))["H0"])
    assert "-1.0e-09  3.0e-05   0  0.1235" in text


def run(*arguments, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "TERM": "xterm"} | environment
    return subprocess.run(
        [sys.executable, "-m", "gcntrace", *arguments],
        env=environment,
        capture_output=True,
        check=True,
    ).stdout


@pytest.mark.parametrize("encoding", ["cp1252", *slow("gbk", "ascii")])
def test_ascii_notation_switches_on_by_itself(write, encoding):
    text = run("forward", write("g.csv", "北京,café\n"), PYTHONIOENCODING=encoding).decode(encoding)
    assert "A^ = D~^-1/2 A~ D~^-1/2" in text
    assert ("北京" in text, "café" in text) == (encoding == "gbk", encoding != "ascii")


def test_ascii_is_ascii(cli, samples):
    for command in (*GOLDEN.values(), "fit karate.csv --model appnp --backward --node 3"):
        assert cli(command, "--format", "ascii").isascii()


def test_colour_adds_nothing_that_the_text_lacks():
    coloured, plain = (
        run("forward", PYTHONIOENCODING="utf-8", **x)
        for x in ({"FORCE_COLOR": "1"}, {"FORCE_COLOR": "1", "NO_COLOR": "1"})
    )
    assert b"\x1b[" in coloured
    assert re.sub(rb"\x1b\[[\d;]*m", b"", coloured) == plain
