"""A run that fails leaves every file as it was, and an error of the system is one line."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, program

import gcntrace

LONG = "n" * 300
FIT = "fit --model laplacian --epochs 1"
DIFFERS = "check --against theirs.txt"


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.fixture
def shell(write):
    """Run a line of sh, in which `gcntrace` is the program. Gives the exit code and the errors."""
    if not os.path.exists("/dev/full"):
        pytest.skip("needs Linux's /dev")
    write("theirs.txt", "[[1 2 3] [4 5 6] [7 8 9]]")

    def run(line, stdout=subprocess.DEVNULL, **variables):
        environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""} | variables
        script = f'gcntrace() {{ "$0" -m gcntrace "$@"; }}; {line}'
        command = [program("sh"), "-c", script, sys.executable]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, env=environment)
        return done.returncode, done.stderr.decode()

    return run


@pytest.mark.parametrize(
    "mistake",
    [
        "--show nope",
        "--explain nope",
        "--explain y:nope -o old.csv",
        "--explain nope -o new.npz",
        "-o colors.labels.csv",
        "-o no/such.csv",
        "-o ./m.npz",
    ],
)
def test_a_failed_fit_writes_nothing(cli, samples, write, mistake):
    write("m.npz", "old")
    write("old.csv", "old")
    before = contents()
    cli.error(f"{FIT} colors.csv --save m.npz {mistake}")
    assert contents() == before


def test_a_failure_after_the_file_is_complete_writes_nothing(cli):
    assert "no step" in cli.error("forward -o t.npz --explain nope")
    assert contents() == {}


def test_a_fit_writes_both_its_files(cli):
    cli(FIT, "--save", "m.npz", "-o", "labels.csv")
    assert sorted(contents()) == ["labels.csv", "m.npz"]


@pytest.mark.parametrize("mistake", [{"show": "nope"}, {"explain": "nope"}, {"node": "nope"}])
def test_a_fit_that_cannot_be_shown_is_not_saved(mistake):
    with pytest.raises(gcntrace.GcntraceError, match="nope"):
        gcntrace.fit(model="laplacian", epochs=1, save="m.npz", **mistake)
    assert contents() == {}


def test_a_sample_is_written_whole_or_not_at_all(cli, monkeypatch):
    def read_bytes(path):
        if "labels" in path.name:
            raise OSError(5, "Input/output error")
        return b"text"

    monkeypatch.setattr(Path, "read_bytes", read_bytes)
    assert "colors.labels.csv: Input/output error" in cli.error("sample colors")
    assert os.listdir() == []


def test_dev_stdout_is_appended_to(shell, write):
    write("log", "kept\n")
    assert shell("gcntrace laplacian -k 1 -o /dev/stdout --format csv >> log")[0] == 0
    assert Path("log").read_text().startswith("kept\nnode,R,G,B\nx1,-145,202,-170\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("gcntrace forward - -o in.csv < in.csv", "it is standard input"),
        ("gcntrace forward -o in.csv >> in.csv", "it is standard output"),
        ("gcntrace forward -o /dev/fd/3 --format csv 3>> in.csv", "not a regular file"),
        (f"gcntrace {FIT} --save m.npz -o in.csv > /dev/full", "No space left"),
        (f"gcntrace {DIFFERS} > /dev/full", "No space left"),
        ("gcntrace --help > /dev/full", "No space left"),
        ("gcntrace sample karate > /dev/full", "No space left"),
        ("ulimit -f 0; gcntrace sample karate", "File too large"),
        (f"gcntrace {DIFFERS} --format json >&-", "cannot write the output"),
        ("gcntrace fit --help >&-", "cannot write the output"),
        ("gcntrace check --against - <&-", "cannot read standard input"),
    ],
)
def test_redirections(shell, write, line, words):
    write("in.csv", "a,b\nb,c\n")
    before = contents()
    code, errors = shell(line)
    assert (code, errors.count("\n")) == (2, 1)
    assert words in errors
    assert contents() == before


@pytest.mark.parametrize(
    ("line", "code"),
    [("forward no.csv 2>&-", 2), ("--nope 2> /dev/full", 2), ("forward -o t.json 2>&-", 0)],
)
def test_without_standard_error_the_exit_code_tells(shell, line, code):
    assert shell(f"gcntrace {line} > out") == (code, "")
    assert "Error" not in Path("out").read_text()
    assert Path("t.json").exists() == (code == 0)


@pytest.mark.parametrize(("line", "code"), [("forward -o t.json", 0), (f"{DIFFERS} -o t.json", 1)])
def test_a_reader_that_left_changes_neither_the_file_nor_the_verdict(shell, line, code):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        found = shell(f"gcntrace {line}", pipe, FORCE_COLOR="1", TERM="xterm")
    assert found == (code, "Wrote t.json.\n")


@pytest.mark.parametrize(
    "line",
    [
        "forward {}.csv",
        "forward --features {}.csv",
        "forward --weights {}.npz",
        "forward -o {}.json",
        "check --against {}.npy",
        "fit colors.csv --labels {}.csv",
        "fit --save {}.npz",
        "fit --save m.npz -o {}.csv",
    ],
)
@pytest.mark.parametrize("name", [LONG, f"{LONG}/a", "loop/a", "graph.csv/a"], ids=range(4))
def test_impossible_names(cli, samples, line, name):
    os.symlink("loop", "loop")
    assert name in cli.error(line.format(name))


def test_a_folder_that_cannot_be_entered(cli, samples, monkeypatch):
    def stat(path, real=os.stat, **options):  # permissions would not stop root
        if "locked/" in str(path):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, **options)

    os.mkdir("locked")
    monkeypatch.setattr(os, "stat", stat)
    for line in ("forward", "forward -o", "fit colors.csv --labels"):
        assert "locked/a.csv: " in cli.error(line, "locked/a.csv")


@pytest.mark.parametrize(
    "line", ["forward -o t.json", "fit --save m.npz -o t.csv", "sample karate", "forward g.csv"]
)
def test_a_deleted_working_folder(cli, tmp_path, line):
    tmp_path.rmdir()
    message = cli.error(line)
    assert "no such file" in message.lower()
    assert line.split()[-1] in message


@pytest.mark.parametrize("name", [f"{LONG}.npz", "a\0.npz", "no/such.npz"], ids=range(3))
def test_bad_paths_in_python(name):
    fit = gcntrace.fit(model="laplacian", epochs=1)
    for use in (
        gcntrace.load,
        gcntrace.laplacian,
        fit.save,
        fit.save_model,
        lambda path: gcntrace.forward(weights=path),
        lambda path: gcntrace.fit(fit.trace.graph, labels=path),
        lambda path: gcntrace.fit(save=path),
    ):
        with pytest.raises(gcntrace.GcntraceError, match=r"\.npz"):
            use(name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "blocks"),
    [
        *((f"-o t.{x}", 1) for x in ("txt", "json", "md", "tex", "html", "csv", "svg", "gexf")),
        ("-o t.npz", 1),
        ("--save t.npz", 1),
        *(("-o t.xlsx", blocks) for blocks in (1, 8, 24)),  # it fails in a different place in each
    ],
)
def test_a_full_disk_is_one_line_in_every_format(shell, write, name, blocks):
    if "xlsx" in name:
        pytest.importorskip("openpyxl")
    write("g.csv", "".join(f"{k},{k + 1}\n" for k in range(40)))
    write("g.labels.csv", "node,label\n0,a\n40,b\n")
    before = contents()
    code, errors = shell(f"ulimit -f {blocks}; gcntrace {FIT} g.csv {name}")
    assert (code, errors.count("\n")) == (2, 1)
    assert f"cannot write {name.split()[1]}" in errors
    assert contents() == before
