"""The sample graphs, which are ordinary files."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from gcntrace.errors import GcntraceError, listed, nearest, quoted
from gcntrace.system.files import all_or_none, os_errors, replacing

SAMPLES = {
    "graph": "3 nodes, 2 features: one GCN layer that can be checked by hand",
    "colors": "6 coloured nodes, 4 of them labelled: the Laplacian model",
    "karate": "Zachary's karate club: 34 members, of whom the 2 leaders are labelled",
    "pixels": "a 7x7 image with a bright square, whose edge LX finds",
    "probe": "an irregular weighted graph with a model's weights, for gcntrace check",
    "exercise": "4 nodes with whole features and weights, different for each --seed",
}
COMMANDS = {
    "graph": "forward graph.csv",
    "colors": "laplacian colors.csv",
    "karate": "fit karate.csv --labels",
    "pixels": "laplacian pixels.csv -k 1",
    "probe": "forward probe.csv --weights probe.weights.json",
    "exercise": "forward exercise.csv --weights exercise.weights.json --exact",
}


class StandIn(NamedTuple):
    """A sample, in the place of a file of its name that is not there."""

    name: str


def stand_in(path: str) -> StandIn | None:
    name = path.removesuffix(".csv")
    if path == name or name not in SAMPLES:
        return None
    has_own = any(os.path.lexists(file.name) for file in folder().glob(f"{name}.*"))
    return None if has_own or not (folder() / path).is_file() else StandIn(name)


def folder() -> Path:
    """Return the samples' folder: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "samples"
    return installed if (installed / "graph.csv").is_file() else package.parent / "samples"


def files(name: str, seed: int | None = None) -> dict[str, bytes]:
    """Return each file's contents, by its name."""
    if name not in SAMPLES:
        raise GcntraceError(f"there is no sample {quoted(name)}. {nearest(name, list(SAMPLES))}")
    if name == "exercise":
        from gcntrace.data import exercise

        return {file: text.encode() for file, text in exercise.files(seed or 0).items()}
    if seed is not None:
        raise GcntraceError(f"the sample {name} is always the same. Drop --seed.")
    contents = {}
    for file in sorted(folder().glob(f"{name}.*")):
        with os_errors("read", file):
            contents[file.name] = file.read_bytes()
    return contents


def write(name: str, seed: int | None = None) -> list[str]:
    """Write a sample's files into the working folder, unless any would replace another."""
    contents = files(name, seed)
    if taken := [file for file in contents if os.path.lexists(file)]:
        raise GcntraceError(f"will not overwrite {listed(taken)}. Move it, or use another folder.")
    with all_or_none():
        for file, content in contents.items():
            with replacing(file) as copy:
                copy.write(content)
    return list(contents)


def require_file(path: Path) -> None:
    with os_errors("read", path):
        is_there = str(path) == "-" or path.exists()
    if not is_there:
        name = path.name.split(".")[0]
        hint = f" To write the sample {name}.csv here, run: gcntrace sample {name}"
        raise GcntraceError(f"{path}: no such file.{hint if name in SAMPLES else ''}")
