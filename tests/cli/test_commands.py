import os
import subprocess
import sys

import pytest
from helpers import ROOT, SAMPLES, slow

import gcntrace
from gcntrace.data.samples import COMMANDS

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("forward nothing.csv", "nothing.csv: no such file"),
        ("forward graph.csv -o out.json", "gcntrace sample graph"),
        ("forward .", "cannot read"),
        ("forward --show Ahat", "Nearest: A_hat"),
        ("forward --dims 3,x", "--dims lists"),
        ("forward --dims 0", "1 or more"),
        ("forward --init nan", "a number, glorot or identity"),
        ("forward --init 1e200 --dims 2,2", "overflows"),
        ("forward --digits 99", "from 0 to 15"),
        ("forward --seed -1", "0 or more"),
        ("forward --node 9", 'no node "9"'),
        ("forward --activation swish", "gcntrace forward --help"),
        ("forward -o trace.pdf", "cannot tell the format"),
        ("forward -o trace.json --format latex", "does not fit"),
        ("forward -o no/such.html", "no folder"),
        ("laplacian -k -1", "0 or more"),
        ("fit --labels g.csv", "gcntrace fit g.csv --labels"),
        ("fit --lr 0", "positive"),
        ("fit --model gcn -k 2", "-k belongs to --model laplacian or appnp"),
        ("fit --model gcn --dims 8", "8 columns, but there are 2 classes. Try --dims 8,2"),
        ("fit --model gcn --lr 1e200", "smaller --lr"),
        ("sample karat", "Nearest: karate"),
    ],
)
def test_errors_are_one_line_with_exit_2(cli, arguments, words):
    assert words in cli.error(arguments)


def test_no_labels(cli):
    assert "no labels" in cli.error("fit", SAMPLES / "graph.csv", "--labels")
    assert "neither a file nor a column" in cli.error(
        "fit", SAMPLES / "graph.csv", "--labels", "kind"
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_a_sample_is_written_once_and_its_next_command_runs(cli, name):
    assert name in cli("sample")
    assert COMMANDS[name] in cli("sample", name)
    assert f"Read {name}.csv" in cli(COMMANDS[name])
    assert "will not overwrite" in cli.error("sample", name)


@pytest.mark.parametrize("command", ["", "forward", "laplacian", "fit", "check", "sample"])
def test_help_is_short_and_has_an_example(cli, command):
    text = cli(command, "--help")
    assert "Example" in text
    assert text.isascii()
    assert text.count("\n") < 70


def test_version(cli):
    assert gcntrace.__version__ in cli("--version")


def test_shell_completion(cli, monkeypatch):
    monkeypatch.setenv("_GCNTRACE_COMPLETE", "bash_complete")
    for words, offer in (
        ("fit --model a", "appnp"),
        ("sample ka", "karate"),
        ("forward --conv", "--convention"),
    ):
        monkeypatch.setenv("COMP_WORDS", f"gcntrace {words}")
        monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
        assert f"plain,{offer}" in cli("")


@pytest.mark.parametrize("form", ["json", *slow("text")])
def test_a_closed_pipe_ends_quietly(form):
    options = "--full", "--format", form
    command = [sys.executable, "-m", "gcntrace", "laplacian", SAMPLES / "karate.csv", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=ENVIRONMENT
    ) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def imported_by(command):
    code = f"from gcntrace.cli import main; main([{command!r}], standalone_mode=False)"
    code += "; import sys; print(); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], env=ENVIRONMENT)
    return printed.decode(errors="replace").splitlines()[-1].split()


def test_bare_forward_imports_at_most_90_of_our_modules():
    ours = [name for name in imported_by("forward") if name.startswith("gcntrace")]
    assert "gcntrace.layers.gcn" in ours
    assert len(ours) <= 90


def test_a_small_graph_imports_nothing_heavy():
    modules = imported_by("fit")
    assert "numpy" in modules
    assert not {"scipy", "networkx", "rich.progress"} & set(modules)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit --feature x", "Did you mean --features?"),
        ("fit --normalised", "Did you mean --normalized?"),
        ("laplacian --k 3", "Did you mean -k?"),
        ("forward --normalized", "It is an option of: laplacian, fit."),
        ("forward --hidden 3", 'no option "--hidden". See:'),
    ],
)
def test_a_wrong_option_gets_a_suggestion_that_helps_or_none(cli, line, words):
    assert words in cli.error(line)


def test_weights_that_do_not_fit_say_when_the_features_were_forgotten(cli, write):
    write("g.csv", "a,b\nb,c\n")
    assert "no --features were given" in cli.error("forward g.csv --weights [[1],[2]]")


def test_a_share_is_from_0_to_1(cli):
    assert "from 0 to 1, not 7" in cli.error("forward --layers pagerank:alpha=7")


@pytest.mark.parametrize("stream", ["stdin", "stderr"])
def test_text_behind_a_pipe_is_as_wide_as_the_terminal(stream):
    termios = pytest.importorskip("termios", reason="needs a POSIX terminal")
    environment = {name: x for name, x in ENVIRONMENT.items() if name != "COLUMNS"}
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    leader, streams[stream] = os.openpty()
    termios.tcsetwinsize(leader, (24, 117))
    command = [sys.executable, "-m", "gcntrace", "forward", "--format", "ascii"]
    printed = subprocess.check_output(command, env=environment, **streams)
    os.close(leader)
    os.close(streams[stream])
    assert max(map(len, printed.splitlines())) == 117
