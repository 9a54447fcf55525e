import re

import pytest
from helpers import benchmark, random_graph

import gcntrace


def test_a_large_graph_is_summarised_around_a_node():
    text = str(gcntrace.forward(random_graph(0, 500), dims=[4, 2], node=7))
    assert "Neighbours per node: min 0" in text
    assert "Node 7: who reaches it" in text
    assert len(re.findall(r"^7 │", text, re.MULTILINE)) == 12


def test_the_receptive_field_grows_by_layer():
    text = str(
        gcntrace.forward(
            gcntrace.Graph(edges=[(k, k + 1) for k in range(9)]), dims=[2, 2], node=4, show="none"
        )
    )
    assert re.search(r"1 +3 +3, 5\n +2 +5 +2, 6$", text)


@pytest.mark.parametrize(
    ("options", "start", "end"),
    [
        ("gcn --scale none", "H⁽⁰⁾ 6×3 ──Â 6×6──▶ ÂH⁽⁰⁾ 6×3", "Z⁽²⁾ 6×2 ──softmax──▶ H⁽²⁾ 6×2"),
        ("gcn --scale rows --backward", "X 6×3 ──r 6×1──▶ H⁽⁰⁾ 6×3", "──softmax──▶ H⁽²⁾ 6×2"),
        ("appnp", "X 6×3 ──mean 1×3, s 1×3──▶ H⁽⁰⁾ 6×3", "P⁽⁸⁾ 6×2 ──softmax──▶ y 6×2"),
        ("laplacian --scale rows", "X 6×3 ──r 6×1──▶ x⁽⁰⁾ 6×3", "Z 1×6 ──sigmoid──▶ y 1×6"),
    ],
)
def test_the_shapes_flow_from_the_features_to_the_prediction(cli, options, start, end):
    text = cli.prose(f"fit --epochs 0 --model {options}")
    flow = re.search("Shapes ─+ (.*?) (Rows stay|y has)", text)[1]
    assert flow.startswith(start)
    assert flow.endswith(end)


@pytest.mark.parametrize(
    ("model", "line"),
    [
        ("--formula A*(X@X^T)", "X 3×2 ──X Xᵀ──▶ XXᵀ 3×3 ──A 3×3──▶ H⁽¹⁾ 3×3"),
        ("--layers sage", "H⁽⁰⁾ 3×2 ──2 steps──▶ H⁽¹⁾ 3×3"),
    ],
)
def test_the_shapes_keep_to_the_steps_that_every_path_passes(cli, model, line):
    assert line in cli(f"forward {model}").splitlines()


@pytest.mark.parametrize("line", ["forward", "forward --explain H1:0,0", "fit --backward"])
def test_no_sign_stands_beside_a_rows_label(cli, line):
    assert not re.search(r"[=·+⊙(-] +\w+ │", cli(line))


def test_a_function_of_a_sum_has_one_pair_of_brackets(cli):
    assert "= inv(I-0.2A) " in cli("forward --formula inv(I-0.2*A)@X")


def test_the_shapes_of_a_large_laplacian_fit_name_the_transpose():
    graph = gcntrace.Graph(edges=[(k, k + 1) for k in range(2999)])
    fit = gcntrace.fit(graph, labels={0: "a", 2999: "b"}, model="laplacian", k=2, epochs=0)
    assert "U 3000×1 ──transpose──▶ Z 1×3000" in " ".join(str(fit).split())


def test_cora_fits_250_lines():
    assert str(gcntrace.forward(benchmark("cora")[0], dims=[16, 7])).count("\n") < 250
