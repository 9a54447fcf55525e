"""Batch normalisation (Ioffe and Szegedy, 2015), with all the nodes as the batch."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.entrywise import InverseRoot
from gcntrace.algebra.steps import Step, constant
from gcntrace.errors import GcntraceError
from gcntrace.layers.base import Layer
from gcntrace.layers.scope import Scope


@dataclass(frozen=True)
class BatchNorm(Layer):
    """(H - μ)/√(v + ε) ⊙ γ + β, with the mean μ and the variance v that training stored."""

    eps: float = 1e-5

    name = "batchnorm"
    opens_block = False
    once_per_block = True
    letter = "N"
    title = "rescale and shift"

    def __post_init__(self) -> None:
        if not self.eps > 0:
            raise GcntraceError(f"batchnorm's eps must be above 0, not {self.eps}.")

    def __call__(self, H: Step, at: Scope) -> Step:
        centred, variance = self.centred_and_variance(H, at)
        gamma = at.parameter("γ", SINGLE, H.columns, "scales", role=Role.COEFFICIENT, start=1.0)
        beta = at.parameter("β", SINGLE, H.columns, "shifts", role=Role.SHIFT, start=0.0)

        scales = (variance + constant(self.eps)).apply(InverseRoot())
        return at.show(centred * scales, "S", "standardise") * gamma + beta

    def centred_and_variance(self, H: Step, at: Scope) -> tuple[Step, Step]:
        mean = at.parameter("μ", SINGLE, H.columns, "means", role=Role.STORED, start=0.0)
        variance = at.parameter("v", SINGLE, H.columns, "variances", role=Role.STORED, start=1.0)
        return H - mean, variance

    def for_training(self) -> Layer:
        return _Measuring(self.eps)


class _Measuring(BatchNorm):
    """μ and v come from the nodes, under the keys that they are stored by."""

    def centred_and_variance(self, H: Step, at: Scope) -> tuple[Step, Step]:
        share = constant(1 / H.rows.size, f"1/{H.rows.size}")
        mean = at.show(share * H.apply(Total(0)), "μ", "means", Role.STORED)
        centred = at.show(H - mean, "C", "centre")
        squares = at.show(centred * centred, "Q", "square")
        return centred, at.show(share * squares.apply(Total(0)), "v", "variances", Role.STORED)
