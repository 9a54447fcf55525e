"""A table of the nodes, in each form that it comes in. `forms` lists them."""

from gcntrace.readers.nodes.gaps import MISSING_RULES

__all__ = ["MISSING_RULES"]
