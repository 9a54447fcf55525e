"""What a beginner sees first: it needs no file, starts with the formula, and is short."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gcntrace


def keys(text):
    return re.findall(r"\[(\w+)\] ──$", text, re.MULTILINE)


def test_an_absent_file_with_a_samples_name_runs_the_sample(cli):
    first, *rest = cli("forward graph.csv").splitlines()
    assert first == 'There is no graph.csv here, so this is the sample "graph".'
    assert rest == cli("forward").splitlines()[1:]
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "line",
    ["forward data/graph.csv", "forward graph.csv --features x.csv", "fit karate.csv --save m.npz"],
)
def test_a_sample_never_stands_in_beside_other_files(cli, write, line):
    write("x.csv", "node,a\n0,1\n")
    assert "no such file" in cli.error(line)


def test_a_sample_never_stands_in_beside_the_users_own_features(cli, write):
    write("graph.features.csv", "node,a\n0,1\n")
    assert "no such file" in cli.error("forward graph.csv")


def test_the_formula_the_edges_and_x_come_before_the_first_step(cli):
    opening = cli("forward").partition("── 1")[0]
    assert "H⁽ˡ⁺¹⁾ = σ(D̃^-1/2 Ã D̃^-1/2 H⁽ˡ⁾ W⁽ˡ⁾)" in opening
    assert "Edges: 0-1, 0-2." in opening
    assert "0 │ 0.1  0.2 │" in opening


def test_edges_keep_their_direction_and_weight(cli, write):
    write("g.csv", "a,b,2\nb,c,1\n")
    assert "Edges: a → b (weight 2), b → c." in cli("forward g.csv --directed")


def test_the_printed_formula_gives_the_same_numbers_when_it_is_typed(cli):
    (line,) = [x for x in cli("forward").splitlines() if x.startswith("H⁽ˡ⁺¹⁾ =")]
    typed = gcntrace.forward(formula=line, weights={"W0": np.full((2, 3), 0.5)})
    assert_allclose(typed.value(typed.output), gcntrace.forward()["H1"].values)


@pytest.mark.parametrize(("line", "most"), [("laplacian", 80), ("fit --labels", 160)])
def test_a_repeated_step_is_an_equation_once(cli, line, most):
    text, full = cli(line), cli(line, "--full")
    assert len(text.splitlines()) <= most
    assert all(f"x⁽{k}⁾ 6×3" in text for k in "¹²³⁴⁵⁶")
    assert {f"X{k}" for k in range(1, 7)} <= set(keys(full))


def test_show_prints_the_whole_equation_of_each_step_that_a_pattern_fits(cli):
    text = cli("forward --dims 3,2 --show H*")
    assert keys(text) == ["H0", "H1", "H2"]
    assert "Z⁽²⁾ 3×2" in text


def test_it_says_why_dh_is_zero_and_where_h_starts(cli):
    assert "because W" in cli.prose("fit --epochs 0 --backward --show dh")
    assert "because W" not in cli.prose("fit --epochs 1 --backward --show dh")


def test_the_image_kernel_is_a_row_of_l(cli, samples):
    kernel = cli("laplacian pixels.csv -k 1").partition("(around a pixel)")[2]
    rows = [row.split() for row in re.findall("│(.*)│", kernel)[:3]]
    assert rows == [["0", "-1", "0"], ["-1", "4", "-1"], ["0", "-1", "0"]]
    assert "opposite sign" in kernel
