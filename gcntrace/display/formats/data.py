"""Results for programs, at full precision: JSON, NPZ and CSV."""

from __future__ import annotations

import csv
import json
import math
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import IO, Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.shares import Shares
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array, Value
from gcntrace.checking.result import Check
from gcntrace.data.tables.numbers import PLAIN
from gcntrace.display import notation
from gcntrace.display.reports.cell import format_arithmetic
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import GcntraceError, quoted
from gcntrace.models import saved
from gcntrace.system import limits
from gcntrace.system.limits import WHOLE_UP_TO
from gcntrace.tracing.trace import Matrix, Trace
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit, Label
from gcntrace.training.trust import Score

JSON_VERSION = 1
_ENTRIES_PAST = 1_000_000  # cells
_BLOCK = 2**16  # numbers or characters converted at a time


def _select_steps(result: Shown, view: View) -> Iterator[Step]:
    trace = result.trace
    chosen = {result.step} if isinstance(result, Matrix) else set(trace.selected(view))
    return (step for step in trace.sweep() if step in chosen)


def _choose_number_type(trace: Trace, step: Step) -> type:
    """Return an integer type for whole numbers that can be trusted as such."""
    stored = storage.stored(trace.value(step))
    is_trusted = step not in trace.remarks.rounded and storage.largest(stored) < WHOLE_UP_TO
    return np.int64 if is_trusted and storage.is_whole(stored) else np.float64


def _to_list(numbers: Array, number_type: type) -> Any:
    return (numbers.astype(number_type) + 0).tolist()  # adding 0 turns -0 into 0


def _slice_blocks(rows: int, width: int) -> Iterator[slice]:
    height = max(1, _BLOCK // max(1, width))
    return (slice(start, start + height) for start in range(0, rows, height))


def render_json(result: Shown, view: View) -> Iterator[str]:
    """Yield a line for each step. All that can fail is done before the first piece is given."""
    trace = result.trace
    graph = trace.graph
    cells = sum(_count_cells(trace.value(step)) for step in _select_steps(result, view))
    limits.require("cells for JSON", cells, limits.JSON_CELLS, "Use --show, or -o trace.npz.")
    about = {"nodes": graph.nodes, "edges": graph.edges, "self_loops": graph.self_loops}
    about |= {"features": graph.feature_names, "directed": graph.directed}
    notes = result.notes if isinstance(result, Fit) else trace.notes
    if graph.provenance.description:
        notes = [*notes, graph.provenance.description]
    head = {"version": JSON_VERSION, "graph": about, "notes": notes}
    tail = dict(_describe_conclusions(result, view))
    yield _dumps(head)[:-1] + ',\n "steps": ['
    for place, step in enumerate(_select_steps(result, view)):
        yield ",\n  " if place else "\n  "
        yield from _stream_object(_describe_step(trace, step))
    yield "]"
    for key, part in tail.items():
        yield f',\n "{key}": '
        yield from _stream_object(part)
    yield "}\n"


def _dumps(value: object) -> str:
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:  # JSON has no NaN or Infinity, so they become strings
        return json.dumps(json.loads(json.dumps(value), parse_constant=str))


def _stream_object(record: dict[str, Any]) -> Iterator[str]:
    """Yield a JSON object in pieces. A long list comes as an iterator over blocks of items."""
    yield "{"
    for place, (key, value) in enumerate(record.items()):
        yield f', "{key}": ' if place else f'"{key}": '
        if isinstance(value, Iterator):
            yield from _stream_list(value)
        else:
            yield _dumps(value)
    yield "}"


def _stream_list(blocks: Iterator[list[Any]]) -> Iterator[str]:
    yield "["
    for place, block in enumerate(blocks):
        yield (", " if place else "") + _dumps(block)[1:-1]
    yield "]"


def _is_written_as_entries(m: Value) -> bool:
    return storage.is_sparse(m) and math.prod(m.shape) > _ENTRIES_PAST


def _count_cells(m: Value) -> int:
    return storage.count_nonzero(m) if _is_written_as_entries(m) else int(math.prod(m.shape))


def _describe_step(trace: Trace, step: Step) -> dict[str, Any]:
    m, number_type = trace.value(step), _choose_number_type(trace, step)
    found: dict[str, Any] = {"key": step.key, "symbol": step.symbol, "formula": step.formula}
    found["shape"] = step.shape
    if _is_written_as_entries(m):
        found["entries"] = _list_entries(m, number_type)
    else:
        values = storage.dense(m)
        found["values"] = (
            _to_list(values[rows], number_type) for rows in _slice_blocks(*step.shape)
        )
    if exact := Matrix(trace, step).exact:
        found["exact"] = exact
    return found


def _list_entries(m: Value, number_type: type) -> Iterator[list[Any]]:
    rows, columns, values = storage.entries(m)
    for block in _slice_blocks(len(values), 3):
        parts = rows[block].tolist(), columns[block].tolist(), _to_list(values[block], number_type)
        yield list(zip(*parts, strict=True))


def _describe_conclusions(result: Shown, view: View) -> Iterator[tuple[str, dict[str, Any]]]:
    trace = result.trace
    if summaries := trace.remarks.summaries:
        yield "depth", {step.key: found._asdict() for step, found in summaries.items()}
    if view.explain:
        found = trace.explain(view.explain)
        step, i, j = found.cell
        surds = trace.exact(step, anywhere=True)
        place = {"key": step.key, "row": step.rows.labels[i], "column": step.columns.labels[j]}
        yield "explain", place | {
            "value": found.value,
            "exact": None if surds is None else str(surds[i, j]),
            "arithmetic": notation.unfence(format_arithmetic(found.cell, Windows(trace, view, 80))),
            **_describe_shares(found.shares),
        }  # fmt: skip
    if isinstance(result, Fit):
        yield "fit", _describe_fit(result, view)
    if isinstance(result, Check):
        yield "check", {
            "agrees": result.agrees,
            "first_difference": result.first_difference,
            "causes": result.causes,
            "hidden": result.hidden,
            "last_activation": result.last_activation,
            "diagnosis": repr(result),
        }  # fmt: skip


def _describe_shares(shares: Shares | None) -> dict[str, Any]:
    if shares is None:
        return {"by_node": {}, "bias": 0, "split": None, "source": None}
    names = {"split": shares.split.key, "source": shares.source.key}
    return {"by_node": shares.named(), "bias": shares.bias, **names}


def _describe_fit(fit: Fit, view: View) -> dict[str, Any]:
    def counts(score: Score | None) -> dict[str, int] | None:
        return score._asdict() if score else None

    trust = fit.trust
    found: dict[str, Any] = {
        "model": fit.model,
        "classes": fit.classes,
        "losses": fit.losses,
        "held_out": counts(fit.held_out),
        "interval": trust.interval() if trust else None,
        "test": counts(fit.test),
        "comparison": {name: counts(trust.score(name)) for name in trust.trials} if trust else {},
        "graph_helps": trust.graph_helps if trust else None,
        "rare_classes": {
            name: {key: counts(score) for key, score in rare._asdict().items()}
            for name, rare in (trust.rare_classes(fit.classes) if trust else {}).items()
        },
        "command": fit.command,
        "labels": ([row._asdict()] for row in fit.rows(range(len(fit.predicted)))),
    }
    if view.node is not None:
        winner, runner_up, size, shares, reasons = fit.margin(view.node)
        margin = {"node": str(view.node), "label": winner, "runner_up": runner_up, "value": size}
        found["margin"] = margin | _describe_shares(shares)
        found["margin"]["reasons"] = [reason._asdict() for reason in reasons]
    return found


def write_npz(result: Shown, view: View, file: IO[bytes]) -> None:
    """Write each step by key as it is computed; a sparse one as KEY.data, .indices and so on."""
    trace = result.trace
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:

        def add(arrays: dict[str, Any]) -> None:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)

        _add_nodes(archive, trace.graph.nodes)
        for step in _select_steps(result, view):
            add(storage.to_arrays(step.key, trace.value(step)))
        if isinstance(result, Fit) and view.show is None:  # then it serves as --weights too
            add(saved.to_arrays(result.model_to_save(), {}))


