"""Imports only go down the list of folders, and each library stays in its own."""

import ast

import pytest
from helpers import ROOT

FOLDERS = [
    "__main__",
    "cli",
    "__init__",
    "display",
    "api",
    "training",
    "checking",
    "recording",
    "tracing",
    "weights",
    "classifiers",
    "models",
    "formula",
    "layers",
    "data",
    "graph",
    "algebra",
    "system",
    "errors",
]
ONLY_IN = {"click": ("cli",), "rich": ("display",), "scipy": ("algebra/storage", "data/binary")}
FILES = sorted((ROOT / "gcntrace").rglob("*.py"))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", FILES, ids=lambda path: "/".join(path.parts[-2:]))
def test_imports(path):
    name = path.relative_to(ROOT / "gcntrace").with_suffix("").as_posix()
    folder = name.split("/")[0]
    assert folder in FOLDERS
    for package, *rest in (module.split(".") for module in imports(path)):
        assert name.startswith(ONLY_IN.get(package, ""))
        # The one exception: results show themselves, through imports made when they do.
        if package == "gcntrace" and rest and name != "tracing/view":
            assert FOLDERS.index(rest[0]) >= FOLDERS.index(folder), rest


def test_few_modules_lie_loose():
    assert len(list((ROOT / "gcntrace").glob("*.py"))) <= 6
