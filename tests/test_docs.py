"""The docs' commands and code run, and print what the docs say. `...` stands for any lines."""

import ast
import inspect
import re
import shlex

import pytest
from helpers import ROOT, UPDATE, pyg

import gcntrace
from gcntrace.api import Common
from gcntrace.checking.suspects import known_mistakes
from gcntrace.cli import main
from gcntrace.layers import LAYERS
from gcntrace.system import silent

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"```(console|python)\n(.*?)```", re.DOTALL)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [x for x in PAGES if "```" in read(x)], ids=lambda x: x.name)
def test_examples(cli, page):
    def command(found):
        line, shown = found.groups()
        printed = cli("", *shlex.split(line), code=int(line.startswith("check")))
        if UPDATE and "...\n" not in shown:
            return f"$ gcntrace {line}\n{printed}"
        assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), printed, re.DOTALL), (
            printed
        )
        return found[0]

    def block(found):
        kind, text = found.groups()
        if kind == "python":
            if "torch" in text:
                pyg()
            exec(text, {})
            return found[0]
        return (
            "```console\n" + re.sub(r"\$ gcntrace (.*)\n((?:(?!\$ ).*\n)*)", command, text) + "```"
        )

    fresh = BLOCK.sub(block, read(page))
    if UPDATE:
        page.write_text(fresh, encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda x: x.name)
def test_links_lead_somewhere_and_flags_exist(page):
    for target in re.findall(r'(?:\]\(|src=")([\w./-]+)', read(page)):
        assert (page.parent / target).exists()
    flags = {
        x
        for command in main.commands.values()
        for p in command.params
        for x in p.opts + p.secondary_opts
    }
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", read(page))) <= flags


def test_the_readmes_table_of_commands_runs(cli, write):
    write("edges.csv", "a,b\nb,c\n")
    write("nodes.csv", "node,age,segment\na,30,x\nb,40,\nc,50,y\n")
    lines = re.findall(r"`gcntrace ((?!check)\w[^`]*)`", read(PAGES[0]))
    assert len(lines) >= 7
    for line in lines:
        assert cli("", *shlex.split(line))


def test_every_mistake_is_documented():
    assert all(
        f"`{mistake.id}`" in read(ROOT / "docs" / "check.md")
        for mistake in known_mistakes(LAYERS.values())
    )


def test_the_signatures_are_the_functions_own():
    page = read(ROOT / "docs/python.md")
    signatures = re.findall(r"(?ms)^(\w+)\((.*?)\) ->", page.partition("```text")[2])
    assert len(signatures) == 6
    common = re.findall(r"`(\w+)`", page.split("`**common` stands for")[1].split("\n\n")[0])
    reading = inspect.signature(gcntrace.load).parameters.keys() - {
        "path",
        "labels",
        "model_features",
    }
    for name, arguments in signatures:
        real = inspect.signature(getattr(gcntrace, name)).parameters
        real = {key: x.default for key, x in real.items() if x.default is not x.empty}
        real.pop("table", None)  # through which the readers hand over theirs
        if "**common" in arguments:
            assert {*Common.__annotations__} - reading <= {*common}
            real = {key: default for key, default in real.items() if key not in common}
        pairs = re.findall(r"(\w+)=([^,\s]+)", arguments)
        assert {key: silent if x == "silent" else ast.literal_eval(x) for key, x in pairs} == real


def test_the_manual_is_short():
    assert sum(len(read(page).split()) for page in PAGES) < 14_000
