"""What a known mistake is: a small change to a formula."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from gcntrace.algebra.operations.base import Operation
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step


class Context(NamedTuple):
    steps: Mapping[str, Step]  # those up to the one that is changed, by key
    last: str  # the key of the output
    activation: Operation  # of the hidden layers


Change = Callable[[Step, Context], Step]
"""What is computed in a step's place. It returns a step that it has no use for as it is."""


@dataclass(frozen=True, kw_only=True)
class Mistake:
    id: str
    role: Role  # of the steps that it changes; two mistakes are made in the order of their roles
    changes: tuple[Change, ...]  # each is one way of making it
    what: str
    fix: str
    keys: tuple[str, ...] = ()  # if it changes only these
    renames: bool = True  # whether the wrong matrix takes the step's place under its key
    builds_on: bool = False  # whether its first way keeps an earlier mistake in a mixer
    is_local: bool = True  # whether a node's row still depends only on the nodes around it
    may_skip_ending: bool = False  # whether the last activation may be missing too
