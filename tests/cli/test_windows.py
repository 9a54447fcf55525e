"""What Windows does differently, with the platform's name or its error put in by hand."""

import errno
import os
import shlex
import sys
from types import SimpleNamespace

import click
import pytest

from gcntrace import system
from gcntrace.cli import main
from gcntrace.display import output
from gcntrace.system import command_line

QUOTED = {
    r"C:\données\g.csv": r"C:\données\g.csv",
    "--labels": "--labels",
    "": '""',
    "my graph.csv": '"my graph.csv"',
    "H1:0,0": '"H1:0,0"',
    "it's": '"it\'s"',
    "R&D|<x>^": '"R&D|<x>^"',
    'a"&b': '"a""&b"',
    r"a\"b": r'"a\\""b"',
    "my folder\\": r'"my folder\\"',
    "12%": '"12%"',
    "%PATH%": '"%"PATH"%"',
}


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(system, "sys", SimpleNamespace(platform="win32"))


def test_words_are_quoted_for_cmd(windows):
    assert command_line(QUOTED) == " ".join(QUOTED.values())


def test_words_are_quoted_for_sh(monkeypatch):
    monkeypatch.setattr(system, "sys", SimpleNamespace(platform="linux"))
    assert shlex.split(command_line(QUOTED)) == list(QUOTED)


def test_the_hint_is_quoted_for_cmd(cli, write, windows):
    write("g.csv", "source,target\nann lee,bo\n")
    assert '--explain "H1:ann lee,0"' in cli.prose("forward g.csv")


def test_a_pattern_is_not_taken_for_files(write, monkeypatch, capsys):
    write("Hello.txt", "")
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["gcntrace", "forward", "--show", "H*"])
    main(standalone_mode=False)
    assert "[H1]" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("platform", "number", "code"),
    [("win32", errno.EINVAL, 0), ("win32", errno.ENOSPC, 2), ("linux", errno.EINVAL, 2)],
)
def test_a_closed_pipe_is_einval(cli, monkeypatch, platform, number, code):
    def show(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(system, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(output, "show", show)
    assert bool(cli.run("forward", code=code).stderr) == bool(code)
