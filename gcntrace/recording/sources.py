"""Where in a model's code each step of its trace comes from."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from gcntrace.algebra.operations import Parameter
from gcntrace.algebra.steps import Step, named_operands, walk
from gcntrace.algebra.storage import Array, Value
from gcntrace.recording.layers import Part
from gcntrace.recording.lowering import Lowering
from gcntrace.recording.naming import Naming
from gcntrace.recording.stages import is_mixing
from gcntrace.recording.tape import Kind, Op
from gcntrace.tracing.trace import Source

_MOST_LINES = 5
_DERIVED = "The model did not run these steps. They lead to the matrix that it was found to use."


def of_recorded(
    at: Lowering, naming: Naming, derived: Mapping[Step, Part | str], formula: Sequence[Step]
) -> dict[Step, Source]:
    sources, said = _of_graph(formula), set[Op]()
    for old, steps in naming.shown.items():
        op, part = naming.captions[old].op, derived.get(old)
        if isinstance(part, Part) and part.call:
            module, code = part.call.label, [part.call.code]
        else:
            ran = [x for x in _ran(at, op, naming.captions) if x not in said]
            module, code = module_of(op, at), _lines(ran)
            said.update(ran)
        for place, step in enumerate(steps):
            names = _name_weights(at, step, naming.inputs, module)
            sources[step] = Source(module, tuple(filter(None, code * (not place))), tuple(names))
    return sources


def by_numbers(
    at: Lowering,
    values: Iterable[tuple[Step, Value]],
    formula: Sequence[Step],
    inputs: Mapping[str, Value],
) -> dict[Step, Source]:
    """Return the sources of our layers' steps, from the model's steps that have their numbers."""
    sources, matched = _of_graph(formula), list[Step]()
    waiting: list[Step] = []
    for step, value in values:
        waiting.append(step)
        if theirs := at.find(value, after=matched[-1] if matched else None):
            op = at.captions[theirs].op
            module, ran = module_of(op, at), _ran(at, op, matched)
            ran = [x for x in ran if module_of(x, at) == module]
            # Our layers mix the neighbours first, whenever the model does.
            mixing = [x for x in ran if waiting[1:] and _passes_messages(at.tensor(x).step)]
            lines = {waiting[0]: _lines(mixing), step: _lines(x for x in ran if x not in mixing)}
            for x in waiting:
                names = _name_weights(at, x, inputs, module)
                sources[x] = Source(module, tuple(lines.get(x, ())), tuple(names))
            matched.append(theirs)
            waiting = []
    return sources


def _passes_messages(step: Step | None) -> bool:
    return step is not None and (is_mixing(step) or step.rows.kind == "edge")


def _of_graph(formula: Sequence[Step]) -> dict[Step, Source]:
    steps = [x for x in walk(formula) if x.key and x.layer is None and not x.is_given]
    return {x: Source("From the graph", (), (_DERIVED,) * (x is steps[0])) for x in steps}


def module_of(op: Op, at: Lowering) -> str:
    return (op.call or at.recording.calls[0]).owner.label


def _lines(ops: Iterable[Op]) -> list[str]:
    return list(dict.fromkeys(op.code for op in ops if op.code))[-_MOST_LINES:]


def _ran(at: Lowering, last: Op, shown: Collection[Step]) -> list[Op]:
    """Return what ran between the steps that are shown and this operation, in order."""
    found, pending = {last}, [last]
    while pending:
        for op in pending.pop().sources:
            if op.kind is Kind.LIVE and op not in found and at.tensor(op).step not in shown:
                found.add(op)
                pending.append(op)
    return sorted(found, key=at.ops.__getitem__)


def _name_weights(
    at: Lowering, step: Step, inputs: Mapping[str, Value], module: str
) -> Iterator[str]:
    """Say which of the model's parameters our own keys stand for."""
    path = module.partition(" (")[0] + "."
    theirs = [x for x in at.ops if x.kind is Kind.WEIGHT and not x.sources]
    theirs.sort(key=lambda x: not x.name.startswith(path))  # biases of zeros are all alike
    names = []
    for ours in (x for x in named_operands(step) if isinstance(x.operation, Parameter)):
        found = (
            f"{ours.key} is {how.format(x.name)}"
            for x in theirs
            if (how := _how(inputs[ours.key], x.value))
        )
        names += [next(found, "")]
    if any(names):
        yield f"{'; '.join(filter(None, names))}."


def _how(ours: Array, theirs: Array) -> str:
    if np.array_equal(ours.ravel(), theirs.ravel()) and (
        1 in ours.shape or ours.shape == theirs.shape
    ):
        return "{}"
    if np.array_equal(ours.T, theirs):
        return "{}, transposed"
    is_part = ours.size < theirs.size and np.isin(ours.ravel()[:16], theirs).all()
    return "part of {}" if is_part and ours.any() else ""
