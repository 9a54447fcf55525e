"""What a known mistake is: a small change to a formula's steps, or to its layers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.steps import Step


class Context(NamedTuple):
    steps: Mapping[str, Step]  # those up to the one that is changed, by key
    last: str  # the key of the output
    activation: Operation  # of the hidden layers


Change = Callable[[Step, Context], Step]
"""What is computed in a step's place. It returns a step that it has no use for as it is."""

Variant = Callable[[Any], Any]
"""The layer that runs in a layer's place. It keeps the keys, so that steps can be compared."""


@dataclass(frozen=True, kw_only=True)
class Mistake:
    """It has `changes`, `variants` or an `ending`. Each of them is one way of making it."""

    id: str
    role: Role  # of the steps that it changes; two mistakes are made in the order of their roles
    what: str
    fix: str
    changes: tuple[Change, ...] = ()
    variants: tuple[Variant, ...] = ()  # of the layers that list this mistake
    ending: Callable[[Operation], Operation] | None = None  # what becomes of a last softmax
    keys: tuple[str, ...] = ()  # if it changes only these
    sees_every_step: bool = False  # whatever its role, and with a key or not
    renames: bool = True  # whether the wrong matrix takes the key of a step of its role
    builds_on: bool = False  # whether its first way keeps an earlier mistake in a mixer
    is_local: bool = True  # whether a node's row still depends only on the nodes around it
    may_skip_ending: bool = False  # whether the last activation may be missing too
    stands_alone: bool = False  # whether it is not worth trying with every other mistake

    @property
    def ways(self) -> range:
        return range(len(self.changes or self.variants) or 1)
