"""A trace: a formula together with its values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import ExactValues, Values
from gcntrace.algebra.steps import Step, downstream, named_operands, walk, with_role
from gcntrace.algebra.storage import Array, Value
from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError, by, nearest, quoted
from gcntrace.layers.base import PartialTrace
from gcntrace.models.headline import headline
from gcntrace.models.model import Model
from gcntrace.system import limits
from gcntrace.tracing.remarks import Remarks
from gcntrace.tracing.view import Shown, View

if TYPE_CHECKING:
    from gcntrace.tracing.explanation import Explanation

SMALL = 12  # nodes: up to here matrices are shown whole, and Â exactly
_KEPT_CELLS = 20_000_000  # a larger trace keeps only the values that later steps need


class UnknownKey(GcntraceError, KeyError):
    """It is a KeyError, so that a Trace behaves like any mapping, with a message of our own."""

    __str__ = GcntraceError.__str__


class Source(NamedTuple):
    """It says where in a live model a step comes from. All of it is the user's text."""

    module: str
    code: tuple[str, ...]
    remarks: tuple[str, ...]


class Trace(Shown, Mapping[str, "Matrix"]):
    """An ordered, read-only mapping from each step's key to its Matrix."""

    kind = "trace"

    def __init__(
        self,
        graph: Dataset,
        model: Model,
        formula: Sequence[Step],
        values: Values,
        *,
        further: Sequence[Step] = (),
        notes: Sequence[str] = (),
        sources: Mapping[Step, Source] | None = None,
        is_random: bool = False,
        exact: bool | None = None,
        view: View | None = None,
    ) -> None:
        self.graph, self.model, self.numbers = graph, model, values
        self.view = view or View()
        self.output = formula[-1]  # the model's; a loss and gradients may go `further`
        self.order = walk([*formula, *further])
        self.steps = {step.key: step for step in self.order if step.key}
        self.opening_notes = [*graph.notes, *notes]
        self.sources, self.is_live = sources or {}, sources is not None
        self.inputs = list(graph.provenance.files)
        self.significant: dict[Step, int] = {}  # steps that need more digits than the rest
        self.remarks = Remarks(
            model,
            PartialTrace(graph, self.steps, values, is_exact=bool(exact), is_random=is_random),
            is_live=self.is_live,
        )
        self.wants_exact = exact
        self._exact = ExactValues(values, limits.EXACT_WORK if exact else limits.EXACT_WORK_UNASKED)
        cells = sum(math.prod(x.shape) for x in self.steps.values() if x.rows is not x.columns)
        self._is_large = cells > _KEPT_CELLS
        self._can_be_exact = len(graph.nodes) <= limits.EXACT_NODES and cells <= limits.EXACT_CELLS
        if exact and not self._can_be_exact:
            raise GcntraceError(
                f"this is too large for --exact, which takes up to {limits.EXACT_NODES} nodes and "
                f"{limits.EXACT_CELLS:,} cells; it has {len(graph.nodes):,} and {cells:,}. "
                "Drop --exact."
            )
        if self.is_live or not self._is_large:
            list(self.sweep())
        if self.remarks.fault:
            self.opening_notes.append(self.remarks.fault.note)

    @property
    def trace(self) -> Trace:  # type: ignore[override]
        return self

    def __getitem__(self, key: str) -> Matrix:
        return Matrix(self, self.step(key))

    def __iter__(self) -> Iterator[str]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)

    def __contains__(self, key: object) -> bool:
        return key in self.steps

    def __repr__(self) -> str:
        return f"<Trace of {self.graph.describe()}: {', '.join(self.steps)}>"

    def step(self, key: str) -> Step:
        if key not in self.steps:
            offer = nearest(str(key), list(self))
            raise UnknownKey(f"there is no step {quoted(str(key))}. {offer}")
        return self.steps[key]

    def selected(self, view: View) -> list[Step]:
        """Return the steps that `--show` asks for, in the trace's order."""
        if view.show is None:
            return list(self.steps.values())
        keys = view.show.split(",") if isinstance(view.show, str) else view.show
        patterns = [key.strip() for key in keys if key.strip() not in ("none", "")]
        chosen = {step for pattern in patterns for step in self._matching(pattern)}
        return [step for step in self.steps.values() if step in chosen]

    def _matching(self, pattern: str) -> list[Step]:
        """Return the step of a key, or those of a pattern such as H*."""
        found = [step for key, step in self.steps.items() if fnmatchcase(key, pattern)]
        return found or [self.step(pattern)]

    def sweep(self) -> Iterator[Step]:
        """Compute and yield each step in turn. A large trace frees what it has finished with."""
        steps = list(self.steps.values())
        needed_until: dict[Step, int] = {}
        if self._is_large:
            for place, step in enumerate(steps):
                needed_until |= dict.fromkeys(named_operands(step), place)
        for place, step in enumerate(steps):
            self.remarks.observe(step)
            yield step
            if self._is_large:
                self.numbers.keep_only(x for x, last in needed_until.items() if last > place)

    def value(self, step: Step) -> Value:
        if step.key in self.steps and step not in self.remarks.notes:
            for reached in self.sweep():  # so that overflow is met in order
                if reached is step:
                    break
        return self.numbers[step]

    @property
    def notes(self) -> list[str]:
        """Return the decisions taken in reading, then the remarks on each step."""
        remarks = self.remarks.notes
        if len(remarks) < len(self.steps):
            list(self.sweep())
        later = (x for notes in remarks.values() for x in notes if x not in self.opening_notes)
        return [*self.opening_notes, *later]

    @property
    def headline(self) -> list[str]:
        """Return the whole model in a few lines of maths."""
        layout = self.model.preset.layout(self.model)
        return headline(self.output, layout) if layout is not None else []

    @cached_property
    def from_features(self) -> set[Step]:
        """Return the steps that depend on more than the graph."""
        of_graph = Role.ADJACENCY, Role.IDENTITY
        return downstream(self.order, lambda x: x.is_given and x.role not in of_graph)

    @cached_property
    def features(self) -> Step | None:
        """Return what the first layer receives, unless the model uses the graph alone."""
        return next(iter(with_role(self.order, Role.FEATURES)), None)

    def exact(self, step: Step, *, anywhere: bool = False) -> Array | None:
        """Return the step in exact numbers: by default only the way to Â, on a small graph."""
        small = self._can_be_exact and len(self.graph.nodes) <= SMALL
        by_default = small and (anywhere or step not in self.from_features)
        wanted = by_default if self.wants_exact is None else self.wants_exact
        return self._exact[step] if wanted else None

    def explain(self, key: str, row: object = None, column: object = None) -> Explanation:
        """Say why a cell holds its number: `explain("H1", 0, 0)` or `explain("H1:0,0")`."""
        from gcntrace.tracing.explanation import explain  # with gradients, which few runs need

        key, _, place = key.partition(":")
        step = self.step(key.strip())
        self.value(step)
        return explain(step, place if row is None else f"{row},{column}", self)


class Matrix(Shown):
    """One step of a trace. `np.asarray` gives it as a dense array."""

    kind = "matrix"

    def __init__(self, trace: Trace, step: Step) -> None:
        self.trace, self.step = trace, step
        self.key, self.symbol, self.shape = step.key, step.symbol, step.shape
        self.view = View(digits=trace.view.digits, full=trace.view.full)

    @property
    def formula(self) -> str:
        return self.step.formula

    @property
    def rows(self) -> Sequence[str]:
        return self.step.rows.labels

    @property
    def columns(self) -> Sequence[str]:
        return self.step.columns.labels

    @property
    def values(self) -> Value:
        """Return a copy: a NumPy array, or SciPy CSR where the matrix is large and sparse."""
        return storage.take(self.trace.value(self.step)).copy()

    @property
    def exact(self) -> list[list[str]] | None:
        surds = self.trace.exact(self.step)
        return None if surds is None else [list(map(str, row)) for row in surds]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(storage.dense(self.trace.value(self.step)), dtype)

    def __repr__(self) -> str:
        return f"<Matrix {self.key} {by(self.shape)}: {self.formula}>"
