"""Apply the chain rule to a formula. The result is again a formula."""

from __future__ import annotations

from collections.abc import Collection

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.entrywise import Same
from gcntrace.algebra.steps import ONE, Step, downstream, walk


def gradients(output: Step, sources: Collection[Step], seed: Step = ONE) -> dict[Step, Step]:
    """Return ∂output/∂step for each step between the sources and the output, last step first.

    A named step's gradient is named too: that of W0 is dW0.
    """
    order = walk([output])
    reached = downstream(order, set(sources).__contains__)
    sums = {output: seed}
    found: dict[Step, Step] = {}
    for step in reversed(order):
        if step not in sums:
            continue
        G = sums.pop(step)
        if step.key and step is not output:
            G = G.apply(Same()) if G.symbol else G
            title = f"∂{output.symbol}/∂{step.symbol}"
            G = G.named(f"d{step.key}", f"d{step.symbol}", title, role=Role.GRADIENT)
        found[step] = G
        for index, operand in enumerate(step.operands):
            if operand in reached and (part := step.operation.gradient(step, G, index)):
                sums[operand] = sums[operand] + part if operand in sums else part
    return found
