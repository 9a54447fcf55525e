"""Weights: `files` opens them, and `filling` or `plain` gives them to a model's layers."""

from gcntrace.readers.weights.files import PICKLES
from gcntrace.readers.weights.found import Weights

__all__ = ["PICKLES", "Weights"]
