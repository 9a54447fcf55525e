"""Where a live model first leaves the one that was meant."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import with_role
from gcntrace.algebra.storage import Value
from gcntrace.tracing.trace import Trace
from gcntrace.weights.live.cases import is_close
from gcntrace.weights.live.recognising import changes_nothing
from gcntrace.weights.live.recording import Call, Recording


class Departure(NamedTuple):
    key: str
    sentence: str


def first_departure(trace: Trace, recording: Recording) -> Departure | None:
    """The first layer whose result is none of the matrices that their model computed.

    Going by the numbers alone, this also works on layers that were written by hand.
    """
    calls = [call for call in recording.calls if call.sources]
    results = with_role(trace.steps.values(), Role.SCORE, Role.HIDDEN)
    for number, block in enumerate(trace.model.blocks):
        steps = [step for step in results if step.layer == number]
        places = [_place(trace.value(step), calls, recording.tolerance) for step in steps]
        # What stands before the block's last result may be hidden inside one of their layers.
        calls = calls[max((place + 1 for place in places if place is not None), default=0) :]
        if not steps or places[-1] is not None:
            continue
        step = steps[places.index(None)]
        layers = ", ".join(layer.describe() for layer in block)
        theirs = next((f" Look at {x.where}." for x in calls if not changes_nothing(x)), "")
        return Departure(
            step.key,
            f"Your model first departs in layer {number + 1} ({layers}): it never computes "
            f"{step.key}.{theirs}",
        )
    return None


def _place(ours: Value, calls: Sequence[Call], tolerance: float) -> int | None:
    return next((k for k, x in enumerate(calls) if is_close(ours, x.result, tolerance)), None)
