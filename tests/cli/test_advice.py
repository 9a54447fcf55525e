"""Advice works when it is followed. Each case takes the options from the message itself."""

import re
import shlex

import pytest

# A command, and a pattern whose group is the options to add to it.
ADD = [
    ("fit --dims 4,3", r"Try (--dims \S+)\."),
    ("fit --model appnp --dims 4,4,2", r"as in (--dims \S+)\."),
    ("forward --dims 4,x", r"such as (\d+,\d+);"),
    ("forward --layers gat:2,heads=4", r"as in (gat\S+)\."),
    ("forward --explain H1", r"such as (\S+)\."),
    ("laplacian --filter a", r"such as (\S+)\."),
    ("laplacian arrows.csv --directed --spectrum", r"Use (--undirected)"),
    ("laplacian -k 600", r"or (--normalized)"),
    ("fit --model ridge --weights ridge.npz", r"Add (--epochs 0)"),
    ("forward signed.csv", r"with (--columns \S+)\."),
    ("forward -o trace.xyz", r"or add (--format)"),
]
# A command, and what the message says to take out of it.
DROP = [
    ("fit --model ridge --lr 0.1", "--lr 0.1", "no --lr. Drop it"),
    ("fit --model ridge --epochs 0", "--epochs 0", "Drop it"),
    ("fit --model gcn --weights ridge.npz --epochs 0", "--model gcn", "Drop --model"),
    ("fit --model gcn -k 2 --epochs 1", "-k 2", "Drop one"),
    ("fit --model gcn -k 2 --epochs 1", "--model gcn", "Drop one"),
    ("fit --model gcn --layers sage --epochs 1", "--model gcn", "Give one"),
    ("fit --weights ridge.npz --epochs 0 --scale rows", "--scale rows", "Drop them"),
    ("fit --model gcn --spectrum --epochs 1", "--spectrum", "Drop --spectrum"),
    ("forward --layers gcn --dims 2", "--dims 2", "Drop --dims"),
    ("forward --layers gcn --formula X", "--layers gcn", "Give one"),
    ("laplacian --filter 1,2 -k 3", "-k 3", "Drop -k"),
    ("laplacian signed.csv --spectrum", "--spectrum", "Drop --spectrum"),
    ("forward long.csv --exact", "--exact", "Drop --exact"),
]
# A command that succeeds, and a pattern whose group is options that its output suggests.
SUGGESTED = [
    ("forward", r"add (--explain \S+) to"),
    ("laplacian", r"add (--explain \S+) to"),
    ("forward --dims 2,2,2,2 --show none", r"(--init identity) shows"),
    ("fit --backward --epochs 0 --show none", r"with (--epochs 1)\."),
    ("fit --backward --epochs 1 --lr 9 --show none", r"overshoots; (--lr \S+) does"),
    ("fit --formula relu(A@X@W) --epochs 1 --show none", r"(--last-activation softmax) replaces"),
    ("fit long.csv --epochs 1 --show none", r"(-o labels.csv) writes"),
]


@pytest.fixture(autouse=True)
def files(write):
    write("arrows.csv", "a,b\nb,c\nc,a\n")
    write("signed.csv", "source,target,weight\na,b,-5\nb,c,1\n")
    write("long.csv", "".join(f"{k},{k + 1}\n" for k in range(70)))
    write("long.labels.csv", "node,label\n0,a\n70,b\n")


def prepared(cli, line):
    if "ridge.npz" in line:
        cli("fit --model ridge --save ridge.npz --show none")
    return line


@pytest.mark.parametrize(("line", "pattern"), ADD)
def test_adding_what_an_error_says(cli, line, pattern):
    advice = re.search(pattern, cli.error(prepared(cli, line)))[1]
    if not advice.startswith("-"):  # it takes the last value's place
        line = line.rpartition(" ")[0]
    advice = advice.replace("SOURCE,TARGET", "source,target").replace("--format", "--format json")
    assert cli(f"{line} {advice} {'--epochs 1' * ('--dims' in advice)}")


@pytest.mark.parametrize(("line", "dropped", "words"), DROP)
def test_dropping_what_an_error_says(cli, line, dropped, words):
    assert words in cli.error(prepared(cli, line))
    assert cli(line.replace(dropped, ""))


@pytest.mark.parametrize(("line", "pattern"), SUGGESTED)
def test_adding_what_the_output_suggests(cli, line, pattern):
    before = cli.prose(line)
    assert (
        cli.run(line, *shlex.split(re.search(pattern, before)[1])).output.split() != before.split()
    )


@pytest.mark.parametrize("line", ["sample --seed 3", "forward karate.csv -o out.txt"])
def test_running_the_command_that_an_error_gives(cli, line):
    assert "Wrote" in cli(re.search(r"[Rr]un: gcntrace (.*)", cli.error(line))[1])


@pytest.mark.parametrize("words", ["For a plain GCN", "For other layers", "APPNP's propagation"])
def test_the_help_says_which_way_to_give_a_model(cli, words):
    assert words in cli.prose("forward --help")
