"""Calling a model once, as after `eval()`, and leaving it as it was."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Values
from gcntrace.data.pyg import as_tensor, is_data, pyg_class
from gcntrace.errors import GcntraceError, clipped
from gcntrace.graph.graph import Graph
from gcntrace.layers.operators import Operators
from gcntrace.recording.tape import Call, Kind, Op, Tape, leaves, numbers_of

# Of a matrix's largest value, by the bytes of the model's numbers: a few layers' rounding.
_TOLERANCES = {8: 1e-9, 4: 5e-5, 2: 3e-2}
_WEIGHT_NAMES = "edge_weight", "edge_weights"


class Recording(NamedTuple):
    ops: list[Op]  # in order
    calls: list[Call]  # the model's own comes first
    features: list[Op]  # x, and any other input with features for each node
    output: Op
    read_out: list[Op]
    notes: list[str]
    tolerance: float
    is_on_matrix: bool = False  # whether it was given Â or A, since it failed on an edge_index

    @property
    def has_graph_layers(self) -> bool:
        """Return whether any module is one of PyG's graph layers, or built on them."""
        return any(isinstance(x.module, pyg_class("nn", "MessagePassing")) for x in self.calls)


def module_of(model: Any) -> Any:
    """Return the module itself, or the one whose method this is."""
    return getattr(model, "__self__", model)


def recordings(
    model: Any, data: Any, graph: Graph, convention: str, inputs: Any
) -> Iterator[Recording]:
    """Yield the model's run. One that fails on an edge_index is run on Â, and then on A."""
    try:
        yield record(model, data, inputs)
    except GcntraceError:
        taken = set()
        for name, matrix in _matrices(graph, convention, model) if inputs is None else ():
            with suppress(GcntraceError):
                if name not in taken:
                    recording = record(model, data, (data.x, matrix))
                    recording.notes.append(f"The model was called as model(x, {name}).")
                    taken.add(name)
                    yield recording._replace(is_on_matrix=True)
        if not taken:
            raise


def _matrices(graph: Graph, convention: str, model: Any) -> Iterator[tuple[str, Any]]:
    A_hat = Values(graph.inputs())[Operators(graph.node_axis, convention).A_hat]
    for name, matrix in ("Â", A_hat), ("A", graph.adjacency):
        yield name, as_tensor(matrix, module_of(model))
        if storage.is_sparse(matrix) and len(graph.nodes) <= 10_000:
            yield name, as_tensor(storage.dense(matrix), module_of(model))


def record(model: Any, data: Any, inputs: Any) -> Recording:
    import torch

    module, notes = module_of(model), []
    arguments, keywords = _usual_arguments(model, data) if inputs is None else _split(inputs)
    if any(x.training for x in module.modules()):
        notes.append("The model is in training mode. It was run as after eval(), with no dropout.")
    with torch.no_grad(), torch.random.fork_rng(devices=[]), _explained(is_usual=inputs is None):
        if any(map(torch.nn.parameter.is_lazy, module.parameters())):
            notes.append(
                "The model's lazy layers have no weights yet, so a copy was run with random ones."
            )
            model = copy.deepcopy(model)
            module = module_of(model).eval()
            model(*arguments, **keywords)
        tape = Tape(module, data.num_nodes)
        given = _features_among([*arguments, *keywords.values()], data)
        for name, x in data.items() if hasattr(data, "items") else ():
            if torch.is_tensor(x):
                tape.start(x, name, Kind.CONSTANT)
        features = [tape.start(x, "x", Kind.LIVE) for x in given]
        arguments = tuple(copy.copy(x) if is_data(x) else x for x in arguments)
        with _restored(module), tape.undoing_writes():
            with tape.recording():
                module.eval()
                result = _run_model(model, arguments, keywords)
            output = tape.op_of(_output_among(result, tape, notes))

    kept = (op.tensor for op in tape.ops if op.tensor is not None and op.kind is not Kind.CONSTANT)
    size = min((x.element_size() for x in kept if x.is_floating_point()), default=8)
    if size < 4:
        notes.append(
            f"The model has {8 * size}-bit numbers, so its results differ from these by rounding."
        )
    tolerance = _TOLERANCES.get(size, 0.25)
    return Recording(tape.ops, tape.calls, features, output, tape.read_out, notes, tolerance)


def _run_model(model: Any, arguments: Any, keywords: Any) -> Any:
    """Call the model. The tape looks for its lines of code no further out than this function."""
    return model(*arguments, **keywords)


