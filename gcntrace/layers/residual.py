"""A skip connection (He et al., 2016)."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.steps import Step
from gcntrace.errors import GcntraceError
from gcntrace.layers.base import Layer
from gcntrace.layers.scope import Scope


@dataclass(frozen=True)
class Residual(Layer):
    """Adds the H that entered its block; with span=2, the one that entered the block before."""

    span: int = 1

    name = "residual"
    opens_block = False
    letter = "R"
    title = "add the skipped input"

    def __call__(self, H: Step, at: Scope) -> Step:
        if not 1 <= self.span <= len(at.inputs):
            raise GcntraceError(
                f"the residual of layer {at.number + 1} takes a span from 1 to {len(at.inputs)}, "
                f"not {self.span}."
            )
        skipped = at.inputs[-self.span]
        if skipped.columns.size != H.columns.size:
            raise GcntraceError(
                f"shapes do not fit: the residual of layer {at.number + 1} adds its input, with "
                f"{skipped.columns.size} columns, to a result with {H.columns.size}. Choose a "
                f"width that gives that layer {skipped.columns.size} columns."
            )
        return H + skipped
