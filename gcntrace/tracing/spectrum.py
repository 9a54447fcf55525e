"""A trace of the Laplacian's powers, carried on to its spectrum."""

from __future__ import annotations

from gcntrace.classifiers.powers import Powers
from gcntrace.classifiers.spectrum import Solved, spectral_steps
from gcntrace.errors import GcntraceError
from gcntrace.tracing.explanation import Explanation
from gcntrace.tracing.trace import Trace


class _SpectralTrace(Trace):
    def explain(self, key: str, row: object = None, column: object = None) -> Explanation:
        step = self.step(key.partition(":")[0].strip())
        if isinstance(step.operation, Solved):
            raise GcntraceError(
                f"the {step.key} have no arithmetic to show: a solver finds them all at once, so "
                f"that L u = λ u. Use --show {step.key}, or explain a cell of X_hat."
            )
        return super().explain(key, row, column)


def with_spectrum(trace: Trace) -> Trace:
    layer = trace.model.layers[-1]
    if not isinstance(layer, Powers):
        raise not_a_filter(trace.model.preset.name)
    trace.value(trace.step("L"))  # so that an overflow is met before the solver is
    added = spectral_steps(trace.steps, trace.numbers, normalized=layer.normalized)
    end = trace.order.index(trace.output) + 1
    longer = _SpectralTrace(
        trace.graph,
        trace.model,
        trace.order[:end],
        trace.numbers,
        further=[*trace.order[end:], *added],
        exact=trace.wants_exact,
        view=trace.view,
    )
    longer.opening_notes, longer.inputs = trace.opening_notes, trace.inputs
    longer.significant = trace.significant
    return longer


def not_a_filter(model: str) -> GcntraceError:
    return GcntraceError(
        f"--spectrum shows the response of a filter in L, and the {model} model is not one. "
        "Drop --spectrum, or train with --model laplacian."
    )
