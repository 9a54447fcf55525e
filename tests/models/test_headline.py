"""The headline formula, against formulas written by hand from the papers."""

import pytest

import gcntrace


@pytest.mark.parametrize(
    ("layers", "repeat", "lines"),
    [
        ("sgc:2:k=2", 1, ["H⁽¹⁾ = Â^2 H⁽⁰⁾ W⁽⁰⁾"]),
        ("sgc:2:k=3", 1, ["H⁽¹⁾ = Â^3 H⁽⁰⁾ W⁽⁰⁾"]),
        ("sage:2,tanh", 1, ["H⁽¹⁾ = tanh(P H⁽⁰⁾ W⁽⁰⁾ + H⁽⁰⁾ V⁽⁰⁾)"]),
        ("gin:eps=0.5", 1, ["H⁽¹⁾ = 1.5 H⁽⁰⁾ + C H⁽⁰⁾"]),
        ("gcn:2,relu,residual", 1, ["H⁽¹⁾ = ReLU(Â H⁽⁰⁾ W⁽⁰⁾) + H⁽⁰⁾"]),
        ("gcn:2,relu", 3, ["H⁽ˡ⁺¹⁾ = ReLU(Â H⁽ˡ⁾ W⁽ˡ⁾)"]),
        (
            "gcn:2,leaky-relu:slope=0.1,gcn:2,leaky-relu:slope=0.5",
            1,
            ["H⁽¹⁾ = LeakyReLU(Â H⁽⁰⁾ W⁽⁰⁾)", "H⁽²⁾ = LeakyReLU(Â H⁽¹⁾ W⁽¹⁾)"],
        ),
    ],
)
def test_a_list_of_layers(layers, repeat, lines):
    assert gcntrace.forward(layers=layers, repeat=repeat).headline == lines


@pytest.mark.parametrize("dims", ["3", "4,2"])
def test_the_plain_gcn_is_one_line_at_any_depth(dims):
    assert gcntrace.forward(dims=dims).headline == ["H⁽ˡ⁺¹⁾ = σ(D̃^-1/2 Ã D̃^-1/2 H⁽ˡ⁾ W⁽ˡ⁾)"]
