"""The weights that a model starts from."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations import Parameter
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, quoted
from gcntrace.models.model import Model


def initial_weights(model: Model, init: str | float, seed: int) -> dict[str, Array]:
    """Every matrix one number, I, or drawn as Glorot and Bengio do. The rest start as declared."""
    fill = _filler(init, seed)
    weights = {}
    for key, step in model.parameters.items():
        assert isinstance(step.operation, Parameter)
        if step.operation.start is not None:
            weights[key] = np.full(step.shape, step.operation.start)
        elif step.role is Role.WEIGHT:
            weights[key] = fill(step.shape)
    return weights


def _filler(init: str | float, seed: int) -> Callable[[tuple[int, int]], Array]:
    if init == "glorot":
        return partial(_glorot, np.random.default_rng(seed))
    if init == "identity":
        return lambda shape: np.eye(*shape)
    try:
        number = float(init)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise GcntraceError(f"--init takes a number, glorot or identity, not {quoted(str(init))}.")
    return lambda shape: np.full(shape, number)


def _glorot(random: np.random.Generator, shape: tuple[int, int]) -> Array:
    bound = math.sqrt(6 / sum(shape))
    return random.uniform(-bound, bound, shape)
