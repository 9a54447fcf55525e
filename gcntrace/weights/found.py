"""Weights, once it is known what each matrix is for."""

from __future__ import annotations

from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from gcntrace.algebra.storage import Array
from gcntrace.classifiers.laplacian import LaplacianClassifier
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.gcn import Gcn
from gcntrace.models.model import Model
from gcntrace.models.presets import GCN, Preset, of_listed, preset_named


class Weights(NamedTuple):
    """Matrices under our own keys. A file from `fit --save` also brings its model."""

    name: str
    arrays: dict[str, Array]
    model: Model | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    listed: tuple[Layer, ...] = ()  # the list that they fill, with its sizes
    others: tuple[Weights, ...] = ()  # what the keys could also mean, the likeliest first
    changes: tuple[str, ...] = ()  # by which one of those differs from the first reading
    convention: str | None = None  # of the library whose keys they had

    @property
    def preset(self) -> Preset:
        if self.model:
            return self.model.preset
        if self.listed:
            return of_listed(self.listed)
        return preset_named("laplacian") if "h" in self.arrays else GCN

    @property
    def layers(self) -> tuple[Layer, ...]:
        """Those that the keys stand for. Without a model, the activations are not among them."""
        if self.model:
            return self.model.layers
        if self.listed:
            return self.listed
        if "h" in self.arrays:
            return (LaplacianClassifier(self.arrays["h"].shape[1] - 1, bias="b" in self.arrays),)
        numbers = takewhile(lambda k: f"W{k}" in self.arrays, count())
        return tuple(Gcn(self.arrays[f"W{k}"].shape[1], f"b{k}" in self.arrays) for k in numbers)

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(layer.width for layer in self.layers if isinstance(layer, Weighted))