def _add_nodes(archive: zipfile.ZipFile, nodes: Sequence[str]) -> None:
    """Write the ids in blocks, since NumPy pads every id to the longest."""
    longest = max(nodes, key=len)
    dtype = np.array(longest).dtype
    limits.require(
        "bytes of node ids in an .npz, which pads each to the longest",
        len(nodes) * dtype.itemsize,
        limits.UNPACKED,
        f"Shorten the id {quoted(longest)}, or write .json or .csv.",
    )
    is_mostly_padding = len(nodes) * len(longest) > 10 * sum(map(len, nodes))
    if is_mostly_padding:
        archive.compression = zipfile.ZIP_DEFLATED
    header = {"descr": dtype.str, "fortran_order": False, "shape": (len(nodes),)}
    with archive.open("nodes.npy", "w", force_zip64=True) as member:
        np.lib.format.write_array_header_1_0(member, header)
        for block in _slice_blocks(len(nodes), len(longest)):
            member.write(np.array(nodes[block], dtype).tobytes())
    archive.compression = zipfile.ZIP_STORED


def render_csv(result: Shown, view: View) -> Iterator[str]:
    """Yield the label table of a fit, or else one matrix."""
    if isinstance(result, Fit):
        return render_label_rows(result, range(len(result.predicted)))
    return _write_rows(*_list_matrix_rows(result, view))


def render_label_rows(fit: Fit, nodes: Iterable[int]) -> Iterator[str]:
    """Yield the header's line, and then each node's."""
    return _write_rows(Label._fields, (map(_guard_cell, row) for row in fit.rows(nodes)))


def _write_rows(header: Iterable[object], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\n")  # hands each line back
    yield writer.writerow(header)
    yield from map(writer.writerow, rows)


def select_one_step(result: Shown, view: View, container: str) -> Step:
    """Return the one step that was chosen, or the last."""
    steps = [result.step] if isinstance(result, Matrix) else result.trace.selected(view)
    if view.show is not None and len(steps) != 1:
        raise GcntraceError(f"{container} holds one matrix. Name one key with --show, or use .npz.")
    return steps[-1]


def name_rows(step: Step) -> str:
    """Return the heading above the names of a matrix's rows."""
    return "row" if step.rows is SINGLE or step.rows.kind == "column" else step.rows.kind


def _list_matrix_rows(result: Shown, view: View) -> tuple[Any, Iterator[list[object]]]:
    trace, step = result.trace, select_one_step(result, view, "a CSV file")
    m = trace.value(step)
    limits.require(f"cells of {step.key}", math.prod(step.shape), limits.CELLS, "Use .npz.")
    number_type = _choose_number_type(trace, step)
    rows = (
        [_guard_cell(x), *_to_list(storage.row(m, i), number_type)]
        for i, x in enumerate(step.rows.labels)
    )
    return [name_rows(step), *map(_guard_cell, step.columns.labels)], rows


def _guard_cell(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str):
        return str(value).lower() if isinstance(value, bool) else value
    is_formula = value.startswith(("=", "+", "-", "@")) and not PLAIN.fullmatch(value)
    return ("'" if is_formula else "") + notation.visible(value)
