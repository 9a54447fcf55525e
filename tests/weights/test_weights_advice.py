"""What an error or a note about weights advises works, when it is taken from the message."""

import re

import numpy as np
import pytest
from helpers import pyg

FORWARD = "forward --show none"
W, SQUARE = np.ones((2, 3)), np.array([[1.0, 2], [3, 4]])
SAGE = {"c.lin_l.weight": SQUARE, "c.lin_r.weight": SQUARE.T}


def advice(said, pattern):
    found = re.search(pattern, said.strip())
    assert found, said
    return found[1]


def without(flag, line):
    assert flag in line
    return re.sub(rf"{flag} \S+", "", line)


@pytest.mark.parametrize(
    "options",
    [
        "--weights w.npz --dims 5",
        "--weights w.npz --formula AHW --dims 5",
        "--weights w.npz --formula AH",
        "--weights model.npz --formula AHW",
        "--weights model.npz --layers gat",
        "--weights model.npz --repeat 2",
    ],
)
def test_dropping_the_flag_that_is_named_is_enough(cli, options):
    np.savez("w.npz", W0=W)
    cli("fit --model gcn --epochs 1 --show none --save model.npz --features [1,2,3,4,5,6]")
    line = f"{FORWARD} {options}"
    if "model.npz" in options:
        line += " [[0,1],[1,0]] --features [1,2]"
    cli(without(advice(cli.error(line), r"Drop (--\w+)"), line))


def test_a_classifier_is_traced_by_the_command_that_is_given(cli):
    cli("fit --model laplacian --epochs 1 --show none --save m.npz")
    np.savez("w.npz", **{key: np.load("m.npz")[key] for key in ("h", "W")})
    command = advice(cli.error("forward --weights w.npz"), "with: gcntrace (.+)")
    cli(command.replace("FILE", "w.npz"))


@pytest.mark.parametrize(
    ("arrays", "options", "pattern", "value"),
    [
        ({"W0": W, "V0": W}, "", r"other layers with (\S+)\.", "sage"),
        (SAGE, "--repeat 2", r"list its (\S+)\.", "sage"),
        (
            {"a.weight": W, "n.running_mean": [0, 0], "n.running_var": [1, 1]},
            "",
            r"with (\S+),",
            "batchnorm,gcn",
        ),
        ({"l1.own.weight": W, "l1.others.weight": W}, "", r"with (\S+)\.", "HW+AHV"),
    ],
)
def test_adding_the_flag_that_is_named_is_enough(cli, arrays, options, pattern, value):
    np.savez("w.npz", **arrays)
    line = f"{FORWARD} --weights w.npz {options}"
    cli(line, advice(cli.error(line), pattern), value)


@pytest.mark.parametrize(
    ("layers", "shorter"), [("sage:5", {"width": "sage"}), ("gat:heads=2", {"heads": "gat"})]
)
def test_an_option_that_the_weights_contradict_can_be_left_out(cli, layers, shorter):
    others = {"a_dst0": W[:1].T, "a_src0": W[:1].T} if "gat" in layers else {"V0": W}
    np.savez("w.npz", W0=W, **others)
    line = f"{FORWARD} --weights w.npz --layers"
    cli(line, shorter[advice(cli.error(line, layers), r"Leave the (\w+) out")])


def test_the_keys_that_a_formula_asks_for_are_taken(cli):
    np.savez("w.npz", **{"a.weight": SQUARE, "b.weight": SQUARE})
    line = f"{FORWARD} --weights w.npz --formula HW+AHV"
    keys = advice(cli.error(line), r"under the keys (.+)\.").split(", ")
    np.savez("w.npz", **dict.fromkeys(keys, SQUARE))
    cli(line)


def test_our_keys_leave_no_doubt_about_a_square_matrix(cli):
    np.savez("w.npz", **{"gc.weight": SQUARE})
    line = f"{FORWARD} --weights w.npz --layers gcn"
    np.savez("w.npz", **{advice(cli.prose(line), r"under the keys (\w+)"): SQUARE})
    assert "Assumed" not in cli.prose(line)


def test_the_layers_that_were_assumed_can_be_listed(cli):
    np.savez("w.npz", **SAGE, **{"head.weight": W.T})
    line = f"{FORWARD} --weights w.npz"
    layers = advice(cli.prose(line), r"read .+? as (\S+)\. ")
    assert "assumed" not in cli.prose(line, "--layers", layers).lower()


def test_the_line_that_exports_a_model_gives_weights(cli, write):
    torch, _ = pyg()
    said = cli.error("forward --weights", write("a.pt", b"PK"), "--weights", write("b.pt", b"PK"))
    exec(advice(said, r"(np\.savez.+)"), {"np": np, "model": torch.nn.Linear(2, 3)})
    cli(f"{FORWARD} --weights weights.npz")
