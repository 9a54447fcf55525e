"""Weights: `files` opens them, and `filling`, `inferring` or `plain` finds their layers."""

from gcntrace.readers.weights.files import PICKLES
from gcntrace.readers.weights.found import Weights

__all__ = ["PICKLES", "Weights"]