def _output_among(result: Any, tape: Tape, notes: list[str]) -> Any:
    import torch

    values = leaves(result.to_dict() if isinstance(result, pyg_class("data", "Data")) else result)
    tensors = [x for x in values if torch.is_tensor(x)]
    if not tensors:
        with suppress(TypeError, ValueError, RuntimeError):
            tensors = values = [torch.as_tensor(result)]
            tape.arrived(tensors[0])
    if not (tensors and tensors[0].numel()):
        raise GcntraceError(
            f"the model's output ({type(result).__name__}) holds no numbers, so there is nothing "
            "to trace. Make it return a tensor."
        )
    if len(values) > 1:
        notes.append(f"The model returns {len(values)} values; the first is taken as its output.")
    return tensors[0]


def _usual_arguments(model: Any, data: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Return the arguments of model(), model(data) or model(x, edge_index, …).

    Further arguments are the Data's attributes of those names. With no `batch` it is one graph.
    """
    import torch

    model = getattr(model, "_orig_mod", model)  # these wrappers hide its signature
    model = model.module if isinstance(model, torch.nn.DataParallel) else model
    edges = data.edge_index if data.edge_index is not None else data.adj_t
    try:
        parameters = inspect.signature(getattr(model, "forward", model)).parameters
    except ValueError:  # TorchScript's has none
        return (data.x, edges), {}
    names = list(parameters)
    if not names:
        return (), {}
    if names[0] in ("edge_index", "adj_t"):
        arguments: tuple[Any, ...] = (edges,)
    elif names[0] in ("data", "batch", "graph"):
        arguments = (data,)
    elif len(names) == 1 and parameters[names[0]].kind is not inspect.Parameter.VAR_POSITIONAL:
        arguments = (data.x if names[0] in ("x", "h", "input", "features") else data,)
    else:
        arguments = data.x, edges
    keywords = {}
    for name in names[len(arguments) :]:
        value = getattr(data, "edge_weight" if name in _WEIGHT_NAMES else name, None)
        is_needed = parameters[name].default is inspect.Parameter.empty
        if name == "batch" and value is None and is_needed:
            value = edges.new_zeros(data.num_nodes, dtype=torch.long, layout=torch.strided)
        is_usual = name in (*_WEIGHT_NAMES, "batch") or (name == "edge_attr" and is_needed)
        if is_usual or (is_needed and value is not None):
            keywords[name] = value
    return arguments, keywords


def _split(inputs: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    if isinstance(inputs, dict):
        return (), inputs
    return (tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)), {}


def _features_among(arguments: list[Any], data: Any) -> list[Any]:
    """Return the tensors that hold features for each node, the graph's own x first."""
    size = data.num_nodes
    given = [
        x for one in leaves(arguments) for x in (leaves(one.to_dict()) if is_data(one) else [one])
    ]
    found = [x for x in given if hasattr(x, "is_floating_point") and x.is_floating_point()]
    found = [x for x in found if size in x.shape[:-1] and not _is_adjacency(x, size)]
    first = found[:1] if not any(x is data.x for x in given) else []
    others = [x for x in found if x.shape[-1] > 1]  # a single column is more often a degree
    return [x for x in dict.fromkeys([*first, data.x, *others]) if x is not None]


def _is_adjacency(tensor: Any, size: int) -> bool:
    if tensor.shape[-1] != size and tensor.shape[:2] != (size, size):
        return False
    values = storage.stored(numbers_of(tensor))
    is_identity = values.ndim == 2 and np.array_equal(values, np.eye(size))
    return not (is_identity or (values.all() and values.min() < 0))


@contextmanager
def _restored(model: Any) -> Iterator[None]:
    """Put back each module's attributes: its mode, and whatever it caches when it runs."""
    before = [(module, dict(vars(module)), module.training) for module in model.modules()]
    try:
        yield
    finally:
        for module, attributes, was_training in before:
            vars(module).clear()
            vars(module).update(attributes)
            module.training = was_training  # TorchScript keeps it elsewhere


@contextmanager
def _explained(*, is_usual: bool) -> Iterator[None]:
    try:
        yield
    except GcntraceError:
        raise
    except Exception as error:
        how = "x and edge_index, or the Data" if is_usual else "these inputs"
        fix = (
            "Give its arguments as inputs=(…), or"
            if is_usual
            else "Correct them, or drop inputs= and"
        )
        cause = clipped(" ".join(str(error).split()), 120)
        raise GcntraceError(
            f"the model fails on {how} ({type(error).__name__}: {cause}). {fix} give only its "
            "weights as weights=model.state_dict()."
        ) from error
