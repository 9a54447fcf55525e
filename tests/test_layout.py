"""Imports only go down the list of layers, and each library stays in its own."""

import ast

import pytest
from helpers import ROOT

LAYERS = [
    "__main__",
    "cli",
    "__init__",
    "display",
    "api",
    "training",
    "checking",
    "binding",
    "readers",
    "saved",
    "trace",
    "explanation",
    "remarks",
    "view",
    "models",
    "graph",
    "edges",
    "algebra",
    "names",
    "files",
    "progress",
    "threads",
    "limits",
    "errors",
]
ONLY_IN = {"click": ("cli",), "rich": ("display",), "scipy": ("algebra/storage", "readers/binary")}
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
    layer = name.split("/")[0]
    assert layer in LAYERS
    for package, *rest in (module.split(".") for module in imports(path)):
        assert name.startswith(ONLY_IN.get(package, ""))
        assert not (layer == "models" and package == "numpy")
        # The one exception: results show themselves, through imports made when they do.
        if package == "gcntrace" and rest and name != "view":
            assert LAYERS.index(rest[0]) >= LAYERS.index(layer), rest
