"""The trace of the Laplacian's powers, and its continuation to the spectrum."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gcntrace.classifiers.laplacian import PRESET
from gcntrace.classifiers.powers import Filter, Powers, coefficients, default_k
from gcntrace.classifiers.spectrum import spectral_steps
from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError
from gcntrace.models.inputs import feature_notes, values_for
from gcntrace.models.model import Model
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import View


def trace_powers(
    graph: Dataset,
    *,
    k: int | None,
    normalized: bool,
    filter: str | Sequence[float] | None,
    exact: bool | None,
    view: View,
) -> Trace:
    if filter is None:
        K, notes = default_k(graph, whole_powers=True) if k is None else (k, [])
        layer, weights = Powers(K, normalized), {}
    else:
        h, notes = coefficients(filter, k), []
        layer, weights = Filter(len(h) - 1, normalized), {"h": np.array([h])}
    model = Model(preset=PRESET, features=graph.feature_names, layers=(layer,))
    formula = model.formula(graph.node_axis)
    values = values_for(graph, formula, weights)
    notes = [*feature_notes(graph), *notes]
    return Trace(graph, model, formula, values, notes=notes, exact=exact, view=view)


def with_spectrum(trace: Trace) -> Trace:
    layer = trace.model.layers[-1]
    if not isinstance(layer, Powers):
        raise not_a_filter(trace.model.preset.name)
    trace.value(trace.step("L"))  # so that an overflow is met before the solver is
    added = spectral_steps(trace.steps, trace.numbers, normalized=layer.normalized)
    end = trace.order.index(trace.output) + 1
    longer = Trace(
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
