"""The inverses of a matrix of degrees, which every normalisation shows alike."""

from __future__ import annotations

from gcntrace.algebra.operations.entrywise import Inverse, InverseRoot
from gcntrace.algebra.steps import Step


def inverse_of(D: Step, key: str = "D_inv") -> Step:
    return D.apply(Inverse()).named(key, f"{D.symbol}^-1", "Invert the diagonal")


def inverse_root_of(D: Step, key: str = "D_inv_sqrt") -> Step:
    return D.apply(InverseRoot()).named(key, f"{D.symbol}^-1/2", "Inverse root of the diagonal")
